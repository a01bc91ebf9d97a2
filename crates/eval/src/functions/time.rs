//! Timestamps in RFC 3339, and durations such as `1h30m`.

use std::sync::LazyLock;

use firma_value::{Type, Value};
use jiff::civil::{Date, DateTime};
use jiff::{SignedDuration, Timestamp};
use regex::{Captures, Regex};

use super::call::{Call, CallError, Outcome};
use super::function::{Function, string};
use crate::Outside;

const DATE_AND_TIME: &str = "%Y-%m-%dT%H:%M:%S";

/// The widest notation for a moment that any function reads. [`Notation`] narrows it.
static MOMENT: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
    Regex::new(
        r"(?x-u)^ (?<year>\d{4}) - (?<month>\d\d?) - (?<day>\d\d?)
        (?: (?<gap>[Tt]|\x20+) (?<hour>\d\d?) : (?<minute>\d\d?) : (?<second>\d\d?)
            (?: (?<point>[.,]) (?<fraction>\d+) )?
            (?<zone> Z | (?<sign>[+-]) (?<zone_hour>\d\d) : (?<zone_minute>\d\d) )? )? $",
    )
});

pub(super) fn functions() -> Vec<Function> {
    use Type::{Number, String};
    vec![
        Function::new("formatdate", ["format", "time"].map(string), String, formatdate)
            .about("Writes a timestamp in a given layout."),
        Function::new("plantimestamp", [], String, plantimestamp)
            .reading(Outside::PlanTime)
            .about("Gives the time at which the plan was made."),
        Function::new("timeadd", ["timestamp", "duration"].map(string), String, timeadd)
            .unrefined()
            .about("Adds a duration to a timestamp."),
        Function::new("timecmp", ["timestamp_a", "timestamp_b"].map(string), Number, timecmp)
            .about("Gives -1, 0 or 1 as one timestamp is before, at or after another."),
        Function::new("timestamp", [], String, timestamp)
            .reading(Outside::EachCall)
            .about("Gives the present time, during the apply."),
    ]
}

#[derive(Clone, Copy)]
pub(super) enum Notation {
    Rfc3339,
    /// What `timecmp` lets through besides: one digit for the hour, and a decimal comma.
    Loose,
    /// A date alone, a time with a zone after a `T`, or a time in UTC after spaces.
    Yaml,
}

impl Notation {
    fn allows(self, parts: &Captures) -> bool {
        let part = |name| parts.name(name).map_or("", |part| part.as_str());
        let padded = |names: &[&'static str]| names.iter().all(|&name| part(name).len() == 2);
        let zoned = !part("zone").is_empty();
        match self {
            Self::Yaml => zoned == part("gap").eq_ignore_ascii_case("t"),
            Self::Loose => {
                zoned && part("gap") == "T" && padded(&["month", "day", "minute", "second"])
            }
            Self::Rfc3339 => {
                let zone_fits = part("zone_hour") < "24" && part("zone_minute") < "60";
                Self::Loose.allows(parts) && padded(&["hour"]) && part("point") != "," && zone_fits
            }
        }
    }
}

/// A time of day on a date, in the zone in which it was written.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    local: DateTime,
    zone_minutes: i64,
}

impl Moment {
    pub fn parse(text: &str, notation: Notation) -> Option<Self> {
        let parts = MOMENT.as_ref().ok()?.captures(text).filter(|parts| notation.allows(parts))?;
        let text = |name| parts.name(name).map_or("0", |part| part.as_str());
        let number = |name| text(name).parse::<i8>().ok();
        let date = Date::new(text("year").parse().ok()?, number("month")?, number("day")?).ok()?;
        let nanoseconds = format!("{:0<9.9}", text("fraction")).parse().ok()?;
        let time = jiff::civil::Time::new(
            number("hour")?,
            number("minute")?,
            number("second")?,
            nanoseconds,
        );
        let hours = number("zone_hour").filter(|&hours| hours <= 24)?;
        let minutes = number("zone_minute").filter(|&minutes| minutes <= 60)?;
        let sign = if text("sign") == "-" { -1 } else { 1 };
        let zone_minutes = sign * (i64::from(hours) * 60 + i64::from(minutes));
        Some(Self { local: date.to_datetime(time.ok()?), zone_minutes })
    }

    fn from_argument(call: &Call, index: usize, notation: Notation) -> Outcome<Self> {
        let text = call.text(index)?;
        Self::parse(text, notation).ok_or_else(|| {
            let (text, example) = (call.quoted(text), "2024-01-31T23:59:00Z");
            CallError::at(index, format!("{text} is not a timestamp such as \"{example}\""))
        })
    }

    /// RFC 3339, to the second.
    pub fn notation(self) -> String {
        format!("{}{}", self.local.strftime(DATE_AND_TIME), self.zone(":", Some("Z")))
    }

    fn zone(self, separator: &str, utc: Option<&str>) -> String {
        let (sign, minutes) =
            (if self.zone_minutes < 0 { '-' } else { '+' }, self.zone_minutes.abs());
        match utc {
            Some(utc) if minutes == 0 => utc.to_owned(),
            _ => format!("{sign}{:02}{separator}{:02}", minutes / 60, minutes % 60),
        }
    }

    fn since_epoch(self) -> SignedDuration {
        self.local.duration_since(DateTime::ZERO) - SignedDuration::from_mins(self.zone_minutes)
    }

    /// What a run of one letter stands for in a layout.
    fn field(self, letters: &str) -> Option<String> {
        let directive = match letters {
            "YYYY" => "%Y",
            "YY" => return Some(format!("{:02}", self.local.year() % 100)),
            "MMMM" => "%B",
            "MMM" => "%b",
            "MM" => "%m",
            "M" => "%-m",
            "DD" => "%d",
            "D" => "%-d",
            "EEEE" => "%A",
            "EEE" => "%a",
            "hh" => "%H",
            "h" => "%-H",
            "HH" => "%I",
            "H" => "%-I",
            "AA" => "%p",
            "aa" => "%P",
            "mm" => "%M",
            "m" => "%-M",
            "ss" => "%S",
            "s" => "%-S",
            "ZZZZZ" => return Some(self.zone(":", None)),
            "ZZZZ" => return Some(self.zone("", None)),
            "ZZZ" => return Some(self.zone("", Some("UTC"))),
            "Z" => return Some(self.zone(":", Some("Z"))),
            _ => return None,
        };
        Some(self.local.strftime(directive).to_string())
    }
}

fn timestamp(call: &Call) -> Outcome {
    if call.context.host.pure_only {
        return Ok(call.unknown().with_always_new(true));
    }
    Ok(Value::string(format!("{}Z", Timestamp::now().strftime(DATE_AND_TIME))))
}

fn plantimestamp(call: &Call) -> Outcome {
    Ok(call.context.host.plan_timestamp.as_deref().map_or_else(|| call.unknown(), Value::string))
}

fn timecmp(call: &Call) -> Outcome {
    let moment =
        |index| Moment::from_argument(call, index, Notation::Loose).map(Moment::since_epoch);
    Ok(Value::number(moment(0)?.cmp(&moment(1)?) as i64))
}

fn timeadd(call: &Call) -> Outcome {
    let (moment, text) = (Moment::from_argument(call, 0, Notation::Rfc3339)?, call.text(1)?);
    let duration = parse_duration(text).ok_or_else(|| {
        let (text, form) = (call.quoted(text), "in ns, us, ms, s, m and h, and below 292 years");
        CallError::at(1, format!("{text} is not a duration such as \"1h30m\", {form}"))
    })?;
    // The calendar repeats after 400 years. So the sum is taken where it cannot leave jiff's range.
    let cycles = moment.local.year() / 400 * 400;
    let sum = moment.local.with().year(moment.local.year() - cycles).build();
    let sum = sum.and_then(|local| local.checked_add(duration));
    let sum = sum.map_err(|error| call.because(1, "it cannot be added", error))?;
    let year = sum.year() + cycles;
    let (sign, rest) = (if year < 0 { "-" } else { "" }, sum.strftime("%m-%dT%H:%M:%S"));
    Ok(Value::string(format!("{sign}{:04}-{rest}{}", year.abs(), moment.zone(":", Some("Z")))))
}

fn parse_duration(text: &str) -> Option<SignedDuration> {
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut rest = text.trim_prefix(['+', '-']);
    if rest == "0" {
        return Some(SignedDuration::ZERO);
    }
    let mut total: i64 = 0;
    loop {
        let (amount, after) = rest.split_at(rest.find(|c| !is_numeric(c))?);
        let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let unit: i128 = match unit {
            "ns" => 1,
            "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
            "ms" => 1_000_000,
            "s" => 1_000_000_000,
            "m" => 60_000_000_000,
            "h" => 3_600_000_000_000,
            _ => return None,
        };
        let (whole, fraction) = amount.split_once('.').unwrap_or((amount, ""));
        // Further digits are far below a nanosecond.
        let fraction = fraction.get(..18).unwrap_or(fraction);
        let scaled = [whole, fraction].concat().parse::<i128>().ok()?.checked_mul(unit)?;
        total = total.checked_add((scaled / 10i128.pow(fraction.len() as u32)).try_into().ok()?)?;
        rest = after;
        if rest.is_empty() {
            let sign = if text.starts_with('-') { -1 } else { 1 };
            return Some(SignedDuration::from_nanos(sign * total));
        }
    }
}

fn formatdate(call: &Call) -> Outcome {
    let moment = Moment::from_argument(call, 1, Notation::Rfc3339)?;
    let mut layout = call.text(0)?.chars().peekable();
    let (mut out, mut quoting) = (String::new(), false);
    while let Some(next) = layout.next() {
        if next == '\'' && layout.next_if_eq(&next).is_none() {
            quoting = !quoting;
        } else if quoting || !next.is_ascii_alphabetic() {
            out.push(next);
        } else {
            let mut letters = next.to_string();
            letters.extend(std::iter::from_fn(|| layout.next_if_eq(&next)));
            out += &moment.field(&letters).ok_or_else(|| {
                let letters = call.quoted(&letters);
                CallError::at(0, format!("{letters} is no part of a date; put plain text in '...'"))
            })?;
        }
    }
    if quoting {
        return Err(CallError::at(0, "a ' is never closed; write '' for the character itself"));
    }
    Ok(Value::string(out))
}
