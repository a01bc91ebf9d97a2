//! `terraform` and `language` blocks.

use firma_model::{Constraints, REFERENCE_VERSION, Version};
use firma_syntax::{
    Attribute, Block, BodySchema, Content, Diagnostic, DiagnosticCategory, Diagnostics,
};

use super::declarations::{Declarations, label};
use super::{Folder, Reader, provider};
use crate::{Backend, Encryption, Module, ProviderMeta};

fn terraform_schema() -> BodySchema {
    BodySchema::new()
        .optional("required_version")
        .optional("experiments")
        .optional("language")
        .block("required_providers", &[])
        .block("provider_meta", &["provider"])
        .block("backend", &["type"])
        .block("cloud", &[])
        .block("encryption", &[])
}

fn language_schema() -> BodySchema {
    BodySchema::new().optional("edition").optional("experiments").block("compatible_with", &[])
}

/// The errors for each version constraint that no language of firma's fits.
pub(super) fn unmet_versions(reader: &mut Reader, declarations: &Declarations) -> Diagnostics {
    let mut demands = Vec::<(Attribute, bool)>::new();
    let schema = BodySchema::new().optional("required_version");
    for (block, is_override) in declarations.all("terraform") {
        let found = block.body.partial_content(&schema).0.attributes;
        demands.extend(found.into_iter().map(|attribute| (attribute, is_override)));
    }
    let schema = BodySchema::new().optional("opentofu");
    for (block, is_override) in declarations.all("language") {
        for compatible in block.body.partial_content(&language_schema()).0.blocks {
            let found = compatible.body.partial_content(&schema).0.attributes;
            demands.extend(found.into_iter().map(|attribute| (attribute, is_override)));
        }
    }
    // Those of the last override file that has any take the place of all others.
    let last_override = demands.iter().rfind(|(_, is_override)| *is_override);
    let file = last_override.map(|(demand, _)| demand.span.file().name());
    let in_force =
        demands.iter().filter(|(it, _)| file.is_none_or(|file| it.span.file().name() == file));
    in_force.filter_map(|(demand, _)| unmet_version(reader, demand)).collect()
}

fn unmet_version(reader: &mut Reader, demand: &Attribute) -> Option<Diagnostic> {
    let Attribute { name, expr, .. } = demand;
    let text = reader.text_or_null(expr, name)?;
    let invalid = |why| reader.error(expr.span(), "Invalid version constraint", format!("{why}."));
    let constraints = Constraints::parse_for_module(&text).map_err(invalid).ok()?;
    let mut spoken = (0..100).map(|patch| Version::new(1, 12, patch));
    let fits = |version| constraints.allows(&version);
    if REFERENCE_VERSION.parse().is_ok_and(fits) || fits(Version::new(1, 15, 5)) || spoken.any(fits)
    {
        return None;
    }
    let detail = format!(
        "This module asks for version {text}. firma has the language of OpenTofu \
         {REFERENCE_VERSION} and 1.12, and of Terraform 1.15.5. If the module works with one of \
         those, widen its {name}."
    );
    let error = Diagnostic::error("Unsupported language version", detail);
    Some(error.with_category(DiagnosticCategory::UnsupportedVersion).at(expr.span()))
}

pub(super) fn read(reader: &mut Reader, declarations: &Declarations, folder: &mut Folder) {
    for (block, _) in declarations.all("language") {
        let content = reader.content(&block.body, &language_schema());
        language(reader, &content, "edition", "tofu2024");
    }
    let (mut primary, mut overrides) = (Vec::new(), Vec::new());
    for (block, is_override) in declarations.all("terraform") {
        let content = reader.content(&block.body, &terraform_schema());
        language(reader, &content, "language", "TF2021");
        if is_override { overrides.push(content.blocks) } else { primary.extend(content.blocks) }
    }
    let mut cloud = None;
    for (layer, blocks) in [&primary].into_iter().chain(&overrides).enumerate() {
        if let Some(block) = reader.only(blocks, "required_providers") {
            provider::read_requirements(reader, block, folder);
        }
        if let Some(block) = reader.only(blocks, "backend") {
            let (body, span) = (block.body.clone(), block.span.clone());
            folder.module.backend = Some(Backend { kind: label(block, 0), body, span });
            // An override file is how one run leaves a `cloud` block for a backend.
            cloud = None;
        }
        cloud = reader.only(blocks, "cloud").or(cloud);
        if let Some(Block { body, span, .. }) = reader.only(blocks, "encryption") {
            let base = folder.module.encryption.take();
            let body = base.map_or_else(|| body.clone(), |base| base.body.with_override(body));
            folder.module.encryption = Some(Encryption { body, span: span.clone() });
        }
        for block in blocks.iter().filter(|block| &*block.kind == "provider_meta") {
            provider_meta(reader, block, layer > 0, &mut folder.module);
        }
    }
    if let Some(cloud) = cloud {
        let detail = "firma does not run in HCP Terraform or services like it. Keep the state in a \
                      backend: an override file with a backend block takes this block's place.";
        reader.error(&cloud.span, "The cloud block is not supported", detail);
    }
}

/// Refuses every experiment, and every edition but the only one that there is.
fn language(reader: &mut Reader, content: &Content, argument: &str, edition: &str) {
    for experiment in reader.list(content, "experiments") {
        let summary = format!("The experiment {} is not supported", experiment.span().text());
        let detail = "firma has no experiments. Remove it: optional attributes and validation \
                      rules, which began as experiments, work without it.";
        reader.error(experiment.span(), summary, detail);
    }
    let chosen = content.attribute(argument).map(|attribute| &attribute.expr);
    if let Some(expr) = chosen.filter(|expr| expr.as_keyword() != Some(edition)) {
        let summary = format!("The language edition {} is not supported", expr.span().text());
        reader.error(expr.span(), summary, format!("The only one is {edition}, without quotes."));
    }
}

fn provider_meta(reader: &mut Reader, block: &Block, is_override: bool, module: &mut Module) {
    for attribute in block.body.just_attributes().0 {
        reader.diagnostics.collect_result(firma_eval::constant(&attribute.expr));
    }
    let name = label(block, 0);
    provider::check_local_name(reader, &name, &block.span);
    let meta = ProviderMeta { body: block.body.clone(), span: block.span.clone() };
    if let Some(first) = module.provider_metas.insert(name.clone(), meta).filter(|_| !is_override) {
        reader.duplicate(&format!("provider_meta \"{name}\""), &block.span, &first.span);
    }
}
