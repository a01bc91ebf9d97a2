use std::collections::{BTreeSet, HashSet};

use firma_value::{Number, NumberError};

fn parse_number(text: &str) -> Number {
    Number::parse(text).unwrap()
}

fn format_result(result: Result<Number, NumberError>) -> String {
    result.unwrap().to_string()
}

#[test]
fn numbers_are_formatted_without_an_exponent() {
    for (text, expected) in [
        ("007", "7"),
        ("+1.10", "1.1"),
        (".5", "0.5"),
        ("1.5E-3", "0.0015"),
        ("1e21", "1000000000000000000000"),
        ("-9223372036854775809", "-9223372036854775809"),
        ("-0", "-0"),
        ("3p-1", "1.5"),
        ("-inf", "-Inf"),
    ] {
        assert_eq!(parse_number(text).to_string(), expected);
    }
}

#[test]
fn malformed_and_out_of_range_numbers_are_rejected() {
    for text in ["", ".", "-", " 1", "1e", "0x1f", "1_000", "1.2.3", "--1", "NaN", "١"] {
        assert_eq!(Number::parse(text), Err(NumberError::Syntax), "{text}");
    }
    for text in ["1e999999999", "1e-999999999", "1e50000"] {
        assert_eq!(Number::parse(text), Err(NumberError::OutOfRange), "{text}");
    }
    assert_eq!(Number::parse(&"1".repeat(131_073)), Err(NumberError::TooManyDigits));
    assert_eq!(
        parse_number("1e30000").multiply(&parse_number("1e30000")),
        Err(NumberError::OutOfRange)
    );
}

#[test]
fn result_precision_depends_on_operand_precision() {
    assert_eq!(
        format_result(parse_number("1").divide(&parse_number("3"))),
        format!("0.{}5", "3".repeat(154))
    );
    assert_eq!(format_result(Number::from(1).divide(&Number::from(3))), "0.33333333333333333334");
    assert_eq!(format_result(parse_number("0.1").add(&parse_number("0.2"))), "0.3");
    assert_eq!(
        Number::from_f64(7.178979876918526e23).unwrap().to_string(),
        "717897987691852600000000"
    );
}

#[test]
fn integer_arithmetic_does_not_overflow_i64() {
    let (max, min) = (Number::from_literal(i64::MAX), Number::from_literal(i64::MIN));
    assert_eq!(format_result(max.add(&max)), "18446744073709551614");
    assert_eq!(format_result(max.multiply(&max)), "85070591730234615847396907784232501249");
    assert_eq!(format_result(min.divide(&parse_number("-1"))), "9223372036854775808");
    assert_eq!(format_result(min.modulo(&parse_number("-1"))), "0");
    assert_eq!(min.negate().negate().as_i64(), Some(i64::MIN));
}

#[test]
fn modulo_and_rounding_handle_negative_numbers() {
    for (a, b, expected) in
        [("-7", "3", "-1"), ("7", "-3", "1"), ("7.5", "2", "1.5"), ("7", "0", "7")]
    {
        assert_eq!(format_result(parse_number(a).modulo(&parse_number(b))), expected);
    }
    for (text, expected) in [("-1.5", "-2 -1"), ("1.0001", "1 2"), ("-0.5", "-1 0"), ("3", "3 3")] {
        assert_eq!(
            format!("{} {}", parse_number(text).floor(), parse_number(text).ceil()),
            expected
        );
    }
}

#[test]
fn infinity_is_valid_and_nan_is_an_error() {
    let (zero, infinity) = (parse_number("0"), Number::infinity(false));
    assert_eq!(format_result(parse_number("-1").divide(&zero)), "-Inf");
    assert!(infinity > parse_number("1e300") && infinity.negate() < zero);
    for result in [zero.divide(&zero), infinity.subtract(&infinity), infinity.multiply(&zero)] {
        assert_eq!(result, Err(NumberError::Undefined));
    }
}

#[test]
fn provider_double_equals_the_decimal_literal() {
    let double = Number::from_f64(0.1).unwrap();
    assert_eq!(double, parse_number("0.1"));
    assert!(double.compare(&parse_number("0.1")).is_gt());
}

#[test]
fn fractions_are_compared_at_state_precision() {
    let large = Number::from_integer(dashu_int::IBig::ONE << 600).unwrap();
    let above_one = |offset: i32| large.add(&offset.into()).unwrap().divide(&large).unwrap();
    let numbers = [above_one(1), parse_number("1"), above_one(2)];
    assert!(numbers[0].compare(&numbers[2]).is_lt());
    assert_eq!(numbers[0], numbers[2]);
    assert_eq!(
        (BTreeSet::from_iter(&numbers).len(), HashSet::<_>::from_iter(&numbers).len()),
        (1, 1)
    );
}
