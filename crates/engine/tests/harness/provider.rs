//! The cloud's provider. An apply echoes its plan, so only a read shows what the service did.

use std::sync::Arc;

use firma_model::*;
use firma_syntax::Diagnostic;
use firma_value::{Path, Step, Type, Value, json};
use parking_lot::Mutex;

use super::cloud::{Cloud, Failure, Object, set, text};
use super::schema::{FORCING, THING, Things};

/// Stands for every provider, provisioner and command.
#[derive(Clone, Default)]
pub struct Client {
    pub cloud: Arc<Mutex<Cloud>>,
    region: Option<String>,
}

/// An address as the stories write it.
pub fn short(addr: &InstanceAddr) -> String {
    addr.to_string().replace("thing.", "")
}

fn nothing() -> Value {
    Value::null(THING.block.ty().clone())
}

fn is_blank(value: Option<&Value>) -> bool {
    value.is_none_or(|it| {
        it.is_null()
            || it.as_str() == Some("")
            || (it.is_known() && it.ty().element().is_some() && it.children().count() == 0)
    })
}

fn differs(one: Option<&Value>, other: Option<&Value>) -> bool {
    one != other && !(is_blank(one) && is_blank(other))
}

fn forcing(prior: &Value, planned: &Value) -> Vec<Path> {
    let changed = FORCING.into_iter().filter(|name| differs(prior.get(name), planned.get(name)));
    let mut paths: Vec<_> = changed.map(Path::attr).collect();
    let count = |it: &Value| it.get("disk").unwrap().children().count();
    for index in 0..count(prior).max(count(planned)) {
        let path = Path::attr("disk").join(Step::Index(index)).join(Step::Attr("kind".into()));
        if differs(prior.at(&path), planned.at(&path)) {
            paths.push(path);
        }
    }
    let ports = |it: &Value| {
        let rules = it.get("rule").unwrap().children();
        Value::set(Type::String, rules.map(|(_, it)| it.get("port").unwrap().clone()).collect())
    };
    if ports(prior) != ports(planned) {
        paths.push(Path::attr("rule"));
    }
    paths
}

fn with_unknown(object: Value, names: &[&str]) -> Value {
    names.iter().fold(object, |object, name| {
        object.with_attribute(*name, Value::unknown(object.get(name).unwrap().ty()))
    })
}

impl Client {
    fn find<'c>(&self, cloud: &'c Cloud, id: Option<String>) -> Option<&'c Object> {
        cloud.objects.get(&id?).filter(|it| it.region == self.region)
    }

    /// Gives the planned object with every value known.
    fn write(
        &self,
        cloud: &mut Cloud,
        prior: &Value,
        planned: &Value,
        config: &Value,
    ) -> Result<Value, String> {
        if !prior.is_null() && self.find(cloud, text(prior, "id")).is_none() {
            return Err("no such object".into());
        }
        let is_overwritten = |object: &&Object| {
            cloud.creates_are_upserts && object.value.get("name") == planned.get("name")
        };
        let upsert_id =
            cloud.objects.values().find(is_overwritten).and_then(|it| text(&it.value, "id"));
        let value = planned.map_children(|step, value| match &**step.name().unwrap() {
            "id" if let Some(id) = &upsert_id => Value::string(id.as_str()),
            name if cloud.emptied_attribute == Some(name) => Value::string(""),
            _ if value.is_known() => value.clone(),
            "group_ids" => Value::set(Type::String, Vec::new()),
            name @ ("endpoint" | "zone") if !prior.is_null() => prior.get(name).unwrap().clone(),
            "zone" => Value::string("north"),
            name => Value::string(cloud.fresh(name)),
        });
        // An update cannot change what forces a replacement, whatever it is told.
        let stored = match self.find(cloud, text(prior, "id")) {
            Some(old) => FORCING.iter().chain(&["ip"]).fold(value.clone(), |it, name| {
                it.with_attribute(*name, old.value.get(name).unwrap().clone())
            }),
            None => value.clone(),
        };
        cloud.store(Object {
            value: stored,
            region: self.region.clone(),
            token: text(config, "token"),
        });
        Ok(value)
    }
}

impl Provider for Client {
    fn validate_config(&self, _: &Value) -> Vec<ProviderDiagnostic> {
        Vec::new()
    }

    fn validate_resource(&self, _: Mode, _: &str, _: &Value) -> Vec<ProviderDiagnostic> {
        Vec::new()
    }

    fn upgrade_state(&self, _: &str, _: u64, stored: &StoredAttributes) -> ProviderResponse<Value> {
        let StoredAttributes::Json(stored) = stored else { panic!("a state of version 3") };
        ProviderResponse::ok(json::decode(stored.get(), THING.block.ty()).unwrap())
    }

    fn read_resource(
        &self,
        subject: ResourceRequestContext,
        current: &ResourceObject,
    ) -> ProviderResponse<ResourceObject> {
        let (mut cloud, name) = (self.cloud.lock(), short(subject.addr));
        cloud.reads.push(name.clone());
        if cloud.unreadable.contains(&name.as_str()) {
            let complaints = vec![ProviderDiagnostic::error("The read failed", "access denied")];
            return ProviderResponse { value: None, diagnostics: complaints };
        }
        if let Some(left) = cloud.hidden.get_mut(&name).filter(|left| **left > 0) {
            *left -= 1;
            return ProviderResponse::ok(ResourceObject::new(nothing()));
        }
        let found = self.find(&cloud, text(&current.value, "id"));
        let read = |object: &Object| match cloud.unread_attribute {
            Some(name) => {
                object.value.with_attribute(name, current.value.get(name).unwrap().clone())
            }
            None => object.value.clone(),
        };
        ProviderResponse::ok(ResourceObject::new(match found.map(read) {
            Some(value) if cloud.is_legacy && is_blank(value.get("tags")) => {
                set(&value, "tags", "{}")
            }
            value => value.unwrap_or_else(nothing),
        }))
    }

    fn plan_change(
        &self,
        _: ResourceRequestContext,
        prior: &ResourceObject,
        proposed: &Value,
        config: &Value,
    ) -> ProviderResponse<PlannedChange> {
        let (cloud, prior) = (self.cloud.lock(), &prior.value);
        let (mut planned, mut paths) = (proposed.clone(), Vec::new());
        if prior.is_null() {
            let unset = ["id", "ip", "endpoint", "revision", "zone", "group_ids"];
            let unset: Vec<_> =
                unset.into_iter().filter(|it| config.get(it).unwrap().is_null()).collect();
            planned = with_unknown(planned, &unset);
            if cloud.protects_by_default && config.get("deletion_protection").unwrap().is_null() {
                planned = planned.with_attribute("deletion_protection", Value::bool(true));
            }
        } else if !proposed.is_null() {
            planned = planned.map_children(|step, value| match prior.child(&step) {
                Some(old) if cloud.is_legacy && !differs(Some(old), Some(value)) => old.clone(),
                _ => value.clone(),
            });
            paths = forcing(prior, &planned);
            let token = self.find(&cloud, text(prior, "id")).map(|it| &it.token);
            if token.is_some_and(|token| *token != text(config, "token")) {
                paths.push(Path::attr("token"));
            }
            cloud.opinions.iter().for_each(|opinion| opinion(prior, &mut planned, &mut paths));
            if planned != *prior {
                planned = with_unknown(planned, &["endpoint", "revision"]);
            }
            if cloud.is_legacy && !paths.is_empty() {
                paths.push(Path::attr("id"));
            }
        }
        ProviderResponse::ok(PlannedChange {
            object: ResourceObject::new(planned),
            requires_replace: paths,
            legacy_type_system: cloud.is_legacy,
        })
    }

    fn apply_change(
        &self,
        subject: ResourceRequestContext,
        prior: &Value,
        planned: &ResourceObject,
        config: &Value,
    ) -> ProviderResponse<AppliedChange> {
        let (mut cloud, planned) = (self.cloud.lock(), &planned.value);
        let sign = if prior.is_null() {
            '+'
        } else if planned.is_null() {
            '-'
        } else {
            '~'
        };
        let call = format!("{sign}{}", short(subject.addr));
        let failure = cloud.failures.remove(&call);
        if let Some(id) = cloud.side_effects.remove(&call) {
            cloud.delete(&id).unwrap();
        }
        cloud.calls.push(call);
        let result = match sign {
            _ if matches!(failure, Some(Failure::Refused | Failure::EchoesPlan)) => {
                Err("refused".into())
            }
            '-' => cloud.delete(&text(prior, "id").unwrap()).map(|()| nothing()),
            _ => self.write(&mut cloud, prior, planned, config),
        };
        let reported_failure = failure.filter(|failure| *failure != Failure::NullResult);
        let error = result.clone().err().or(reported_failure.map(|_| "broke off".into()));
        let object = ResourceObject::new(match failure {
            Some(Failure::NullResult) => nothing(),
            Some(Failure::EchoesPlan) => planned.map_children(|step, value| {
                prior.child(&step).filter(|_| !value.is_known()).unwrap_or(value).clone()
            }),
            _ => result.unwrap_or_else(|_| prior.clone()),
        });
        ProviderResponse {
            value: (failure != Some(Failure::Silent))
                .then_some(AppliedChange { object, legacy_type_system: cloud.is_legacy }),
            diagnostics: error
                .into_iter()
                .map(|why| ProviderDiagnostic::error("The call failed", why))
                .collect(),
        }
    }

    fn import_resource(&self, _: &str, key: &ImportKey) -> ProviderResponse<Vec<ResourceObject>> {
        let ImportKey::Id(id) = key else { panic!("things have no identity") };
        let stub = THING.block.empty_value().with_attribute("id", Value::string(id.as_str()));
        ProviderResponse::ok(vec![ResourceObject::new(stub)])
    }

    fn read_data(&self, _: ResourceRequestContext, config: &Value) -> ProviderResponse<Value> {
        let name = text(config, "name").unwrap_or_default();
        let fact = self.cloud.lock().facts.get(&name).cloned().unwrap_or(name);
        ProviderResponse::ok(config.with_attribute("ip", Value::string(fact)))
    }

    fn list_resources(&self, _: &str, _: usize) -> Option<Vec<(String, ResourceObject)>> {
        let cloud = self.cloud.lock();
        let all = cloud
            .objects
            .iter()
            .map(|(id, it)| (id.clone(), ResourceObject::new(it.value.clone())));
        cloud.can_list.then(|| all.collect())
    }
}

impl ProviderFactory for Client {
    fn schema_source(
        &self,
        _: &ProviderSource,
    ) -> Result<Arc<dyn ProviderSchemaSource>, Diagnostic> {
        Ok(Arc::new(Things))
    }

    fn version(&self, _: &ProviderSource) -> Option<String> {
        Some(format!("{}.0.0", self.cloud.lock().version))
    }

    fn get_any_provider(&self, _: &ProviderSource) -> Result<Arc<dyn Provider>, Diagnostic> {
        Ok(Arc::new(self.clone()))
    }

    fn configure_provider(
        &self,
        _: &ProviderConfig,
        _: &InstanceKey,
        config: &Value,
    ) -> ProviderResponse<Arc<dyn Provider>> {
        ProviderResponse::ok(Arc::new(Self { region: text(config, "region"), ..self.clone() }))
    }
}

impl Provisioner for Client {
    fn schema(&self) -> Arc<Block> {
        Arc::new(Block::from_attributes([("command", Attribute::required(Type::String))]))
    }

    fn validate(&self, _: &Value) -> Vec<ProviderDiagnostic> {
        Vec::new()
    }

    fn run(
        &self,
        config: &Value,
        _: &Value,
        _: &(dyn Fn(&str) + Sync),
        _: &CancellationToken,
    ) -> Result<(), ProviderDiagnostic> {
        self.cloud.lock().calls.push(format!("!{}", text(config, "command").unwrap()));
        Ok(())
    }
}

impl ProvisionerRegistry for Client {
    fn get(&self, _: &str) -> Option<&dyn Provisioner> {
        Some(self)
    }

    fn connection_schema(&self) -> Arc<Block> {
        Arc::default()
    }
}

impl CommandRunner for Client {
    fn run_command(&self, argv: &[String], _: &CancellationToken) -> Result<String, String> {
        let mut cloud = self.cloud.lock();
        cloud.commands.push(argv.to_vec());
        let all = || Ok(cloud.objects.keys().cloned().collect::<Vec<_>>().join("\n"));
        cloud.output.clone().unwrap_or_else(all)
    }
}
