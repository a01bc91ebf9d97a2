//! The calls that a provider answers about one object, with their answers checked.

use std::sync::Arc;

use firma_model::{
    DeposedKey, DisplayId, Event, ImportKey, InstanceAddr, InstanceKey, MoveSource,
    ObjectOperation, OperationKind, ProviderConfig, ProviderDiagnostic, ProviderResponse,
    ProviderSource, ResourceObject, ResourceRequestContext, Schema,
};
use firma_state::Object;
use firma_syntax::Diagnostics;
use firma_value::{Marks, Step, Value, ValueError};

use super::complaints::Origin;
use super::{Seat, stored};
use crate::graph::{Declared, NodeId, schema_of};
use crate::walk::{Attempt, Connected, Context, Walk};
use crate::{guard, object};

/// An address, and the provider that answers for it. Values go in marked or not, and come out bare.
pub(crate) struct Site<'w> {
    pub walk: &'w Walk<'w>,
    pub addr: InstanceAddr,
    pub schema: Arc<Schema>,
    pub provider: Connected<'w>,
    pub meta: Option<Value>,
    pub declared: Option<&'w Declared<'w>>,
}

impl<'w> Site<'w> {
    /// The summary of the error from `import` when the provider finds no object.
    pub const IMPORT_NOT_FOUND: &'static str = "Cannot import non-existent remote object";

    /// For an object that may have no instance in the configuration.
    pub fn of(
        walk: &'w Walk<'w>,
        node: NodeId,
        addr: InstanceAddr,
        (provider, key): (&ProviderConfig, &InstanceKey),
    ) -> Attempt<Self> {
        let provider = walk.connect(provider, key.clone(), &addr)?;
        let schema = schema_of(provider.catalog, &provider.addr.source, &addr.resource.name);
        let schema = schema.map_err(|error| error.with_address(&addr))?;
        let declared = walk.graph.declared(node);
        let at = walk.find_frame(walk.graph.nodes[node].module, addr.module());
        let meta = declared.and_then(|it| it.meta.as_ref()).zip(at);
        let meta = meta.map(|(meta, at)| meta.evaluate(&Context::of(walk, at))).transpose()?;
        Ok(Self {
            walk,
            addr,
            schema,
            provider,
            meta: meta.map(|it| it.value.unmarked_deep()),
            declared,
        })
    }

    pub fn subject(&self) -> ResourceRequestContext<'_> {
        ResourceRequestContext {
            addr: &self.addr,
            type_name: self.addr.type_name(),
            provider_meta: self.meta.as_ref(),
        }
    }

    /// No object.
    pub fn nothing(&self) -> ResourceObject {
        ResourceObject::new(Value::null(self.schema.block.ty().clone()))
    }

    pub fn origin<'a>(&'a self, secrets: Option<&'a Value>) -> Origin<'a> {
        let (span, body) = self.declared.map(|it| (&it.block.span, &it.body)).unzip();
        Origin { about: Some(&self.addr), span, body, secrets }
    }

    pub fn accept<T>(&self, secrets: Option<&Value>, reply: ProviderResponse<T>) -> Attempt<T> {
        let secrets = secrets
            .filter(|_| !reply.diagnostics.is_empty())
            .map(|it| self.with_secrets_marked(it));
        self.walk.accept(self.origin(secrets.as_ref()), reply)
    }

    pub fn error(&self, summary: &str, detail: String) -> Diagnostics {
        self.origin(None).locate(ProviderDiagnostic::error(summary, detail)).into()
    }

    /// Fails if there are `faults`, which are the provider's.
    pub fn blame(&self, summary: &str, faults: Vec<ValueError>) -> Attempt<()> {
        if faults.is_empty() {
            return Ok(());
        }
        let config = self.evaluate_config();
        let describe = |fault: ValueError| {
            let path = fault.path.truncate_at_marks(config.as_ref().as_slice());
            format!("\n  {}", ValueError { path, ..fault })
        };
        let list: String = faults.into_iter().map(describe).collect();
        let (addr, provider) = (&self.addr, self.provider.addr.source.to_short_string());
        let detail = format!("For {addr}:{list}\n\nThis is a fault in the provider {provider}.");
        // The provider may have copied a sensitive key to another attribute, as to `tags_all`.
        Err(self.origin(config.as_ref()).locate(ProviderDiagnostic::error(summary, detail)).into())
    }

    /// The marked configuration, if the instance is declared and its arguments can be evaluated.
    pub fn evaluate_config(&self) -> Option<Value> {
        let context = Seat::find(self.walk, &self.addr)?.context(self.walk);
        Some(self.declared?.body.evaluate(&context).ok()?.value)
    }

    /// Marks in `value` what is sensitive or redacted in `config`, or sensitive in the schema.
    pub fn marked_like(&self, value: &Value, config: &Value) -> Value {
        self.mark_paths(value, |mark| config.marked_paths(mark))
    }

    /// Adds the marks of the schema: sensitive, and ephemeral for what is write-only.
    pub fn with_secrets_marked(&self, value: &Value) -> Value {
        let block = &self.schema.block;
        block
            .mark_sensitive(value)
            .marked_at(&object::write_only_paths(block, value), Marks::EPHEMERAL)
    }

    /// Whether a state holds the value at this path, which it does unless that is write-only.
    pub fn is_stored(&self, path: &[Step]) -> bool {
        !object::is_write_only(&self.schema.block, path)
    }

    /// Whether a configuration may set what this path starts in. Old providers say so of `id`, falsely.
    pub fn is_argument(&self, path: &[Step]) -> bool {
        let name = path.first().and_then(Step::name).filter(|name| &***name != "id");
        name.is_some_and(|name| {
            self.schema.block.attributes.get(name).is_none_or(|it| it.is_argument())
        })
    }

    /// Does `work` between the events that say so.
    pub fn reporting<T>(
        &self,
        work: OperationKind,
        deposed: Option<&DeposedKey>,
        known_as: Option<&Value>,
        run: impl FnOnce() -> Attempt<T>,
    ) -> Attempt<T> {
        self.reporting_as(work, deposed, known_as, run, |_| known_as.cloned())
    }

    /// The same, where the result says how the object is known afterwards.
    pub fn reporting_as<T>(
        &self,
        work: OperationKind,
        deposed: Option<&DeposedKey>,
        known_as: Option<&Value>,
        run: impl FnOnce() -> Attempt<T>,
        afterwards: impl FnOnce(&T) -> Option<Value>,
    ) -> Attempt<T> {
        let (task, observer) =
            (ObjectOperation { addr: &self.addr, deposed, kind: work }, self.walk.runtime.observer);
        observer.observe(Event::Started {
            operation: task,
            display_id: known_as.and_then(handle).as_ref(),
        });
        let result = run();
        match &result {
            Ok(done) => {
                let handle = afterwards(done).as_ref().and_then(handle);
                observer.observe(Event::Finished { operation: task, display_id: handle.as_ref() });
            }
            Err(_) => observer.observe(Event::Failed { operation: task }),
        }
        result
    }

    pub fn validate(&self, config: &Value) -> Attempt<()> {
        let (mode, name) = (self.addr.mode(), self.addr.type_name());
        let complaints =
            self.provider.provider.validate_resource(mode, name, &config.unmarked_deep());
        self.accept(Some(config), ProviderResponse { value: Some(()), diagnostics: complaints })
    }

    /// Brings a stored object to the provider's present schema.
    pub fn load(&self, object: &Object) -> Attempt<ResourceObject> {
        let (provider, type_name) = (&self.provider.provider, self.addr.type_name());
        if object.schema_version > self.schema.version {
            let detail = format!(
                "{} was last written by a newer version of its provider. Select that version.",
                self.addr
            );
            return Err(self.error("Resource instance managed by newer provider version", detail));
        }
        let value = self.accept(
            None,
            provider.upgrade_state(type_name, object.schema_version, &object.attributes),
        )?;
        let identity = match (&object.identity, &self.schema.identity) {
            (Some(stored), Some(_)) => {
                self.accept(None, provider.upgrade_identity(type_name, stored))?
            }
            _ => None,
        };
        self.checked(
            "an upgrade",
            ResourceObject { value, private: object.private.clone(), identity },
        )
    }

    /// Turns a stored object of another type into one of this.
    pub fn load_moved(
        &self,
        object: &Object,
        provider: &ProviderSource,
        type_name: &str,
    ) -> Attempt<ResourceObject> {
        let source = MoveSource {
            provider,
            type_name,
            schema_version: object.schema_version,
            attributes: &object.attributes,
            private: &object.private,
            identity: object.identity.as_ref(),
        };
        self.checked(
            "a move",
            self.accept(None, self.provider.provider.move_state(self.addr.type_name(), source))?,
        )
    }

    /// The object as it is now. Its value is null if it is gone.
    pub fn read(&self, current: &ResourceObject) -> Attempt<ResourceObject> {
        let bare = ResourceObject { value: current.value.unmarked_deep(), ..current.clone() };
        let read = self.accept(
            Some(&current.value),
            self.provider.provider.read_resource(self.subject(), &bare),
        )?;
        self.checked("a read", ResourceObject { identity: read.identity.or(bare.identity), ..read })
    }

    /// The object that `key` names, read. It is an error if there is none.
    pub fn import(&self, key: &ImportKey) -> Attempt<ResourceObject> {
        let found =
            self.accept(None, self.provider.provider.import_resource(self.addr.type_name(), key))?;
        if found.len() > 1 {
            let detail = format!(
                "The provider gave {} objects for {}, which takes one.",
                found.len(),
                self.addr
            );
            return Err(self.error("Import matched several objects", detail));
        }
        let read =
            found.first().filter(|it| !it.value.is_null()).map(|it| self.read(it)).transpose()?;
        read.filter(|it| !it.value.is_null()).ok_or_else(|| {
            let detail = format!(
                "The provider found no such object for {}. Check the id, and the region or endpoint \
                 that the provider is configured for.",
                self.addr
            );
            self.error(Self::IMPORT_NOT_FOUND, detail)
        })
    }

    pub fn checked(&self, call: &str, remote: ResourceObject) -> Attempt<ResourceObject> {
        if !remote.value.is_wholly_known() {
            let fault = ValueError::new(format!("the result of {call} holds an unknown value"));
            self.blame("Provider produced an invalid object", vec![fault])?;
        }
        let block = &self.schema.block;
        let value =
            object::without_write_only(block, &object::normalize_legacy(block, &remote.value));
        Ok(ResourceObject { value, ..remote })
    }

    /// What an import has just read: with its marks, and as a state holds it.
    pub fn store_imported(&self, found: ResourceObject) -> Attempt<(ResourceObject, Object)> {
        let marked = ResourceObject {
            value: stored::marked(&self.schema.block, &found.value, &[]),
            ..found
        };
        let base = Object { record: Some(Arc::new(guard::imported())), ..Object::default() };
        let object = self.store(&marked, base)?;
        Ok((marked, object))
    }

    /// `base` holding a marked `remote`.
    pub fn store(&self, remote: &ResourceObject, base: Object) -> Attempt<Object> {
        stored::encode(&self.schema, remote, base).map_err(|why| {
            self.error(
                "Cannot store an object",
                format!("{} does not fit its schema: {why}.", self.addr),
            )
        })
    }
}

fn handle(object: &Value) -> Option<DisplayId> {
    // A provider may derive the id from a sensitive name.
    let mut secrets = Vec::new();
    object.collect_marked_strings(&mut secrets);
    ["id", "name"].into_iter().find_map(|name| {
        let value = object.get(name).filter(|value| (object.marks() | value.marks()).is_empty())?;
        let text = value.as_str().filter(|text| !text.is_empty())?;
        secrets.iter().all(|secret| secret != text).then(|| DisplayId { name, value: text.into() })
    })
}
