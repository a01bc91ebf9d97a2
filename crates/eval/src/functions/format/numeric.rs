//! The verbs for numbers. They work on the exact binary value, and round a tie to the even digit.

use firma_value::Number;

use super::verb::Verb;

const DEFAULT_PRECISION: usize = 6;

/// `%b`, `%d`, `%o`, `%x` and `%X`, if the number is whole.
pub(super) fn integer(verb: &Verb, number: &Number) -> Option<String> {
    let size = number.to_integer().filter(|_| number.is_integer())?.into_parts().1;
    if size.is_zero() && verb.precision == Some(0) {
        return Some(String::new());
    }
    let (prefix, digits) = match verb.letter {
        'b' => ("0b", format!("{size:b}")),
        'o' => ("0", format!("{size:o}")),
        'x' => ("0x", format!("{size:x}")),
        'X' => ("0X", format!("{size:X}")),
        _ => ("", size.to_string()),
    };
    let sign = if number.is_negative() { "-" } else { verb.plus };
    let lead = [sign, if verb.alternate { prefix } else { "" }].concat();
    let digits = "0".repeat(verb.precision.unwrap_or(0).saturating_sub(digits.len())) + &digits;
    Some(pad(verb, &lead, &digits, verb.zeros && !verb.left && verb.precision.is_none()))
}

/// `%e`, `%E`, `%f`, `%g` and `%G`.
pub(super) fn float(verb: &Verb, number: &Number) -> String {
    let sign = if number.is_sign_negative() { "-" } else { verb.plus };
    if number.is_infinite() {
        return pad(verb, if sign.is_empty() { "+" } else { sign }, "Inf", false);
    }
    let decimals = verb.precision.unwrap_or(DEFAULT_PRECISION);
    let text = match (verb.letter, verb.precision.map(|digits| digits.max(1))) {
        ('e' | 'E', _) => number.exact_decimal().format_scientific(decimals),
        ('f', _) => number.exact_decimal().format_fixed(decimals),
        (_, Some(digits)) => number.exact_decimal().round(digits).format_general(digits),
        (_, None) => number.shortest_decimal().format_general(DEFAULT_PRECISION),
    };
    let text = if verb.letter.is_ascii_uppercase() { text.to_ascii_uppercase() } else { text };
    pad(verb, sign, &text, verb.zeros)
}

/// A number under `%v`, which is `%g` without any flag.
pub(super) fn general(number: &Number) -> String {
    if number.is_infinite() {
        return number.to_string();
    }
    let sign = if number.is_sign_negative() { "-" } else { "" };
    sign.to_owned() + &number.shortest_decimal().format_general(DEFAULT_PRECISION)
}

fn pad(verb: &Verb, lead: &str, digits: &str, zeros: bool) -> String {
    let missing = verb.width.saturating_sub(lead.len() + digits.len());
    match (zeros, verb.left) {
        (true, _) => [lead, &"0".repeat(missing), digits].concat(),
        (false, true) => [lead, digits, &" ".repeat(missing)].concat(),
        (false, false) => [&" ".repeat(missing), lead, digits].concat(),
    }
}
