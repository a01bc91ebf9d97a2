//! Arithmetic operators. A result has the larger of its operands' precisions.

use dashu_int::ops::{BitTest, UnsignedAbs};
use dashu_int::{IBig, UBig};

use super::float::Float;
use super::{INTEGER_PRECISION, LITERAL_PRECISION, Number, NumberError, Repr};

type ArithmeticResult = Result<Number, NumberError>;

impl Number {
    /// `self + other`.
    pub fn add(&self, other: &Number) -> ArithmeticResult {
        if let Some(sum) = self.try_i64_operation(other, i64::checked_add) {
            return Ok(sum);
        }
        match (self.to_float(), other.to_float()) {
            (Some(a), Some(b)) => a.add(&b, a.precision.max(b.precision)).into_checked_number(),
            (None, None) if self.is_sign_negative() != other.is_sign_negative() => {
                Err(NumberError::Undefined)
            }
            (None, _) => Ok(self.clone()),
            (_, None) => Ok(other.clone()),
        }
    }

    /// `self - other`.
    pub fn subtract(&self, other: &Number) -> ArithmeticResult {
        self.try_i64_operation(other, i64::checked_sub)
            .map_or_else(|| self.add(&other.negate()), Ok)
    }

    /// `self * other`. The precision increases to fit the product, up to 512 bits.
    pub fn multiply(&self, other: &Number) -> ArithmeticResult {
        // A zero product takes the slow path, because it may be negative zero.
        let multiply_nonzero = |a: i64, b| a.checked_mul(b).filter(|product| *product != 0);
        if let Some(product) = self.try_i64_operation(other, multiply_nonzero) {
            return Ok(product);
        }
        match (self.to_float(), other.to_float()) {
            (Some(a), Some(b)) => {
                let product = a.multiply(&b, LITERAL_PRECISION);
                let required_bits = product.mantissa.bit_len() as u32;
                product
                    .rounded(a.precision.max(b.precision).max(required_bits))
                    .into_checked_number()
            }
            _ if self.is_zero() || other.is_zero() => Err(NumberError::Undefined),
            _ => Ok(Number::infinity(self.is_sign_negative() != other.is_sign_negative())),
        }
    }

    /// `self / other`. Dividing a nonzero number by zero returns an infinity.
    pub fn divide(&self, other: &Number) -> ArithmeticResult {
        let divide_exact = |a: i64, b| (a != 0 && a.checked_rem(b)? == 0).then(|| a / b);
        if let Some(quotient) = self.try_i64_operation(other, divide_exact) {
            return Ok(quotient);
        }
        let negative = self.is_sign_negative() != other.is_sign_negative();
        match (self.to_float(), other.to_float()) {
            (None, None) => Err(NumberError::Undefined),
            _ if self.is_zero() && other.is_zero() => Err(NumberError::Undefined),
            (Some(a), None) => Ok(Float::new(negative, UBig::ZERO, 0, a.precision).into()),
            (Some(a), Some(b)) if !other.is_zero() => {
                a.divide(&b, a.precision.max(b.precision)).into_checked_number()
            }
            _ => Ok(Number::infinity(negative)),
        }
    }

    /// `self % other`, with the sign and precision of `self`. Returns `self` if `other` is zero.
    pub fn modulo(&self, other: &Number) -> ArithmeticResult {
        if let (Repr::Small { value, precision }, Some(divisor)) = (&self.0, other.as_i64())
            && *precision >= INTEGER_PRECISION
            && let Some(value) = value.checked_rem(divisor)
        {
            return Ok(Number(Repr::Small { value, precision: *precision }));
        }
        let (Some(a), Some(b)) = (self.to_float(), other.to_float()) else {
            return self.multiply(other);
        };
        if other.is_zero() {
            return Ok(self.clone());
        }
        let quotient = a.divide(&b, a.precision.max(b.precision)).truncated();
        let multiple = Float::from_integer(quotient).rounded(a.precision).multiply(&b, a.precision);
        a.add(&multiple.negated(), a.precision).into_checked_number()
    }

    /// `-self`.
    pub fn negate(&self) -> Number {
        let negated = |a: i64, _| a.checked_neg().filter(|value| *value != 0);
        self.try_i64_operation(self, negated).unwrap_or_else(|| match self.to_float() {
            Some(float) => float.negated().into(),
            None => Number::infinity(!self.is_sign_negative()),
        })
    }

    /// The absolute value.
    pub fn abs(&self) -> Number {
        if self.is_sign_negative() { self.negate() } else { self.clone() }
    }

    /// Rounds toward negative infinity. An infinity is returned unchanged.
    pub fn floor(&self) -> Number {
        self.round_to_integer(if self.is_sign_negative() { -1 } else { 0 })
    }

    /// Rounds toward positive infinity. An infinity is returned unchanged.
    pub fn ceil(&self) -> Number {
        self.round_to_integer(if self.is_sign_negative() { 0 } else { 1 })
    }

    /// Returns the integer part, plus `carry` if the fractional part is nonzero.
    fn round_to_integer(&self, carry: i8) -> Number {
        let Repr::Big(float) = &self.0 else { return self.clone() };
        let integer = float.truncated() + IBig::from(if self.is_integer() { 0 } else { carry });
        Float::new(integer < IBig::ZERO, integer.unsigned_abs(), 0, float.precision).into()
    }

    /// Fast path: applies `operation` to two `i64` operands. Returns `None` if that is not exact.
    fn try_i64_operation(
        &self,
        other: &Number,
        operation: impl Fn(i64, i64) -> Option<i64>,
    ) -> Option<Number> {
        let (
            Repr::Small { value: a, precision: a_precision },
            Repr::Small { value: b, precision: b_precision },
        ) = (&self.0, &other.0)
        else {
            return None;
        };
        let precision = Some(*a_precision.max(b_precision))
            .filter(|precision| *precision >= INTEGER_PRECISION)?;
        Some(Number(Repr::Small { value: operation(*a, *b)?, precision }))
    }
}
