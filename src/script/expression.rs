//! Compiles and evaluates expressions: short pieces of Rhai that read a world between frames and change nothing. The
//! editor evaluates those that a user types, and `check` evaluates a scene's *rules*, such as `player.hp >= 0`, which
//! must hold after every frame.
//!
//! An expression is wrapped in a function and run like a script, with the *helpers* (the Rhai code that all of a
//! scene's scripts share). Its *subject* is the entity that it is evaluated for, whose fields it can name directly.

use std::cell::RefCell;
use std::rc::Rc;

use rhai::Dynamic;
use rustc_hash::FxHashMap;

use super::runtime::{self, CombinedSource};
use super::shorthand::{self, SUBJECT};
use super::{access, messages, with_ascii_spaces};
use crate::error::{Error, Result};
use crate::sim::{World, guarded};
use crate::subject::RuleResult;
use crate::value::{EntityId, Name, hash_text, mix};

/// The name of the function that an expression is wrapped in.
const FUNCTION: &str = "the_expression";

/// A compiled expression, such as `player.x > 0`.
pub struct Expression {
    code: CombinedSource,
    /// In `Patrol*.x > 0`, this is `Patrol`: a kind, or the name that several copies share. The expression is then
    /// evaluated once for each such entity, which are called its members.
    each: Option<Name>,
}

// This thread's compiled expressions and compile errors, by the hash of their text and helpers.
thread_local!(static COMPILED: RefCell<FxHashMap<u64, Result<Rc<Expression>>>> = RefCell::default());

impl Expression {
    /// Compiles `text` with the scene's shared helpers, or returns the cached result.
    pub fn compile(text: &str, helpers: &str) -> Result<Rc<Self>> {
        /// Each text that is typed in the editor adds one, so the cache is emptied now and then.
        const MOST_KEPT: usize = 256;
        COMPILED.with_borrow_mut(|cache| {
            if cache.len() > MOST_KEPT {
                cache.clear();
            }
            let key = mix(hash_text(text), hash_text(helpers));
            cache.entry(key).or_insert_with(|| Self::new(text, helpers).map(Rc::new)).clone()
        })
    }

    fn new(text: &str, helpers: &str) -> Result<Self> {
        // `expand` parses the text by itself, so a stray `}` cannot close the function that is put around it.
        let expanded = shorthand::expand(&with_ascii_spaces(text))?;
        let code = CombinedSource::new(&format!("fn {FUNCTION}() {{ {}\n}}", expanded.text), helpers);
        runtime::prepare(&code).map_err(|error| Error::input(messages::failure(&error).0))?;
        Ok(Self { code, each: expanded.each })
    }

    /// The living entities that its `Patrol*` stands for. `None` if it has no such pattern.
    pub fn members(&self, world: &World) -> Option<Vec<EntityId>> {
        self.each.as_ref().map(|group| world.members(group))
    }

    /// Evaluates it for `subject`, and also returns the fields that it read and the kinds that it listed.
    fn run(&self, world: &mut World, subject: EntityId) -> (Result<Dynamic>, access::ExpressionReads) {
        // The script's functions find the subject in this thread-local, which is cleared again after the call.
        SUBJECT.set(subject);
        // Reading a Rust kind's field runs its `Serialize`, which is game code and may panic.
        let outcome = guarded(|| runtime::call(world, &self.code, FUNCTION, None));
        SUBJECT.take();
        let value = outcome.and_then(|outcome| outcome.map_err(|error| Error::game(messages::failure(&error).0)));
        (value, access::take_expression_reads())
    }

    /// Evaluates the expression. A bare name in it means the field of `subject`, if that has such a field.
    pub fn value(&self, world: &mut World, subject: EntityId) -> Result<crate::value::Value> {
        super::convert::to_value(&self.run(world, subject).0?, None, 0)
    }

    /// Evaluates it as a rule, which must be true for each of its members. Also returns how many fields it read.
    pub fn rule_result(&self, world: &mut World) -> (RuleResult, u64) {
        // The default id refers to no entity, so an expression without members is evaluated once, with no subject.
        let subjects = self.members(world).unwrap_or_else(|| vec![EntityId::default()]);
        let mut reads = 0;
        for &subject in &subjects {
            let (outcome, (parts, kinds)) = self.run(world, subject);
            reads += parts.len() as u64;
            let rule_result = match outcome.as_ref().map(|value| value.as_bool().map_err(|_| value)) {
                Ok(Ok(true)) => continue,
                Ok(Ok(false)) => {
                    let cx = world.cx();
                    let named = parts
                        .into_iter()
                        .filter_map(|(part, value)| cx.name_part(&part).map(|(owner, path)| (owner, path, value)));
                    RuleResult::Broken(named.collect(), kinds)
                }
                Ok(Err(value)) => RuleResult::Unknown(format!("it gives `{value:?}`, which is neither true nor false")),
                Err(error) => RuleResult::Unknown(error.message().into()),
            };
            return (rule_result, reads);
        }
        let unmatched = self.each.as_ref().filter(|_| subjects.is_empty());
        (unmatched.map_or(RuleResult::Holds, |group| RuleResult::Unknown(format!("no `{group}*` is alive"))), reads)
    }
}
