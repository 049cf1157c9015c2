//! Finds where a part of a Rust value lies in memory. Serde is given each field by reference, so under
//! `SerializeMode::Addresses` the serializer wraps each part as `(address, size, part)`, and this file reads that tree.

use super::{Step, Value};
use crate::memory::{self, AddressRange};

/// Wraps `made`, the serialized form of `part`.
pub(super) fn with_address<T: ?Sized>(part: &T, made: Value) -> Value {
    wrap(memory::address_of(part), size_of_val(part), std::any::type_name::<T>(), made)
}

fn wrap(address: usize, size: usize, type_name: &str, made: Value) -> Value {
    // Behind a reference, only a number's name tells its size.
    let size = match type_name.strip_prefix('&') {
        None => size,
        Some("bool") => 1,
        Some("usize" | "isize") => size_of::<usize>(),
        Some(name) => name.get(1..).and_then(|bits| bits.parse::<usize>().ok()).unwrap_or(0) / 8,
    };
    Value::Tuple(vec![Value::Big(address as u64), Value::Big(size as u64), made])
}

fn unwrap(wrapped: &Value) -> Option<(AddressRange, &Value)> {
    let Value::Tuple(parts) = wrapped else { return None };
    let [Value::Big(address), Value::Big(size), made] = &parts[..] else { return None };
    Some((*address as usize..(*address + *size) as usize, made))
}

/// The steps of a dotted path.
pub fn steps(path: &str) -> impl Iterator<Item = Step> {
    path.split('.').filter(|step| !step.is_empty()).map(Step::from)
}

/// The memory of the part that `steps` lead to in `tree`. `None` if serde was given only a copy of it.
pub fn span_in(tree: &Value, steps: impl IntoIterator<Item = Step>) -> Option<AddressRange> {
    /// Anything this near to the running function's variables is on the stack, where only copies are.
    const STACK: usize = 1 << 20;
    /// A small type that serializes copies, as `Duration` does, is watched whole.
    const SMALL: usize = 16;
    let here = 0_u8;
    let (mut span, mut value) = unwrap(tree)?;
    for step in steps {
        let (inner_span, inner) = unwrap(match step {
            Step::Index(index) => value.child(index)?,
            Step::Field(name) => value.children().find(|(label, _)| *label == name)?.1,
        })?;
        if inner_span.start.wrapping_sub((&raw const here).addr() - STACK) < STACK + STACK / 256 {
            return (span.len() <= SMALL).then_some(span);
        }
        (span, value) = (inner_span, inner);
    }
    Some(span)
}
