//! Gives the functions that scripts call access to the world. Functions registered with Rhai must be `'static` and
//! cannot borrow it, so `runtime` swaps the world into a thread-local slot for the length of one script call.

use std::cell::RefCell;

use crate::sim::{Cx, World};

pub type ScriptResult<T> = Result<T, Box<rhai::EvalAltResult>>;

thread_local!(static LENT: RefCell<World> = RefCell::default());

/// Keeps a world in the thread-local slot. Dropping it gives the world back, even if the call panics.
pub struct Loan<'a>(&'a mut World);

impl<'a> Loan<'a> {
    pub fn new(world: &'a mut World) -> Self {
        LENT.with_borrow_mut(|slot| std::mem::swap(slot, world));
        Self(world)
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        LENT.with_borrow_mut(|slot| std::mem::swap(slot, self.0));
    }
}

/// Runs `work` on the lent world, for a function that a script has called.
#[inline]
pub fn with<T>(work: impl FnOnce(&mut Cx) -> crate::error::Result<T>) -> ScriptResult<T> {
    LENT.with_borrow_mut(|world| work(&mut world.cx())).map_err(|error| error.message().into())
}

/// Runs `work` on the lent world directly. It is for work that cannot fail and needs no `Cx`.
#[inline]
pub fn peek<T>(work: impl FnOnce(&World) -> T) -> T {
    LENT.with_borrow(work)
}

/// Like `with`, for a function that changes the game and so may not be called from `draw`. `action` completes the error
/// "`draw` cannot …".
pub fn changing<T>(action: &str, work: impl FnOnce(&mut Cx) -> crate::error::Result<T>) -> ScriptResult<T> {
    with(|cx| {
        cx.check_may_change(action)?;
        let result = work(cx)?;
        cx.settle();
        Ok(result)
    })
}
