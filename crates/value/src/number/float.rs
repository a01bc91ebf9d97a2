//! Finite binary floats that round to nearest, ties to even.

use std::cmp::Ordering;

use dashu_int::ops::{BitTest, DivRem, UnsignedAbs};
use dashu_int::{IBig, UBig};

use super::{F64_PRECISION, INTEGER_PRECISION, Number, NumberError};

/// The maximum binary exponent. Numbers are formatted without one, so `1e999999999` would need 1
/// GB.
pub(super) const MAX_EXPONENT: i64 = 1 << 17;

/// `mantissa × 2^exponent`. The mantissa is odd, or else zero with an exponent of zero.
#[derive(Clone, PartialEq)]
pub(super) struct Float {
    pub negative: bool,
    pub mantissa: UBig,
    pub exponent: i64,
    pub precision: u32,
}

impl Float {
    /// Creates `mantissa × 2^exponent`, rounded to `precision` bits.
    pub fn new(negative: bool, mut mantissa: UBig, mut exponent: i64, precision: u32) -> Float {
        let excess_bits = mantissa.bit_len().saturating_sub(precision as usize);
        if excess_bits > 0 {
            let has_sticky_bits =
                mantissa.trailing_zeros().is_some_and(|zeros| zeros < excess_bits - 1);
            let round_up =
                mantissa.bit(excess_bits - 1) && (has_sticky_bits || mantissa.bit(excess_bits));
            mantissa = (mantissa >> excess_bits) + UBig::from(round_up);
            exponent += excess_bits as i64;
        }
        match mantissa.trailing_zeros() {
            Some(zeros) => {
                let exponent = exponent + zeros as i64;
                Float { negative, mantissa: mantissa >> zeros, exponent, precision }
            }
            None => Float { negative, mantissa, exponent: 0, precision },
        }
    }

    pub fn from_integer(integer: IBig) -> Float {
        let (negative, magnitude) = (integer < IBig::ZERO, integer.unsigned_abs());
        let bits = u32::try_from(magnitude.bit_len()).unwrap_or(u32::MAX);
        Float::new(negative, magnitude, 0, bits.max(INTEGER_PRECISION))
    }

    pub fn from_f64(value: f64) -> Float {
        let bits = value.to_bits();
        let (biased_exponent, fraction) = ((bits >> 52 & 0x7ff) as i64, bits & ((1 << 52) - 1));
        let mantissa = if biased_exponent == 0 { fraction } else { fraction | 1 << 52 };
        Float::new(
            value.is_sign_negative(),
            mantissa.into(),
            biased_exponent.max(1) - 1075,
            F64_PRECISION,
        )
    }

    pub fn to_f64(&self) -> f64 {
        // A subnormal `f64` has fewer significant bits.
        let bits = (self.magnitude() + 1074).clamp(1, F64_PRECISION.into());
        let rounded = self.rounded(bits as u32);
        let exponent = rounded.exponent.clamp(-2000, 2000) as i32;
        // Scale in two steps, because `2^exponent` alone may be outside the range of `f64`.
        let absolute = rounded.mantissa.to_f64().value()
            * 2f64.powi(exponent / 2)
            * 2f64.powi(exponent - exponent / 2);
        if self.negative { -absolute } else { absolute }
    }

    pub fn as_i64(&self) -> Option<i64> {
        (self.exponent >= 0 && self.magnitude() <= 64)
            .then(|| self.truncated().try_into().ok())
            .flatten()
    }

    pub fn into_checked_number(self) -> Result<Number, NumberError> {
        if self.magnitude().abs() > MAX_EXPONENT {
            Err(NumberError::OutOfRange)
        } else {
            Ok(self.into())
        }
    }

    /// Returns the smallest `n` for which `2^n` exceeds the absolute value of a nonzero number.
    pub fn magnitude(&self) -> i64 {
        self.mantissa.bit_len() as i64 + self.exponent
    }

    pub fn rounded(&self, precision: u32) -> Float {
        Float::new(self.negative, self.mantissa.clone(), self.exponent, precision)
    }

    pub fn truncated(&self) -> IBig {
        self.to_scaled_integer(0)
    }

    /// Returns `self / 2^exponent`, truncated toward zero.
    fn to_scaled_integer(&self, exponent: i64) -> IBig {
        let shift = self.exponent.abs_diff(exponent) as usize;
        let absolute = IBig::from(if self.exponent >= exponent {
            &self.mantissa << shift
        } else {
            &self.mantissa >> shift
        });
        if self.negative { -absolute } else { absolute }
    }

    pub fn compare(&self, other: &Float) -> Ordering {
        let exponent = self.exponent.min(other.exponent);
        self.to_scaled_integer(exponent).cmp(&other.to_scaled_integer(exponent))
    }

    pub fn negated(self) -> Float {
        Float { negative: !self.negative, ..self }
    }

    pub fn add(&self, other: &Float, precision: u32) -> Float {
        let exponent = self.exponent.min(other.exponent);
        let sum = self.to_scaled_integer(exponent) + other.to_scaled_integer(exponent);
        let negative = sum < IBig::ZERO || self.negative && other.negative;
        Float::new(negative, sum.unsigned_abs(), exponent, precision)
    }

    pub fn multiply(&self, other: &Float, precision: u32) -> Float {
        let mantissa = &self.mantissa * &other.mantissa;
        let exponent = self.exponent + other.exponent;
        Float::new(self.negative != other.negative, mantissa, exponent, precision)
    }

    /// Returns `self / other`, rounded to `precision` bits. `other` must not be zero.
    pub fn divide(&self, other: &Float, precision: u32) -> Float {
        let shift = precision as usize + other.mantissa.bit_len() + 2;
        let (quotient, remainder) = (&self.mantissa << shift).div_rem(&other.mantissa);
        // Append a sticky bit for a nonzero remainder, which is sufficient for correct rounding.
        let mantissa = (quotient << 1) + UBig::from(!remainder.is_zero());
        let exponent = self.exponent - other.exponent - shift as i64 - 1;
        Float::new(self.negative != other.negative, mantissa, exponent, precision)
    }
}
