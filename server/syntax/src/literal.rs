//! The values of literals.

use crate::ast::{ExprKind, IntLiteral};
use crate::lexer::splice_length;

/// `None` if it is malformed, too large, or has a suffix of the user's.
pub fn number(text: &str) -> Option<ExprKind> {
    if let Ok(value) = text.parse::<u32>()
        && !text.starts_with('0')
    {
        let literal = IntLiteral { value: value.into(), is_unsigned: false, longs: 0, is_decimal: true };
        return Some(ExprKind::Int(literal));
    }
    let text = text.replace('\'', "").to_ascii_lowercase();
    match text.strip_prefix("0x") {
        Some(digits) if digits.contains('p') => hex_float(digits),
        Some(digits) => integer(digits, 16),
        None if text.contains(['.', 'e']) => decimal_float(&text),
        None if text.starts_with("0b") => integer(&text[2..], 2),
        None => integer(&text, if text.starts_with('0') { 8 } else { 10 }),
    }
}

fn integer(text: &str, radix: u32) -> Option<ExprKind> {
    let digits = text.trim_end_matches(['u', 'l', 'z']);
    let suffix = &text[digits.len()..];
    Some(ExprKind::Int(IntLiteral {
        value: u64::from_str_radix(digits, radix).ok()?,
        is_unsigned: suffix.contains('u'),
        longs: suffix.matches(['l', 'z']).count().min(2) as u8,
        is_decimal: radix == 10,
    }))
}

fn decimal_float(text: &str) -> Option<ExprKind> {
    Some(match text.strip_suffix('f') {
        Some(digits) => ExprKind::Float { value: digits.parse::<f32>().ok()?.into(), is_single: true },
        None => ExprKind::Float { value: text.trim_end_matches('l').parse().ok()?, is_single: false },
    })
}

fn hex_float(text: &str) -> Option<ExprKind> {
    let (mantissa, exponent) = text.split_once('p')?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok()?;
    let power = exponent.trim_end_matches(['f', 'l']).parse::<i32>().ok()?;
    let power = power.saturating_sub(i32::try_from(fraction.len() * 4).ok()?);
    // In two steps, as the power alone may be out of range.
    let value = digits as f64 * 2f64.powi(power / 2) * 2f64.powi(power - power / 2);
    let is_single = exponent.ends_with('f');
    Some(ExprKind::Float { value: if is_single { f64::from(value as f32) } else { value }, is_single })
}

pub fn character(text: &str) -> u32 {
    string(text).chars().fold(0, |value, next| value << 8 | u32::from(next))
}

/// The contents of a string or character literal.
pub fn string(text: &str) -> String {
    let Some((prefix, rest)) = text.split_once(['"', '\'']) else { return String::new() };
    let inner = rest.strip_suffix(['"', '\'']).unwrap_or(rest);
    if prefix.ends_with('R') {
        let contents = inner.split_once('(').and_then(|(_, rest)| rest.rsplit_once(')'));
        return contents.map_or("", |(contents, _)| contents).replace("\r\n", "\n");
    }
    let (mut result, mut rest) = (String::new(), inner);
    while let Some(at) = rest.find('\\') {
        let (decoded, length) = escape(&rest[at..]);
        result.push_str(&rest[..at]);
        result.extend(decoded);
        rest = &rest[at + length..];
    }
    result + rest
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
pub fn escape(text: &str) -> (Option<char>, usize) {
    let splice = splice_length(text.as_bytes());
    let Some(letter) = text[1..].chars().next().filter(|_| splice == 0) else { return (None, splice.max(1)) };
    let coded = |start: usize, radix: u32, most: usize| {
        let length = text[start..].chars().take(most).take_while(|c| c.is_digit(radix)).count();
        let code = u32::from_str_radix(&text[start..start + length], radix).ok();
        (code.and_then(char::from_u32), start + length)
    };
    match letter {
        '0'..='7' => coded(1, 8, 3),
        'x' => coded(2, 16, 2),
        'u' => coded(2, 16, 4),
        'U' => coded(2, 16, 8),
        _ => {
            let control = "abtnvfr".find(letter).map(|index| char::from(7 + index as u8));
            (Some(control.unwrap_or(letter)), 1 + letter.len_utf8())
        }
    }
}
