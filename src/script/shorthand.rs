//! Rewrites the shorthand in an expression (a scene's rule, or what a user types in the editor) into plain Rhai, before
//! `expression` compiles it. It lets people write `player.x > 0` for `get("player").x > 0`.
//!
//! The *subject* is the entity that an expression is evaluated for, if there is one, and `this` refers to it. A bare
//! name is a field of the subject, or else an entity. `waves#1#3` is an entity with a generated name. `Patrol*` makes
//! each entity of that type, or each copy of that entity, the subject in turn.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use rhai::{ASTNode, Engine, Expr};

use super::loan::with_cx;
use super::{is_word_char, messages, runtime};
use crate::error::{Error, Result};
use crate::value::{EntityId, Name};

// The subject of the expression that is running. The default id means that there is none.
thread_local!(pub static SUBJECT: Cell<EntityId> = Cell::default());

/// An expression as plain Rhai.
pub struct Expanded {
    pub text: String,
    /// The `Patrol` of `Patrol*`, if the expression has one. Each entity that it stands for is the subject in turn.
    pub each: Option<Name>,
}

/// Registers the functions that the expanded text calls.
pub fn register(engine: &mut Engine) {
    let named = |name: &str| {
        with_cx(|cx| {
            // `find` gives only living entities. One that has been killed can still be read until it is destroyed, and
            // `has_field` fails only after that.
            let dying = Some(EntityId::of(name)).filter(|id| cx.has_field(*id, "").is_ok());
            let what = if SUBJECT.get() == EntityId::default() { "living entity" } else { "field or living entity" };
            cx.find(name).or(dying).ok_or_else(|| Error::game(format!("no {what} is named `{name}`")))
        })
    };
    engine.register_fn("expression_subject", || SUBJECT.get());
    engine.register_fn("expression_named", named);
    engine.register_fn("expression_subject_has", |field: &str| {
        with_cx(|cx| Ok(SUBJECT.get() != EntityId::default() && cx.has_field(SUBJECT.get(), field).unwrap_or(false)))
    });
}

pub fn expand(text: &str) -> Result<Expanded> {
    let Expanded { text, each } = expand_words(text)?;
    Ok(Expanded { text: expand_bare_names(&text)?, each })
}

/// The length of the string, the word or the single character that `text` begins with.
fn token_length(text: &str) -> usize {
    let mut letters = text.char_indices().peekable();
    match letters.next() {
        Some((_, quote @ ('"' | '`' | '\''))) => {
            while let Some((at, letter)) = letters.next() {
                match letter {
                    '\\' => drop(letters.next()),
                    _ if letter == quote => return at + 1,
                    _ => {}
                }
            }
            text.len()
        }
        Some((_, first)) if is_word_char(first) => {
            text.find(|c: char| !is_word_char(c) && c != '#').unwrap_or(text.len())
        }
        other => other.map_or(0, |(_, letter)| letter.len_utf8()),
    }
}

/// Rewrites the shorthand that Rhai could not parse: `Patrol*`, `this` and names with `#` in them.
fn expand_words(mut rest: &str) -> Result<Expanded> {
    let mut expanded = Expanded { text: String::new(), each: None };
    while !rest.is_empty() {
        let word;
        (word, rest) = rest.split_at(token_length(rest));
        let is_a_name = word.starts_with(|c: char| c.is_alphabetic() || c == '_');
        if is_a_name && rest.starts_with("*.") {
            if let Some(other) = expanded.each.replace(word.into()).filter(|other| other != word) {
                return Err(Error::input(format!(
                    "`{other}*` and `{word}*` cannot be in one expression; use `all(\"{word}\")`"
                )));
            }
            expanded.text.push_str("expression_subject()");
            rest = &rest[1..];
        } else if word == "this" {
            expanded.text.push_str("expression_subject()");
        } else if is_a_name && word.contains('#') && !word.ends_with('#') {
            expanded.text.extend(["expression_named(\"", word, "\")"]);
        } else {
            expanded.text.push_str(word);
        }
    }
    Ok(expanded)
}

/// Rewrites each variable that is declared nowhere, to mean the subject's field of that name, or else the entity.
fn expand_bare_names(text: &str) -> Result<String> {
    let tree = runtime::parse(text).map_err(|error| Error::input(messages::syntax(&error.0)))?;
    let mut declared = BTreeSet::new();
    let mut uses = BTreeMap::new();
    tree.walk(&mut |path: &[ASTNode]| {
        if let Some(ASTNode::Expr(Expr::Variable(variable, _, at))) = path.last() {
            let (index_in_scope, name, namespace, _) = &**variable;
            if index_in_scope.is_some() {
                declared.insert(name.clone());
            } else if namespace.is_empty() {
                uses.extend(at.line().zip(at.position()).map(|place| (place, name.clone())));
            }
        }
        true
    });
    let mut lines: Vec<String> = text.split('\n').map(str::to_owned).collect();
    // Replace from the end, so that the earlier columns stay valid.
    for ((line, column), name) in uses.into_iter().rev().filter(|(_, name)| !declared.contains(name)) {
        if let Some(line) = lines.get_mut(line - 1)
            && let Some((at, _)) =
                line.char_indices().nth(column - 1).filter(|(at, _)| line[*at..].starts_with(name.as_str()))
        {
            let branch = format!("expression_subject_has(\"{name}\") {{ expression_subject().{name} }}");
            line.replace_range(at..at + name.len(), &format!("(if {branch} else {{ expression_named(\"{name}\") }})"));
        }
    }
    Ok(lines.join("\n"))
}
