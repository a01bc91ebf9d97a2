//! One call, as a function's implementation sees it.

use std::fmt::Display;
use std::sync::Arc;

use firma_syntax::{Diagnostics, SourceFile, Span};
use firma_value::{Number, Str, Type, Value};

use super::function::converted;
use crate::Host;
use crate::evaluator::MAX_VALUE_BYTES;

/// The most bytes in a string that a function inflates from a small argument.
pub(super) const LARGEST_TEXT: usize = 256 << 20;
/// The most values in a collection that a function inflates from a small argument.
pub(super) const MOST_VALUES: usize = 1 << 22;

/// Evaluates a template with the given variables and no others.
type Render<'a> = dyn Fn(&Arc<SourceFile>, &[(Str, Value)]) -> Result<Value, Diagnostics> + 'a;

/// What the evaluator lends to a function.
pub(crate) struct Context<'a> {
    pub host: &'a Host,
    /// Where the call is written.
    pub place: &'a Span,
    pub render: &'a Render<'a>,
}

/// Why a call failed.
#[derive(Debug)]
pub(crate) struct CallError {
    /// The index of the argument at fault, if it is a single one.
    pub argument: Option<usize>,
    /// A clause in lower case. It quotes no argument if any is marked.
    pub message: String,
}

pub(super) type Outcome<T = Value> = Result<T, CallError>;

impl CallError {
    pub(super) fn new(message: impl Into<String>) -> Self {
        Self { argument: None, message: message.into() }
    }

    pub(super) fn at(argument: usize, message: impl Into<String>) -> Self {
        Self { argument: Some(argument), message: message.into() }
    }
}

pub(super) struct Call<'a> {
    pub args: &'a [Value],
    pub context: &'a Context<'a>,
    /// The declared type of the result.
    pub returns: &'a Type,
    /// Whether an argument for a string parameter, such as a path, had a mark.
    pub has_marked_string: bool,
    secret: bool,
}

impl<'a> Call<'a> {
    pub fn new(
        args: &'a [Value],
        context: &'a Context<'a>,
        returns: &'a Type,
        secret: bool,
    ) -> Self {
        Self { args, context, returns, has_marked_string: false, secret }
    }

    pub fn arg(&self, index: usize) -> Outcome<&'a Value> {
        self.args.get(index).ok_or_else(|| CallError::new("it needs more arguments"))
    }

    pub fn text(&self, index: usize) -> Outcome<&'a str> {
        self.arg(index)?.as_str().ok_or_else(|| self.wrong_type(index, "a string"))
    }

    pub fn number(&self, index: usize) -> Outcome<&'a Number> {
        self.arg(index)?.as_number().ok_or_else(|| self.wrong_type(index, "a number"))
    }

    pub fn integer(&self, index: usize) -> Outcome<i64> {
        let whole = self.number(index)?.as_i64();
        whole.ok_or_else(|| CallError::at(index, "it must be a whole number that fits in 64 bits"))
    }

    pub fn count(&self, index: usize) -> Outcome<usize> {
        usize::try_from(self.integer(index)?)
            .map_err(|_| CallError::at(index, "it must not be negative"))
    }

    /// The elements of a list, set or tuple.
    pub fn elements(&self, index: usize) -> Outcome<&'a [Value]> {
        self.arg(index)?.elements().ok_or_else(|| self.wrong_type(index, "a list, set or tuple"))
    }

    /// The elements of a list or tuple.
    pub fn sequence(&self, index: usize) -> Outcome<&'a [Value]> {
        match self.arg(index)?.ty() {
            Type::List(_) | Type::Tuple(_) => self.elements(index),
            _ => Err(self.not_a_sequence(index)),
        }
    }

    /// The entries of a map or object.
    pub fn entries(&self, index: usize) -> Outcome<&'a [(Str, Value)]> {
        self.arg(index)?.entries().ok_or_else(|| self.not_a_mapping(index))
    }

    /// The strings of a wholly known list of strings, none of which may be null.
    pub fn strings(&self, index: usize) -> Outcome<Vec<&'a str>> {
        let text = |(at, element): (usize, &'a Value)| {
            element.as_str().ok_or_else(|| CallError::at(index, format!("element {at} is null")))
        };
        self.elements(index)?.iter().enumerate().map(text).collect()
    }

    pub fn converted(&self, index: usize, ty: &Type) -> Outcome {
        converted(self.arg(index)?, ty, index, self.secret)
    }

    pub fn types(&self) -> Vec<Type> {
        self.args.iter().map(Value::ty).collect()
    }

    pub fn is_wholly_known(&self) -> bool {
        self.args.iter().all(Value::is_wholly_known)
    }

    /// An unknown result of the declared type.
    pub fn unknown(&self) -> Value {
        Value::unknown(self.returns.clone())
    }

    /// Text from the arguments, fit for a message.
    pub fn quoted(&self, text: &str) -> String {
        match text.char_indices().nth(200) {
            _ if self.secret => "(a sensitive value)".to_owned(),
            Some((end, _)) => firma_syntax::quote(&text[..end]) + "...",
            None => firma_syntax::quote(text),
        }
    }

    /// An error with a reason that may quote the arguments, and so is left out for secrets.
    pub fn because(&self, index: usize, message: &str, reason: impl Display) -> CallError {
        if self.secret {
            CallError::at(index, format!("{message} (the details could show a sensitive value)"))
        } else {
            CallError::at(index, format!("{message}: {reason}"))
        }
    }

    pub fn wrong_type(&self, index: usize, wanted: &str) -> CallError {
        let found = match self.args.get(index).filter(|arg| !arg.is_null()).map(Value::ty) {
            None | Some(Type::Dynamic) => "null",
            Some(Type::Bool) => "a bool",
            Some(Type::Number) => "a number",
            Some(Type::String) => "a string",
            Some(Type::List(_)) => "a list",
            Some(Type::Set(_)) => "a set",
            Some(Type::Map(_)) => "a map",
            Some(Type::Tuple(_)) => "a tuple",
            Some(Type::Object(_)) => "an object",
        };
        CallError::at(index, format!("it must be {wanted}, not {found}"))
    }

    pub fn not_a_sequence(&self, index: usize) -> CallError {
        let mut error = self.wrong_type(index, "a list or tuple");
        if let Some(Type::Set(_)) = self.args.get(index).map(Value::ty) {
            error.message += "; tolist() gives a set an order";
        }
        error
    }

    pub fn not_a_mapping(&self, index: usize) -> CallError {
        self.wrong_type(index, "a map or object")
    }
}

/// Refuses to build a string so large that it could exhaust the memory.
pub(super) fn check_size(bytes: usize) -> Outcome<()> {
    if bytes > LARGEST_TEXT {
        let limit = LARGEST_TEXT >> 20;
        return Err(CallError::new(format!("the result would be larger than {limit} MiB")));
    }
    Ok(())
}

/// Refuses to build a collection of so many values that it could exhaust the memory.
pub(super) fn check_count(values: usize) -> Outcome<()> {
    if values > MOST_VALUES {
        return Err(CallError::new(format!("the result would hold over {MOST_VALUES} values")));
    }
    Ok(())
}

/// Refuses to build a list that would be too large a value: `count` elements of the type `element`,
/// with `text` bytes in all their strings.
pub(super) fn check_list(element: &Type, count: usize, text: usize) -> Outcome<()> {
    let parts = count.saturating_mul(element.expanded_size().bytes as usize);
    if parts.saturating_add(text) > MAX_VALUE_BYTES as usize {
        let limit = MAX_VALUE_BYTES >> 30;
        return Err(CallError::new(format!("the result would be larger than {limit} GiB")));
    }
    Ok(())
}

pub(super) fn string_list<S: Into<Str>>(strings: impl IntoIterator<Item = S>) -> Value {
    Value::list(Type::String, strings.into_iter().map(Value::string).collect())
}

/// A list with the element type of a list, set or map, or a tuple if `source` is none of these.
pub(super) fn list_like(source: &Value, elements: Vec<Value>) -> Value {
    match source.ty().element() {
        Some(element) => Value::list(element.clone(), elements),
        None => Value::tuple(elements),
    }
}
