//! Declares a function, and treats arity, conversion, null, unknown and marks alike for all.
//!
//! By default an implementation sees only known, non-null arguments of the declared types, with no
//! marks at any depth. A parameter opts out of each of these promises separately.

use firma_value::{Marks, Type, Value};

use super::call::{Call, CallError, Context, Outcome};
use super::files;
use crate::Outside;

/// How a function is called, for `metadata functions`.
#[derive(Clone, Debug)]
pub struct Signature {
    /// The name, without `core::`.
    pub name: &'static str,
    /// One sentence on what it does.
    pub description: &'static str,
    /// The arguments that every call has.
    pub parameters: Vec<Parameter>,
    /// What any further arguments are, if there may be some.
    pub variadic: Option<Parameter>,
    /// What can be said of the result's type without seeing the arguments.
    pub returns: Type,
}

/// What a function accepts in one position.
#[derive(Clone, Debug)]
pub struct Parameter {
    /// The name that OpenTofu gives it.
    pub name: &'static str,
    /// The type that an argument is converted to.
    pub ty: Type,
    /// Whether the argument may be null.
    pub nullable: bool,
    takes_unknown: bool,
    takes_untyped: bool,
    takes_marks: bool,
}

pub(super) fn typed(name: &'static str, ty: Type) -> Parameter {
    Parameter {
        name,
        ty,
        nullable: false,
        takes_unknown: false,
        takes_untyped: false,
        takes_marks: false,
    }
}

pub(super) fn any(name: &'static str) -> Parameter {
    typed(name, Type::Dynamic)
}

pub(super) fn string(name: &'static str) -> Parameter {
    typed(name, Type::String)
}

pub(super) fn number(name: &'static str) -> Parameter {
    typed(name, Type::Number)
}

pub(super) fn list(name: &'static str, element: Type) -> Parameter {
    typed(name, Type::list(element))
}

impl Parameter {
    /// Accepts null, whose literal has no type.
    pub(super) fn or_null(self) -> Self {
        Self { nullable: true, takes_untyped: true, ..self }
    }

    /// Runs the function for an unknown argument too.
    pub(super) fn or_unknown(self) -> Self {
        Self { takes_unknown: true, ..self }
    }

    /// Goes on when even the argument's type is unknown, instead of giving an untyped unknown.
    pub(super) fn or_untyped(self) -> Self {
        Self { takes_untyped: true, ..self }
    }

    /// Leaves the argument's marks on it. The function must carry them to its result.
    pub(super) fn with_marks(self) -> Self {
        Self { takes_marks: true, ..self }
    }
}

pub(crate) struct Function {
    pub(super) signature: Signature,
    run: fn(&Call) -> Outcome,
    infer: Option<fn(&Call) -> Outcome<Type>>,
    promises_not_null: bool,
    outside: Option<Outside>,
    reads_files: bool,
    embeds_arguments: fn(&Call) -> bool,
}

impl Function {
    pub(super) fn new(
        name: &'static str,
        parameters: impl Into<Vec<Parameter>>,
        returns: Type,
        run: fn(&Call) -> Outcome,
    ) -> Self {
        let parameters = parameters.into();
        let signature = Signature { name, description: "", parameters, variadic: None, returns };
        Self {
            signature,
            run,
            infer: None,
            promises_not_null: true,
            outside: None,
            reads_files: false,
            embeds_arguments: |_| false,
        }
    }

    pub(super) fn about(mut self, description: &'static str) -> Self {
        self.signature.description = description;
        self
    }

    pub(super) fn variadic(mut self, parameter: Parameter) -> Self {
        self.signature.variadic = Some(parameter);
        self
    }

    /// Checks the arguments, and finds the result's type, when one is too unknown to run with.
    pub(super) fn inferring(self, infer: fn(&Call) -> Outcome<Type>) -> Self {
        Self { infer: Some(infer), ..self }
    }

    /// An unknown result is not refined as "not null".
    pub(super) fn unrefined(self) -> Self {
        Self { promises_not_null: false, ..self }
    }

    pub(super) fn reading(self, outside: Outside) -> Self {
        Self { outside: Some(outside), ..self }
    }

    /// The result depends on nothing but the string arguments and the files that they name.
    pub(super) fn reading_files(self) -> Self {
        Self { reads_files: true, ..self.reading(Outside::Surroundings) }
    }

    /// Where `embeds_arguments` holds, the result contains each string of the arguments whole.
    pub(super) fn embedding_arguments(self, embeds_arguments: fn(&Call) -> bool) -> Self {
        Self { embeds_arguments, ..self }
    }

    /// `None` if the result rests on the arguments alone.
    pub(crate) fn outside(&self) -> Option<Outside> {
        self.outside
    }

    /// Whether the result may contain nothing of some argument.
    pub(crate) fn tests_or_selects(&self) -> bool {
        let Signature { name, returns, .. } = &self.signature;
        matches!(returns, Type::Bool | Type::Number)
            || matches!(
                *name,
                "coalesce" | "coalescelist" | "element" | "keys" | "lookup" | "matchkeys" | "slice"
            )
    }

    pub(crate) fn parameter_name(&self, index: usize) -> &'static str {
        self.parameter(index).map_or("", |parameter| parameter.name)
    }

    fn parameter(&self, index: usize) -> Option<&Parameter> {
        self.signature.parameters.get(index).or(self.signature.variadic.as_ref())
    }

    pub(crate) fn call(&self, mut args: Vec<Value>, context: &Context) -> Outcome {
        self.check_arity(args.len())?;
        let parameters = self.signature.parameters.iter();
        let parameters = parameters.chain(self.signature.variadic.iter().cycle());

        let (mut marks, mut secret, mut has_marked_string) = (Marks::NONE, false, false);
        let (mut untyped, mut unknown) = (false, false);
        for (index, (arg, parameter)) in args.iter_mut().zip(parameters).enumerate() {
            let marked = !arg.deep_marks().is_empty();
            secret |= marked;
            has_marked_string |= marked && parameter.ty == Type::String;
            if arg.is_null() && !parameter.nullable && !untyped {
                return Err(CallError::at(index, "it must not be null"));
            }
            if parameter.ty != Type::Dynamic {
                *arg = converted(arg, &parameter.ty, index, marked)?;
            }
            if marked && !parameter.takes_marks {
                marks |= arg.deep_marks();
                *arg = arg.unmarked_deep();
            }
            untyped |= !parameter.takes_untyped && arg.ty() == Type::Dynamic;
            unknown |= !parameter.takes_unknown && !arg.is_known();
        }

        let mut call = Call::new(&args, context, &self.signature.returns, secret);
        call.has_marked_string = has_marked_string;
        let result = match self.infer {
            _ if untyped => Value::unknown(Type::Dynamic),
            Some(infer) if unknown => Value::unknown(infer(&call)?),
            None if unknown => call.unknown(),
            _ if self.reads_files => files::track(&call, self.signature.name, &args, self.run)?,
            _ => (self.run)(&call)?,
        };
        let result = match !result.is_known() && (self.embeds_arguments)(&call) {
            true => result.with_always_new(args.iter().any(Value::contains_always_new)),
            false => result,
        };
        let result = if self.promises_not_null { result.not_null() } else { result };
        Ok(result.marked(marks))
    }

    fn check_arity(&self, given: usize) -> Outcome<()> {
        let Signature { parameters, variadic, .. } = &self.signature;
        let wanted = parameters.len();
        if given == wanted || (given > wanted && variadic.is_some()) {
            return Ok(());
        }
        let names: Vec<_> = parameters.iter().map(|parameter| parameter.name).collect();
        let least = if variadic.is_some() { "at least " } else { "" };
        Err(CallError::new(match wanted {
            0 => "it takes no arguments".to_owned(),
            1 => format!("it takes {least}1 argument ({}), not {given}", names.concat()),
            _ => format!("it takes {least}{wanted} arguments ({}), not {given}", names.join(", ")),
        }))
    }
}

/// Converts an argument. The reason for a failure can name keys, so a secret's is left out.
pub(super) fn converted(arg: &Value, ty: &Type, index: usize, secret: bool) -> Outcome {
    arg.convert(ty).map_err(|error| {
        let reason = if secret { format!("it cannot become {ty}") } else { error.to_string() };
        CallError::at(index, reason)
    })
}
