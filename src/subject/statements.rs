//! Finds the Rust statements that write a field during one call into game code. A trace shows only that an `update`
//! changed `fuel`; this shows that `burn` did so at src/main.rs:23. It replays the call with the field's memory
//! watched, as a debugger's watchpoint does. Each *store*, which is a machine instruction that writes to the field,
//! gives a backtrace, and that gives the statement.
//!
//! An engine says where the field is and makes the call. The `check` and `why` commands and the editor show the result.

use std::cell::RefCell;

use serde::{Deserialize, Serialize};

use super::call::{CallId, Line, Write};
use crate::error::Place;
use crate::memory::{self, AddressRange};
use crate::value::{EntityId, Name, Value};
use crate::words;

/// A request to inspect one call of a frame. A replay carries it out just before it makes that call.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CallInspection {
    pub call: CallId,
    /// The owner and the path of the field whose statements are wanted, and the value that the call leaves in it. With
    /// `None`, a copy of the process is held for a debugger instead.
    pub field: Option<(EntityId, Name, Value)>,
}

/// What a [`CallInspection`] has found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum InspectionResult {
    /// The statements that changed the field, in order. There is at least one.
    Statements(Vec<Statement>),
    /// The id of the process that waits for a debugger.
    Held(u32),
    /// The game was built without the debug information that gives line numbers.
    NoLineTables,
    /// The field has no place of its own in memory, or its stores could not be followed.
    NotFollowed,
    /// Memory cannot be watched on this platform.
    NotSupported,
}

/// One change to a field.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Statement {
    /// What the field held afterwards, if it is a number or a `bool`.
    pub value: Option<Value>,
    pub place: Place,
    /// The game's functions that were running, from the one that has the statement outwards.
    pub functions: Vec<String>,
    /// Where each of those but the last was called.
    pub callers: Vec<Place>,
}

impl Statement {
    /// As in "in `burn`, called from src/main.rs:15:13". It is `None` if the statement is in the outermost function.
    pub fn path(&self) -> Option<String> {
        let step = |(function, caller): (&String, &Place)| {
            let function = if function.contains("closure") { "a closure".into() } else { format!("`{function}`") };
            format!("in {function}, called from {caller}")
        };
        let steps: Vec<String> = self.functions.iter().zip(&self.callers).map(step).collect();
        (!steps.is_empty()).then(|| steps.join(", "))
    }

    /// As in "to 0.5 at src/main.rs:23:5, in `burn`, called from src/main.rs:15:13".
    pub fn phrase(&self) -> String {
        let value = self.value.as_ref().map(|value| value.number().map_or_else(|| value.brief(), words::number));
        let value = value.map(|value| format!("to {value} ")).unwrap_or_default();
        format!("{value}at {}{}", self.place, self.path().map(|path| format!(", {path}")).unwrap_or_default())
    }
}

impl InspectionResult {
    pub fn statements(&self) -> &[Statement] {
        if let Self::Statements(statements) = self { statements } else { &[] }
    }

    /// Why the reported source location is only approximate, and what to do about that. `None` if it is exact.
    pub fn caveat(&self) -> Option<&'static str> {
        match self {
            Self::Statements(_) | Self::Held(_) => None,
            Self::NoLineTables => Some(
                "The place is approximate. For the statement, build the game with `debug = \"line-tables-only\"` or more in its profile.",
            ),
            Self::NotFollowed => Some("The place is approximate, since this field could not be followed in memory."),
            Self::NotSupported => {
                Some("The place is approximate. The statement is found on Linux and Windows, on x86-64.")
            }
        }
    }
}

/// The number or `bool` of the same type as `like` that these bytes hold.
fn decode(bytes: &[u8], like: &Value) -> Option<Value> {
    match like {
        Value::F32(_) => Some(Value::F32(f32::from_le_bytes(bytes.try_into().ok()?))),
        Value::Float(_) => Some(Value::Float(f64::from_le_bytes(bytes.try_into().ok()?))),
        Value::Bool(_) => Some(Value::Bool(u8::from_le_bytes(bytes.try_into().ok()?) != 0)),
        Value::Int(expected) if bytes.len() <= size_of::<i64>() => {
            let unsigned = bytes.iter().rfold(0, |high: i64, byte| high << 8 | i64::from(*byte));
            let unused_bits = 64 - 8 * bytes.len().max(1);
            let signed = unsigned << unused_bits >> unused_bits;
            // It is not known whether the type is signed, so the reading that is nearer to `like` is taken.
            [unsigned, signed].into_iter().min_by_key(|n| n.abs_diff(*expected)).map(Value::Int)
        }
        _ => None,
    }
}

/// The statements behind `stores`, each of which is the field's new bytes and a backtrace. It stops at the store that
/// left the final value, `last`, since later ones have moved another item of a list to that address.
fn statements(stores: &[(Vec<u8>, String)], last: &Value) -> InspectionResult {
    let is_the_last = |(bytes, _): &(Vec<u8>, String)| decode(bytes, last).is_none_or(|value| value == *last);
    let Some(end) = stores.iter().rposition(is_the_last) else { return InspectionResult::NotFollowed };
    let mut statements: Vec<Statement> = Vec::new();
    for (bytes, backtrace) in &stores[..=end] {
        let (functions, mut callers): (Vec<String>, Vec<Place>) =
            crate::stack::of_a_store(backtrace).into_iter().unzip();
        if callers.is_empty() {
            return InspectionResult::NoLineTables;
        }
        let statement = Statement { value: decode(bytes, last), place: callers.remove(0), functions, callers };
        // One assignment of a larger value, such as a struct, takes several stores.
        if statements.last() != Some(&statement) {
            statements.push(statement);
        }
    }
    InspectionResult::Statements(statements)
}

impl CallInspection {
    /// Asks for the statements behind a call's write. `None` for a script's write, whose line is known already, and for
    /// a message, which changes no field.
    pub fn at_write(call: CallId, write: &Write) -> Option<Self> {
        let is_wanted = !matches!(write.line, Some(Line::Script { .. })) && !write.is_message();
        is_wanted.then(|| Self { call, field: Some((write.owner.id, write.path.clone(), write.to.clone())) })
    }

    /// Carries out the inspection. `call` makes the call, and `locate` gives the memory of a field. On Linux the call
    /// is made in a copy of the process. On Windows it is made in `game` itself, which must not be used afterwards.
    pub fn take<G>(
        &self,
        game: &mut G,
        locate: impl Fn(&G, EntityId, &str) -> Option<AddressRange>,
        mut call: impl FnMut(&mut G),
    ) -> InspectionResult {
        /// A larger field is not a value that one statement assigns.
        const MOST_BYTES: usize = 512;
        if !memory::IS_SUPPORTED {
            return InspectionResult::NotSupported;
        }
        let game = RefCell::new(game);
        let mut call = || call(&mut game.borrow_mut());
        let Some((owner, path, last)) = &self.field else {
            return memory::hold_a_copy(&mut call).map_or(InspectionResult::NotFollowed, InspectionResult::Held);
        };
        let locate = || locate(&game.borrow(), *owner, path).filter(|span| (1..=MOST_BYTES).contains(&span.len()));
        let Some(span) = locate() else { return InspectionResult::NotFollowed };
        let Some(watched) = memory::watch(&span, &mut call, &locate) else { return InspectionResult::NotFollowed };
        match (statements(&watched.stores, last), watched.moved_to.filter(|moved_to| *moved_to != span)) {
            // The call moved the item before it changed it, as `Vec::retain` does, so its new address is watched. The
            // first store there is the move, and is skipped unless it is the only one.
            (InspectionResult::NotFollowed, Some(moved_to)) => {
                let stores = memory::watch(&moved_to, &mut call, &|| None).unwrap_or_default().stores;
                statements(stores.get(usize::from(stores.len() > 1)..).unwrap_or_default(), last)
            }
            (inspection_result, _) => inspection_result,
        }
    }
}
