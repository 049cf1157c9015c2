//! Works out which item of a list is which after game code has changed it. A `Vec` gives its items no identity: if a
//! function moves every missile and removes the third, the debugger must still follow each of the others. So each item
//! is taken for the earlier item that it is most like.
//!
//! Items come as `Value` trees. Each new item *claims* the nearest old one, and the nearest claimant wins it. Two
//! corrections follow, for an item that was pushed and for items that only seem to have moved.

use crate::value::Value;

/// The distance between two values that have nothing in common. It is the number of significant bits in an `f32`.
const UNRELATED: f64 = 24.0;
/// By how many bits an item may have changed more than the ones before it, and still pass without a search.
const LEEWAY: f64 = 4.0;
/// How many of the items before it show how much an item usually changes.
const NEIGHBOURS: usize = 3;
/// How far from its expected place an item is looked for, besides the change in the list's length.
const REACH: usize = 32;

/// About how many bits it takes to describe `new` to someone who knows `old`. A logarithm makes this independent of the
/// game's units: of two candidates, the one that is half as far away is always one bit better.
fn distance(old: &Value, new: &Value) -> f64 {
    match (old, new) {
        (Value::Struct(old), Value::Struct(new)) if old.len() == new.len() => {
            old.iter().zip(new).map(|((_, old), (_, new))| distance(old, new)).sum()
        }
        (Value::Tuple(old), Value::Tuple(new)) if old.len() == new.len() => {
            old.iter().zip(new).map(|(old, new)| distance(old, new)).sum()
        }
        (Value::Map(old), Value::Map(new)) if old.len() == new.len() => {
            old.iter().zip(new).map(|((_, old), (_, new))| distance(old, new)).sum()
        }
        (Value::Some(old), Value::Some(new)) => distance(old, new),
        (Value::Variant(old), Value::Variant(new)) if old.0 == new.0 => distance(&old.1, &new.1),
        _ if old == new => 0.0,
        _ => match old.number().zip(new.number()).map(|(old, new)| (old - new).abs()) {
            Some(gap) if gap.is_finite() => (UNRELATED + gap.log2()).max(1.0),
            _ => UNRELATED * old.children().len().max(new.children().len()).max(1) as f64,
        },
    }
}

/// For each new item, the index of the old item that it is most like, and how far it is from that. Several may claim
/// one.
fn claims(old: &[&Value], new: &[&Value]) -> Vec<(usize, f64)> {
    let reach = REACH + old.len().abs_diff(new.len());
    let mut claims: Vec<(usize, f64)> = Vec::with_capacity(new.len());
    for item in new {
        let to = |index: usize| old.get(index).map_or(f64::INFINITY, |old| distance(old, item));
        let expected = claims.last().map_or(0, |(index, _)| index + 1);
        let usual = claims.iter().rev().take(NEIGHBOURS).map(|(_, distance)| distance + LEEWAY).fold(0.0, f64::max);
        let mut best = (expected, to(expected));
        // Search only if the expected item has changed more than usual, or the one after it fits better.
        if best.1 > 0.0 && (best.1 > usual || best.1 > to(expected + 1)) {
            // `swap_remove` brings items from the end, and those that follow them have not moved.
            let around = [expected, claims.len(), old.len()];
            let candidates = around.into_iter().flat_map(|at| at.saturating_sub(reach)..(at + reach).min(old.len()));
            for (index, distance) in candidates.map(|index| (index, to(index))) {
                if distance < best.1 {
                    best = (index, distance);
                }
            }
        }
        claims.push(best);
    }
    claims
}

/// For each new item, its index in `old`, or `None` if it has just been added.
pub fn origins(old: &[&Value], new: &[&Value]) -> Vec<Option<usize>> {
    if old.is_empty() {
        return vec![None; new.len()];
    }
    let claims = claims(old, new);
    let mut owners: Vec<Option<usize>> = vec![None; old.len()];
    for (nth, (index, distance)) in claims.iter().enumerate() {
        let is_nearer_than = |rival: usize| *distance < claims[rival].1;
        if let Some(owner) = owners.get_mut(*index).filter(|owner| owner.is_none_or(is_nearer_than)) {
            *owner = Some(nth);
        }
    }
    let won = |(nth, (index, _)): (usize, &(usize, f64))| (owners.get(*index) == Some(&Some(nth))).then_some(*index);
    let mut origins: Vec<Option<usize>> = claims.iter().enumerate().map(won).collect();

    // An item that was pushed is always nearest to something, perhaps to an item that was removed in the same call. So
    // a match counts as a new item if it is out of order and has changed far more than those before it.
    let mut latest = 0;
    let mut most_changed = f64::INFINITY;
    for (origin, (_, distance)) in origins.iter_mut().zip(&claims) {
        let Some(index) = *origin else { continue };
        if index < latest && *distance > most_changed + LEEWAY && new.len() >= old.len() {
            *origin = None;
            owners[index] = None;
        } else {
            most_changed = if most_changed.is_finite() { most_changed.max(*distance) } else { *distance };
            latest = index;
        }
    }
    if old.len() != new.len() {
        return origins;
    }

    // The length is unchanged, so perhaps nothing has moved: an item may have been reset in place, or two balls may
    // have traded speeds. Compare the total distance as matched with that of leaving every item at its index.
    let moved = || origins.iter().enumerate().filter(|(nth, origin)| origin.is_some_and(|index| index != *nth));
    let is_shifted = moved().any(|(nth, _)| owners[nth].is_none());
    let [as_matched, in_place] = moved()
        .fold([0.0; 2], |[matched, kept], (nth, _)| [matched + claims[nth].1, kept + distance(old[nth], new[nth])]);
    // Items that have only traded places must explain the change twice as well that way to be believed.
    let has_moved = if is_shifted { as_matched < in_place } else { 2.0 * as_matched < in_place };
    if has_moved { origins } else { (0..new.len()).map(Some).collect() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn origins_of(old: &[[f64; 2]], new: &[[f64; 2]]) -> Vec<Option<usize>> {
        let values = |items: &[[f64; 2]]| -> Vec<Value> {
            items.iter().map(|item| Value::Tuple(item.map(Value::Float).to_vec())).collect()
        };
        origins(&values(old).iter().collect::<Vec<_>>(), &values(new).iter().collect::<Vec<_>>())
    }

    #[test]
    fn items_that_move_keep_their_identity_however_the_list_is_changed_in_the_same_call() {
        let old: Vec<[f64; 2]> = (0..200).map(|nth| [5000.0 - 50.0 * f64::from(nth), 7.0]).collect();
        let changes: [fn(&mut Vec<Option<usize>>); 8] = [
            |_| {},
            |list| _ = list.remove(0),
            |list| _ = list.swap_remove(3),
            |list| list.retain(|item| item.unwrap() % 3 == 0),
            |list| drop(list.drain(..120)),
            |list| list.insert(0, None),
            |list| list.extend([None, None]),
            |list| {
                list.remove(0);
                list.push(None);
            },
        ];
        for (nth, change) in changes.into_iter().enumerate() {
            let mut expected: Vec<Option<usize>> = (0..old.len()).map(Some).collect();
            change(&mut expected);
            let moved = |origin: &Option<usize>| origin.map_or([-9000.0, 7.0], |index| [old[index][0] + 5.0, 7.0]);
            assert_eq!(origins_of(&old, &expected.iter().map(moved).collect::<Vec<_>>()), expected, "change {nth}");
        }
    }

    #[test]
    fn a_sort_is_followed_but_a_reset_or_a_trade_of_speeds_is_no_move() {
        let old = [[1.0, 3.0], [2.0, -3.0], [90.0, 1.0]];
        assert_eq!(origins_of(&old, &[old[2], old[0], old[1]]), [Some(2), Some(0), Some(1)]);
        assert_eq!(origins_of(&old, &[old[0], [500.0, 0.5], old[2]]), [Some(0), Some(1), Some(2)]);
        assert_eq!(origins_of(&old, &[[1.0, -3.0], [2.0, 3.0], old[2]]), [Some(0), Some(1), Some(2)]);
    }

    #[test]
    fn an_item_that_is_pushed_is_not_the_one_that_was_removed_from_the_front() {
        assert_eq!(origins_of(&[[10.0, 1.0], [300.0, 1.0]], &[[301.0, 1.0], [60.0, 2.0]]), [Some(1), None]);
    }
}
