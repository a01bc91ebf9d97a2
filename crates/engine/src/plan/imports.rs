//! `import` blocks.

use std::collections::BTreeMap;

use firma_config::{Import, Repetition};
use firma_model::{Action, ImportKey, Importing, InstanceAddr, InstanceKey, ProviderConfig};
use firma_syntax::{Diagnostic, Diagnostics, Expr};
use firma_value::{Type, Value};

use super::generate::Generator;
use super::{Finding, Planner};
use crate::graph::{NodeId, schema_of};
use crate::instance::{Seat, Site};
use crate::object;
use crate::walk::{At, Attempt, Context, Each};

/// An import whose resource block is still to be written.
pub(super) struct Generated {
    addr: InstanceAddr,
    key: ImportKey,
    provider: (ProviderConfig, InstanceKey),
}

impl Planner<'_> {
    /// The imports into declared instances of a resource, and those into an undeclared one.
    pub(super) fn imports(
        &self,
        node: NodeId,
    ) -> Attempt<(BTreeMap<InstanceAddr, ImportKey>, Vec<Generated>)> {
        let walk = self.walk;
        let (mut keys, mut generated) = (BTreeMap::new(), Vec::new());
        let blocks = walk.graph.resource(node).map_or(&[][..], |resource| &resource.imports);
        for import in blocks.iter().filter(|_| self.is_in_earnest()) {
            let instances = self.import_instances(import)?;
            if instances.is_empty() && walk.graph.declared(node).is_none() {
                let detail = format!("The configuration has no {}. Declare it.", import.resource);
                let error = Diagnostic::error("Import target is not declared", detail);
                return Err(error.at(&import.span).into());
            }
            for each in &instances {
                let context = Context::of(walk, At::ROOT).with_each(each);
                let (addr, key) = (import.target(&context)?, self.import_key(import, context)?);
                let refuse = |summary: &str, detail: String| {
                    Diagnostics::from(Diagnostic::error(summary, detail).at(&import.span))
                };
                // An empty id is how a block is turned off.
                if matches!(&key, ImportKey::Id(id) if id.is_empty()) {
                    continue;
                }
                if keys.insert(addr.clone(), key.clone()).is_some() {
                    return Err(refuse(
                        "Duplicate import",
                        format!("Another import also goes to {addr}."),
                    ));
                }
                if Seat::of(walk, node, &addr).is_some() || !self.selection.includes(node, &addr) {
                    continue;
                }
                let can_be_written = walk.graph.declared(node).is_none()
                    && addr.module().is_root()
                    && addr.key.is_none();
                if !(can_be_written && self.options.generate_config) {
                    let hint = if can_be_written {
                        ", or have one written with -generate-config-out=FILE"
                    } else {
                        ""
                    };
                    return Err(refuse(
                        "Import target is not declared",
                        format!("The configuration has no {addr}. Declare it{hint}."),
                    ));
                }
                if self.state.instance(&addr).is_none() {
                    let provider = (
                        import.provider.config.clone(),
                        walk.provider_key(&import.provider, context)?,
                    );
                    generated.push(Generated { addr, key, provider });
                }
            }
        }
        Ok((keys, generated))
    }

    /// Unlike a resource's, an import's `for_each` may be a list.
    fn import_instances(&self, import: &Import) -> Attempt<Vec<Each>> {
        let root = Context::of(self.walk, At::ROOT);
        let Some(expr) = &import.for_each else { return Ok(vec![Each::default()]) };
        let value = root.value(expr)?;
        match (value.ty(), value.elements()) {
            (Type::List(_) | Type::Tuple(_), Some(elements))
                if !value.marks().is_sensitive_or_ephemeral() =>
            {
                let each = |(index, value): (usize, &Value)| Each {
                    key: InstanceKey::Index(index),
                    value: Some(value.clone()),
                };
                Ok(elements.iter().enumerate().map(each).collect())
            }
            _ => Ok(self.walk.expand(root, &Repetition::ForEach(expr.clone()), 0)?.instances),
        }
    }

    fn import_key(&self, import: &Import, context: Context) -> Attempt<ImportKey> {
        let wrong = |expr: &Expr, why: &str| {
            Diagnostics::from(Diagnostic::error("Invalid import", why).at(expr.span()))
        };
        let usable = |expr: &Expr| match context.value(expr)? {
            value if !value.is_wholly_known() => {
                Err(wrong(expr, "What names the object must be known while planning."))
            }
            value if value.deep_marks().is_sensitive_or_ephemeral() => {
                Err(wrong(expr, "What names the object is shown, so it cannot be a secret."))
            }
            value => Ok(value.unmarked_deep()),
        };
        match &import.key {
            firma_config::ImportKey::Id(expr) => {
                let id = usable(expr)?.convert(&Type::String).ok();
                let id = id.as_ref().and_then(Value::as_str);
                Ok(ImportKey::Id(id.ok_or_else(|| wrong(expr, "The id must be a string."))?.into()))
            }
            firma_config::ImportKey::Identity(expr) => {
                let source = &import.provider.config.source;
                let schema = schema_of(
                    &*self.walk.runtime.providers.schema_source(source)?,
                    source,
                    &import.resource.name,
                )?;
                let block = &schema
                    .identity
                    .as_ref()
                    .ok_or_else(|| wrong(expr, "This resource type has no identity. Give an id."))?
                    .block;
                let attributes =
                    block.attributes.iter().map(|(name, it)| (name.clone(), it.ty.clone()));
                let optional = block
                    .attributes
                    .iter()
                    .filter(|(_, it)| !it.required)
                    .map(|(name, _)| name.clone());
                let identity =
                    usable(expr)?.convert(&Type::object_with_optional(attributes, optional));
                Ok(ImportKey::Identity(
                    identity.map_err(|why| {
                        wrong(expr, &format!("The identity does not fit: {why}."))
                    })?,
                ))
            }
        }
    }

    pub(super) fn plan_generated(&self, node: NodeId, import: &Generated) -> Attempt<()> {
        let Generated { addr, key, provider: (provider, provider_key) } = import;
        let site = Site::of(self.walk, node, addr.clone(), (provider, provider_key))?;
        let mut finding = Finding::at(&site, None);
        let object = self.import(&site, key, &mut finding)?.now;

        let names = &self.walk.graph.config().module.provider_bindings;
        let name = names
            .iter()
            .find(|(_, binding)| binding.config == *provider)
            .map(|(name, _)| name.to_string());
        let name = name.filter(|name| name != addr.resource.name.implied_provider());
        let generator = Generator::new(&site, &object);
        let candidate = generator.generate();
        // An invalid block is written too, since the user needs it to fix it.
        match generator.diagnose(&candidate) {
            errors if errors.has_errors() => finding.objection = Some(errors),
            warnings => self.walk.report(warnings),
        }
        let text =
            object::generate_config(addr, &site.schema.block, &candidate.config, name.as_deref());
        let mut change = finding.new_change(Action::NoOp, object.clone(), object);
        change.importing = Some(Importing { key: key.clone(), generated_config: Some(text) });
        finding.change = Some(change);
        self.file(node, finding)
    }
}
