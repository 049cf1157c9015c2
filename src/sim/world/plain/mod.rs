//! Runs a *game of plain functions*: one state struct and a list of functions that change it, as in a typical macroquad
//! game. `tickscope::watch` sets one up. Each function becomes a *task*, which the loop runs at a set place in the
//! frame.
//!
//! The state is kept whole, as the game's own type. So that the debugger and `check` (the bug finder) can treat it like
//! any other game, `objects` presents each of its top-level fields, and each item of its lists, as an entity.

mod generators;
mod input;
mod lists;
mod matching;
mod objects;
mod program;

use std::sync::Arc;

pub use generators::generator_names;
pub use input::{InputControls, InputLayout};
pub use objects::ListChangers;
pub use program::{AnyState, Function, Program};

use super::{Cx, World};
use crate::error::{Error, Result};
use crate::sim::cursor::ActorRef;
use crate::sim::spec::Flow;
use crate::value::{Mismatch, Value};

/// The state of a game of plain functions, with the code that changes it.
pub struct PlainGame {
    pub program: Arc<Program>,
    pub state: Box<dyn AnyState>,
    /// `None` until `show_objects` is called, so that a game that nobody looks at pays nothing for them.
    objects: Option<objects::Objects>,
}

impl Clone for PlainGame {
    fn clone(&self) -> Self {
        Self { program: self.program.clone(), state: self.state.duplicate(), objects: self.objects.clone() }
    }
}

impl World {
    /// The state and the functions, if this is a game of plain functions.
    pub fn plain(&self) -> Option<&PlainGame> {
        self.core.state.plain.as_deref()
    }

    /// Gives the world its state. It has no entities until [`Self::show_objects`] is called.
    pub fn set_plain_state(&mut self, program: Arc<Program>, state: Box<dyn AnyState>) {
        self.core.state.plain = Some(Box::new(PlainGame { program, state, objects: None }));
    }

    /// Takes the state from a save.
    pub(in crate::sim) fn load_plain_state(&mut self, saved: Option<&Value>) -> Result<(), Mismatch> {
        let Some((saved, program)) = saved.zip(self.core.catalog.program().cloned()) else { return Ok(()) };
        let state = (program.read_state)(saved)?;
        self.set_plain_state(program, state);
        self.show_objects().map_err(|error| Mismatch::new(error.message()))
    }

    /// The whole state of a game of plain functions, or `None` for any other game.
    pub fn plain_value(&self) -> Result<Option<Value>> {
        let value = self.plain().map(|game| game.state.value(&[])).transpose();
        value.map_err(|fault| Error::game(format!("the game's state cannot be saved: {fault}")))
    }

    /// Replaces the whole state of a game of plain functions.
    pub fn set_plain_value(&mut self, value: &Value) -> Result<()> {
        if let Some(game) = &mut self.core.state.plain {
            game.state = (game.program.read_state)(value)?;
        }
        self.update_objects(ActorRef::Host)
    }

    /// Calls the function with this index, as the running task.
    pub(in crate::sim) fn call_function(&mut self, index: usize) -> Result<Flow> {
        let Some(program) = self.plain().map(|game| game.program.clone()) else { return Ok(Flow::Cont) };
        let cx = self.cx();
        let mut input = program.input.read(&cx);
        let Cx { dt, me, .. } = cx;
        drop(cx);
        if let Some(probe) = &self.core.output.probe {
            // If `check` has left this function out of earlier frames, it gets the input movements that it missed, such
            // as the mouse's.
            let id = self.core.id_of(me);
            let missed = &mut probe.borrow_mut().delays.missed_movements;
            for (_, axis, amount) in missed.extract_if(.., |(caller, ..)| *caller == id) {
                if let Some(movement) = input.at_mut(&axis) {
                    *movement = movement.with_number(movement.number().unwrap_or(0.0) + amount);
                }
            }
        }
        // A trace counts the random numbers that come through `ask` as draws.
        let mut random_answers = 0;
        self.core.note_on_call(|_| random_answers = crate::outside::random_answers_given());
        if let Some(game) = &mut self.core.state.plain {
            (program.functions[index].call)(&mut *game.state, &input, dt)
                .map_err(|fault| Error::game(format!("the input cannot be read back: {fault}")))?;
        }
        self.core.note_on_call(|call| call.draws += crate::outside::random_answers_given() - random_answers);
        self.update_objects(me)?;
        Ok(Flow::Cont)
    }
}
