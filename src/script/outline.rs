//! Finds which hooks a script defines, when it is compiled. A hook is a function that the loop calls, such as `update`
//! or `draw`. Code that would silently never run, such as a misspelt hook or a statement outside any function, is
//! refused.

use rhai::{AST, ASTFlags, Stmt};

use super::is_word_char;
use super::text::Text;
use crate::error::{Error, Result};
use crate::subject::Hook;

/// Indexed by `Hook`: `None` if the script does not define that hook, or else whether it takes `dt`.
pub type Hooks = [Option<bool>; Hook::ALL.len()];

/// Refuses any top-level statement but a `const`. Only functions are ever called, so it would be a mistake.
pub fn check_statements(text: &Text, tree: &AST) -> Result<()> {
    let is_stray = |statement: &&Stmt| match statement {
        Stmt::Var(_, flags, _) => !flags.contains(ASTFlags::CONSTANT),
        other => !other.is_noop(),
    };
    let Some(stray) = tree.statements().iter().find(is_stray) else { return Ok(()) };
    let advice = match stray {
        Stmt::Var(..) => "make it a field of the state, or a `const`",
        _ => "put it in `fn update(dt) { … }`, or in `fn run(dt) { … }` for a task",
    };
    let place = text.place(stray.position().line().unwrap_or(1), 1);
    Err(Error::input(format!("this stands outside any function, and would never run; {advice}")).at(place))
}

/// Finds the hooks that a script defines, and refuses one that is misspelt or has the wrong parameters. `callers` is
/// all the code that could call the script's functions; a function that is called there is not a misspelt hook.
pub fn hooks(text: &Text, tree: &AST, callers: &str) -> Result<Hooks> {
    let takes_dt = |hook: Hook| !matches!(hook, Hook::Draw | Hook::Destroy);
    // Rhai allows overloads, so take the one with the most parameters that the hook can be called with.
    let hooks = Hook::ALL.map(|hook| {
        let overloads = tree.iter_functions().filter(|function| function.name == hook.name());
        overloads.map(|function| function.params.len()).filter(|count| *count <= usize::from(takes_dt(hook))).max()
    });
    // The one mention is the function's definition.
    let is_never_called = |name| callers.split(|c| !is_word_char(c)).filter(|word| *word == name).count() == 1;
    // An ordinary function may have a hook's name or a similar one. That is a mistake only if the hook is missing.
    for hook in Hook::ALL.into_iter().filter(|hook| hooks[*hook as usize].is_none()) {
        for name in tree.iter_functions().map(|function| function.name) {
            let fault = if name == hook.name() {
                format!("`{name}` takes {}", if takes_dt(hook) { "only `dt`" } else { "no parameters" })
            } else if resembles(name, hook) && is_never_called(name) {
                format!("`{name}` is never called; did you mean `{}`?", hook.name())
            } else {
                continue;
            };
            let line = text.source.lines().position(|line| line.contains(&format!("fn {name}")));
            return Err(Error::input(fault).at(text.place(line.unwrap_or(0) + 1, 1)));
        }
    }
    Ok(hooks.map(|count| count.map(|count| count > 0)))
}

/// Whether `name` is the hook as another engine spells it, such as `onUpdate`, or with a typo of one letter.
fn resembles(name: &str, hook: Hook) -> bool {
    let letters = |name: &str| name.replace('_', "").to_lowercase();
    let (name, hook) = (letters(name), letters(hook.name()));
    // Short names get no allowance for typos: one letter away from `run` or `draw` is another word.
    let allowed_typos = usize::from(hook.len() > 4);
    strsim::osa_distance(name.strip_prefix("on").unwrap_or(&name), &hook) <= allowed_typos
}
