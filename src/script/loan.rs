//! Gives the functions that scripts call access to the world. Functions registered with Rhai must be `'static` and
//! cannot borrow it, so `runtime` swaps the world into a thread-local slot for the length of one script call.

use std::cell::RefCell;

use crate::sim::{Cx, World};

pub type ScriptResult<T> = Result<T, Box<rhai::EvalAltResult>>;

/// Rhai's context of a call to one of our functions, which knows the call's position in the script.
pub type At<'a> = rhai::NativeCallContext<'a>;

thread_local!(static WORLD: RefCell<World> = RefCell::default());

/// Keeps a world in the thread-local slot. Dropping it gives the world back, even if the call panics.
pub struct Loan<'a>(&'a mut World);

impl<'a> Loan<'a> {
    pub fn new(world: &'a mut World) -> Self {
        WORLD.with_borrow_mut(|slot| std::mem::swap(slot, world));
        Self(world)
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        WORLD.with_borrow_mut(|slot| std::mem::swap(slot, self.0));
    }
}

/// Runs `work` on the lent world, for a function that a script has called. A `Cx` is the running entity's or task's
/// access to the world, the same that Rust game code gets.
#[inline]
pub fn with_cx<T>(work: impl FnOnce(&mut Cx) -> crate::error::Result<T>) -> ScriptResult<T> {
    WORLD.with_borrow_mut(|world| work(&mut world.cx())).map_err(|error| error.message().into())
}

/// Runs `work` on the lent world directly. It is for work that cannot fail and needs no `Cx`.
#[inline]
pub fn with_world<T>(work: impl FnOnce(&World) -> T) -> T {
    WORLD.with_borrow(work)
}

/// Like `with_cx`, for a function that changes the game. Its spawns and kills are applied at once. It is an error
/// outside a frame, and in `draw`, which runs only when the game is shown. `action` completes the message "`draw`
/// cannot …".
pub fn changing<T>(action: &str, work: impl FnOnce(&mut Cx) -> crate::error::Result<T>) -> ScriptResult<T> {
    with_cx(|cx| {
        cx.check_may_change(action)?;
        let result = work(cx)?;
        cx.finish_call();
        Ok(result)
    })
}
