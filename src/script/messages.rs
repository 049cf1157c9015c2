//! Rewords the errors of the Rhai scripting language so that they tell a script's author what to do. For example,
//! "Variable not found: x" becomes advice to write `this.x`. Scripts and expressions both report through it.

use rhai::{EvalAltResult, ParseErrorType, Position};

use crate::limits::script as limit;

/// The message for an error in parsing.
pub fn syntax(error: &ParseErrorType) -> String {
    match error {
        ParseErrorType::AssignmentToInvalidLHS(_) => {
            "the result of a call cannot be assigned to; write `let other = get(\"name\");` and then `other.x = …`"
                .into()
        }
        ParseErrorType::Reserved(word) if word == "spawn" => "`spawn` is a reserved word; use `add_entity`".into(),
        ParseErrorType::ExprTooDeep => format!("this nests deeper than the limit of {}", limit::EXPRESSION_DEPTH),
        other => other.to_string(),
    }
}

/// The message for an error at run time. Of nested calls, it gives the innermost cause and the innermost known
/// position.
pub fn failure(error: &EvalAltResult) -> (String, Position) {
    if let EvalAltResult::ErrorInFunctionCall(_, _, inner, outer) = error {
        let (message, position) = failure(inner);
        return (message, if position.is_none() { *outer } else { position });
    }
    let message = match error {
        EvalAltResult::ErrorRuntime(thrown, _) => thrown.to_string(),
        EvalAltResult::ErrorTooManyOperations(_) => {
            format!("the call passed the limit of {} operations; does a loop never end?", limit::OPERATIONS)
        }
        EvalAltResult::ErrorStackOverflow(_) => {
            format!("functions nest deeper than the limit of {}", limit::CALL_DEPTH)
        }
        EvalAltResult::ErrorDataTooLarge(what, _) => format!(
            "{} passed the limit ({} items, or {} bytes of text)",
            what.to_lowercase(),
            limit::ITEMS,
            limit::STRING_BYTES
        ),
        // Rhai gives this case only as text, whose first quoted word is the field.
        EvalAltResult::ErrorDotExpr(text, _) if text.contains("'()'") => format!(
            "`()` has no field `{}`; `get` found nothing alive by that name, or a field holds `None`",
            text.split('\'').nth(1).unwrap_or_default()
        ),
        EvalAltResult::ErrorVariableNotFound(name, _) if name.contains("::") => {
            format!("there is no constant `{name}`")
        }
        EvalAltResult::ErrorVariableNotFound(name, _) => {
            format!("there is no variable `{name}`; a field is `this.{name}`, and a constant is `global::{name}`")
        }
        EvalAltResult::ErrorParsing(error, _) => syntax(error),
        other => {
            // Rhai appends the position to its text, but the caller shows that separately.
            let text = other.to_string();
            text.strip_suffix(&format!(" ({})", other.position())).unwrap_or(&text).to_owned()
        }
    };
    (message, error.position())
}
