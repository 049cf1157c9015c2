//! Finds the system set by which a user can order their own system against one of a library's, so that a suggested fix
//! compiles. The library's systems are mostly private, whereas its sets, such as `PhysicsSystems::Writeback`, are
//! public.

use std::ffi::c_void;
use std::fmt::Debug;

use bevy_ecs::schedule::graph::Direction;
use bevy_ecs::schedule::{NodeId, ScheduleGraph, SystemKey, SystemSet};

use crate::names;

/// The outermost named set that holds `system` and none of the game's systems, as Rust code would name it. Failing that
/// it is the innermost.
pub fn public_set(graph: &ScheduleGraph, system: SystemKey, of_the_game: &[SystemKey]) -> Option<String> {
    let with_enclosing_sets = |system: SystemKey| {
        let mut found = vec![NodeId::System(system)];
        let mut next = 0;
        while let Some(node) = found.get(next).copied() {
            found.extend(graph.hierarchy().graph().neighbors_directed(node, Direction::Incoming));
            next += 1;
        }
        found
    };
    let shared: Vec<NodeId> = of_the_game.iter().copied().flat_map(with_enclosing_sets).collect();
    let named = |node: NodeId| -> Option<(NodeId, &dyn SystemSet)> {
        let set = graph.system_sets.get(node.as_set()?)?;
        (set.system_type().is_none() && !set.is_anonymous()).then_some((node, set))
    };
    let sets: Vec<_> = with_enclosing_sets(system).into_iter().filter_map(named).collect();
    let (_, set) = sets.iter().rfind(|(node, _)| !shared.contains(node)).or(sets.first())?;
    let value = format!("{set:?}");
    Some(match type_of(*set) {
        Some(name) if !value.starts_with(&name) => format!("{name}::{value}"),
        _ => value,
    })
}

/// The name of a set's type. Bevy keeps only its `Debug`, which for an enum prints just the variant. That function's
/// own symbol has the type's name, so this looks the symbol up. `None` if the program has no symbols.
#[expect(unsafe_code, reason = "only the vtable has the function's address; a backtrace lacks it once it is optimised")]
fn type_of(set: &dyn Debug) -> Option<String> {
    // SAFETY: a `&dyn Debug` is the address of the value and that of its vtable. That is a constant of at least four
    // words: the destructor, the size, the alignment and `fmt`. The words are only looked up, and never followed.
    let vtable = unsafe { *std::mem::transmute::<&dyn Debug, [*const [*mut c_void; 4]; 2]>(set)[1] };
    let mut symbols = Vec::new();
    for word in vtable {
        // `resolve` expects a return address, and looks at the byte before it.
        backtrace::resolve(word.wrapping_byte_add(1), |symbol| {
            symbols.extend(symbol.name().map(|name| name.to_string()));
        });
    }
    let (path, _) =
        symbols.iter().rev().find_map(|name| name.strip_prefix('<')?.split_once(" as core::fmt::Debug>"))?;
    Some(names::short(path).to_string())
}
