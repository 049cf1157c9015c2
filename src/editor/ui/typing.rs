//! Parses the text that the user types into a value box, for the inspector and the settings. A `Value` is the game's
//! state in a dynamically typed form, so the old value decides how the text is read: `3` stays a float in a float
//! field. Numbers may be typed as `1/60` or `0,5`. Errors are messages to show to the user.

use crate::value::{EntityId, Value, parse, parse_typed_number};

/// The text that editing `value` starts from. Passing it to `read` gives the same value back.
pub fn exact(value: &Value) -> String {
    match value {
        Value::Str(text) => text.to_string(),
        Value::Some(inner) if matches!(**inner, Value::Str(_)) => exact(inner),
        other => other.to_string(),
    }
}

/// Parses `text` as a replacement for `old`, keeping the type of `old` where it can.
pub fn read(text: &str, old: &Value) -> Result<Value, String> {
    let as_ron = || parse(text, 0).map(|(value, _)| value).map_err(|error| format!("`{text}`: {}", error.message));
    match old {
        Value::Some(_) if text.trim() == "None" => Ok(Value::None),
        Value::Some(inner) => Ok(Value::Some(Box::new(read(text, inner)?))),
        Value::Str(_) => Ok(Value::Str(text.into())),
        // A handle to an entity can be typed as just its name.
        Value::Id(_) if !text.contains('(') => Ok(Value::Id(EntityId::of(text.trim()))),
        Value::Int(_) | Value::Big(_) => Ok(match parse_typed_number(text)? {
            // Below 9e15, which is about 2^53, a float holds every integer exactly.
            Value::Float(n) if n.fract() == 0.0 && n.abs() < 9e15 => Value::Int(n as i64),
            number => number,
        }),
        Value::Float(_) | Value::F32(_) => number(text).map(|n| old.with_number(n)),
        // Elsewhere a comma may be a decimal point, but in a collection `1,2` is not the number 1.2.
        Value::List(_) | Value::Tuple(_) | Value::Struct(_) | Value::Map(_) => as_ron(),
        _ => parse_typed_number(text).or_else(|_| as_ron()),
    }
}

pub fn number(text: &str) -> Result<f64, String> {
    Ok(parse_typed_number(text)?.number().unwrap_or(f64::NAN))
}

/// Parses a number. Empty text, "none" and "off" give `None`.
pub fn optional_number(text: &str) -> Result<Option<f64>, String> {
    let nothing = ["", "none", "off"].iter().any(|word| text.trim().eq_ignore_ascii_case(word));
    if nothing { Ok(None) } else { number(text).map(Some) }
}

/// Parses a whole number that fits in `N`.
pub fn whole<N: TryFrom<i64>>(text: &str) -> Result<N, String> {
    match read(text, &Value::Int(0))? {
        Value::Int(n) => N::try_from(n).map_err(|_| format!("{n} is out of range")),
        _ => Err(format!("`{}` is not a whole number", text.trim())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_read_as_people_type_them() {
        assert_eq!(read("1/60", &Value::Float(0.0)), Ok(Value::Float(1.0 / 60.0)));
        assert_eq!(read(" 0,5 ", &Value::F32(0.0)), Ok(Value::F32(0.5)));
        assert_eq!(read("3", &Value::Float(0.0)), Ok(Value::Float(3.0)));
        assert_eq!(read("60.0", &Value::Int(0)), Ok(Value::Int(60)));
        assert!(read("fast", &Value::Float(0.0)).unwrap_err().contains("not a number"));
        assert!(whole::<i32>("2.5").is_err());
    }

    #[test]
    fn a_list_is_read_whole_or_not_at_all() {
        let list = |items: [i64; 2]| Value::List(items.map(Value::Int).into());
        assert_eq!(read(" [3, 4] ", &list([0, 0])), Ok(list([3, 4])));
        assert!(["3,4", "[3, 4], 5"].iter().all(|text| read(text, &list([0, 0])).is_err()));
    }

    #[test]
    fn the_exact_text_reads_back_as_the_same_value() {
        let pair = Value::Tuple(vec![Value::Float(0.1), Value::Int(2)]);
        let word = Value::Some(Box::new(Value::Str("a \"b\"".into())));
        for value in [Value::Big(u64::MAX), Value::Int(i64::MAX - 1), Value::F32(0.1), Value::Float(1e-300), pair, word]
        {
            assert_eq!(read(&exact(&value), &value), Ok(value));
        }
    }
}
