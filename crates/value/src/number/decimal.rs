//! Decimal parsing and formatting of numbers.

use std::fmt::{self, Write};

use dashu_int::UBig;
use dashu_int::ops::BitTest;

use super::float::{Float, MAX_EXPONENT};
use super::{INTEGER_PRECISION, LITERAL_PRECISION, Number, NumberError, Repr};

pub(super) fn parse_decimal(text: &str) -> Result<Number, NumberError> {
    let negative = text.starts_with('-');
    let text = text.trim_prefix(['-', '+']);
    if matches!(text, "Inf" | "inf") {
        return Ok(Number::infinity(negative));
    }
    let (digits, exponent) = text.split_once(['e', 'E', 'p', 'P']).unwrap_or((text, "0"));
    let exponent: i64 = exponent.parse().map_err(|_| NumberError::Syntax)?;
    let (integer_part, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let digits = [integer_part, fraction].concat();
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(NumberError::Syntax);
    }
    if digits.len() as i64 > MAX_EXPONENT {
        return Err(NumberError::TooManyDigits);
    }
    if !(-MAX_EXPONENT..=MAX_EXPONENT).contains(&exponent) {
        return Err(NumberError::OutOfRange);
    }
    let mantissa: UBig = digits.parse().map_err(|_| NumberError::Syntax)?;
    let power_of_two = exponent - fraction.len() as i64;
    let power_of_five =
        if text.contains(['p', 'P']) { power_of_two - exponent } else { power_of_two };
    let exact = Float::new(negative, mantissa, power_of_two, u32::MAX);
    let scale =
        Float::new(false, UBig::from(5u8).pow(power_of_five.unsigned_abs() as usize), 0, u32::MAX);
    if power_of_five < 0 {
        exact.divide(&scale, LITERAL_PRECISION)
    } else {
        exact.multiply(&scale, LITERAL_PRECISION)
    }
    .into_checked_number()
}

/// The absolute value of a number, as `0.digits × 10^point`. `digits` has no trailing zeros.
pub struct Decimal {
    digits: Vec<u8>,
    point: i64,
}

impl Decimal {
    const ZERO: Decimal = Decimal { digits: Vec::new(), point: 1 };

    /// Returns the exact decimal expansion of `mantissa × 2^exponent`.
    fn from_binary(mantissa: &UBig, exponent: i64) -> Decimal {
        let shift = exponent.unsigned_abs() as usize;
        let scaled =
            if exponent < 0 { mantissa * UBig::from(5u8).pow(shift) } else { mantissa << shift };
        let digits = scaled.to_string().into_bytes();
        let length = digits.len();
        Decimal { digits, point: length as i64 + exponent.min(0) }.truncate_digits(length, false)
    }

    /// Returns the shortest decimal that round-trips to `float` at its precision.
    fn shortest_from_float(float: &Float) -> Decimal {
        let exact = Decimal::from_binary(&float.mantissa, float.exponent);
        // Every decimal of up to 15 digits round-trips, even at `f64` precision.
        if exact.digits.len() <= 15 {
            return exact;
        }
        // In units of half an ULP, the midpoints to the adjacent floats are at distance 1.
        let padding_bits = float.precision as usize + 1 - float.mantissa.bit_len();
        let (half_ulps, exponent) =
            (&float.mantissa << padding_bits, float.exponent - padding_bits as i64);
        let lower_midpoint = Decimal::from_binary(&(&half_ulps - UBig::ONE), exponent);
        let upper_midpoint = Decimal::from_binary(&(&half_ulps + UBig::ONE), exponent);
        // A midpoint rounds to this number if the mantissa is even.
        let includes_midpoints = !half_ulps.bit(1);
        for length in 1..=exact.digits.len() {
            let [low, current, high] = [&lower_midpoint, &exact, &upper_midpoint]
                .map(|decimal| decimal.digit_at(length - 1));
            let can_round_down =
                low != current || includes_midpoints && length == lower_midpoint.digits.len();
            let round_up = current != high
                && (includes_midpoints
                    || current + 1 < high
                    || length < upper_midpoint.digits.len());
            match (can_round_down, round_up) {
                (true, true) => return exact.round(length),
                (false, false) => {}
                _ => return exact.truncate_digits(length, round_up),
            }
        }
        exact
    }

    fn digit_at(&self, index: usize) -> u8 {
        self.digits.get(index).copied().unwrap_or(b'0')
    }

    /// Rounds to `length` digits, ties to even.
    #[must_use]
    pub fn round(self, length: usize) -> Decimal {
        let is_odd = length.checked_sub(1).is_some_and(|last| self.digit_at(last) % 2 == 1);
        let is_tie = self.digit_at(length) == b'5' && self.digits.len() == length + 1;
        let round_up = if is_tie { is_odd } else { self.digit_at(length) >= b'5' };
        self.truncate_digits(length, round_up)
    }

    /// Truncates to `length` digits. If `round_up` and digits were dropped, increments the last
    /// digit.
    fn truncate_digits(mut self, length: usize, round_up: bool) -> Decimal {
        let round_up = round_up && length < self.digits.len();
        self.digits.truncate(length);
        while self.digits.pop_if(|digit| *digit == if round_up { b'9' } else { b'0' }).is_some() {}
        match self.digits.last_mut() {
            Some(last) => *last += u8::from(round_up),
            None if round_up => return Decimal { digits: vec![b'1'], point: self.point + 1 },
            None => return Decimal::ZERO,
        }
        self
    }

    /// Formats like `%f`, rounding or zero-padding to `decimals` fractional digits.
    pub fn format_fixed(self, decimals: usize) -> String {
        let digit_count = usize::try_from(self.point + decimals as i64);
        let rounded = digit_count.map_or(Decimal::ZERO, |digit_count| self.round(digit_count));
        let fraction_digits =
            usize::try_from(rounded.digits.len() as i64 - rounded.point).unwrap_or(0);
        let point = if fraction_digits == 0 && decimals > 0 { "." } else { "" };
        format!("{rounded}{point}{}", "0".repeat(decimals.saturating_sub(fraction_digits)))
    }

    /// Formats like `%e`, with one integer digit, `decimals` fractional digits and an exponent.
    pub fn format_scientific(self, decimals: usize) -> String {
        let Decimal { digits, point } = self.round(1 + decimals);
        format!("{}e{:+03}", Decimal { digits, point: 1 }.format_fixed(decimals), point - 1)
    }

    /// Formats like `%g`, using an exponent for numbers below 1e-4 or with more than
    /// `max_integer_digits` integer digits.
    pub fn format_general(self, max_integer_digits: usize) -> String {
        if (-3..=max_integer_digits as i64).contains(&self.point) {
            return self.to_string();
        }
        let decimals = self.digits.len().saturating_sub(1);
        self.format_scientific(decimals)
    }
}

/// Formats in positional notation, without an exponent.
impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for position in self.point.min(1) - 1..self.point.max(self.digits.len() as i64) {
            if position == self.point {
                f.write_char('.')?;
            }
            f.write_char(
                usize::try_from(position).map_or(b'0', |index| self.digit_at(index)).into(),
            )?;
        }
        Ok(())
    }
}

impl Number {
    /// Returns the exact decimal expansion of the absolute value, or zero for an infinity.
    pub fn exact_decimal(&self) -> Decimal {
        self.to_float()
            .map_or(Decimal::ZERO, |float| Decimal::from_binary(&float.mantissa, float.exponent))
    }

    /// Returns the shortest decimal that round-trips to the absolute value, or zero for an
    /// infinity.
    pub fn shortest_decimal(&self) -> Decimal {
        self.to_float().map_or(Decimal::ZERO, |float| Decimal::shortest_from_float(&float))
    }

    /// Writes the number as `%.10g` does.
    pub(crate) fn write_ten_significant_digits(&self, output: &mut String) {
        let is_short = self.as_i64().is_some_and(|value| value.unsigned_abs() < 10_000_000_000);
        // Writing to a string cannot fail.
        let _ = match self.to_canonical().to_float() {
            _ if self.is_zero() => output.write_char('0'),
            Some(float) if !is_short => {
                let sign = if float.negative { "-" } else { "" };
                let decimal = Decimal::from_binary(&float.mantissa, float.exponent).round(10);
                write!(output, "{sign}{}", decimal.format_general(10))
            }
            _ => write!(output, "{self}"),
        };
    }
}

/// Formats the shortest decimal that round-trips at the number's precision, without an exponent.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Repr::Small { value, precision: INTEGER_PRECISION.. } = self.0 {
            return write!(f, "{value}");
        }
        let sign = if self.is_sign_negative() { "-" } else { "" };
        match self.to_float() {
            Some(float) => write!(f, "{sign}{}", Decimal::shortest_from_float(&float)),
            None => f.write_str(if self.is_sign_negative() { "-Inf" } else { "+Inf" }),
        }
    }
}
