//! The time that the `random` provider takes for the calls of the `plugin` workload, with no engine:
//! no configuration, no state, no journal and no output. `bench/floor` runs it.

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use firma_model::{
    Block, InstanceAddr, InstanceKey, Mode, Provider, ProviderConfig, ProviderFactory,
    ProviderSource, ResourceObject, ResourceRequestContext, StoredAttributes,
};
use firma_plugin::{Binary, Options, Plugins};
use firma_value::{Type, Value, json};
use serde_json::value::RawValue;

const TYPE: &str = "random_id";
const OBJECTS: usize = 1000;
const PARALLELISM: usize = 10;
const FAILED: &str = "a call failed";

struct Caller {
    provider: Arc<dyn Provider>,
    block: Arc<Block>,
    addr: InstanceAddr,
}

impl Caller {
    fn subject(&self) -> ResourceRequestContext<'_> {
        ResourceRequestContext { addr: &self.addr, type_name: TYPE, provider_meta: None }
    }

    fn config(&self, index: usize) -> Value {
        let keepers = Value::map(Type::String, [("name", Value::string(format!("item-{index}")))]);
        let config = self.block.empty_value().with_attribute("byte_length", Value::number(8));
        config.with_attribute("keepers", keepers)
    }

    fn validate(&self, index: usize) -> Option<()> {
        self.provider
            .validate_resource(Mode::Managed, TYPE, &self.config(index))
            .is_empty()
            .then_some(())
    }

    fn plan(&self, index: usize, prior: &ResourceObject) -> Option<ResourceObject> {
        let config = self.config(index);
        let proposed = if prior.value.is_null() { &config } else { &prior.value };
        Some(self.provider.plan_change(self.subject(), prior, proposed, &config).value?.object)
    }

    /// Plans, plans again, creates, reads back and plans once more.
    fn apply(&self, index: usize) -> Option<ResourceObject> {
        let nothing = ResourceObject::new(Value::null(self.block.ty().clone()));
        let plan = || self.validate(index).and_then(|()| self.plan(index, &nothing));
        let planned = plan().and_then(|_| plan())?;
        let applied = self.provider.apply_change(
            self.subject(),
            &nothing.value,
            &planned,
            &self.config(index),
        );
        self.plan(
            index,
            &self.provider.read_resource(self.subject(), &applied.value?.object).value?,
        )
    }

    fn refresh_and_plan(&self, index: usize, object: &ResourceObject) -> Option<ResourceObject> {
        let text = json::encode(&object.value, self.block.ty()).ok()?;
        let stored = StoredAttributes::Json(RawValue::from_string(text).ok()?.into());
        let upgraded = ResourceObject::new(self.provider.upgrade_state(TYPE, 0, &stored).value?);
        let read = self.provider.read_resource(self.subject(), &upgraded).value?;
        self.validate(index).and_then(|()| self.plan(index, &read))
    }
}

/// Starts the provider, works on every object, ends the provider, and prints the seconds.
fn timed(
    name: &str,
    path: &str,
    work: impl Fn(&Caller, usize) -> Option<ResourceObject> + Sync,
) -> Result<Vec<ResourceObject>, Box<dyn Error>> {
    let (started, source) = (Instant::now(), ProviderSource::from_local_name("random"));
    let binary =
        Binary { source: source.clone(), version: None, path: path.into(), sha256: String::new() };
    let plugins = Plugins::new(vec![binary], Options { cache_dir: None, working_dir: ".".into() });
    let catalog = plugins.schema_source(&source).map_err(|error| error.detail.clone())?;
    let schema = catalog.resource(Mode::Managed, TYPE).ok().flatten().ok_or(FAILED)?;
    let (addr, config) = (ProviderConfig::from_source(source), catalog.provider().empty_value());
    let provider =
        plugins.configure_provider(&addr, &InstanceKey::None, &config).value.ok_or(FAILED)?;
    let caller = Caller { provider, block: schema.block.clone(), addr: "random_id.item".parse()? };

    let (next, results) = (AtomicUsize::new(0), parking_lot::Mutex::new(vec![None; OBJECTS]));
    std::thread::scope(|scope| {
        for _ in 0..PARALLELISM {
            scope.spawn(|| {
                while let index @ ..OBJECTS = next.fetch_add(1, Ordering::Relaxed) {
                    let result = work(&caller, index);
                    results.lock()[index] = result;
                }
            });
        }
    });
    drop(plugins);
    println!("{name:<6}{:.3} s", started.elapsed().as_secs_f64());
    Ok(results.into_inner().into_iter().collect::<Option<_>>().ok_or(FAILED)?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("give the path of the provider's binary")?;
    let objects = timed("apply", &path, Caller::apply)?;
    timed("plan", &path, |caller, index| caller.refresh_and_plan(index, &objects[index]))?;
    Ok(())
}
