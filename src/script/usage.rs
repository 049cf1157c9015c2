//! What a script goes on to do with each field that it names, which Rhai does not tell a getter.

use rhai::{AST, ASTFlags, ASTNode, Expr, FnCallExpr, Position};
use rustc_hash::{FxHashMap, FxHashSet};

use super::comparing::is_equality;

/// The rest of a chain: in `this.units[i].pos.nudge()`, `units` has two more steps and then a method.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Usage {
    pub steps: u8,
    pub end: End,
    /// The script is ready for it to be missing, as with `?? 0`.
    pub is_optional: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum End {
    /// It is read or assigned.
    #[default]
    Value,
    /// A method that can work on a list where it lies.
    ListMethod,
    /// Another of Rhai's methods. If it may have changed its object, Rhai assigns that back.
    Method,
    /// A function of the script. It may change its object, and Rhai assigns nothing back.
    OwnMethod,
}

/// By position, and by whether it is an index in brackets.
#[derive(Default)]
pub struct Usages(FxHashMap<(Position, bool), Usage>);

impl Usages {
    pub fn of(tree: &AST) -> Self {
        let own: FxHashSet<&str> = tree.iter_functions().map(|function| function.name).chain(["call"]).collect();
        let mut usages = FxHashMap::default();
        tree.walk(&mut |path: &[ASTNode]| {
            // A chain is a list that goes on in `rhs`, and is taken whole from its root.
            let [.., parent, ASTNode::Expr(root @ (Expr::Dot(..) | Expr::Index(..)))] = path else { return true };
            let parent = if let ASTNode::Expr(parent) = parent { Some(*parent) } else { None };
            if parent.and_then(rest).is_none_or(|rest| !std::ptr::eq(rest, *root)) {
                chain(root, parent.is_some_and(expects_nothing), &own, &mut |key, usage| {
                    // Past column 65,535 positions coincide. A copy that is written back is right in any place.
                    let safe = Usage { end: End::OwnMethod, ..Usage::default() };
                    usages
                        .entry(key)
                        .and_modify(|old| *old = if *old == usage { usage } else { safe })
                        .or_insert(usage);
                });
            }
            true
        });
        usages.retain(|_, usage| *usage != Usage::default());
        Self(usages)
    }

    #[inline]
    pub fn at(&self, position: Position, is_index: bool) -> Usage {
        self.0.get(&(position, is_index)).copied().unwrap_or_default()
    }
}

/// The link that continues a chain.
fn rest(link: &Expr) -> Option<&Expr> {
    let (Expr::Dot(parts, flags, _) | Expr::Index(parts, flags, _)) = link else { return None };
    (!flags.contains(ASTFlags::BREAK) && matches!(parts.rhs, Expr::Dot(..) | Expr::Index(..))).then_some(&parts.rhs)
}

fn expects_nothing(parent: &Expr) -> bool {
    match parent {
        Expr::Coalesce(..) => true,
        Expr::FnCall(call, _) => is_equality(&call.name) && call.args.iter().any(Expr::is_unit),
        _ => false,
    }
}

fn end(method: &FnCallExpr, own: &FxHashSet<&str>) -> End {
    match (&*method.name, method.args.len()) {
        (name, _) if own.contains(name) => End::OwnMethod,
        ("len" | "is_empty" | "pop", 0) | ("push", 1) => End::ListMethod,
        _ => End::Method,
    }
}

/// Notes each step from `link` on, and returns the usage of what comes before it.
fn chain(
    link: &Expr,
    is_optional: bool,
    own: &FxHashSet<&str>,
    note: &mut impl FnMut((Position, bool), Usage),
) -> Usage {
    let (Expr::Dot(parts, flags, position) | Expr::Index(parts, flags, position)) = link else {
        return Usage::default();
    };
    let (step, after) = match rest(link) {
        Some(next @ (Expr::Dot(parts, ..) | Expr::Index(parts, ..))) => {
            (&parts.lhs, chain(next, is_optional, own, note))
        }
        _ => (&parts.rhs, Usage { is_optional, ..Usage::default() }),
    };
    let is_optional = flags.contains(ASTFlags::NEGATED);
    match (link, step) {
        (Expr::Dot(..), Expr::MethodCall(method, _)) => return Usage { steps: 0, end: end(method, own), is_optional },
        (Expr::Dot(..), property) => note((property.position(), false), after),
        _ => note((*position, true), after),
    }
    Usage { steps: after.steps.saturating_add(1), is_optional, ..after }
}
