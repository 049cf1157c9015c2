//! Parses numbers as people write them: in RON files, in the editor's fields and in a command's flags. It accepts more
//! than `str::parse` does, such as `0xff`, `1_000` and a typed `1/60`, and keeps integers exact.

use super::Value;

/// Parses a RON number, such as `4`, `-1_000`, `0xff`, `2.5e3`, `.5`, `1.0f32`, `inf` or `NaN`.
pub fn parse_number(text: &str) -> Option<Value> {
    if let Ok(n) = text.parse() {
        return Some(Value::Int(n));
    }
    let clean = text.replace('_', "").replace('−', "-");
    let (negative, digits) = match clean.strip_prefix('-') {
        Some(digits) => (true, digits),
        None => (false, clean.strip_prefix('+').unwrap_or(&clean)),
    };
    let prefixed =
        [("0x", 16), ("0b", 2), ("0o", 8)].iter().find_map(|(p, radix)| Some((digits.strip_prefix(p)?, *radix)));
    let (digits, radix) = prefixed.unwrap_or((digits, 10));
    let suffixes = ["i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "i128", "u128"];
    let whole = suffixes.iter().find_map(|suffix| digits.strip_suffix(suffix)).unwrap_or(digits);
    if digits.starts_with(['-', '+']) {
        return None;
    }
    // An integer that does not fit in 64 bits is kept as its digits.
    if let Ok(n) = u128::from_str_radix(whole, radix) {
        let below_zero = || 0_i64.checked_sub_unsigned(n.try_into().ok()?).map(Value::Int);
        let narrow = if negative { below_zero() } else { u64::try_from(n).ok().map(Value::from) };
        let sign = if negative { "-" } else { "" };
        return Some(narrow.unwrap_or_else(|| Value::Written(format!("{sign}{n}").into())));
    }
    let bare = ["f32", "f64"].iter().find_map(|suffix| digits.strip_suffix(suffix)).unwrap_or(digits);
    // C# and C write `0.5f`.
    let n: f64 = bare.parse().ok().or_else(|| bare.strip_suffix('f')?.parse().ok()).filter(|_| radix == 10)?;
    Some(Value::Float(if negative { -n } else { n }))
}

/// Parses a number that a person typed into a field or a flag: as in RON, or with stray spaces, a decimal comma, or as
/// a fraction. `1,500` is refused, since the comma could be either a decimal mark or a thousands separator.
pub fn parse_typed_number(text: &str) -> Result<Value, String> {
    let text = text.trim();
    if let Some((top, bottom)) = text.split_once('/').filter(|(_, bottom)| !bottom.contains('/')) {
        let part = |text: &str| Ok::<f64, String>(parse_typed_number(text)?.number().unwrap_or(f64::NAN));
        let (top, bottom) = (part(top)?, part(bottom)?);
        return if bottom == 0.0 { Err(format!("`{text}` divides by zero")) } else { Ok(Value::Float(top / bottom)) };
    }
    if let Some((whole, part)) = text.split_once(',')
        && part.len() == 3
        && part.bytes().all(|byte| byte.is_ascii_digit())
        && whole.parse::<i64>().is_ok_and(|whole| (1..1000).contains(&whole.unsigned_abs()))
    {
        return Err(format!("`{text}` could mean {whole}{part} or {whole}.{part}; write one of those"));
    }
    parse_number(&text.replace(',', ".")).ok_or_else(|| format!("`{text}` is not a number"))
}
