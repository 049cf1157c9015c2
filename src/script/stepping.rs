//! Lets the editor step through a Rhai script line by line. A Rhai debugger callback reports each statement, with its
//! local variables, to `enter_statement`. When that returns false, the wanted line is reached and the script is
//! aborted: each step is a replay that stops at another statement. `runtime::call` uses this file's engine only for
//! such replays.

use std::cell::RefCell;

use rhai::debugger::{DebuggerCommand, DebuggerEvent};
use rhai::{ASTNode, Dynamic, Engine, EvalAltResult, Scope, Stmt};

use super::convert::to_value;
use super::loan::with_cx;
use super::runtime::Runtime;
use crate::value::{Name, Value};

// A second engine, for stepping. Only it has a debugger, which slows every statement.
thread_local!(pub static RUNTIME: RefCell<Runtime> = RefCell::new(Runtime::new(register)));

/// The local variables in scope. Of a shadowed name, only the innermost value is given.
fn locals(scope: &Scope) -> Vec<(Name, Value)> {
    let mut locals: Vec<(Name, Value)> = Vec::new();
    for (name, _, value) in scope.iter() {
        locals.retain(|(outer, _)| outer != name);
        // A value that a state cannot hold, such as a closure, is shown as text.
        let value = to_value(&value, None, 0).unwrap_or_else(|_| Value::Written(format!("{value:?}").into()));
        locals.push((name.into(), value));
    }
    locals
}

fn register(engine: &mut Engine) {
    #[expect(deprecated, reason = "Rhai marks it so only because it may change")]
    engine.register_debugger(
        |_, debugger| debugger,
        |context, event, node, _, position| {
            if let (DebuggerEvent::Start | DebuggerEvent::Step, ASTNode::Stmt(statement)) = (event, node)
                && !matches!(statement, Stmt::Noop(_) | Stmt::Block(_))
                && let Some((line, column)) = position.line().zip(position.position())
                && !with_cx(|cx| Ok(cx.enter_statement(line, column, || locals(context.scope()))))?
            {
                return Err(EvalAltResult::ErrorTerminated(Dynamic::UNIT, position).into());
            }
            Ok(DebuggerCommand::StepInto)
        },
    );
}
