//! Arbitrary-precision binary floating-point numbers, each with its own precision.
//!
//! The precision determines rounding and the number of formatted digits, which end up in resource
//! attributes. It therefore matches OpenTofu: 512 bits for parsed literals, 64 for machine
//! integers, and 53 for values converted from `f64`.

mod arithmetic;
mod decimal;
mod float;

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use dashu_int::{IBig, UBig};

pub use decimal::Decimal;
use float::{Float, MAX_EXPONENT};

const LITERAL_PRECISION: u32 = 512;
const INTEGER_PRECISION: u32 = 64;
const F64_PRECISION: u32 = 53;

/// An error from parsing a number or from an arithmetic operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NumberError {
    #[error("a number is required")]
    Syntax,
    #[error("the number is too large or too close to zero: the limits are 2^{limit} and 2^-{limit}", limit = MAX_EXPONENT)]
    OutOfRange,
    #[error("a number may have up to {} digits", MAX_EXPONENT)]
    TooManyDigits,
    #[error("the result is not a number")]
    Undefined,
}

/// A finite number or an infinity. NaN is not representable.
///
/// Non-integers with the same decimal representation are equal regardless of precision, and `Ord`
/// is consistent with that.
#[derive(Clone)]
pub struct Number(Repr);

#[derive(Clone, PartialEq)]
enum Repr {
    /// Any integer that fits in both `i64` and `precision` bits, except negative zero.
    Small {
        value: i64,
        precision: u32,
    },
    Big(Arc<Float>),
    Infinite {
        negative: bool,
    },
}

impl Number {
    /// Creates `value` with the 512-bit precision of a parsed literal.
    pub fn from_literal(value: i64) -> Number {
        Number(Repr::Small { value, precision: LITERAL_PRECISION })
    }

    /// Positive or negative infinity.
    pub fn infinity(negative: bool) -> Number {
        Number(Repr::Infinite { negative })
    }

    /// Parses a decimal number with an optional sign, fraction and exponent, or `Inf`.
    pub fn parse(text: &str) -> Result<Number, NumberError> {
        match text.parse::<i64>() {
            Ok(value) if value != 0 || !text.starts_with('-') => Ok(Number::from_literal(value)),
            _ => decimal::parse_decimal(text),
        }
    }

    /// Converts `value`, keeping its 53-bit precision. Returns `None` for NaN.
    pub fn from_f64(value: f64) -> Option<Number> {
        if value.is_infinite() {
            return Some(Number::infinity(value < 0.0));
        }
        (!value.is_nan()).then(|| Float::from_f64(value).into())
    }

    /// Converts `integer`, with enough precision to represent it exactly.
    pub fn from_integer(integer: IBig) -> Result<Number, NumberError> {
        Float::from_integer(integer).into_checked_number()
    }

    /// Returns the number as an `i64`, if it is an integer in range.
    pub fn as_i64(&self) -> Option<i64> {
        match &self.0 {
            Repr::Small { value, .. } => Some(*value),
            Repr::Big(float) => float.as_i64(),
            Repr::Infinite { .. } => None,
        }
    }

    /// Returns the number as a `usize`, if it is a non-negative integer in range.
    pub fn as_usize(&self) -> Option<usize> {
        self.as_i64()?.try_into().ok()
    }

    /// Returns the integer part, or `None` for an infinity.
    pub fn to_integer(&self) -> Option<IBig> {
        Some(self.to_float()?.truncated())
    }

    /// Returns the nearest `f64`, which may be infinite.
    pub fn to_f64(&self) -> f64 {
        match &self.0 {
            Repr::Small { value, .. } => *value as f64,
            Repr::Big(float) => float.to_f64(),
            Repr::Infinite { negative: true } => f64::NEG_INFINITY,
            Repr::Infinite { negative: false } => f64::INFINITY,
        }
    }

    /// Whether the number is a finite integer.
    pub fn is_integer(&self) -> bool {
        match &self.0 {
            Repr::Small { .. } => true,
            Repr::Big(float) => float.exponent >= 0,
            Repr::Infinite { .. } => false,
        }
    }

    /// Whether the number is positive or negative infinity.
    pub fn is_infinite(&self) -> bool {
        matches!(self.0, Repr::Infinite { .. })
    }

    /// Whether the number is positive or negative zero.
    pub fn is_zero(&self) -> bool {
        self.as_i64() == Some(0)
    }

    /// Whether the number is below zero.
    pub fn is_negative(&self) -> bool {
        self.is_sign_negative() && !self.is_zero()
    }

    /// Whether the sign is negative, including for negative zero.
    pub fn is_sign_negative(&self) -> bool {
        match &self.0 {
            Repr::Small { value, .. } => *value < 0,
            Repr::Big(float) => float.negative,
            Repr::Infinite { negative } => *negative,
        }
    }

    /// Compares the exact binary values, as the `<` and `>` operators do.
    pub fn compare(&self, other: &Number) -> Ordering {
        if let (Some(a), Some(b)) = (self.as_i64(), other.as_i64()) {
            return a.cmp(&b);
        }
        let infinity_sign = |number: &Number| {
            i8::from(number.is_infinite()) * if number.is_sign_negative() { -1 } else { 1 }
        };
        match (self.to_float(), other.to_float()) {
            (Some(a), Some(b)) => a.compare(&b),
            _ => infinity_sign(self).cmp(&infinity_sign(other)),
        }
    }

    /// Whether the representations are identical. Equal numbers may differ in precision or in the
    /// sign of zero.
    pub(crate) fn is_identical(&self, other: &Number) -> bool {
        self.0 == other.0
    }

    fn to_float(&self) -> Option<Float> {
        match &self.0 {
            Repr::Small { value, precision } => {
                Some(Float::new(*value < 0, value.unsigned_abs().into(), 0, *precision))
            }
            Repr::Big(float) => Some((**float).clone()),
            Repr::Infinite { .. } => None,
        }
    }

    /// Returns a non-integer as it would be after a round trip through a state file.
    fn to_canonical(&self) -> Number {
        match &self.0 {
            Repr::Big(float) if float.exponent < 0 && float.precision != LITERAL_PRECISION => {
                Number::parse(&self.to_string()).unwrap_or_else(|_| self.clone())
            }
            _ => self.clone(),
        }
    }
}

impl From<Float> for Number {
    fn from(float: Float) -> Number {
        Number(match float.as_i64() {
            Some(value) if value < 0 || !float.negative => {
                Repr::Small { value, precision: float.precision }
            }
            _ => Repr::Big(Arc::new(float)),
        })
    }
}

impl From<i64> for Number {
    fn from(value: i64) -> Number {
        Number(Repr::Small { value, precision: INTEGER_PRECISION })
    }
}

impl From<i32> for Number {
    fn from(value: i32) -> Number {
        i64::from(value).into()
    }
}

impl From<u64> for Number {
    fn from(value: u64) -> Number {
        i64::try_from(value).map_or_else(
            |_| Float::new(false, UBig::from(value), 0, INTEGER_PRECISION).into(),
            Number::from,
        )
    }
}

impl From<usize> for Number {
    fn from(value: usize) -> Number {
        (value as u64).into()
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Number) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Number {}

impl Ord for Number {
    fn cmp(&self, other: &Number) -> Ordering {
        match (&self.0, &other.0) {
            // Above this precision, distinct non-integers may be stored as the same number.
            (Repr::Big(a), Repr::Big(b))
                if a.precision == b.precision && a.precision <= LITERAL_PRECISION =>
            {
                a.compare(b)
            }
            _ => self.to_canonical().compare(&other.to_canonical()),
        }
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Number) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Number {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let canonical = self.to_canonical();
        match canonical.as_i64() {
            Some(value) => value.hash(state),
            None => canonical.to_float().map(|float| (float.mantissa, float.exponent)).hash(state),
        }
    }
}

impl fmt::Debug for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
