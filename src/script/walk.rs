//! Lets the debugger step through a script. A Rhai debugger callback reports each statement, with its local variables,
//! to the world's probe (the observer of a running frame), which may stop the script there. `runtime` installs it only
//! on the engine that it uses for stepping.

use rhai::debugger::{DebuggerCommand, DebuggerEvent};
use rhai::{ASTNode, Dynamic, Engine, EvalAltResult, Scope, Stmt};

use super::convert::to_value;
use super::loan::with;
use crate::value::{Name, Value};

/// The local variables in scope. Of a shadowed name, only the innermost value is given.
fn locals(scope: &Scope) -> Vec<(Name, Value)> {
    let mut locals: Vec<(Name, Value)> = Vec::new();
    for (name, _, value) in scope.iter() {
        locals.retain(|(outer, _)| outer != name);
        locals.push((
            name.into(),
            to_value(&value, None, 0).unwrap_or_else(|_| Value::Written(format!("{value:?}").into())),
        ));
    }
    locals
}

pub fn register(engine: &mut Engine) {
    #[expect(deprecated, reason = "Rhai marks it so only because it may change")]
    engine.register_debugger(
        |_, debugger| debugger,
        |context, event, node, _, position| {
            if let (DebuggerEvent::Start | DebuggerEvent::Step, ASTNode::Stmt(statement)) = (event, node)
                && !matches!(statement, Stmt::Noop(_) | Stmt::Block(_))
                && let Some((line, column)) = position.line().zip(position.position())
                && !with(|cx| Ok(cx.enter_statement(line, column, || locals(context.scope()))))?
            {
                return Err(EvalAltResult::ErrorTerminated(Dynamic::UNIT, position).into());
            }
            Ok(DebuggerCommand::StepInto)
        },
    );
}
