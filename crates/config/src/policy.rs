//! `firma.hcl`, the standing settings of the guard and of the state's history.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use firma_model::{AddressPattern, AllowRule, AutoMove, Policy, RediscoverRule};
use firma_syntax::{
    Block, BodySchema, Content, Diagnostics, ExprKind, SourceFile, Span, is_identifier, parse_file,
};

use crate::load::{read_source, unreadable_folder};
use crate::parse::Reader;

const FILE_NAME: &str = "firma.hcl";

/// `defaults`, with the nearest `firma.hcl` laid over them. The search goes from the root module up
/// to the top of its git repository. Outside a repository, only the root module's folder counts.
pub fn load(root: &Path, defaults: Policy) -> Result<Policy, Diagnostics> {
    let root = root.canonicalize().map_err(|error| unreadable_folder("folder", root, &error))?;
    let top = root.ancestors().position(|dir| dir.join(".git").exists()).unwrap_or(0);
    let mut dirs = root.ancestors().take(top + 1).enumerate();
    // A link that leads nowhere counts as found, so that it is reported.
    let found = dirs.find(|(_, dir)| dir.join(FILE_NAME).symlink_metadata().is_ok());
    let Some((levels, dir)) = found else { return Ok(defaults) };
    let shown: PathBuf = std::iter::repeat_n("..", levels).chain([FILE_NAME]).collect();
    parse(&read_source(&dir.join(FILE_NAME), shown.to_string_lossy().into_owned())?, defaults)
}

/// `policy`, with the settings and rules of `file` laid over it.
pub fn parse(file: &Arc<SourceFile>, mut policy: Policy) -> Result<Policy, Diagnostics> {
    let (body, syntax) = parse_file(file);
    syntax.into_result(())?;
    let inherit = "inherit_create_before_destroy";
    let schema = BodySchema::new().optional("guard").optional("converge").optional(inherit);
    let schema = schema.optional("remote_state_history").optional("auto_move");
    let schema = schema.block("allow", &["kind"]).block("keep", &[]).block("rediscover", &["type"]);
    let mut reader = Reader::default();
    let content = reader.content(&body, &schema);
    policy.guard = setting(&mut reader, &content, "guard").unwrap_or(policy.guard);
    policy.converge = setting(&mut reader, &content, "converge").unwrap_or(policy.converge);
    if let Some(inherits) = reader.flag(&content, inherit) {
        policy.inherit_create_before_destroy = inherits;
    }
    if let Some(is_enabled) = reader.flag(&content, "remote_state_history") {
        policy.remote_state_history = is_enabled;
    }
    if reader.flag(&content, "auto_move") == Some(true) {
        policy.auto_move = AutoMove::Named;
    }
    for block in &content.blocks {
        match &*block.kind {
            "allow" => policy.allow.extend(allow(&mut reader, block).into_iter().flatten()),
            "keep" => {
                let content = reader.content(&block.body, &BodySchema::new().required("addresses"));
                policy.keep_rules.extend(patterns(&mut reader, &content));
            }
            _ => {
                let Some(rule) = rediscover(&mut reader, block) else { continue };
                if let Some(first) =
                    policy.rediscover.iter().find(|it| it.type_name == rule.type_name)
                {
                    reader.duplicate(
                        &format!("rediscover \"{}\"", rule.type_name),
                        &rule.span,
                        &first.span,
                    );
                }
                policy.rediscover.push(rule);
            }
        }
    }
    reader.diagnostics.into_result(policy)
}

fn word<T: FromStr<Err: Display>>(
    reader: &mut Reader,
    text: &str,
    what: &str,
    span: &Span,
) -> Option<T> {
    let invalid = |why| reader.error(span, format!("Invalid {what}"), format!("{why}."));
    text.parse().map_err(invalid).ok()
}

fn setting<T: FromStr<Err: Display>>(
    reader: &mut Reader,
    content: &Content,
    name: &str,
) -> Option<T> {
    let text = reader.text(content, name)?;
    word(reader, &text, name, content.attribute(name)?.expr.span())
}

fn patterns(reader: &mut Reader, content: &Content) -> Vec<AddressPattern> {
    let items = reader.list(content, "addresses").iter();
    let patterns = items.filter_map(|item| {
        let text = reader.text_of(item, "address")?;
        word(reader, &text, "address", item.span())
    });
    patterns.collect()
}

/// Without `addresses` a rule covers every object, as its flag does without an address.
fn allow(reader: &mut Reader, block: &Block) -> Option<Vec<AllowRule>> {
    let content = reader.content(&block.body, &BodySchema::new().optional("addresses"));
    let patterns = match content.attribute("addresses") {
        Some(_) => patterns(reader, &content).into_iter().map(Some).collect(),
        None => vec![None],
    };
    let label = block.labels.first()?;
    let kind = word(reader, &label.text, "kind of consent", &label.span)?;
    Some(patterns.into_iter().map(|pattern| AllowRule { kind, pattern }).collect())
}

fn rediscover(reader: &mut Reader, block: &Block) -> Option<RediscoverRule> {
    let content =
        reader.content(&block.body, &BodySchema::new().required("command").required("match"));
    let label = block.labels.first()?;
    if !is_identifier(&label.text) {
        let detail =
            "A rule is for one resource type, such as \"aws_instance\", not for an address.";
        reader.error(&label.span, format!("Invalid resource type {:?}", label.text), detail);
    }
    let names = reader.list(&content, "match").iter();
    let matching: Vec<_> =
        names.filter_map(|it| Some(reader.text_of(it, "match")?.into())).collect();
    let list = &content.attribute("match")?.expr;
    if list.as_list().is_some_and(<[_]>::is_empty) {
        let detail = "Name at least one attribute, or any object would pass for the successor.";
        reader.error(list.span(), "Invalid match", detail);
    }
    let command = content.attribute("command")?.expr.clone();
    let is_text = matches!(command.kind(), ExprKind::String(_) | ExprKind::Template(_));
    if is_text || command.as_list().is_some_and(<[_]>::is_empty) {
        let detail = "It is a list of a program and its arguments, which no shell sees.";
        reader.error(command.span(), "Invalid command", detail);
    }
    for other in command.traversals().iter().filter(|traversal| &*traversal.root != "self") {
        let detail = format!("It can read only self, the object as last known, and not {other}.");
        reader.error(&other.span, "Invalid command", detail);
    }
    Some(RediscoverRule {
        type_name: label.text.clone(),
        command,
        match_attributes: matching,
        span: block.span.clone(),
    })
}
