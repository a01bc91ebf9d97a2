//! Function calls, and the functions that take expressions instead of values.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use firma_syntax::{Call, Expr, SourceFile, did_you_mean, quote};
use firma_value::{Kind, Str, Type, Value};

use super::failure::{distinct, sentence};
use super::{Evaluator, Position, anything};
use crate::functions::{self, CallError, Context, Function};
use crate::{Memo, Outside, Read, type_constraint};

impl Evaluator<'_> {
    pub(super) fn call(&mut self, call: &Call, whole: &Expr) -> Value {
        if self.position.constant {
            let detail = "This value must be a constant, so it cannot call a function.";
            return self.fail(&call.name_span, whole, "Function calls not allowed", detail);
        }
        if let Some(function) = functions::lookup(call.unqualified_name()) {
            let is_indirect = self.position.is_indirect || function.tests_or_selects();
            let position = Position { is_indirect, ..self.position };
            return self.within(position, |this| this.call_built_in(function, call, whole));
        }
        match call.unqualified_name() {
            "try" => self.first_that_works(call, whole),
            "can" => self.indirectly(|this| this.whether_it_works(call, whole)),
            "convert" => self.convert(call, whole),
            _ if call.name.starts_with("provider::") => self.call_provider(call, whole),
            name => {
                let names = functions::names().chain(["try", "can", "convert"]);
                let detail = format!(
                    "There is no function named {}.{}",
                    quote(name),
                    did_you_mean(name, names)
                );
                self.fail(&call.name_span, whole, "Call to unknown function", detail)
            }
        }
    }

    /// The values of the arguments, unless one failed or their number is unknown.
    fn arguments(&mut self, call: &Call) -> Option<Vec<Value>> {
        let before = self.errors.len();
        let (plain, expanded) = split_arguments(call);
        let mut values: Vec<_> = plain.iter().map(|argument| self.value(argument)).collect();
        if let Some(expanded) = expanded {
            values.extend(self.expansion(expanded)?);
        }
        (self.errors.len() == before && self.fatal.is_none()).then_some(values)
    }

    fn expansion(&mut self, expr: &Expr) -> Option<Vec<Value>> {
        let value = self.checked(expr)?;
        match (value.kind(), value.ty()) {
            (Kind::List(items) | Kind::Set(items) | Kind::Tuple(items), _) => {
                return Some(items.iter().map(|item| item.marked(value.marks())).collect());
            }
            (Kind::Unknown(_), Type::Dynamic | Type::List(_) | Type::Set(_) | Type::Tuple(_)) => {}
            _ => {
                let detail = format!(
                    "... expands a list, set or tuple, but this is {}.",
                    self.shown(&value)
                );
                self.fail(expr.span(), expr, "Invalid expanding argument value", detail);
            }
        }
        None
    }

    fn call_built_in(&mut self, function: &Function, call: &Call, whole: &Expr) -> Value {
        let Some(arguments) = self.arguments(call) else {
            return anything();
        };
        if let Some(outside) = function.outside() {
            self.record_call(call, outside, whole);
        }
        let host = self.scope.host();
        let may_repeat = function.outside().is_none() && Memo::is_worthwhile(&arguments);
        let inputs = may_repeat.then(|| arguments.clone());
        if let Some(result) = inputs.as_ref().and_then(|it| host.memo.recall(whole.span(), it)) {
            return result;
        }
        // A template may call any function, also one that reads a file or a clock.
        let has_rendered = Cell::new(false);
        let marked = arguments.iter().any(|argument| !argument.deep_marks().is_empty());
        let before = self.errors.len();
        let this = RefCell::new(&mut *self);
        let render = |file: &Arc<SourceFile>, variables: &[(Str, Value)]| {
            has_rendered.set(true);
            this.borrow_mut().render(file, variables, marked, whole)
        };
        let context = Context { host, place: whole.span(), render: &render };
        let result = function.call(arguments, &context);
        match result {
            Ok(_) if self.errors.len() > before => anything(),
            Ok(value) => {
                if let Some(inputs) = inputs.filter(|_| !has_rendered.get()) {
                    host.memo.keep(whole.span(), inputs, value.clone());
                }
                value
            }
            Err(error) => self.call_failed(function, error, call, whole),
        }
    }

    fn record_call(&mut self, call: &Call, outside: Outside, whole: &Expr) {
        self.lookups = None;
        self.record(Read::Call { name: call.name.clone(), outside, span: whole.span().clone() });
    }

    fn call_failed(
        &mut self,
        function: &Function,
        error: CallError,
        call: &Call,
        whole: &Expr,
    ) -> Value {
        let name = &call.name;
        let reason = match self.hides_values() {
            true => "the reason is not shown, since it may quote a sensitive value",
            false => error.message.trim_end_matches('.'),
        };
        let argument = error.argument.and_then(|index| {
            let expr = call.arguments.get(index).or(split_arguments(call).1)?;
            Some((function.parameter_name(index), expr))
        });
        match argument {
            Some((parameter, expr)) => {
                let detail =
                    format!("{name}() cannot take this as {}: {reason}.", quote(parameter));
                self.fail(expr.span(), expr, "Invalid function argument", detail)
            }
            None => self.fail(
                whole.span(),
                whole,
                "Error in function call",
                format!("{name}() failed: {reason}."),
            ),
        }
    }

    fn call_provider(&mut self, call: &Call, whole: &Expr) -> Value {
        let Some(arguments) = self.arguments(call) else {
            return anything();
        };
        self.record_call(call, Outside::Surroundings, whole);
        self.scope.call_provider(&call.name, arguments, whole.span()).unwrap_or_else(|mut error| {
            if self.hides_values() {
                error.detail =
                    "The reason is not shown, since it may quote a sensitive value.".into();
            }
            self.errors.push(error);
            anything()
        })
    }

    /// `try`. A value with an unknown part may yet fail, and so leaves the choice open.
    fn first_that_works(&mut self, call: &Call, whole: &Expr) -> Value {
        let before = self.errors.len();
        let (plain, expanded) = split_arguments(call);
        let tentative = Position { tentative: true, ..self.position };
        let first = self.within(tentative, |this| {
            let first = plain.iter().find_map(|attempt| this.checked(attempt));
            first.or_else(|| {
                let failures = this.errors.len();
                match this.expansion(expanded?) {
                    Some(values) => values.into_iter().next(),
                    None => (this.errors.len() == failures).then(anything),
                }
            })
        });
        if let Some(value) = first {
            self.errors.truncate(before);
            return if value.is_wholly_known() { value } else { anything() };
        }
        let mut detail = "try() needs an argument that works, and has none.".to_owned();
        for failure in distinct(self.errors.split_off(before)).iter().take(16) {
            // An inner try would bring its own list, and the message would grow with each level.
            detail.extend(["\n- ", failure.to_string().lines().next().unwrap_or_default()]);
        }
        self.fail(whole.span(), whole, "Error in function call", detail)
    }

    /// `can`.
    fn whether_it_works(&mut self, call: &Call, whole: &Expr) -> Value {
        let outcome = match split_arguments(call) {
            ([attempt], None) => Some(self.forgiving(|this| this.checked(attempt))),
            ([], Some(expanded)) => match self.expansion(expanded) {
                Some(mut values) => (values.len() == 1).then(|| values.pop()),
                None => return anything(),
            },
            _ => None,
        };
        match outcome {
            Some(Some(value)) if !value.is_wholly_known() => Value::unknown(Type::Bool),
            Some(value) => Value::bool(value.is_some()),
            None => self.fail(
                whole.span(),
                whole,
                "Error in function call",
                "can() takes one argument.",
            ),
        }
    }

    fn convert(&mut self, call: &Call, whole: &Expr) -> Value {
        let ([expr, ty], None) = split_arguments(call) else {
            return self.fail(
                whole.span(),
                whole,
                "Error in function call",
                "convert() takes a value and a type.",
            );
        };
        let Some(value) = self.checked(expr) else {
            return anything();
        };
        match type_constraint(ty).map(|constraint| constraint.apply(&value)) {
            Ok(Ok(converted)) => converted,
            Ok(Err(error)) => {
                // The path of an error holds the keys of the value.
                let plain = value.deep_marks().is_empty() && !self.hides_values();
                let detail = if plain { sentence(error) } else { sentence(error.message) };
                self.fail(expr.span(), expr, "Invalid function argument", detail)
            }
            Err(errors) => {
                self.errors.extend(errors);
                anything()
            }
        }
    }
}

/// The arguments that stand for themselves, and the one that `...` expands.
fn split_arguments(call: &Call) -> (&[Expr], Option<&Expr>) {
    match call.arguments.split_last() {
        Some((last, plain)) if call.expands_last_argument => (plain, Some(last)),
        _ => (&call.arguments, None),
    }
}
