//! Evaluates simple expressions over the fields of any game, such as `player.hp < 20 && !paused`. The editor's
//! watches, plots, filters and breakpoints use this small recursive-descent parser when the game has no Rhai engine.
//!
//! An expression has fields, numbers, strings, `true`, `false` and the names of variants; the operators of Rust for
//! arithmetic, comparison and logic; brackets; and the methods `abs()` and `len()`. One with a star, such as
//! `missiles*.x > 0`, is evaluated once for each entity of that name or type.

use std::iter::Peekable;
use std::vec::IntoIter;

use super::{Engine, Evaluation};
use crate::error::{Error, Result};
use crate::value::{EntityId, Name, Value};

/// The binary operators, from those that bind most loosely to those that bind most tightly.
const LEVELS: [&[&str]; 5] = [&["||"], &["&&"], &["==", "!=", "<=", ">=", "<", ">"], &["+", "-"], &["*", "/", "%"]];
/// Evaluating is recursive, so the length of an expression is limited.
const MOST_TOKENS: usize = 200;

fn tokens(text: &str) -> Result<Vec<&str>> {
    let mut tokens = Vec::new();
    let mut rest = text.trim();
    while let Some(first) = rest.chars().next() {
        // The star of `missiles*.x` or `missiles.*.x` is part of the field's name.
        let is_a_star = |at: usize| at > 0 && rest[at..].starts_with("*.");
        // The sign in `1e-3` is part of the number.
        let is_in_an_exponent = |at: usize| {
            first.is_ascii_digit() && rest[..at].ends_with(['e', 'E']) && rest[at..].starts_with(['-', '+'])
        };
        let ends_a_word = |&(at, letter): &(usize, char)| {
            !(letter.is_alphanumeric() || "_.#[]".contains(letter) || is_a_star(at) || is_in_an_exponent(at))
        };
        let operator = || LEVELS.iter().copied().flatten().find(|operator| rest.starts_with(**operator));
        // If no word starts here, the token is a quoted string, an operator, or one character such as a bracket.
        let length = match rest.char_indices().find(ends_a_word).map_or(rest.len(), |(at, _)| at) {
            0 if first == '"' => rest[1..].find('"').ok_or_else(|| Error::input("a quote is not closed"))? + 2,
            0 => operator().map_or(first.len_utf8(), |operator| operator.len()),
            word => word,
        };
        tokens.push(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    if tokens.len() > MOST_TOKENS { Err(Error::input("the expression is too long")) } else { Ok(tokens) }
}

fn number(value: &Value) -> Result<f64> {
    value.number().ok_or_else(|| Error::input(format!("`{}` is not a number", value.brief())))
}

fn truth(value: &Value) -> Result<bool> {
    match value.bare() {
        Value::Bool(truth) => Ok(*truth),
        other => Err(Error::input(format!("`{}` is neither true nor false", other.brief()))),
    }
}

/// Two numbers to compare. If either is an `f32`, both get that precision, so that a field set to 0.1 equals `0.1`.
fn comparable(left: &Value, right: &Value) -> Result<(f64, f64)> {
    let (a, b) = (number(left)?, number(right)?);
    let has_an_f32 = matches!((left.bare(), right.bare()), (Value::F32(_), _) | (_, Value::F32(_)));
    Ok(if has_an_f32 { (f64::from(a as f32), f64::from(b as f32)) } else { (a, b) })
}

fn apply(left: &Value, operator: &str, right: &Value) -> Result<Value> {
    let name = |value: &Value| match value.bare() {
        Value::Variant(variant) => Some(variant.0.clone()),
        other => other.text().cloned(),
    };
    Ok(match operator {
        "||" => Value::Bool(truth(left)? || truth(right)?),
        "&&" => Value::Bool(truth(left)? && truth(right)?),
        "==" | "!=" => {
            let is_same = match comparable(left, right) {
                Ok((a, b)) => a == b,
                Err(_) => left.bare() == right.bare() || (name(left).is_some() && name(left) == name(right)),
            };
            Value::Bool(is_same == (operator == "=="))
        }
        "<=" => Value::Bool(comparable(left, right).map(|(a, b)| a <= b)?),
        ">=" => Value::Bool(comparable(left, right).map(|(a, b)| a >= b)?),
        "<" => Value::Bool(comparable(left, right).map(|(a, b)| a < b)?),
        ">" => Value::Bool(comparable(left, right).map(|(a, b)| a > b)?),
        _ => {
            let (a, b) = (number(left)?, number(right)?);
            match operator {
                "+" => Value::Float(a + b),
                "-" => Value::Float(a - b),
                "*" => Value::Float(a * b),
                "/" => Value::Float(a / b),
                _ => Value::Float(a % b),
            }
        }
    })
}

/// Parses an expression and evaluates it in the same pass.
struct Evaluator<'a, E: ?Sized> {
    world: &'a E,
    /// The entity in which a bare name such as `hp` is looked up, and that `missiles*` stands for in this evaluation.
    subject: Option<EntityId>,
    tokens: Peekable<IntoIter<&'a str>>,
}

impl<E: Engine + ?Sized> Evaluator<'_, E> {
    /// Evaluates a chain of the operators in `LEVELS[level]`, and of all that bind more tightly.
    fn binary(&mut self, level: usize) -> Result<Value> {
        let Some(operators) = LEVELS.get(level) else { return self.operand() };
        let mut value = self.binary(level + 1)?;
        while let Some(operator) = self.tokens.next_if(|token| operators.contains(token)) {
            value = apply(&value, operator, &self.binary(level + 1)?)?;
        }
        Ok(value)
    }

    fn close_bracket(&mut self) -> Result<()> {
        self.tokens.next_if_eq(&")").map(drop).ok_or_else(|| Error::input("a `)` is missing"))
    }

    fn operand(&mut self) -> Result<Value> {
        match self.tokens.next().ok_or_else(|| Error::input("the expression ends too soon"))? {
            "-" => Ok(Value::Float(-number(&self.operand()?)?)),
            "!" => Ok(Value::Bool(!truth(&self.operand()?)?)),
            "(" => {
                let value = self.binary(0)?;
                self.close_bracket()?;
                let Some(method) = self.tokens.next_if(|token| token.starts_with('.')) else { return Ok(value) };
                self.method(&method[1..], &value)
            }
            // This is a method call such as `missiles.len()`. If the game shows the items of `missiles` as entities, or
            // it has no value of its own, the receiver is the list of those entities.
            word if self.tokens.peek() == Some(&"(") => {
                let (receiver, method) = word.rsplit_once('.').unwrap_or(("", word));
                let items =
                    self.world.members(receiver).into_iter().filter(|id| Some(*id) != self.world.named(receiver));
                let items: Vec<Value> = items.map(Value::Id).collect();
                let value = self.word(receiver).ok().filter(|_| items.is_empty()).unwrap_or(Value::List(items));
                self.method(method, &value)
            }
            word => self.word(word),
        }
    }

    fn method(&mut self, name: &str, value: &Value) -> Result<Value> {
        self.tokens.next_if_eq(&"(");
        match name {
            "abs" => self.close_bracket().and(number(value)).map(|n| Value::Float(n.abs())),
            "len" => self.close_bracket().map(|()| Value::Int(value.children().len() as i64)),
            _ => Err(Error::input(format!("there is no function `{name}`; there are `.abs()` and `.len()`"))),
        }
    }

    /// Evaluates a word as a field of the subject, or else as an address such as `player.pos.x`, or else as a literal.
    fn word(&self, word: &str) -> Result<Value> {
        let (owner, path) = self.world.split_address(word);
        let field = |id: Option<EntityId>, path: &str| self.world.state(id?)?.at(path).cloned();
        let owner = if owner.ends_with('*') { self.subject } else { self.world.named(&owner) };
        // A misspelt field, such as `scor` or `Player.hpp`, must be an error, and must not parse as an enum variant.
        let literal = || match crate::value::parse(word, 0).ok()?.0 {
            Value::Variant(_) if !word.starts_with(char::is_uppercase) => None,
            _ if word.starts_with(char::is_alphabetic) && word.contains('.') => None,
            value => Some(value),
        };
        let value = field(self.subject, word).filter(|_| word.starts_with(char::is_alphabetic));
        value
            .or_else(|| field(owner, &path))
            .or_else(literal)
            .ok_or_else(|| Error::input(format!("there is no `{word}`")))
    }
}

/// Evaluates `text`, with bare names as fields of `subject`. With a star in it, it gives a value for each of the first
/// `most` entities that the star stands for, unless `subject` is one of them.
pub fn evaluate(
    world: &(impl Engine + ?Sized),
    text: &str,
    subject: Option<EntityId>,
    most: usize,
) -> Result<Evaluation> {
    let tokens = tokens(text)?;
    let value_for = |subject: Option<EntityId>| {
        let mut evaluator = Evaluator { world, subject, tokens: tokens.clone().into_iter().peekable() };
        let value = evaluator.binary(0)?;
        evaluator.tokens.next().map_or(Ok(value), |token| Err(Error::input(format!("`{token}` is not expected here"))))
    };
    let stem = |token: &&str| Some(Name::from(world.split_address(token).0.strip_suffix('*')?));
    let members = tokens.iter().filter(|token| token.contains("*.")).find_map(stem).map(|stem| world.members(&stem));
    match members.filter(|members| subject.is_none_or(|subject| !members.contains(&subject))) {
        None => value_for(subject).map(Evaluation::One),
        Some(members) => {
            let values = members.iter().take(most).map(|id| value_for(Some(*id)));
            Ok(Evaluation::Each(values.collect::<Result<_>>()?, members.len()))
        }
    }
}

#[cfg(test)]
mod tests {
    use serde::{Deserialize, Serialize};

    #[derive(Clone, Serialize, Deserialize)]
    enum Mode {
        Playing,
    }

    #[derive(Clone, Serialize, Deserialize)]
    struct Missile {
        x: f32,
    }

    #[derive(Clone, Serialize, Deserialize)]
    struct State {
        mode: Mode,
        score: u32,
        ship: Missile,
        missiles: Vec<Missile>,
    }

    #[test]
    fn expressions_read_fields_and_items_and_say_what_is_wrong() {
        let missiles = [0.1, 7.0].map(|x| Missile { x }).to_vec();
        let state = State { mode: Mode::Playing, score: 3, ship: Missile { x: -2.0 }, missiles };
        let mut world = crate::watch(state).update(|_, (): &(), _| {}).build().unwrap().1;
        world.show_objects().unwrap();
        let answer = |text: &str| match super::evaluate(&world, text, None, 9) {
            Ok(answer) => answer.values().iter().map(ToString::to_string).collect::<Vec<_>>().join(" "),
            Err(error) => error.to_string(),
        };
        for (text, expected) in [
            ("1 + score * -ship.x", "7.0"),
            ("(ship.x - missiles.1.x).abs() >= 9 && !(score < 3)", "true"),
            ("missiles.len() == 2 && mode == Playing && missiles[0].x == 0.1", "true"),
            ("score-1e-1 > 2.8e+0", "true"),
            ("missiles.0.x > 0.1", "false"),
            ("missiles*.x > 1", "false true"),
            ("missiles.*.x > 1", "false true"),
            ("scor > 1", "there is no `scor`"),
            ("(score", "a `)` is missing"),
            ("score 4", "`4` is not expected here"),
            ("mode + 1", "`Playing` is not a number"),
        ] {
            assert_eq!(answer(text), expected, "{text}");
        }
    }
}
