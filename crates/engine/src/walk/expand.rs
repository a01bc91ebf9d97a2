//! `count`, `for_each` and `enabled`.

use std::sync::OnceLock;

use firma_config::{ModuleCall, Repetition};
use firma_eval::Evaluator;
use firma_model::InstanceKey;
use firma_syntax::{Diagnostic, Diagnostics, Expr};
use firma_value::{Kind, Marks, Type, Value};

use super::{
    Attempt, Context, Each, Evaluated, Expansion, Frame, Phase, Shape, Slot, ValueRole, Walk,
};
use crate::graph::{ModuleId, NodeId};
use crate::instance::Seat;

/// The most instances that one block may have, over all instances of its module.
const MOST_INSTANCES: usize = 1_000_000;

impl<'a> Walk<'a> {
    pub(super) fn expand_call(
        &self,
        node: NodeId,
        call: &ModuleCall,
        child: ModuleId,
    ) -> Attempt<()> {
        let mut frames = Vec::new();
        for at in self.instances_of(self.graph.nodes[node].module) {
            let expansion = Box::new(self.expand_node(
                Some(node),
                Context::of(self, at),
                &call.repetition,
                frames.len(),
            )?);
            let first = frames.len();
            frames.extend(expansion.instances.iter().map(|each| {
                let addr = self.frame(at).addr.child(call.name.clone(), each.key.clone());
                Frame::new(addr, Some(at), each.clone(), self.graph.modules[child].slots)
            }));
            self.fill(node, at, Slot::Call { expansion, first });
        }
        self.frames[child].get_or_init(|| frames);
        Ok(())
    }

    /// Expands a resource in every instance of its module, and gives all its instances.
    pub fn expand_resource(&self, node: NodeId) -> Attempt<Vec<Seat>> {
        let Some(declared) = self.graph.declared(node) else { return Ok(Vec::new()) };
        let mut seats = Vec::new();
        for at in self.instances_of(self.graph.nodes[node].module) {
            let context = Context::of(self, at);
            let expansion = Box::new(self.expand_node(
                Some(node),
                context,
                &declared.block.repetition,
                seats.len(),
            )?);
            let count = expansion.instances.len();
            seats.extend((0..count).map(|index| Seat { node, at, index }));
            let outcomes = (0..count).map(|_| OnceLock::new()).collect();
            self.fill(node, at, Slot::Resource { expansion, outcomes, eventful: OnceLock::new() });
        }
        self.expect_checks(node);
        let is_certain =
            self.phase != Phase::Validate || declared.block.repetition.expr().is_none();
        if let Some(span) =
            declared.reads_itself.as_ref().filter(|_| is_certain && !seats.is_empty())
        {
            let name = self.graph.name(node);
            let detail =
                format!("The arguments of {name} cannot read {name}, nor any of its instances.");
            return Err(Diagnostic::error(format!("Cycle: {name}"), detail).at(span).into());
        }
        Ok(seats)
    }

    /// Expands a block that an apply does not expand again, or that it has to expand anew.
    pub fn expand(
        &self,
        context: Context,
        repetition: &Repetition,
        so_far: usize,
    ) -> Attempt<Expansion> {
        self.expand_node(None, context, repetition, so_far)
    }

    /// `so_far` is how many instances the block has in earlier instances of its module. With a
    /// `node`, an apply gives it the instances that the plan did.
    fn expand_node(
        &self,
        node: Option<NodeId>,
        context: Context,
        repetition: &Repetition,
        so_far: usize,
    ) -> Attempt<Expansion> {
        let Some(expr) = repetition.expr() else {
            return Ok(Expansion::new(Shape::Single, vec![Each::default()], Vec::new()));
        };
        let mut evaluator = Evaluator::new(&context);
        let (mut value, reads) = (evaluator.evaluate(expr)?, evaluator.take_reads());
        if let Some((node, at)) = node.zip(context.at) {
            let evaluated = Evaluated {
                node,
                module: context.module,
                role: ValueRole::Expansion,
                name: &|| format!("instances of {}", self.name(node, at)),
                reads: reads.iter(),
                is_provisional: evaluator.is_provisional(),
            };
            value = self.keep_known(evaluated, || value.clone()).unwrap_or(value);
        }
        let room = MOST_INSTANCES.saturating_sub(so_far);
        let (word, instances) = match repetition {
            Repetition::Count(_) => ("count", counted(&value, room)),
            Repetition::ForEach(_) => ("for_each", keyed(&value, room)),
            Repetition::Enabled(_) | Repetition::Single => ("enabled", enabled(&value)),
        };
        let wrong = |why: &str| invalid(word, why, expr);
        let (shape, instances) = match (instances.map_err(|why| wrong(&why))?, self.phase) {
            (_, Phase::Validate) => (Shape::Unknown, vec![Each::default()]),
            (Some(instances), _) => (Shape::of(repetition), instances),
            (None, Phase::Survey) => (Shape::Unknown, Vec::new()),
            (None, Phase::Plan | Phase::Apply) => {
                return Err(wrong(
                    "depends on a value that is known only after apply, so there is no telling which \
                     instances to plan. Derive it from values that are known, or first apply what \
                     it reads, with -target",
                ));
            }
        };
        Ok(Expansion::new(shape, instances, reads))
    }
}

fn invalid(word: &str, why: &str, expr: &Expr) -> Diagnostics {
    let detail = format!("The {word} argument {why}.");
    Diagnostic::error(format!("Invalid {word} argument"), detail).at(expr.span()).into()
}

/// `None` where the instances are not known yet. An error completes "The argument ...".
type Instances = Result<Option<Vec<Each>>, String>;

fn check_usable(value: &Value, forbidden: Marks) -> Result<(), String> {
    match value.marks() & forbidden {
        marks if marks.contains(Marks::EPHEMERAL) => {
            Err("is ephemeral, but the instances of a block are stored in the plan and the state"
                .into())
        }
        marks if !marks.is_empty() => {
            Err("is sensitive, but addresses show the instances of a block".into())
        }
        _ if value.is_null() => Err("is null".into()),
        _ => Ok(()),
    }
}

fn check_room(count: usize, room: usize) -> Result<(), String> {
    match count <= room {
        true => Ok(()),
        false => {
            Err(format!("gives the block more than {MOST_INSTANCES} instances, which is the limit"))
        }
    }
}

fn counted(value: &Value, room: usize) -> Instances {
    check_usable(value, Marks::NONE)?;
    let value = value.convert(&Type::Number).map_err(|_| "must be a number".to_string())?;
    let Some(number) = value.as_number() else { return Ok(None) };
    if !number.is_integer() || number.as_i64().is_some_and(|count| count < 0) {
        return Err("must be a whole number, zero or more".into());
    }
    let count = number.as_usize().unwrap_or(usize::MAX);
    check_room(count, room)?;
    Ok(Some((0..count).map(|index| Each { key: InstanceKey::Index(index), value: None }).collect()))
}

fn enabled(value: &Value) -> Instances {
    check_usable(value, Marks::EPHEMERAL | Marks::SENSITIVE)?;
    let value = value.convert(&Type::Bool).map_err(|_| "must be true or false".to_string())?;
    Ok(value.as_bool().map(|on| vec![Each::default(); usize::from(on)]))
}

fn keyed(value: &Value, room: usize) -> Instances {
    check_usable(value, Marks::EPHEMERAL | Marks::SENSITIVE)?;
    let ty = value.ty();
    let is_empty = value.elements().is_some_and(<[Value]>::is_empty);
    match &ty {
        Type::Map(_) | Type::Object(_) | Type::Dynamic => {}
        Type::Set(element) if is_empty || matches!(**element, Type::String | Type::Dynamic) => {}
        Type::List(_) | Type::Tuple(_) => {
            return Err(
                "must be a map or a set of strings, and is a list. Use toset() on it".into()
            );
        }
        _ => return Err(format!("must be a map or a set of strings, and is of type {ty}")),
    }
    let each = |key: &str, element: &Value| Each {
        key: InstanceKey::Name(key.into()),
        value: Some(element.marked(value.marks())),
    };
    let mut instances: Vec<_> = match value.kind() {
        Kind::Map(entries) | Kind::Object(entries) => {
            entries.iter().map(|(key, value)| each(key, value)).collect()
        }
        Kind::Set(members) if value.is_wholly_known() => (members.iter())
            .map(|member| member.as_str().map(|key| each(key, member)).ok_or("holds a null"))
            .collect::<Result<_, _>>()?,
        _ => return Ok(None),
    };
    check_room(instances.len(), room)?;
    instances.sort_by(|left, right| left.key.cmp(&right.key));
    Ok(Some(instances))
}
