//! Functions that match and replace by regular expression.

mod dialect;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use firma_value::{Type, Value};
use parking_lot::Mutex;
use regex::{Captures, Regex, RegexBuilder};

use super::call::{Call, CallError, Outcome, check_list, check_size};
use super::function::{Function, string};

/// Enough for a Unicode category repeated the 1000 times that RE2 allows.
const COMPILED_BYTES: usize = 128 << 20;
const CACHED_PATTERNS: usize = 1024;

/// A module uses few patterns, each for many instances, and compiling costs far more than matching.
static COMPILED: LazyLock<Mutex<HashMap<String, Arc<Pattern>>>> = LazyLock::new(Mutex::default);

pub(super) fn functions() -> Vec<Function> {
    let searched = || [string("pattern"), string("string")];
    vec![
        Function::new("regex", searched(), Type::Dynamic, first_match)
            .inferring(match_type)
            .about("Gives the first match of a regular expression, or its groups."),
        Function::new("regexall", searched(), Type::list(Type::Dynamic), all_matches)
            .inferring(|call| match_type(call).map(Type::list))
            .about("Lists every match of a regular expression."),
        Function::new("replace", ["str", "substr", "replace"].map(string), Type::String, replace)
            .about("Replaces each occurrence of a string, or of a /regular expression/."),
    ]
}

struct Pattern {
    regex: Regex,
    groups: Vec<Option<String>>,
}

impl Pattern {
    fn compile(call: &Call, index: usize, source: &str) -> Outcome<Arc<Self>> {
        if let Some(pattern) = COMPILED.lock().get(source) {
            return Ok(Arc::clone(pattern));
        }
        let invalid = |problem: &str| {
            let source = call.quoted(source);
            CallError::at(index, format!("{source} is not a regular expression: {problem}"))
        };
        let dialect::Translation { pattern, groups } =
            dialect::translate(source).map_err(invalid)?;
        let regex = RegexBuilder::new(&pattern).size_limit(COMPILED_BYTES).build();
        let regex = regex.map_err(|_| invalid("it is too large, or nested too deeply"))?;
        let pattern = Arc::new(Self { regex, groups });
        let mut compiled = COMPILED.lock();
        if compiled.len() >= CACHED_PATTERNS {
            compiled.clear();
        }
        compiled.insert(source.to_owned(), Arc::clone(&pattern));
        Ok(pattern)
    }

    /// The pattern of `regex` or `regexall`, whose groups decide the shape of the result.
    fn for_search(call: &Call) -> Outcome<Arc<Self>> {
        let pattern = Self::compile(call, 0, call.text(0)?)?;
        if pattern.groups.iter().any(Option::is_some) && pattern.groups.contains(&None) {
            let way_out = "name them all, or write the others as (?:...)";
            return Err(CallError::at(0, format!("it mixes named and unnamed groups; {way_out}")));
        }
        Ok(pattern)
    }

    /// A match as a value, given the text of each group by its number.
    fn value<'a>(&self, text: impl Fn(usize) -> Option<&'a str>) -> Value {
        let group = |number| text(number).map_or(Value::null(Type::String), Value::string);
        match self.groups.first() {
            None => group(0),
            Some(None) => Value::tuple((1..=self.groups.len()).map(group).collect()),
            Some(Some(_)) => {
                Value::object(self.groups.iter().flatten().cloned().zip((1..).map(group)))
            }
        }
    }

    fn matched(&self, captures: &Captures) -> Value {
        self.value(|number| captures.get(number).map(|group| group.as_str()))
    }

    fn ty(&self) -> Type {
        self.value(|_| None).ty()
    }

    /// Appends a replacement, with `$1`, `$name`, `${name}` and `$$` filled in.
    fn expand(&self, mut template: &str, captures: &Captures, out: &mut String) {
        while let Some((before, after)) = template.split_once('$') {
            out.push_str(before);
            template = match group_reference(after) {
                Some((name, rest)) => {
                    out.push_str(self.group(name, captures).unwrap_or_default());
                    rest
                }
                None => {
                    out.push('$');
                    after.trim_prefix('$')
                }
            };
        }
        out.push_str(template);
    }

    fn group<'a>(&self, name: &str, captures: &Captures<'a>) -> Option<&'a str> {
        let found = match name.parse() {
            Ok(number) if name == "0" || !name.starts_with('0') => captures.get(number),
            _ => (1..)
                .zip(&self.groups)
                .filter(|(_, group)| group.as_deref() == Some(name))
                .find_map(|(number, _)| captures.get(number)),
        };
        found.map(|group| group.as_str())
    }
}

/// Splits `name` or `{name}` from the start of what follows a dollar sign.
fn group_reference(text: &str) -> Option<(&str, &str)> {
    let braced = text.strip_prefix('{');
    let text = braced.unwrap_or(text);
    let end = text
        .find(|c: char| !firma_unicode::is_letter_or_digit(c) && c != '_')
        .unwrap_or(text.len());
    let (name, rest) = text.split_at(end);
    let rest = if braced.is_some() { rest.strip_prefix('}')? } else { rest };
    (!name.is_empty()).then_some((name, rest))
}

fn match_type(call: &Call) -> Outcome<Type> {
    Ok(if call.arg(0)?.is_known() { Pattern::for_search(call)?.ty() } else { Type::Dynamic })
}

fn first_match(call: &Call) -> Outcome {
    let (pattern, text) = (Pattern::for_search(call)?, call.text(1)?);
    let captures = pattern.regex.captures(text).ok_or_else(|| {
        CallError::new(format!("the pattern does not match {}", call.quoted(text)))
    })?;
    Ok(pattern.matched(&captures))
}

fn all_matches(call: &Call) -> Outcome {
    let (pattern, text) = (Pattern::for_search(call)?, call.text(1)?);
    // Counting is cheap, and refuses a list that is too large before any of it is built.
    let (ty, count) = (pattern.ty(), pattern.regex.find_iter(text).count());
    let (mut matches, mut copied) = (Vec::new(), 0);
    for captures in pattern.regex.captures_iter(text) {
        // With groups, the whole match is left out. Nested ones each copy the same text.
        let kept = captures.iter().skip(pattern.groups.len().min(1));
        copied += kept.flatten().map(|group| group.len()).sum::<usize>();
        check_list(&ty, count, copied)?;
        matches.push(pattern.matched(&captures));
    }
    Ok(Value::list(ty, matches))
}

fn replace(call: &Call) -> Outcome {
    let (text, wanted, replacement) = (call.text(0)?, call.text(1)?, call.text(2)?);
    let Some(source) = wanted.strip_circumfix('/', '/') else {
        check_size(text.matches(wanted).count().saturating_mul(replacement.len()))?;
        return Ok(Value::string(text.replace(wanted, replacement)));
    };
    let pattern = Pattern::compile(call, 1, source)?;
    let (mut out, mut copied) = (String::new(), 0);
    for captures in pattern.regex.captures_iter(text) {
        let whole = captures.get_match();
        check_size(out.len() + whole.len().saturating_mul(replacement.matches('$').count()))?;
        out.push_str(&text[copied..whole.start()]);
        pattern.expand(replacement, &captures, &mut out);
        copied = whole.end();
    }
    Ok(Value::string(out + &text[copied..]))
}
