//! Computes the order of one schedule's systems. A replay must run them in the recorded order, and an experiment must
//! swap two without breaking what the game has declared. The build pass in `schedules.rs` uses this for both. A system
//! is only an index here, so nothing in this file depends on Bevy.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A topological sort: for each of `edges`, the first system comes before the second. Where the edges leave a choice,
/// the system with the lowest of `ranks` goes first.
pub fn ranked(ranks: &[usize], edges: &[(usize, usize)]) -> Vec<usize> {
    let (mut unmet_edges, mut followers) = (vec![0; ranks.len()], vec![Vec::new(); ranks.len()]);
    for &(from, to) in edges {
        unmet_edges[to] += 1;
        followers[from].push(to);
    }
    let entry = |node: usize| Reverse((ranks[node], node));
    let mut ready: BinaryHeap<_> = (0..ranks.len()).filter(|node| unmet_edges[*node] == 0).map(entry).collect();
    let mut order = Vec::new();
    while let Some(Reverse((_, node))) = ready.pop() {
        order.push(node);
        for &next in &followers[node] {
            unmet_edges[next] -= 1;
            ready.extend((unmet_edges[next] == 0).then(|| entry(next)));
        }
    }
    order
}

/// Changes `order` so that `first` runs just before `second`. The earlier of the two moves later, and takes along the
/// systems that must follow it. `precedes(a, b)` says whether the game declares that `a` runs before `b`.
///
/// A declaration that `second` comes before `first` is overridden. If the two are already in order and another system
/// is declared to run between them, nothing moves.
pub fn put_before(order: &mut Vec<usize>, [first, second]: [usize; 2], precedes: impl Fn(usize, usize) -> bool) {
    let place = |node: usize| order.iter().position(|other| *other == node);
    let Some((a, b)) = place(first).zip(place(second)).filter(|(a, b)| a != b) else { return };
    let (from, to) = (a.min(b), a.max(b));
    let earlier = order[from];
    let later = order[to];
    let between = &order[from + 1..to];
    if earlier == first && between.iter().any(|node| precedes(first, *node) && precedes(*node, second)) {
        return;
    }
    let mut before = Vec::new();
    let mut after = Vec::new();
    for &node in between {
        let must_follow = precedes(earlier, node) || after.iter().any(|moved| precedes(*moved, node));
        if must_follow && !precedes(node, later) { &mut after } else { &mut before }.push(node);
    }
    order.splice(from..=to, before.into_iter().chain([first, second]).chain(after));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn moved(pair: [usize; 2], declared: &[(usize, usize)]) -> Vec<usize> {
        let mut order = vec![0, 1, 2, 3, 4];
        put_before(&mut order, pair, |a, b| declared.contains(&(a, b)));
        order
    }

    #[test]
    fn a_recorded_order_gives_way_to_a_declared_one() {
        assert_eq!(ranked(&[2, 0, 1], &[]), [1, 2, 0]);
        assert_eq!(ranked(&[2, 0, 1], &[(0, 2)]), [1, 0, 2]);
    }

    #[test]
    fn a_move_takes_along_only_what_must_follow() {
        assert_eq!(moved([3, 0], &[]), [1, 2, 3, 0, 4]);
        assert_eq!(moved([3, 0], &[(0, 1)]), [2, 3, 0, 1, 4]);
        assert_eq!(moved([0, 3], &[(0, 2)]), [1, 0, 3, 2, 4]);
    }

    #[test]
    fn a_declared_order_can_be_reversed_but_not_closed_up() {
        let chain = [(0, 1), (1, 2), (0, 2)];
        assert_eq!(moved([2, 0], &chain), [1, 2, 0, 3, 4]);
        assert_eq!(moved([0, 2], &chain), [0, 1, 2, 3, 4]);
    }
}
