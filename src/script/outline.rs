//! What a script declares, and the declarations that would silently do nothing.

use rhai::{AST, ASTFlags, Stmt};

use super::text::Text;
use crate::error::{Error, Result};
use crate::sim::Hook;

/// For each hook that is defined, whether it takes `dt`.
pub type Hooks = [Option<bool>; Hook::ALL.len()];

/// Only functions are ever called, so any other statement but a constant is a mistake.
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

/// `callers` is all the code that could call one of the script's functions.
pub fn hooks(text: &Text, tree: &AST, callers: &str) -> Result<Hooks> {
    let takes_dt = |hook: Hook| !matches!(hook, Hook::Draw | Hook::Destroy);
    let hooks = Hook::ALL.map(|hook| {
        let forms = tree.iter_functions().filter(|function| function.name == hook.name());
        forms.map(|function| function.params.len()).filter(|count| *count <= usize::from(takes_dt(hook))).max()
    });
    // A hook's name, or one like it, may also be a helper's; but in place of the hook it is a mistake.
    for hook in Hook::ALL.into_iter().filter(|hook| hooks[*hook as usize].is_none()) {
        for name in tree.iter_functions().map(|function| function.name) {
            let fault = if name == hook.name() {
                format!("`{name}` takes {}", if takes_dt(hook) { "only `dt`" } else { "no parameters" })
            } else if resembles(name, hook) && mentions(callers, name) == 1 {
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

/// Whether `name` is the hook as another engine spells it, or with a slip of one letter.
fn resembles(name: &str, hook: Hook) -> bool {
    let letters = |name: &str| name.replace('_', "").to_lowercase();
    let (name, hook) = (letters(name), letters(hook.name()));
    // One letter from `run` or `draw` is another word.
    let slips = usize::from(hook.len() > 4);
    strsim::osa_distance(name.strip_prefix("on").unwrap_or(&name), &hook) <= slips
}

fn mentions(code: &str, name: &str) -> usize {
    code.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| *word == name).count()
}
