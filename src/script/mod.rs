//! Lets a scene define *kinds* (types of entity or task) in the Rhai scripting language, so that their code can be
//! changed without rebuilding the game. `scene` compiles them here, and the loop in `sim` calls their *hooks*, such as
//! `update` and `draw`, through its `Script` trait.
//!
//! A script's state stays in the world as a `Value`, and `this` is only a handle to it (an `EntityId`). So a world is
//! `Send` and free of Rhai types, and every read and write of a field can be traced.

mod access;
mod api;
mod comparing;
mod convert;
mod drawing;
mod expression;
mod fields;
mod loan;
mod messages;
mod outline;
mod runtime;
mod shorthand;
mod sorting;
#[cfg(feature = "attach")]
mod stepping;
mod text;
mod usage;

use std::sync::Arc;

use rhai::{AST, Dynamic, EvalAltResult, ParseError};

pub use expression::Expression;
pub use text::Text;

use crate::error::{Error, Place, Result};
use crate::sim::{Flow, Script, World};
use crate::subject::Hook;
use crate::value::{Mismatch, Value};
use crate::words;

/// One scripted kind. It holds only source text, since each thread compiles its own copy in `runtime`.
struct RhaiKind {
    text: Text,
    /// The scene's shared Rhai code, which is appended to every script.
    helpers: Text,
    code: runtime::CombinedSource,
    /// Which of the functions that the loop calls (`update`, `draw` and so on) the script defines.
    hooks: outline::Hooks,
    /// What the script's `defaults()` returned. It fills in the fields that a state leaves out.
    defaults: Value,
}

/// Checks the shared helpers by themselves, so that their errors are not blamed on a script.
pub fn check_helpers(helpers: &Text) -> Result<()> {
    parse_alone(helpers).map(drop).map_err(|error| error.within("in the helpers"))
}

/// Parses one piece of Rhai with nothing appended, and refuses statements that stand outside any function.
fn parse_alone(text: &Text) -> Result<AST> {
    let tree = runtime::parse(&with_ascii_spaces(&text.source)).map_err(|ParseError(cause, position)| {
        let place = text.place(position.line().unwrap_or(1), position.position().unwrap_or(1));
        Error::input(messages::syntax(&cause)).at(place)
    })?;
    outline::check_statements(text, &tree).map(|()| tree)
}

/// Compiles the script of the kind named `kind`, together with the scene's shared helpers.
pub fn compile(kind: &str, text: Text, helpers: &Text) -> Result<Arc<dyn Script>> {
    let compiled = parse_alone(&text).and_then(|tree| RhaiKind::new(text, helpers.clone(), &tree));
    Ok(Arc::new(compiled.map_err(|error| error.within(format_args!("in the script `{kind}`")))?))
}

/// Whether `c` can be part of a name in a script.
fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Replaces non-ASCII spaces, which code pasted from a web page may have and Rhai refuses. Those in strings are kept.
fn with_ascii_spaces(source: &str) -> String {
    let mut quoted = false;
    let mut escaped = false;
    let plain = |c: char| {
        // An unescaped quote opens or closes a string, and a line break always closes one.
        quoted = (quoted != (matches!(c, '"' | '`') && !escaped)) && c != '\n';
        escaped = c == '\\' && !escaped;
        if !quoted && !c.is_ascii() && c.is_whitespace() { ' ' } else { c }
    };
    source.chars().map(plain).collect()
}

impl RhaiKind {
    /// Compiles the script with the helpers, and runs its `defaults()` if it has one. `tree` is the script parsed
    /// alone.
    fn new(text: Text, helpers: Text, tree: &AST) -> Result<Self> {
        let code = runtime::CombinedSource::new(&text.source, &helpers.source);
        let hooks = outline::hooks(&text, tree, &code.whole)?;
        let mut kind = Self { text, helpers, code, hooks, defaults: Value::Struct(Vec::new()) };
        runtime::prepare(&kind.code).map_err(|error| kind.explain(&error).with_kind(crate::ErrorKind::Input))?;
        if tree.iter_functions().any(|function| function.name == "defaults" && function.params.is_empty()) {
            let made =
                kind.invoke(&mut World::default(), "defaults", None).and_then(|made| convert::to_value(&made, None, 0));
            kind.defaults = made.and_then(|value| Ok(convert::script_state(&value)?)).map_err(|error| {
                error.within("`defaults`").with_kind(crate::ErrorKind::Input).at(kind.text.start.clone())
            })?;
        }
        Ok(kind)
    }

    /// Maps a line and column of the combined source back to the script or the helpers in the scene file.
    fn place_at(&self, line: usize, column: usize) -> Place {
        let last = self.code.script_lines;
        if line <= last { self.text.place(line, column) } else { self.helpers.place(line - last, column) }
    }

    fn invoke(&self, world: &mut World, function: &str, dt: Option<f64>) -> Result<Dynamic> {
        runtime::call(world, &self.code, function, dt).map_err(|error| self.explain(&error))
    }

    /// Turns a Rhai error into one of ours, with a readable message and its place in the file.
    fn explain(&self, error: &EvalAltResult) -> Error {
        /// A script may throw a value of any size.
        const LONGEST: usize = 500;
        let (message, position) = messages::failure(error);
        let place = self.place_at(position.line().unwrap_or(1), position.position().unwrap_or(1));
        Error::game(words::shorten(&message, LONGEST)).at(place)
    }
}

impl Script for RhaiKind {
    fn source(&self) -> &str {
        &self.text.source
    }

    fn defines(&self, hook: Hook) -> bool {
        self.hooks[hook as usize].is_some()
    }

    fn call(&self, world: &mut World, hook: Hook, dt: f64) -> Result<Flow> {
        let takes_dt = self.hooks[hook as usize] == Some(true);
        // A task may return a `Flow` to end or to sleep. Any other result means that it continues.
        Ok(self.invoke(world, hook.name(), takes_dt.then_some(dt))?.try_cast().unwrap_or(Flow::Cont))
    }

    fn state(&self, given: &Value) -> Result<Value, Mismatch> {
        let mut state = convert::script_state(given)?;
        state.fill_from(&self.defaults);
        Ok(state)
    }

    fn line_of(&self, hook: Hook) -> Option<usize> {
        let opening = format!("fn {}(", hook.name());
        self.code.whole.lines().position(|line| line.contains(&opening)).map(|index| index + 1)
    }

    fn place(&self, line: usize) -> Option<Place> {
        let indent =
            self.code.whole.lines().nth(line.checked_sub(1)?)?.chars().take_while(|c| c.is_whitespace()).count();
        Some(self.place_at(line, indent + 1))
    }
}
