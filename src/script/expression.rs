//! Expressions, which look at a world between frames and change nothing.

use super::runtime::{self, Code};
use super::{access, messages, plain_spaces};
use crate::error::{Error, Result};
use crate::sim::{World, guarded};
use crate::subject::Ruling;
use crate::value::hash_text;

const FUNCTION: &str = "the_expression";

fn code(text: &str, helpers: &str) -> Code {
    let own = format!("fn {FUNCTION}() {{ {text}\n}}");
    let whole = plain_spaces(&format!("{own}\n{helpers}"));
    Code { key: hash_text(&whole), whole, own_lines: own.lines().count() }
}

pub fn compile(text: &str, helpers: &str) -> Result<()> {
    // Alone, it cannot close the function that is put around it.
    runtime::parse(&plain_spaces(text)).map_err(|error| Error::input(messages::syntax(&error.0)))?;
    runtime::prepare(&code(text, helpers)).map_err(|error| Error::input(messages::failure(&error).0))
}

/// With how many fields it read.
pub fn evaluate(text: &str, world: &mut World) -> (Ruling, u64) {
    let code = code(text, &world.catalog().helpers);
    // A kind's own `Serialize` is game code too.
    let outcome = guarded(|| runtime::call(world, &code, FUNCTION, None));
    let (parts, kinds) = access::take_sights();
    let count = parts.len() as u64;
    let ruling = match outcome {
        Ok(Ok(value)) => match value.as_bool() {
            Ok(true) => Ruling::Holds,
            Ok(false) => {
                let cx = world.cx();
                let named = parts
                    .into_iter()
                    .filter_map(|(part, value)| cx.name_part(&part).map(|(owner, path)| (owner, path, value)));
                Ruling::Broken(named.collect(), kinds)
            }
            Err(_) => Ruling::Unknown(format!("it gives `{value:?}`, which is neither true nor false")),
        },
        Ok(Err(error)) => Ruling::Unknown(messages::failure(&error).0),
        Err(error) => Ruling::Unknown(error.message().into()),
    };
    (ruling, count)
}
