//! Provider configurations. Each is evaluated after what it reads, and sent to a fresh process when
//! an object first needs it. No walk inherits a configured provider from an earlier one.

use std::sync::{Arc, OnceLock};

use firma_config::{Preset, ProviderBinding, Repetition};
use firma_model::{InstanceKey, Provider, ProviderConfig, ProviderSchemaSource};
use firma_syntax::{Diagnostic, Diagnostics, Span};
use firma_value::{Type, Value};

use super::{At, Attempt, Context, Phase, Slot, Walk};
use crate::graph::{NodeId, NodeKind, ProviderNode};
use crate::instance::complaints::Origin;

/// One instance of a provider configuration.
pub(crate) struct Configured {
    pub config: Value,
    /// `None` inside if it refused the configuration.
    running: OnceLock<Option<Arc<dyn Provider>>>,
}

/// A provider that is ready for calls.
#[derive(Clone)]
pub(crate) struct Connected<'w> {
    pub addr: &'w ProviderConfig,
    pub key: InstanceKey,
    pub catalog: &'w dyn ProviderSchemaSource,
    pub provider: Arc<dyn Provider>,
    /// Its arguments, with their marks.
    pub config: &'w Value,
}

impl ProviderNode<'_> {
    fn preset(&self) -> Option<&Preset> {
        self.block?.preset.as_ref()
    }

    fn origin(&self) -> Origin<'_> {
        Origin {
            about: Some(&self.addr),
            span: self.block.map(|block| &block.span),
            body: self.body.as_ref(),
            secrets: None,
        }
    }
}

impl<'a> Walk<'a> {
    pub(super) fn provider(&self, node: NodeId, at: At, provider: &ProviderNode) -> Attempt<()> {
        if let Some(preset) = provider.preset() {
            let instances = preset.instances.iter().map(|(key, config)| {
                (key.clone(), Configured { config: config.clone(), running: OnceLock::new() })
            });
            self.fill(node, at, Slot::Provider(instances.collect()));
            return Ok(());
        }
        let for_each = provider.block.and_then(|block| block.for_each.clone());
        let repetition = for_each.map_or(Repetition::Single, Repetition::ForEach);
        let configure = |each: &super::Each| -> Attempt<_> {
            let config = match &provider.body {
                Some(body) => body.evaluate(&Context::of(self, at).with_each(each))?.value,
                None => provider.catalog.provider().empty_value(),
            };
            if self.phase == Phase::Validate && provider.body.is_some() {
                self.validate_provider(provider, &config)?;
            }
            Ok((each.key.clone(), Configured { config, running: OnceLock::new() }))
        };
        let expansion = self.expand(Context::of(self, at), &repetition, 0)?;
        let instances = expansion.instances.iter().map(configure).collect::<Attempt<_>>()?;
        self.fill(node, at, Slot::Provider(instances));
        Ok(())
    }

    fn validate_provider(&self, node: &ProviderNode, config: &Value) -> Attempt<()> {
        let provider = self.runtime.providers.get_any_provider(&node.addr.source)?;
        let origin = Origin { secrets: Some(config), ..node.origin() };
        self.heed(origin, provider.validate_config(&config.unmarked_deep()))
    }

    fn start_provider(
        &self,
        node: &ProviderNode,
        key: &InstanceKey,
        config: &Value,
    ) -> Attempt<Arc<dyn Provider>> {
        let schema = node.catalog.provider();
        let is_unset = node.body.is_none() && node.preset().is_none();
        if let Some((name, _)) =
            schema.attributes.iter().find(|(_, it)| it.required).filter(|_| is_unset)
        {
            let detail = format!("{} needs a provider block that sets {name:?}.", node.addr);
            return Err(Diagnostic::error("Invalid provider configuration", detail).into());
        }
        if !node.preset().is_some_and(|preset| preset.is_mock) {
            self.validate_provider(node, config)?;
        }
        let reply =
            self.runtime.providers.configure_provider(&node.addr, key, &config.unmarked_deep());
        let provider = self.accept(Origin { secrets: Some(config), ..node.origin() }, reply)?;
        // A process that was still starting has missed the stop request, and would run a whole call.
        if self.runtime.stop.is_cancelled() { Err(Diagnostics::default()) } else { Ok(provider) }
    }

    fn configured(
        &self,
        addr: &ProviderConfig,
        key: &InstanceKey,
    ) -> Option<(&ProviderNode<'a>, &Configured)> {
        let id = *self.graph.providers.get(addr)?;
        let NodeKind::Provider(node) = &self.graph.nodes[id].kind else { return None };
        let at = self.instances_of(self.graph.nodes[id].module).next()?;
        let Slot::Provider(instances) = self.slot(id, at)? else { return None };
        Some((node, instances.get(key)?))
    }

    /// Whether all the arguments of a provider configuration are known.
    pub fn knows_provider(&self, addr: &ProviderConfig, key: &InstanceKey) -> bool {
        self.configured(addr, key).is_some_and(|(_, it)| it.config.is_wholly_known())
    }

    /// `user` is what needs the provider, for the error if its configuration is gone.
    pub fn connect(
        &self,
        addr: &ProviderConfig,
        key: InstanceKey,
        user: &dyn std::fmt::Display,
    ) -> Attempt<Connected<'_>> {
        let Some((node, Configured { config, running })) = self.configured(addr, &key) else {
            let detail = format!(
                "{user} needs {addr}{key}, which the configuration does not have. An object can be \
                 read or destroyed only through its provider configuration, so put that back until \
                 the object is gone."
            );
            return Err(Diagnostic::error("Provider configuration not present", detail).into());
        };
        let start =
            || self.start_provider(node, &key, config).map_err(|errors| self.report(errors)).ok();
        let provider = running.get_or_init(start).clone().ok_or_else(Diagnostics::default)?;
        Ok(Connected { addr: &node.addr, key, catalog: &*node.catalog, provider, config })
    }

    /// Which instance of its provider a resource uses, seen from that resource's `context`.
    pub fn provider_key(
        &self,
        binding: &ProviderBinding,
        context: Context,
    ) -> Attempt<InstanceKey> {
        let Some(key) = &binding.key else { return Ok(InstanceKey::None) };
        let mut context = context;
        while let Some(frame) = context.at.map(|at| self.frame(at))
            && let Some(parent) = frame.parent
            && self.graph.modules[context.module].config.path != key.module
        {
            context = Context::of(self, parent).with_each(&frame.each);
        }
        let value = context.value(&key.expr)?.convert(&Type::String).ok();
        match value
            .as_ref()
            .filter(|value| !value.marks().is_sensitive_or_ephemeral())
            .and_then(Value::as_str)
        {
            Some(name) => Ok(InstanceKey::Name(name.into())),
            None => Err(invalid_key(key.expr.span()).into()),
        }
    }
}

fn invalid_key(span: &Span) -> Diagnostic {
    let detail = "The key must be a string that is known while planning, and is no secret.";
    Diagnostic::error("Invalid provider instance key", detail).at(span)
}
