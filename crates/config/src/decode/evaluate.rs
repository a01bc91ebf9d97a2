//! Evaluates a bound body for one instance.

use std::collections::HashSet;

use firma_eval::{Evaluator, Read, Scope};
use firma_model::{Attribute, NestedBlock, Nesting};
use firma_syntax::{Diagnostic, Diagnostics, Expr, Span};
use firma_value::{Kind, Marks, Path, Step, Str, Type, Value};

use super::{Argument, Bound, Decoded, Group, Member, Origin, Shape};

/// Nested `dynamic` blocks multiply, so a short body could otherwise fill the memory.
const MAX_DYNAMIC_BLOCKS: usize = 1_000_000;

impl Bound {
    /// The body's value in `scope`, and what each argument read.
    pub fn evaluate(&self, scope: &dyn Scope) -> Result<Decoded, Diagnostics> {
        let mut run = Run::default();
        let mut evaluator = Evaluator::new(scope);
        let value = run.body(&mut evaluator, &self.0);
        run.faults.into_result(())?;
        run.errors.into_result(Decoded {
            value,
            reads: run.reads,
            is_provisional: evaluator.is_provisional(),
        })
    }
}

#[derive(Default)]
struct Run {
    path: Path,
    /// How much of `path` a read is filed under, while inside blocks that have no address.
    addressable: Option<usize>,
    /// Those of the `for_each` values around the present body. They pass to all that it sets.
    marks: Marks,
    dynamic_blocks: usize,
    reads: Vec<(Path, Read)>,
    errors: Diagnostics,
    /// Those of the `dynamic` blocks that make a block, or may. Unlike errors, none is dropped.
    faults: Diagnostics,
}

/// The blocks of one type, as far as they have been made.
#[derive(Default)]
struct Made {
    values: Vec<Value>,
    labels: Vec<Str>,
    taken: HashSet<Str>,
    /// Set once their number is unknown, with the marks of the reason.
    unknown: Option<Marks>,
    has_failed: bool,
}

impl Run {
    fn error(&mut self, span: &Span, summary: impl Into<String>, detail: impl Into<String>) {
        self.errors.push(Diagnostic::error(summary, detail).at(span));
    }

    fn body(&mut self, evaluator: &mut Evaluator<'_>, shape: &Shape) -> Value {
        let mut entries = shape.unset.entries().unwrap_or_default().to_vec();
        let mut set = |name: &Str, value| {
            let position = entries.binary_search_by(|(key, _)| key.cmp(name)).ok();
            if let Some((_, slot)) = position.and_then(|position| entries.get_mut(position)) {
                *slot = value;
            }
        };
        for argument in &shape.arguments {
            self.path.push(Step::Attr(argument.name.clone()));
            if let Some(value) = self.argument(evaluator, argument) {
                set(&argument.name, value.marked(self.marks));
            }
            self.path.pop();
        }
        for group in &shape.groups {
            self.path.push(Step::Attr(group.name.clone()));
            if let Some(value) = self.group(evaluator, group, &shape.span) {
                set(&group.name, value);
            }
            self.path.pop();
        }
        Value::object(entries)
    }

    fn expr(&mut self, evaluator: &mut Evaluator<'_>, expr: &Expr) -> Option<Value> {
        let value = self.errors.collect_result(evaluator.evaluate(expr));
        let steps = self.path.iter().take(self.addressable.unwrap_or(usize::MAX));
        let reads = evaluator.take_reads().into_iter();
        self.reads.extend(reads.map(|read| (steps.clone().cloned().collect(), read)));
        value
    }

    fn argument(&mut self, evaluator: &mut Evaluator<'_>, argument: &Argument) -> Option<Value> {
        let Argument { name, expr, ty, schema, constant } = argument;
        if let Some(value) = constant.as_ref().and_then(|constant| constant.get()) {
            return Some(value.clone());
        }
        let given = self.expr(evaluator, expr)?;
        let value = match given.convert(ty) {
            Ok(value) => value,
            Err(error) => {
                // The error's path may hold keys of the secret.
                let is_secret = schema.sensitive || !given.deep_marks().is_empty();
                let problem =
                    if is_secret { format!("it must be of type {ty}") } else { error.to_string() };
                let detail = format!("The value of \"{name}\" does not fit: {problem}.");
                self.error(expr.span(), "Incorrect argument value type", detail);
                return None;
            }
        };
        if let Some(name) = sets_result(name, schema, &value) {
            let detail = "The provider decides its value. Remove it from the configuration.";
            self.error(expr.span(), format!("\"{name}\" cannot be set"), detail);
            return None;
        }
        Some(match constant {
            Some(constant) => constant.get_or_init(|| value).clone(),
            None => value,
        })
    }

    /// `None` leaves the value as it is where nothing is written.
    fn group(
        &mut self,
        evaluator: &mut Evaluator<'_>,
        group: &Group,
        parent: &Span,
    ) -> Option<Value> {
        let (outer, errors_before) = (self.addressable, self.errors.len());
        if group.schema.nesting == Nesting::Set {
            self.addressable.get_or_insert(self.path.len());
        }
        let mut made = Made::default();
        for member in &group.members {
            match &member.origin {
                Origin::Written { label } => {
                    self.block(evaluator, group, member, label.clone(), &mut made)
                }
                Origin::Dynamic { for_each, .. } => {
                    // OpenTofu reads no further in a type of block once their number is unknown.
                    let faults = made.unknown.is_some().then(|| self.faults.clone());
                    self.dynamic(evaluator, group, member, for_each, &mut made);
                    if let Some(faults) = faults {
                        self.faults = faults;
                    }
                }
            }
        }
        self.addressable = outer;
        if let Some(marks) = made.unknown {
            let marks = made.values.iter().fold(marks, |marks, value| marks | value.deep_marks());
            return Some(Value::unknown(group.schema.ty()).marked(marks));
        }
        if self.errors.len() > errors_before {
            return None;
        }
        if let Some(error) = wrong_number(group, made.values.len(), parent) {
            self.errors.push(error);
            return None;
        }
        collect(&group.schema, made)
    }

    fn block(
        &mut self,
        evaluator: &mut Evaluator<'_>,
        group: &Group,
        member: &Member,
        label: Option<Str>,
        made: &mut Made,
    ) {
        let step = match (&label, group.schema.nesting) {
            (Some(label), _) if group.schema.is_structural() => Some(Step::Attr(label.clone())),
            (Some(label), _) => Some(Step::Key(label.clone())),
            (None, Nesting::List) => Some(Step::Index(made.values.len())),
            (None, _) => None,
        };
        if label.as_ref().is_some_and(|label| !made.taken.insert(label.clone())) {
            let detail = format!("Each {} block needs a label of its own.", group.name);
            self.error(&member.span, format!("Duplicate {} block", group.name), detail);
        }
        let depth = self.path.len();
        self.path.0.extend(step);
        made.values.push(self.body(evaluator, &member.body.0));
        made.labels.extend(label);
        self.path.0.truncate(depth);
    }

    fn dynamic(
        &mut self,
        evaluator: &mut Evaluator<'_>,
        group: &Group,
        member: &Member,
        for_each: &Expr,
        made: &mut Made,
    ) {
        let Some(collection) = self.expr(evaluator, for_each) else { return };
        self.dynamic_blocks += collection.children().count();
        if self.dynamic_blocks > MAX_DYNAMIC_BLOCKS {
            let detail = format!("The dynamic blocks of one body may make {MAX_DYNAMIC_BLOCKS}.");
            return self.error(for_each.span(), "Too many blocks", detail);
        }
        let outer = self.marks;
        self.marks |= collection.marks();
        let mut each =
            |key, value: &Value| self.iteration(evaluator, group, member, key, value.clone(), made);
        match collection.kind() {
            Kind::List(items) | Kind::Tuple(items) => {
                items.iter().enumerate().for_each(|(index, item)| each(Value::number(index), item));
            }
            Kind::Set(items) => items.iter().for_each(|item| each(item.clone(), item)),
            Kind::Map(entries) | Kind::Object(entries) => {
                entries.iter().for_each(|(key, value)| each(Value::string(key.clone()), value));
            }
            Kind::Unknown(_) if !collection.ty().is_primitive() => {
                self.unknown_iterations(evaluator, group, member, made);
            }
            kind => {
                let detail = match kind {
                    Kind::Null => "It is null. To make no blocks, give it [].".to_owned(),
                    _ => format!("It must be a list, a set or a map, and not {}.", collection.ty()),
                };
                self.error(for_each.span(), "Invalid for_each in a dynamic block", detail);
            }
        }
        self.marks = outer;
    }

    /// Evaluates the content once, for its reads and marks. Its errors are dropped, since the
    /// collection may turn out empty.
    fn unknown_iterations(
        &mut self,
        evaluator: &mut Evaluator<'_>,
        group: &Group,
        member: &Member,
        made: &mut Made,
    ) {
        let errors = std::mem::take(&mut self.errors);
        // Neither these blocks nor those after them have a known position.
        self.addressable.get_or_insert(self.path.len());
        let unknown = Value::unknown(Type::Dynamic);
        self.iteration(evaluator, group, member, unknown.clone(), unknown, made);
        *made.unknown.get_or_insert_default() |= self.marks;
        made.has_failed = false;
        self.errors = errors;
    }

    fn iteration(
        &mut self,
        evaluator: &mut Evaluator<'_>,
        group: &Group,
        member: &Member,
        key: Value,
        value: Value,
        made: &mut Made,
    ) {
        let Origin::Dynamic { iterator, label, faults, .. } = &member.origin else { return };
        if faults.first().is_some_and(|first| !self.faults.contains(first)) {
            self.faults.extend(faults.iter().cloned());
        }
        // One faulty element is enough to show the fault, which the others would only repeat.
        if made.has_failed {
            return;
        }
        let errors_before = self.errors.len();
        let binding = Value::object([("key", key), ("value", value)]).marked(self.marks);
        evaluator.with_binding(iterator.clone(), binding, |evaluator| {
            let label = label.as_ref().and_then(|expr| self.label(evaluator, expr, made));
            self.block(evaluator, group, member, label, made);
        });
        made.has_failed = self.errors.len() > errors_before;
    }

    fn label(
        &mut self,
        evaluator: &mut Evaluator<'_>,
        expr: &Expr,
        made: &mut Made,
    ) -> Option<Str> {
        let value = self.expr(evaluator, expr)?;
        let label = value
            .convert(&Type::String)
            .ok()
            .filter(|it| !it.marks().is_sensitive_or_ephemeral() && !it.is_null());
        match &label {
            Some(label) if !label.is_known() => drop(made.unknown.get_or_insert_default()),
            Some(_) => {}
            None => {
                self.error(expr.span(), "Invalid label", "It must be a string, and not a secret.")
            }
        }
        label?.as_str().map(Str::from)
    }
}

/// The name of an attribute, this one or one inside it, that `value` sets and only a provider may.
fn sets_result<'a>(name: &'a Str, schema: &'a Attribute, value: &Value) -> Option<&'a Str> {
    if value.is_null() || !value.is_known() {
        return None;
    }
    if !schema.is_argument() {
        return Some(name);
    }
    let NestedBlock { block, nesting, .. } = schema.nested.as_ref()?;
    let within = |object: &Value| {
        block
            .attributes
            .iter()
            .find_map(|(name, inner)| sets_result(name, inner, object.get(name)?))
    };
    match nesting {
        Nesting::Single | Nesting::Group => within(value),
        _ => value.children().find_map(|(_, object)| within(object)),
    }
}

fn wrong_number(group: &Group, count: usize, parent: &Span) -> Option<Diagnostic> {
    let Group { name, schema, members } = group;
    let most = match schema.nesting {
        Nesting::Single | Nesting::Group => 1,
        _ if schema.max_items == 0 => u64::MAX,
        _ => schema.max_items,
    };
    let (count, least) = (count as u64, schema.min_items);
    let (summary, bound) = match count {
        _ if count > most => (format!("Too many {name} blocks"), format!("at most {most}")),
        _ if count < least => (format!("Too few {name} blocks"), format!("at least {least}")),
        _ => return None,
    };
    let span = members.last().map_or(parent, |member| &member.span);
    Some(
        Diagnostic::error(summary, format!("There are {count}, and the provider takes {bound}."))
            .at(span),
    )
}

fn collect(schema: &NestedBlock, made: Made) -> Option<Value> {
    let Made { mut values, labels, .. } = made;
    if values.is_empty() {
        return None;
    }
    let element = schema.block.ty().clone();
    Some(match schema.nesting {
        Nesting::Single | Nesting::Group => values.pop()?,
        Nesting::List if schema.is_structural() => Value::tuple(values),
        Nesting::List => Value::list(element, values),
        Nesting::Set => Value::set(element, values),
        Nesting::Map if schema.is_structural() => Value::object(labels.into_iter().zip(values)),
        Nesting::Map => Value::map(element, labels.into_iter().zip(values)),
    })
}
