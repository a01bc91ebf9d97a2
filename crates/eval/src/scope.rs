//! What an expression can see, and the record of what it looked at.

use std::path::PathBuf;
use std::sync::Arc;

use firma_syntax::{Diagnostic, Span, TraversalStep};
use firma_value::{Step, Str, Value};

use crate::{FileTracker, Memo};

/// Gives names their values.
pub trait Scope {
    /// The value of a reference. `steps` are the attribute names and known keys after `root`,
    /// computed keys included. The scope takes as many as it needs to name something small, such
    /// as one instance, and the evaluator applies the rest.
    ///
    /// An error means that the reference is wrong whatever the values are, so neither `try` nor a
    /// condition hides it. For a key that is merely absent, give the collection that lacks it.
    fn resolve(&self, root: &str, steps: &[Step], span: &Span) -> Result<Resolved, Diagnostic>;

    /// What functions may know about the world outside.
    fn host(&self) -> &Host;

    /// Calls `provider::NAME::f` or `provider::NAME::ALIAS::f`, given the whole name. The scope
    /// converts and checks the arguments.
    fn call_provider(&self, name: &str, _: Vec<Value>, span: &Span) -> Result<Value, Diagnostic> {
        let detail = format!("{name} needs its provider, and no provider runs at this point.");
        Err(Diagnostic::error("Provider function not available", detail).at(span))
    }
}

/// The answer to [`Scope::resolve`].
#[derive(Clone, Debug)]
pub struct Resolved {
    pub value: Value,
    /// How many of the steps led to the value.
    pub used: usize,
}

/// A written step as a step into a value, unless its index is too large for any list.
pub fn path_step(step: &TraversalStep) -> Option<Step> {
    match step {
        TraversalStep::Attr(name) => Some(Step::Attr(name.clone())),
        TraversalStep::Key(key) => Some(Step::Key(key.clone())),
        TraversalStep::Index(digits) => digits.parse().ok().map(Step::Index),
    }
}

/// What functions may know about the world outside.
#[derive(Clone, Debug, Default)]
pub struct Host {
    /// The folder that relative paths start from.
    pub base_dir: PathBuf,
    /// Whether functions that never give the same result twice give an unknown value instead.
    pub pure_only: bool,
    /// The result of `plantimestamp()`.
    pub plan_timestamp: Option<String>,
    /// What evaluations with this host have worked out already.
    pub memo: Memo,
    pub files: FileTracker,
}

/// Something outside an expression that its value rests on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Read {
    /// A name of the scope, with the steps that the scope was given.
    /// If a splat follows them, `each` has the attribute names that it starts with.
    /// If an outermost `for` expression read it for the value of one key alone, `element` is that key.
    Reference {
        root: Arc<str>,
        steps: Vec<Step>,
        each: Vec<Step>,
        element: Option<Str>,
        /// It is tested, or a part is selected from it, so the result may contain none of its value.
        is_indirect: bool,
        span: Span,
    },
    /// A function that reads a file, a clock, a source of randomness or a provider.
    Call { name: Arc<str>, outside: Outside, span: Span },
}

/// What a function's result rests on beside its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Outside {
    /// Files, folders or a provider, which may well be as they were in the last run.
    Surroundings,
    /// The time of the plan, so the result is new in each run.
    PlanTime,
    /// The clock or chance, so the result is new in each call, and unknown until the apply.
    EachCall,
}
