//! Expressions, which look at a world between frames and change nothing.

use std::cell::RefCell;
use std::rc::Rc;

use rhai::Dynamic;
use rustc_hash::FxHashMap;

use super::runtime::{self, CompiledSource};
use super::shorthand::{self, SUBJECT};
use super::{access, messages, plain_spaces};
use crate::error::{Error, Result};
use crate::sim::{World, guarded};
use crate::subject::Ruling;
use crate::value::{EntityId, Name, hash_text, mix};

const FUNCTION: &str = "the_expression";

pub struct Expression {
    code: CompiledSource,
    /// With `Patrol*` in it, it has a value for each of those.
    each: Option<Name>,
}

thread_local!(static KNOWN: RefCell<FxHashMap<u64, Result<Rc<Expression>>>> = RefCell::default());

impl Expression {
    pub fn compile(text: &str, helpers: &str) -> Result<Rc<Self>> {
        const MOST_KEPT: usize = 256;
        KNOWN.with_borrow_mut(|known| {
            if known.len() > MOST_KEPT {
                known.clear();
            }
            let key = mix(hash_text(text), hash_text(helpers));
            known.entry(key).or_insert_with(|| Self::new(text, helpers).map(Rc::new)).clone()
        })
    }

    fn new(text: &str, helpers: &str) -> Result<Self> {
        // It has been parsed alone, so it cannot close the function that is put around it.
        let expanded = shorthand::expand(&plain_spaces(text))?;
        let own = format!("fn {FUNCTION}() {{ {}\n}}", expanded.text);
        let whole = plain_spaces(&format!("{own}\n{helpers}"));
        let code = CompiledSource { key: hash_text(&whole), whole, own_lines: own.lines().count() };
        runtime::prepare(&code).map_err(|error| Error::input(messages::failure(&error).0))?;
        Ok(Self { code, each: expanded.each })
    }

    /// Those that it has a value for, if it has several.
    pub fn members(&self, world: &World) -> Option<Vec<EntityId>> {
        self.each.as_ref().map(|stem| world.members(stem))
    }

    fn run(&self, world: &mut World, subject: EntityId) -> (Result<Dynamic>, access::Sights) {
        SUBJECT.set(subject);
        // A kind's own `Serialize` is game code too.
        let outcome = guarded(|| runtime::call(world, &self.code, FUNCTION, None));
        SUBJECT.take();
        let value = outcome.and_then(|outcome| outcome.map_err(|error| Error::game(messages::failure(&error).0)));
        (value, access::take_sights())
    }

    /// Bare names in it are fields of `subject`, where that has them.
    pub fn value(&self, world: &mut World, subject: EntityId) -> Result<crate::value::Value> {
        super::convert::to_value(&self.run(world, subject).0?, None, 0)
    }

    /// Whether it holds, for each of its members; with how many fields it read.
    pub fn ruling(&self, world: &mut World) -> (Ruling, u64) {
        let subjects = self.members(world).unwrap_or_else(|| vec![EntityId::default()]);
        let mut count = 0;
        for &subject in &subjects {
            let (outcome, (parts, kinds)) = self.run(world, subject);
            count += parts.len() as u64;
            let ruling = match outcome.as_ref().map(|value| value.as_bool().map_err(|_| value)) {
                Ok(Ok(true)) => continue,
                Ok(Ok(false)) => {
                    let cx = world.cx();
                    let named = parts
                        .into_iter()
                        .filter_map(|(part, value)| cx.name_part(&part).map(|(owner, path)| (owner, path, value)));
                    Ruling::Broken(named.collect(), kinds)
                }
                Ok(Err(value)) => Ruling::Unknown(format!("it gives `{value:?}`, which is neither true nor false")),
                Err(error) => Ruling::Unknown(error.message().into()),
            };
            return (ruling, count);
        }
        let nobody = self.each.as_ref().filter(|_| subjects.is_empty());
        (nobody.map_or(Ruling::Holds, |stem| Ruling::Unknown(format!("no `{stem}*` is alive"))), count)
    }
}
