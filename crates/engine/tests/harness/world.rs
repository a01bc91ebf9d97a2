//! A configuration, its state and its cloud. Every plan and state goes through its file format.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use firma_config::{Config, Inputs, LoadOptions, Loader};
use firma_engine::{Runtime, Variables};
use firma_model::{CancellationToken, InstanceAddr, Policy, RunContext, StoredAttributes};
use firma_planfile::{Origin, Plan, PlanMode, PlanOptions};
use firma_state::{Journal, JournalEntry, SequenceNumber, State};
use firma_syntax::{Diagnostic, SourceFile};
use firma_value::{Value, json};
use parking_lot::{Mutex, MutexGuard};

use super::provider::Client;
use super::{Cloud, Run, set, text};

/// What a provider is built on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sdk {
    Modern,
    Legacy,
}

pub struct World {
    pub state: State,
    /// With 1, the calls come in the same order each time.
    pub parallelism: usize,
    /// What the last apply wrote down.
    pub journal: Vec<JournalEntry>,
    /// What each plan is told of its variable files, commit and modules.
    pub context: RunContext,
    files: BTreeMap<String, String>,
    variables: BTreeMap<String, Value>,
    client: Client,
}

#[derive(Default)]
pub struct MemoryJournal(Mutex<Vec<JournalEntry>>);

impl Journal for MemoryJournal {
    fn append(&self, entry: JournalEntry) -> SequenceNumber {
        let mut entries = self.0.lock();
        entries.push(entry);
        SequenceNumber(entries.len() as u64)
    }

    fn wait_until_durable(&self, _: SequenceNumber) -> Result<(), Diagnostic> {
        Ok(())
    }

    fn verify_writable(&self) -> Result<(), Diagnostic> {
        Ok(())
    }

    fn wait_until_healthy(&self) -> Result<(), Diagnostic> {
        Ok(())
    }
}

/// `a` stands for `thing.a`.
fn address(name: &str) -> InstanceAddr {
    name.parse().or_else(|_| format!("thing.{name}").parse()).unwrap()
}

/// Lets a story write a block on one line, with `;` between its arguments.
fn unfolded(hcl: &str) -> String {
    hcl.replace("{ ", "{\n").replace(" }", "\n}").replace("; ", "\n")
}

impl World {
    pub fn new(sdk: Sdk, hcl: &str) -> Self {
        let client = Client::default();
        client.cloud.lock().is_legacy = sdk == Sdk::Legacy;
        let files = [("main.tf".into(), hcl.into())].into();
        let (state, journal, context, variables) = Default::default();
        Self { state, parallelism: 1, journal, context, files, variables, client }
    }

    /// One world for each kind of provider, with nothing applied yet.
    pub fn each(hcl: &str) -> impl Iterator<Item = Self> {
        let all = [Sdk::Modern, Sdk::Legacy].into_iter();
        all.inspect(|sdk| println!("With the {sdk:?} provider:")).map(|sdk| Self::new(sdk, hcl))
    }

    /// The same, after a first apply.
    pub fn applied(hcl: &str) -> impl Iterator<Item = Self> {
        Self::applied_to(|_| {}, hcl)
    }

    /// The same, in a cloud that `prepare` has set up.
    pub fn applied_to(prepare: impl Fn(&mut Cloud), hcl: &str) -> impl Iterator<Item = Self> {
        Self::each(hcl).map(move |mut world| {
            prepare(&mut world.cloud());
            world.apply("").succeeds();
            world
        })
    }

    pub fn cloud(&self) -> MutexGuard<'_, Cloud> {
        self.client.cloud.lock()
    }

    /// Writes a file of the configuration, or `firma.hcl`.
    pub fn write(&mut self, name: &str, hcl: &str) -> &mut Self {
        self.files.insert(name.into(), hcl.into());
        self
    }

    /// Replaces text wherever it stands.
    #[track_caller]
    pub fn edit(&mut self, old: &str, new: &str) -> &mut Self {
        assert!(self.files.values().any(|it| it.contains(old)), "no file has {old}");
        self.files.values_mut().for_each(|it| *it = it.replace(old, new));
        self
    }

    pub fn var(&mut self, name: &str, json: &str) -> &mut Self {
        self.variables.insert(name.into(), json::decode_implied(json).unwrap());
        self
    }

    /// The id that the state has at an address.
    pub fn id(&self, name: &str) -> Option<String> {
        let object = self.state.instance(&address(name))?.current.as_ref()?;
        let StoredAttributes::Json(stored) = &object.attributes else { return None };
        text(&json::decode_implied(stored.get()).ok()?, "id")
    }

    /// The object at an address, as the cloud has it.
    pub fn real(&self, name: &str) -> Option<Value> {
        self.cloud().objects.get(&self.id(name)?).map(|it| it.value.clone())
    }

    /// One attribute of that, as JSON.
    pub fn attribute(&self, name: &str, attribute: &str) -> String {
        json::encode_untyped(self.real(name).unwrap().get(attribute).unwrap()).unwrap()
    }

    /// Changes an attribute outside firma.
    pub fn drift(&mut self, name: &str, attribute: &str, json: &str) -> &mut Self {
        let changed = set(&self.real(name).unwrap(), attribute, json);
        self.cloud().objects.get_mut(&self.id(name).unwrap()).unwrap().value = changed;
        self
    }

    /// Deletes an object outside firma.
    pub fn vanish(&mut self, name: &str) -> &mut Self {
        self.cloud().objects.remove(&self.id(name).unwrap());
        self
    }

    pub fn taint(&mut self, name: &str) -> &mut Self {
        self.state.set_tainted(&address(name), true).unwrap();
        self
    }

    /// The state as its file has it.
    pub fn file(&self) -> serde_json::Value {
        serde_json::from_slice(&firma_state::encode(&self.state).unwrap()).unwrap()
    }

    /// Drops the record, as another tool's apply does.
    pub fn forget_record(&mut self) -> &mut Self {
        let mut file = self.file();
        file.as_object_mut().unwrap().remove("firma");
        self.state = firma_state::decode("state", file.to_string().as_bytes()).unwrap().0;
        self
    }

    /// `flags` are those of the command line, apart by spaces.
    pub fn plan(&self, flags: &str) -> Run {
        let (config, variables) = self.load();
        let (state, options) = (self.state.clone(), self.options(flags));
        let (plan, diagnostics) =
            self.running(|it| firma_engine::plan(config, state, variables, options, it));
        Run::new(plan, diagnostics, &mut self.cloud())
    }

    /// As with `-auto-approve`.
    pub fn apply(&mut self, flags: &str) -> Run {
        let run = self.plan(flags);
        self.apply_unsaved(run)
    }

    /// Applies a plan as the command that made it does, without reading its objects again.
    pub fn apply_unsaved(&mut self, run: Run) -> Run {
        self.apply_plan(run, "", false)
    }

    /// Saves a plan, loads it and applies it, with the consent that `flags` add.
    pub fn apply_saved(&mut self, run: Run, flags: &str) -> Run {
        self.apply_plan(run, flags, true)
    }

    fn apply_plan(&mut self, mut run: Run, flags: &str, reads_again: bool) -> Run {
        let Some(made) = run.plan.as_ref().filter(|_| !run.diagnostics.has_errors()) else {
            return run;
        };
        let saved = firma_planfile::encode(made, &Origin::default()).unwrap();
        let (mut plan, _) = firma_planfile::decode("plan", &saved).unwrap();
        plan.variables.clone_from(&made.variables);
        let current_policy = self.options(flags).policy;
        plan.options.policy.allow.extend(current_policy.allow);
        plan.options.policy.rediscover = current_policy.rediscover;
        if reads_again {
            let diagnostics = self.running(|it| firma_engine::refresh_saved_plan(&mut plan, it));
            run.diagnostics.extend(diagnostics);
            run.plan = Some(plan.clone());
        }
        run.diagnostics.extend(firma_engine::consent(&plan));
        if !run.diagnostics.has_errors() {
            self.carry_out(&plan, &mut run);
        }
        run
    }

    fn carry_out(&mut self, plan: &Plan, run: &mut Run) {
        let journal = MemoryJournal::default();
        let (state, diagnostics) = match self.running(|it| firma_engine::apply(plan, &journal, it))
        {
            Ok(result) => result,
            Err(errors) => return run.extend(errors, &mut self.cloud()),
        };
        run.extend(diagnostics, &mut self.cloud());
        self.journal = journal.0.into_inner();

        let mut replayed = plan.prior_state.clone();
        self.journal.iter().for_each(|entry| replayed.apply_entry(entry.clone()));
        let objects = |state: &State| -> Vec<_> {
            let managed = state.instances().filter(|it| it.0.mode() == firma_model::Mode::Managed);
            let objects = managed.flat_map(|(.., instance)| instance.objects());
            objects.map(|(_, it)| it.attributes.clone()).collect()
        };
        assert_eq!(objects(&replayed), objects(&state), "the journal lacks something");
        self.save(&state);
    }

    pub fn import(&mut self, name: &str, id: &str) -> &mut Self {
        let ((config, variables), state) = (self.load(), self.state.clone());
        let (state, diagnostics) = self
            .running(|it| firma_engine::import(&config, state, variables, &address(name), id, it));
        self.save(&state.unwrap_or_else(|| panic!("{diagnostics:?}")));
        self
    }

    fn save(&mut self, state: &State) {
        let (state, warnings) =
            firma_state::decode("state", &firma_state::encode(state).unwrap()).unwrap();
        assert_eq!(warnings.iter().count(), 0, "{warnings:?}");
        self.state = state;
    }

    fn load(&self) -> (Arc<Config>, Variables) {
        let files = self.files.iter().map(|(name, hcl)| (name, unfolded(hcl)));
        let (config, diagnostics) =
            Loader::in_memory(files).load(&LoadOptions::new(&Inputs::default()));
        assert!(!diagnostics.has_errors(), "{diagnostics:?}");
        let variables = config.module.variables.iter().map(|(name, variable)| {
            (name.clone(), variable.prepare(self.variables.get(&**name).cloned(), None).unwrap())
        });
        let variables = variables.collect();
        (Arc::new(config), variables)
    }

    fn options(&self, flags: &str) -> PlanOptions {
        let rules = self.files.get("firma.hcl").map_or_default(|it| unfolded(it));
        let policy =
            firma_config::policy::parse(&SourceFile::new("firma.hcl", rules), Policy::default());
        let mut options = PlanOptions { policy: policy.unwrap(), ..PlanOptions::default() };
        options.context = self.context.clone();
        for flag in flags.split_whitespace() {
            let (name, value) = flag.split_once('=').unwrap_or((flag, ""));
            let (value, policy) = (value.trim_matches('\''), &mut options.policy);
            match name {
                "-destroy" => options.mode = PlanMode::Destroy,
                "-refresh-only" => options.mode = PlanMode::RefreshOnly,
                "-refresh" => options.skip_refresh = value == "false",
                "-target" => options.targets.push(value.parse().unwrap()),
                "-exclude" => options.excludes.push(value.parse().unwrap()),
                "-replace" => options.replace.push(value.parse().unwrap()),
                "-allow" => policy.allow.push(value.parse().unwrap()),
                "-keep" => policy.keep.push(value.parse().unwrap()),
                "-adopt" => policy.adopt.push(value.parse().unwrap()),
                "-auto-move" => policy.auto_move = firma_model::AutoMove::All,
                "-guard" => policy.guard = value.parse().unwrap(),
                "-converge" => policy.converge = value.parse().unwrap(),
                _ => panic!("no flag {name}"),
            }
        }
        options
    }

    pub fn running<T>(&self, work: impl FnOnce(&Runtime) -> T) -> T {
        work(&Runtime {
            providers: &self.client,
            provisioners: &self.client,
            commands: &self.client,
            observer: &(),
            stop: &CancellationToken::default(),
            parallelism: self.parallelism,
            workspace: "default",
            base_dir: Path::new("."),
            cwd: Path::new("/"),
        })
    }
}
