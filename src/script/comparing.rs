//! Makes floats in a game's Rhai scripts compare as they do in Rust, in operators and in `switch`. `api` calls
//! `register`, and `runtime` passes all source through `rewrite_switches`.
//!
//! Rhai compares floats within a tolerance, by a formula that gives nonsense for infinity and NaN, and it does so
//! before it looks for a registered function. Turning off its fast operators would slow all arithmetic. So the
//! tokenizer hands the parser operators of our own in place of the six comparisons, and the optimiser leaves those
//! alone.

use std::any::TypeId;
use std::cmp::Ordering;
use std::ops::{Range, RangeInclusive};

use rhai::{Array, Dynamic, Engine, ImmutableString, LexError, NativeCallContext, Token};

use super::convert::{as_number, float};
use super::is_word_char;
use super::loan::ScriptResult;
use crate::value::EntityId;

#[derive(Clone, Copy)]
enum Operator {
    Equal,
    Unequal,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Operator {
    const ALL: [(Token, Self); 6] = [
        (Token::EqualsTo, Self::Equal),
        (Token::NotEqualsTo, Self::Unequal),
        (Token::LessThan, Self::Less),
        (Token::LessThanEqualsTo, Self::LessOrEqual),
        (Token::GreaterThan, Self::Greater),
        (Token::GreaterThanEqualsTo, Self::GreaterOrEqual),
    ];

    /// The name of our replacement operator. It is Rhai's symbol with a space after it, which no script can spell and
    /// which reads well in a syntax error.
    fn name(self) -> &'static str {
        match self {
            Self::Equal => "== ",
            Self::Unequal => "!= ",
            Self::Less => "< ",
            Self::LessOrEqual => "<= ",
            Self::Greater => "> ",
            Self::GreaterOrEqual => ">= ",
        }
    }

    fn symbol(self) -> &'static str {
        self.name().trim_end()
    }

    fn holds<T: PartialOrd>(self, a: &T, b: &T) -> bool {
        match self {
            Self::Equal => a == b,
            Self::Unequal => a != b,
            Self::Less => a < b,
            Self::LessOrEqual => a <= b,
            Self::Greater => a > b,
            Self::GreaterOrEqual => a >= b,
        }
    }

    /// Compares operands of the common types directly, since handing them on to Rhai takes several times as long.
    /// `None` for any other types.
    fn compare_directly(self, a: &Dynamic, b: &Dynamic) -> Option<bool> {
        if let (Ok(a), Ok(b)) = (a.as_int(), b.as_int()) {
            return Some(self.holds(&a, &b));
        }
        if let (Some(a), Some(b)) = (as_number(a), as_number(b)) {
            return Some(self.holds(&a, &b));
        }
        if let (Some(a), Some(b)) = (a.read_lock::<ImmutableString>(), b.read_lock::<ImmutableString>()) {
            return Some(self.holds(&a.as_str(), &b.as_str()));
        }
        if let (Ok(a), Ok(b)) = (a.as_bool(), b.as_bool()) {
            return Some(self.holds(&a, &b));
        }
        match self {
            // `()` equals only itself.
            Self::Equal | Self::Unequal if a.is_unit() || b.is_unit() => Some(self.holds(&a.is_unit(), &b.is_unit())),
            Self::Equal | Self::Unequal => Some(self.holds(&*a.read_lock::<EntityId>()?, &*b.read_lock::<EntityId>()?)),
            _ => None,
        }
    }

    fn apply(self, at: &NativeCallContext, operands: &mut [&mut Dynamic]) -> ScriptResult<Dynamic> {
        match self.compare_directly(operands[0], operands[1]) {
            Some(holds) => Ok(holds.into()),
            None => at.call_native_fn_raw(self.symbol(), false, operands),
        }
    }
}

/// Whether a call in a compiled script is `==` or `!=`.
pub fn is_equality(function: &str) -> bool {
    [Operator::Equal.name(), Operator::Unequal.name()].contains(&function)
}

/// The order of two numbers for sorting. All NaNs are alike, as in a save, and come last.
pub fn order_of_numbers(a: &Dynamic, b: &Dynamic) -> Option<Ordering> {
    if let (Ok(a), Ok(b)) = (a.as_int(), b.as_int()) {
        return Some(a.cmp(&b));
    }
    let (a, b) = (as_number(a)?, as_number(b)?);
    Some(a.partial_cmp(&b).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan())))
}

/// Registers the comparisons, `min`, `max` and `contains` for floats, and the token hook that swaps the operators in.
pub fn register(engine: &mut Engine) {
    for (token, operator) in Operator::ALL {
        let precedence = token.precedence().map_or(0, std::num::NonZero::get);
        let is_registered = engine.register_custom_operator(operator.name(), precedence).is_ok();
        debug_assert!(is_registered);
        engine.register_raw_fn(operator.name(), [TypeId::of::<Dynamic>(); 2], move |at, operands| {
            operator.apply(&at, operands)
        });
        // `in`, `index_of`, `dedup` and the equality of arrays and maps call the operator by Rhai's name.
        engine
            .register_fn(operator.symbol(), move |a: f64, b: f64| operator.holds(&a, &b))
            .register_fn(operator.symbol(), move |a: i64, b: f64| operator.holds(&(a as f64), &b))
            .register_fn(operator.symbol(), move |a: f64, b: i64| operator.holds(&a, &(b as f64)));
    }
    for (name, function) in [("min", f64::min as fn(f64, f64) -> f64), ("max", f64::max)] {
        engine
            .register_fn(name, function)
            .register_fn(name, move |a: i64, b: f64| function(a as f64, b))
            .register_fn(name, move |a: f64, b: i64| function(a, b as f64));
    }
    engine
        .register_fn("contains", |range: Range<i64>, n: f64| (range.start as f64..range.end as f64).contains(&n))
        .register_fn("contains", |range: RangeInclusive<i64>, n: f64| {
            (*range.start() as f64..=*range.end() as f64).contains(&n)
        });

    let is_registered = engine
        .register_custom_syntax([SWITCH_VALUE, "$expr$"], false, |context, inputs| {
            context.eval_expression_tree(&inputs[0]).map(|value| without_negative_zero(value.flatten()))
        })
        .is_ok();
    debug_assert!(is_registered);
    #[expect(deprecated, reason = "Rhai marks it so only because it may change")]
    engine.on_parse_token(|token, _, _| translate(token));
}

/// What the keyword `switch` is replaced with before parsing.
///
/// `switch` matches floats by their bits, so -0.0, which `round(-0.2)` gives, would miss the case 0.0. Its value must
/// pass through [`without_negative_zero`], and that takes two tokens where the script has one. So the word is written
/// as two private-use characters, padded to the same width to keep the columns.
const SWITCH_AS_TWO_TOKENS: &str = "\u{e000}    \u{e001}";
/// The name of the custom syntax that the second of those characters stands for. It wraps the value that is switched
/// on.
const SWITCH_VALUE: &str = "value_to_switch_on";

/// Replaces each word `switch` in a script with `SWITCH_AS_TWO_TOKENS`. All source must pass through this to be
/// compiled.
pub fn rewrite_switches(source: &str) -> String {
    let respell = |piece: &str| match piece.strip_prefix("switch") {
        Some(rest) if !rest.starts_with(is_word_char) => [SWITCH_AS_TWO_TOKENS, rest].concat(),
        _ => piece.to_owned(),
    };
    source.split_inclusive(|c| !is_word_char(c)).map(respell).collect()
}

/// The tokenizer's hook. It swaps comparisons for our operators, turns the two private-use characters into their
/// tokens, and restores the word `switch` inside strings.
fn translate(token: Token) -> Token {
    let restored = |text: &str| Box::new(text.replace(SWITCH_AS_TWO_TOKENS, "switch").into());
    match &token {
        Token::StringConstant(text) => Token::StringConstant(restored(text)),
        Token::InterpolatedString(text) => Token::InterpolatedString(restored(text)),
        Token::LexError(error) => match &**error {
            LexError::UnexpectedInput(mark) if SWITCH_AS_TWO_TOKENS.starts_with(mark.as_str()) => Token::Switch,
            LexError::UnexpectedInput(mark) if SWITCH_AS_TWO_TOKENS.ends_with(mark.as_str()) => {
                Token::Custom(Box::new(SWITCH_VALUE.into()))
            }
            _ => token,
        },
        _ => match Operator::ALL.into_iter().find(|(original, _)| *original == token) {
            Some((_, operator)) => Token::Custom(Box::new(operator.name().into())),
            None => token,
        },
    }
}

/// Turns -0.0 into 0.0, also inside arrays.
fn without_negative_zero(value: Dynamic) -> Dynamic {
    if float(&value) == Some(0.0) {
        return Dynamic::from(0.0_f64);
    }
    match value.try_cast_result::<Array>() {
        Ok(items) => items.into_iter().map(without_negative_zero).collect::<Array>().into(),
        Err(other) => other,
    }
}
