//! Finds where a field of a Rust value lies in memory, so that the debugger can trap the stores to it and name the
//! statement that wrote it.
//!
//! Serde is given each field by reference. So under `SerializeMode::Addresses` the serializer wraps each part of the
//! `Value` tree as `(address, size, part)`, and `span_in` follows a path through that tree.

use super::{Step, Value};
use crate::memory::{self, AddressRange};

/// Wraps `serialized`, the serialized form of `part`.
pub(super) fn with_address<T: ?Sized>(part: &T, serialized: Value) -> Value {
    wrap(memory::address_of(part), size_of_val(part), std::any::type_name::<T>(), serialized)
}

/// This is apart from `with_address` so that it is compiled once, and not for each of the game's types.
fn wrap(address: usize, size: usize, type_name: &str, serialized: Value) -> Value {
    // A reference's own size says nothing of its target. That of a primitive follows from its name, as with `&f32`, and
    // any other counts as 0.
    let size = match type_name.strip_prefix('&') {
        None => size,
        Some("bool") => 1,
        Some("usize" | "isize") => size_of::<usize>(),
        Some(name) => name.get(1..).and_then(|bits| bits.parse::<usize>().ok()).unwrap_or(0) / 8,
    };
    Value::Tuple(vec![Value::Big(address as u64), Value::Big(size as u64), serialized])
}

fn unwrap(wrapped: &Value) -> Option<(AddressRange, &Value)> {
    let Value::Tuple(parts) = wrapped else { return None };
    let [Value::Big(address), Value::Big(size), serialized] = &parts[..] else { return None };
    Some((*address as usize..(*address + *size) as usize, serialized))
}

/// The memory of the part that `steps` lead to in `tree`. `None` if serde was given only a copy of it.
pub fn span_in(tree: &Value, steps: impl IntoIterator<Item = Step>) -> Option<AddressRange> {
    /// An address this far below the running function's variables, or this far above, is taken to be on the stack,
    /// where only copies are. The serializer's own calls were deeper than this one, and the stack grows downwards.
    const STACK_BELOW: usize = 1 << 20;
    const STACK_ABOVE: usize = 4 << 10;
    /// A small type that serializes copies, as `Duration` does, is watched whole.
    const SMALL: usize = 16;
    let here = 0_u8;
    let (mut span, mut value) = unwrap(tree)?;
    for step in steps {
        let (inner_span, inner) = unwrap(match step {
            Step::Index(index) => value.child(index)?,
            Step::Field(name) => value.children().find(|(label, _)| *label == name)?.1,
        })?;
        // If the part is on the stack, serde was given a temporary copy, so only its parent's address is of use.
        if inner_span.start.wrapping_sub((&raw const here).addr() - STACK_BELOW) < STACK_BELOW + STACK_ABOVE {
            return (span.len() <= SMALL).then_some(span);
        }
        (span, value) = (inner_span, inner);
    }
    Some(span)
}
