//! Works out from a script's syntax tree what it does with each field that it names, which Rhai does not tell a getter.
//! `runtime` does this once for each script. The getters then use it to choose between copying a field and referring to
//! it in place. A *chain* is a run of field accesses, indexes and method calls, such as `this.units[i].pos.nudge()`.

use rhai::{AST, ASTFlags, ASTNode, Expr, FnCallExpr, Position};
use rustc_hash::{FxHashMap, FxHashSet};

use super::comparing::is_equality;

/// What follows one step of a chain: in `this.units[i].pos.nudge()`, `units` has two more steps and then a method.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Usage {
    /// How many field accesses and indexes follow.
    pub steps: u8,
    pub end: End,
    /// The script is ready for it to be missing, as with `?? 0`.
    pub is_optional: bool,
}

/// How a chain ends.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum End {
    /// The last step is read or assigned, and no method is called.
    #[default]
    Value,
    /// A method that can work on a list in the state without copying it: `len`, `is_empty`, `push` or `pop`.
    ListMethod,
    /// Another of Rhai's methods. If it may have changed its object, Rhai assigns that back.
    Method,
    /// A function of the script. It may change its object, and Rhai assigns nothing back.
    ScriptMethod,
}

/// The usage of each step in a script, keyed by its position and by whether it is an index in brackets.
#[derive(Default)]
pub struct Usages(FxHashMap<(Position, bool), Usage>);

impl Usages {
    pub fn of(tree: &AST) -> Self {
        // `call` runs a function pointer, which may be one of the script's functions.
        let functions: FxHashSet<&str> = tree.iter_functions().map(|function| function.name).chain(["call"]).collect();
        let mut usages = FxHashMap::default();
        tree.walk(&mut |path: &[ASTNode]| {
            // Rhai stores a chain as a list linked through `rhs`. It is handled once, from its first link.
            let [.., parent, ASTNode::Expr(root @ (Expr::Dot(..) | Expr::Index(..)))] = path else { return true };
            let parent = if let ASTNode::Expr(parent) = parent { Some(*parent) } else { None };
            if parent.and_then(next_link).is_none_or(|next| !std::ptr::eq(next, *root)) {
                chain(root, parent.is_some_and(allows_missing), &functions, &mut |key, usage| {
                    // Rhai's positions coincide past column 65,535. If two usages clash, use a copy that is written
                    // back, which is correct for any of them.
                    let safe = Usage { end: End::ScriptMethod, ..Usage::default() };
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

/// The next link of the chain, or `None` if `link` is the last.
fn next_link(link: &Expr) -> Option<&Expr> {
    let (Expr::Dot(parts, flags, _) | Expr::Index(parts, flags, _)) = link else { return None };
    // `BREAK` marks an index that is a chain of its own, as in `a[b.c]`.
    (!flags.contains(ASTFlags::BREAK) && matches!(parts.rhs, Expr::Dot(..) | Expr::Index(..))).then_some(&parts.rhs)
}

/// Whether `parent` allows for a missing value: it is `??`, or it compares with `()`.
fn allows_missing(parent: &Expr) -> bool {
    match parent {
        Expr::Coalesce(..) => true,
        Expr::FnCall(call, _) => is_equality(&call.name) && call.args.iter().any(Expr::is_unit),
        _ => false,
    }
}

/// Classifies the method that ends a chain. `functions` holds the names that call the script's own functions.
fn classify_end(method: &FnCallExpr, functions: &FxHashSet<&str>) -> End {
    match (&*method.name, method.args.len()) {
        (name, _) if functions.contains(name) => End::ScriptMethod,
        ("len" | "is_empty" | "pop", 0) | ("push", 1) => End::ListMethod,
        _ => End::Method,
    }
}

/// Calls `note` with the key in `Usages` and the usage of each step from `link` on, and returns the usage of the step
/// before `link`.
fn chain(
    link: &Expr,
    is_optional: bool,
    functions: &FxHashSet<&str>,
    note: &mut impl FnMut((Position, bool), Usage),
) -> Usage {
    let (Expr::Dot(parts, flags, position) | Expr::Index(parts, flags, position)) = link else {
        return Usage::default();
    };
    let (step, after) = match next_link(link) {
        Some(next @ (Expr::Dot(parts, ..) | Expr::Index(parts, ..))) => {
            (&parts.lhs, chain(next, is_optional, functions, note))
        }
        _ => (&parts.rhs, Usage { is_optional, ..Usage::default() }),
    };
    // Rhai marks `?.` and `?[` as `NEGATED`.
    let is_optional = flags.contains(ASTFlags::NEGATED);
    match (link, step) {
        (Expr::Dot(..), Expr::MethodCall(method, _)) => {
            return Usage { steps: 0, end: classify_end(method, functions), is_optional };
        }
        (Expr::Dot(..), property) => note((property.position(), false), after),
        _ => note((*position, true), after),
    }
    Usage { steps: after.steps.saturating_add(1), is_optional, ..after }
}
