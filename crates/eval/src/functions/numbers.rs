//! Numeric functions.

use std::cmp::Ordering;

use dashu_int::{IBig, UBig};
use firma_value::{Number, Type, Value};

use super::call::{Call, CallError, Outcome};
use super::function::{Function, any, number};

/// OpenTofu's limit, which modules work around by combining ranges.
const LONGEST_RANGE: usize = 1024;
const MOST_DIGITS: usize = 1 << 17;

pub(super) fn functions() -> Vec<Function> {
    use Type::{Dynamic, Number};
    let unary = |name, run| Function::new(name, [number("num")], Number, run);
    vec![
        unary("abs", |call| Ok(Value::number(call.number(0)?.abs())))
            .about("Drops the sign of a number."),
        unary("ceil", |call| Ok(Value::number(call.number(0)?.ceil())))
            .about("Rounds up to a whole number."),
        unary("floor", |call| Ok(Value::number(call.number(0)?.floor())))
            .about("Rounds down to a whole number."),
        Function::new("log", ["num", "base"].map(number), Number, log)
            .about("Gives a logarithm in a given base."),
        Function::new("max", [], Number, |call| extreme(call, Ordering::Greater))
            .variadic(number("numbers"))
            .about("Gives the greatest of some numbers."),
        Function::new("min", [], Number, |call| extreme(call, Ordering::Less))
            .variadic(number("numbers"))
            .about("Gives the least of some numbers."),
        Function::new("parseint", [any("number"), number("base")], Dynamic, parseint)
            .inferring(parseint_type)
            .about("Reads a whole number in a base from 2 to 62."),
        Function::new("pow", ["num", "power"].map(number), Number, pow)
            .about("Raises a number to a power."),
        Function::new("range", [], Type::list(Number), range)
            .variadic(number("params"))
            .about("Lists the numbers from a start up to, and without, a limit."),
        unary("signum", |call| Ok(Value::number(call.integer(0)?.signum())))
            .about("Gives -1, 0 or 1 for the sign of a whole number."),
        Function::new("sum", [any("list")], Dynamic, sum)
            .inferring(|_| Ok(Number))
            .about("Adds up the numbers in a list or set."),
    ]
}

fn extreme(call: &Call, wanted: Ordering) -> Outcome {
    let mut best = call.number(0)?;
    for index in 1..call.args.len() {
        let number = call.number(index)?;
        if number.compare(best) == wanted {
            best = number;
        }
    }
    Ok(Value::number(best.clone()))
}

fn double(call: &Call, index: usize) -> Outcome<f64> {
    let number = call.number(index)?;
    Some(number.to_f64())
        .filter(|double| double.is_finite() || number.is_infinite())
        .ok_or_else(|| CallError::at(index, "it is too large for a 64-bit float"))
}

fn from_double(double: f64) -> Outcome {
    let number = Number::from_f64(double).map(Value::number);
    number.ok_or_else(|| CallError::new("the result is not a real number"))
}

/// `libm` gives the same last digit on every platform, and the system's library does not.
fn log(call: &Call) -> Outcome {
    from_double(libm::log(double(call, 0)?) / libm::log(double(call, 1)?))
}

/// Multiplies by repeated squaring, whose rounding shows in OpenTofu's last digits.
fn pow(call: &Call) -> Outcome {
    let (base, power) = (double(call, 0)?, double(call, 1)?);
    let exact = libm::pow(base, power);
    if !exact.is_normal() || !power.is_finite() {
        return from_double(exact);
    }
    let (mut whole, mut fraction) = (power.abs().trunc(), power.abs().fract());
    if fraction > 0.5 {
        (whole, fraction) = (whole + 1.0, fraction - 1.0);
    }
    let mut result = match fraction {
        0.0 => 1.0,
        0.5 if whole == 0.0 => base.sqrt(),
        _ => exp(fraction * libm::log(base)),
    };
    let (mut square, mut bits) = (base, whole as u64);
    while bits > 0 {
        if bits % 2 == 1 {
            result *= square;
        }
        (square, bits) = (square * square, bits / 2);
    }
    let result = if power < 0.0 { result.recip() } else { result };
    from_double(if result.is_normal() { result } else { exact })
}

/// Shibata's method (2010), with fused multiplications: it gives the last digit that OpenTofu
/// has on x86-64, which is not always the nearest.
fn exp(x: f64) -> f64 {
    // ln 2 in two parts, of which the first has few enough bits for its multiples to be exact.
    const LN_2_PARTS: [f64; 2] = [0.693_147_180_559_663, 2.823_529_056_303_157_7e-13];
    let doublings = (x * std::f64::consts::LOG2_E).round_ties_even();
    let rest = LN_2_PARTS.iter().fold(x, |rest, part| (-doublings).mul_add(*part, rest)) / 16.0;
    let factorials = [40320.0, 5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0];
    let series = factorials.iter().fold(0.0, |sum: f64, it: &f64| sum.mul_add(rest, it.recip()));
    // Squaring four times undoes the division. It works on e^x - 1, which keeps the small digits.
    let less_one = (0..3).fold(series * rest, |it, _| it * (it + 2.0));
    libm::ldexp(less_one.mul_add(less_one + 2.0, 1.0), doublings as i32)
}

fn parseint_type(call: &Call) -> Outcome<Type> {
    match call.arg(0)?.ty() {
        Type::String => Ok(Type::Number),
        _ => Err(call.wrong_type(0, "a string")),
    }
}

fn parseint(call: &Call) -> Outcome {
    let text = call.text(0)?;
    let base = u32::try_from(call.integer(1)?).ok().filter(|base| (2..=62).contains(base));
    let base = base.ok_or_else(|| CallError::at(1, "it must be from 2 to 62"))?;
    let digit = |c: char| {
        let capitals_count_on = base > 36 && c.is_ascii_uppercase();
        Some(c.to_digit(36)? + if capitals_count_on { 26 } else { 0 }).filter(|&digit| digit < base)
    };
    let digits = text.trim_prefix(['+', '-']);
    if digits.len() > MOST_DIGITS {
        return Err(CallError::at(0, format!("a number may have up to {MOST_DIGITS} digits")));
    }
    let size = Some(digits)
        .filter(|digits| !digits.is_empty())
        .and_then(|digits| digits.chars().try_fold(UBig::ZERO, |n, c| Some(n * base + digit(c)?)));
    let size = IBig::from(size.ok_or_else(|| {
        CallError::at(0, format!("{} is not a whole number in that base", call.quoted(text)))
    })?);
    let number = Number::from_integer(if text.starts_with('-') { -size } else { size });
    number.map(Value::number).map_err(|error| CallError::at(0, error.to_string()))
}

fn range(call: &Call) -> Outcome {
    let zero = Number::from(0);
    let (start, limit) = match call.args.len() {
        1 => (&zero, call.number(0)?),
        2 | 3 => (call.number(0)?, call.number(1)?),
        _ => return Err(CallError::new("it takes 1, 2 or 3 arguments")),
    };
    let direction = limit.compare(start);
    let step = match call.args.len() {
        3 => call.number(2)?.clone(),
        _ => Number::from(direction as i64),
    };
    if direction.is_ne() && step.compare(&zero) != direction {
        return Err(CallError::at(2, "it must lead from the start towards the limit"));
    }
    let (mut next, mut numbers) = (start.clone(), Vec::new());
    // Equality is by decimal digits, so a sum that only prints as the limit has reached it too.
    while limit.compare(&next) == direction && next != *limit {
        if numbers.len() == LONGEST_RANGE {
            let way_out = "use a larger step, or combine ranges with setproduct()";
            return Err(CallError::new(format!("it gives {LONGEST_RANGE} at most; {way_out}")));
        }
        numbers.push(Value::number(next.clone()));
        next = next.add(&step).map_err(|error| CallError::new(error.to_string()))?;
    }
    Ok(Value::list(Type::Number, numbers))
}

fn sum(call: &Call) -> Outcome {
    let elements = call.elements(0)?;
    if !call.is_wholly_known() {
        return Ok(Value::unknown(Type::Number));
    }
    let mut total: Option<Number> = None;
    for (index, element) in elements.iter().enumerate() {
        let term = element.convert(&Type::Number).ok().and_then(|term| term.as_number().cloned());
        let term = term.ok_or_else(|| CallError::at(0, format!("element {index} is no number")))?;
        total = Some(match total {
            Some(total) => total.add(&term).map_err(|error| CallError::at(0, error.to_string()))?,
            None => term,
        });
    }
    total.map(Value::number).ok_or_else(|| CallError::at(0, "it is empty"))
}
