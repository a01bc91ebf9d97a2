//! Splits each resource into one task for each object, declared or stored.

use std::collections::HashSet;
use std::sync::OnceLock;

use firma_config::decode::Decoded;
use firma_model::{Change, DeposedKey, ImportKey, InstanceAddr, InstanceKey, Mode, ResourceAddr};
use firma_planfile::{PlanMode, PlanOptions};
use firma_state::{SourcesRecord, State};
use firma_value::Marks;
use parking_lot::Mutex;

use super::Finding;
use super::imports::Generated;
use super::relevant::Relevant;
use crate::compare::reach;
use crate::graph::{NodeId, Role, Selection};
use crate::guard::context::ContextGuard;
use crate::guard::{Census, Crowds, Ground, Ledger, Tracer};
use crate::instance::{Instance, Seat};
use crate::moves::Moves;
use crate::schedule::{Job, Progress};
use crate::walk::{Attempt, Walk};

enum Task {
    Declared(Seat, Option<Box<ImportKey>>),
    /// An object that the configuration does not ask for.
    Stray(Box<(InstanceAddr, Option<DeposedKey>)>),
    Generate(Box<Generated>),
}

pub(super) struct Planner<'w> {
    pub walk: &'w Walk<'w>,
    pub options: &'w PlanOptions,
    pub selection: &'w Selection<'w>,
    /// After moves, and before the refresh.
    pub state: &'w State,
    /// `state`, with each vanished object that can be read again as a current object.
    pub readable_state: &'w State,
    pub moves: &'w Moves,
    pub ledger: &'w Ledger<'w>,
    pub context_guard: ContextGuard<'w>,
    crowds: Crowds,
    pub census: Census<'w>,
    /// For each node, the resources that the state has for it.
    pub stored: Vec<Vec<&'w ResourceAddr>>,
    /// For each node, those that its stored objects list as dependencies, once someone has asked.
    pub rested_on: Vec<OnceLock<HashSet<NodeId>>>,
    tasks: Vec<OnceLock<Vec<Task>>>,
    /// For each node, the instances of its module in which it has a change.
    pub changing: Vec<Mutex<HashSet<firma_model::ModuleInstance>>>,
    /// Each stands after those of the resources that it reads.
    pub findings: Mutex<Vec<Finding>>,
    /// The objects that were adopted, by type and id, so that none is adopted twice.
    pub adopted: Mutex<HashSet<(firma_value::Str, String)>>,
    pub relevant: Mutex<Relevant>,
    /// The same, without write-only and ignored arguments. It is filled only if files are read.
    pub file_readers: Mutex<Relevant>,
    /// The same, for the arguments that are not wholly known.
    pub unknown_file_readers: Mutex<Relevant>,
    pub traces: Mutex<firma_planfile::Traces>,
    pub carriers: super::traces::Carriers,
}

impl<'w> Planner<'w> {
    pub fn new(
        walk: &'w Walk<'w>,
        options: &'w PlanOptions,
        selection: &'w Selection<'w>,
        state: &'w State,
        readable_state: &'w State,
        moves: &'w Moves,
        ledger: &'w Ledger<'w>,
    ) -> Self {
        let nodes = &walk.graph.nodes;
        let mut stored = vec![Vec::new(); nodes.len()];
        for addr in readable_state.resources.keys() {
            walk.graph
                .resources
                .get(&addr.config())
                .into_iter()
                .for_each(|&node| stored[node].push(addr));
        }
        let tasks = nodes.iter().map(|_| OnceLock::new()).collect();
        let changing = nodes.iter().map(|_| Mutex::default()).collect();
        let (findings, adopted) = Default::default();
        Self {
            walk,
            options,
            selection,
            state,
            readable_state,
            moves,
            ledger,
            context_guard: ContextGuard::new(walk.graph, ledger, options, &state.record),
            crowds: Crowds::default(),
            census: Census::new(readable_state),
            relevant: Mutex::default(),
            file_readers: Mutex::default(),
            unknown_file_readers: Mutex::default(),
            traces: Mutex::default(),
            carriers: Default::default(),
            stored,
            rested_on: nodes.iter().map(|_| OnceLock::new()).collect(),
            tasks,
            changing,
            findings,
            adopted,
        }
    }

    /// For the instance with this key, which was last applied from `then`.
    pub fn tracer<'t>(&'t self, then: Option<&'t SourcesRecord>, key: &InstanceKey) -> Tracer<'t> {
        let Self { walk, ledger, crowds, .. } = self;
        Tracer::new(Ground { walk, ledger, crowds, then }, key)
    }

    pub fn is_normal(&self) -> bool {
        self.options.mode == PlanMode::Normal
    }

    /// Whether an apply would carry out what is planned, and not just save what was refreshed.
    pub fn is_in_earnest(&self) -> bool {
        self.is_normal() && !self.options.keep_only_refresh
    }

    /// Records what the apply needs to evaluate `config` as the plan did.
    pub fn record_inputs(&self, instance: &Instance, config: &Decoded, change: &Change) {
        let (walk, site) = (self.walk, &instance.site);
        self.relevant.lock().instance(walk, instance.seat, &config.reads);
        instance.seat.keep_known(walk, config, || site.with_secrets_marked(&config.value));
        if walk.host.files.has_planned_calls() {
            let is_new = change.action.creates() && !change.metadata.undecided;
            let reads = config
                .reads
                .iter()
                .filter(|(path, _)| site.is_stored(path) && (is_new || !site.ignores(path)));
            self.file_readers.lock().instance(walk, instance.seat, reads.clone());
            let unknown = reads.filter(|(path, _)| !reach(&config.value, path).is_wholly_known());
            self.unknown_file_readers.lock().arguments(walk, instance.seat, unknown);
        }
    }

    /// Fails with the finding's objection, if it has one.
    pub fn file(&self, node: NodeId, mut finding: Finding) -> Attempt<()> {
        let objection = finding.objection.take();
        if let Some(change) = &mut finding.change {
            // A destroy starts from a state in which the moves are done.
            let previous = self.moves.previous(&finding.addr);
            change.previous_addr =
                previous.filter(|_| self.options.mode != PlanMode::Destroy).cloned();
            if change.action != firma_model::Action::NoOp {
                self.changing[node].lock().insert(finding.addr.module().clone());
            } else if let Some(object) = &mut finding.object {
                // A change to what is redacted is no update.
                object.redacted = change.after.value.marked_paths(Marks::REDACTED);
            }
        }
        self.findings.lock().push(finding);
        objection.map_or(Ok(()), Err)
    }

    fn tasks_of(&self, node: NodeId) -> Attempt<Vec<Task>> {
        let walk = self.walk;
        let seats = walk.expand_resource(node)?;
        let (mut imports, generated) = self.imports(node)?;
        let mut tasks: Vec<_> =
            generated.into_iter().map(|it| Task::Generate(Box::new(it))).collect();
        for seat in seats {
            let addr = seat.addr(walk);
            match self.selection.includes(node, &addr) {
                true => {
                    let automatic = || Some(ImportKey::Id(self.moves.get_import_id(&addr)?.into()));
                    let import = imports.remove(&addr).or_else(automatic);
                    tasks.push(Task::Declared(seat, import.map(Box::new)));
                }
                false => walk.recall(seat, self.state)?,
            }
        }
        for (resource, stored) in self.stored[node]
            .iter()
            .filter_map(|&addr| self.readable_state.resources.get_key_value(addr))
        {
            for (key, instance) in &stored.instances {
                let addr = resource.instance(key.clone());
                let is_declared = Seat::of(walk, node, &addr).is_some();
                let strays =
                    instance.objects().filter(|(deposed, _)| deposed.is_some() || !is_declared);
                // What a target merely rests on keeps its deposed objects.
                let targets = &self.options.targets;
                let is_wanted = !self.is_normal()
                    || targets.is_empty()
                    || targets.iter().any(|target| target.contains(&addr));
                let strays = strays.filter(|(deposed, _)| {
                    self.selection.includes(node, &addr) && (deposed.is_none() || is_wanted)
                });
                tasks.extend(
                    strays.map(|(deposed, _)| {
                        Task::Stray(Box::new((addr.clone(), deposed.cloned())))
                    }),
                );
            }
        }
        let adoptions = self.list_undeclared_adoptions(node);
        tasks.extend(adoptions.map(|addr| Task::Stray(Box::new((addr.clone(), None)))));
        Ok(tasks)
    }
}

impl Job for Planner<'_> {
    fn start(&self, node: NodeId) -> Progress {
        let walk = self.walk;
        match (self.selection.role(node), walk.graph.resource(node)) {
            (Role::Skip, _) => Progress::Done,
            (_, None) => walk.evaluate(node).into(),
            (Role::Recall, Some(_)) => walk.settle(walk.recall_resource(node, self.state)).into(),
            (Role::Act, Some(_)) => match self.tasks_of(node) {
                Ok(tasks) => Progress::Parts(self.tasks[node].get_or_init(|| tasks).len()),
                Err(errors) => walk.settle::<()>(Err(errors)).into(),
            },
        }
    }

    fn part(&self, node: NodeId, index: usize) -> bool {
        let Some(task) = self.tasks[node].get().and_then(|tasks| tasks.get(index)) else {
            return false;
        };
        self.walk.settle(match (task, self.walk.graph.resource_name(node).mode) {
            (Task::Declared(seat, import), Mode::Managed) if self.is_normal() => {
                self.plan_managed(*seat, import.as_deref())
            }
            (Task::Declared(seat, _), Mode::Managed) => self.survey_managed(*seat),
            (Task::Declared(seat, _), Mode::Data) => self.plan_data(*seat),
            (Task::Declared(seat, _), Mode::Ephemeral) => {
                self.walk.open_ephemeral(*seat, self.must_wait(*seat))
            }
            (Task::Stray(stray), _) => self.plan_stray(node, &stray.0, stray.1.as_ref()),
            (Task::Generate(import), _) => self.plan_generated(node, import),
        })
    }
}
