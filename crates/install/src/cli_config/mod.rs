//! The user's CLI configuration: how providers are installed, and how hosts are reached.

mod access;
mod locations;
mod syntax;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use firma_model::{OPENTOFU_HOST, ProviderSource};
use firma_syntax::{Diagnostic, Diagnostics, SourceFile, did_you_mean};

use crate::providers::{Origin, parse_mirror_url};
pub(crate) use access::Access;
use locations::Environment;
use syntax::{Item, Node, mistake};

/// The settings of the CLI configuration that bear on installing. The default has no way to install
/// anything.
#[derive(Clone, Debug, Default)]
pub struct CliConfig {
    pub(crate) methods: Vec<Method>,
    pub(crate) dev_overrides: BTreeMap<ProviderSource, PathBuf>,
    pub(crate) plugin_cache_dir: Option<PathBuf>,
    /// `plugin_cache_may_break_dependency_lock_file`
    cache_needs_no_checksum: bool,
    pub(crate) access: Access,
    /// Whether the methods were implied. A provider that a local folder offers is then sought
    /// nowhere else.
    pub(crate) implied: bool,
    missing_file: Option<PathBuf>,
}

/// One block of `provider_installation`.
#[derive(Clone, Debug)]
pub(crate) struct Method {
    pub origin: Origin,
    include: Vec<Pattern>,
    exclude: Vec<Pattern>,
}

impl Method {
    pub(crate) fn for_all(origin: Origin) -> Self {
        Self { origin, include: Vec::new(), exclude: Vec::new() }
    }

    pub(crate) fn applies_to(&self, source: &ProviderSource) -> bool {
        let any_of = |patterns: &[Pattern]| patterns.iter().any(|pattern| pattern.matches(source));
        (self.include.is_empty() || any_of(&self.include)) && !any_of(&self.exclude)
    }
}

/// A provider's source in which any part may be `*`.
#[derive(Clone, Debug)]
struct Pattern(ProviderSource);

impl Pattern {
    fn parse(text: &str) -> Option<Self> {
        let lower = text.to_lowercase();
        let (host, namespace, name) = match *lower.split('/').collect::<Vec<_>>() {
            [namespace, name] => (OPENTOFU_HOST, namespace, name),
            [host, namespace, name] => (host, namespace, name),
            _ => return None,
        };
        let is_valid = |part: &&str| *part == "*" || !(part.is_empty() || part.contains('*'));
        let source =
            ProviderSource { host: host.into(), namespace: namespace.into(), name: name.into() };
        [host, namespace, name].iter().all(is_valid).then_some(Self(source))
    }

    fn matches(&self, source: &ProviderSource) -> bool {
        let fits = |pattern: &str, part: &str| pattern == "*" || pattern == part;
        (fits(&self.0.host, &source.host)
            || (self.0.has_default_host() && source.has_default_host()))
            && fits(&self.0.namespace, &source.namespace)
            && fits(&self.0.name, &source.name)
    }
}

impl CliConfig {
    /// Reads the files that the environment leads to. Call it before changing the working folder,
    /// from which the implied mirror `terraform.d/plugins` is found.
    pub fn load() -> Result<Self, Diagnostics> {
        Self::load_from(&|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
    }

    /// Like [`Self::load`], with a function that gives the environment's variables.
    pub fn load_from(env: &dyn Fn(&str) -> Option<String>) -> Result<Self, Diagnostics> {
        let mut config = Self { implied: true, ..Self::default() };
        let files = match locations::named_file(env) {
            Some(file) if file.exists() => vec![file],
            Some(file) => {
                config.missing_file = Some(file);
                Vec::new()
            }
            None => locations::usual_files(env),
        };
        files.iter().try_for_each(|file| config.read(file, env))?;
        if config.implied {
            let mirrors = locations::implied_mirrors(env).into_iter().map(Origin::Filesystem);
            config.methods =
                mirrors.chain([Origin::Registry { retries: None }]).map(Method::for_all).collect();
        }
        config.plugin_cache_dir =
            env("TF_PLUGIN_CACHE_DIR").map(PathBuf::from).or(config.plugin_cache_dir);
        config.cache_needs_no_checksum |=
            env("TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE").is_some_and(|it| it != "0");
        config.access.add_environment(env)?;
        Ok(config)
    }

    /// Whether the user has a plugin cache, and lets it serve what no checksum vouches for.
    pub(crate) fn trusts_plugin_cache(&self) -> bool {
        self.cache_needs_no_checksum && self.plugin_cache_dir.is_some()
    }

    /// What a command that installs or runs providers should tell the user.
    pub fn warnings(&self) -> Diagnostics {
        let missing = self.missing_file.iter().map(|file| {
            let detail =
                format!("TF_CLI_CONFIG_FILE names {}, which does not exist.", file.display());
            Diagnostic::warning("Missing CLI configuration", detail)
        });
        let list: String = self
            .dev_overrides
            .iter()
            .map(|(source, dir)| format!("\n  {} in {}", source.to_short_string(), dir.display()))
            .collect();
        let overrides = (!list.is_empty()).then(|| {
            let detail = format!(
                "These providers are used without regard to their versions or checksums:{list}"
            );
            Diagnostic::warning("Provider development overrides are in effect", detail)
        });
        missing.chain(overrides).collect()
    }

    /// Settings that firma has no use for are passed over, since the other tools read the same file.
    fn read(&mut self, path: &Path, env: Environment) -> Result<(), Diagnostic> {
        let bytes = std::fs::read(path).map_err(|error| {
            Diagnostic::error(
                "Unreadable CLI configuration",
                format!("{}: {error}.", path.display()),
            )
        })?;
        let file = SourceFile::from_bytes(path.display().to_string(), bytes)?;
        for item in syntax::parse(&file)? {
            match item.name.as_str() {
                "provider_installation" if !self.implied => {
                    return Err(mistake(
                        &file,
                        item.at,
                        "There can be only one provider_installation block.",
                    ));
                }
                "provider_installation" => {
                    self.implied = false;
                    item.value
                        .items()
                        .into_iter()
                        .try_for_each(|method| self.add_method(&file, method))?;
                }
                "plugin_cache_dir" => {
                    let dir = expand_variables(text(&file, &item)?, env);
                    self.plugin_cache_dir.get_or_insert(dir.into());
                }
                "plugin_cache_may_break_dependency_lock_file" => {
                    self.cache_needs_no_checksum = text(&file, &item)? == "true";
                }
                _ => self.access.read(&file, &item)?,
            }
        }
        Ok(())
    }

    fn add_method(&mut self, file: &SourceFile, block: &Item) -> Result<(), Diagnostic> {
        let bodies = match &block.value {
            Node::List(bodies) => bodies.iter().collect(),
            body => vec![body],
        };
        for items in bodies.into_iter().map(Node::items) {
            let find = |name: &str| items.iter().find(|item| item.name == name);
            let required = |name| match find(name) {
                Some(item) => text(file, item),
                None => Err(mistake(
                    file,
                    block.at,
                    &format!("A {} block needs the argument {name}.", block.name),
                )),
            };
            let retries = find("download_retry_count").map(|item| count(file, item)).transpose()?;
            let origin = match block.name.as_str() {
                "direct" => Origin::Registry { retries },
                "filesystem_mirror" => Origin::Filesystem(required("path")?.into()),
                "network_mirror" => {
                    let url = parse_mirror_url(required("url")?)
                        .map_err(|why| mistake(file, block.at, &why))?;
                    Origin::NetworkMirror { url, retries }
                }
                "oci_mirror" => required("repository_template").map(|_| Origin::OciMirror)?,
                "dev_overrides" => {
                    for item in items {
                        let source = item.name.parse::<ProviderSource>();
                        let source =
                            source.map_err(|error| mistake(file, item.at, &error.to_string()))?;
                        self.dev_overrides.insert(source, text(file, item)?.into());
                    }
                    continue;
                }
                other => {
                    let known = [
                        "direct",
                        "filesystem_mirror",
                        "network_mirror",
                        "oci_mirror",
                        "dev_overrides",
                    ];
                    let what = format!(
                        "{other:?} is not a way to install providers.{}",
                        did_you_mean(other, known)
                    );
                    return Err(mistake(file, block.at, &what));
                }
            };
            let listed = |name| find(name).map_or(Ok(Vec::new()), |item| patterns(file, item));
            self.methods.push(Method {
                origin,
                include: listed("include")?,
                exclude: listed("exclude")?,
            });
        }
        Ok(())
    }
}

fn text<'a>(file: &SourceFile, item: &'a Item) -> Result<&'a str, Diagnostic> {
    item.value
        .text()
        .ok_or_else(|| mistake(file, item.at, &format!("{} must be a string.", item.name)))
}

fn count(file: &SourceFile, item: &Item) -> Result<u32, Diagnostic> {
    let number = item.value.text().and_then(|text| text.parse().ok());
    number.ok_or_else(|| mistake(file, item.at, &format!("{} must be a whole number.", item.name)))
}

fn patterns(file: &SourceFile, item: &Item) -> Result<Vec<Pattern>, Diagnostic> {
    let parsed = match &item.value {
        Node::List(nodes) => nodes.iter().map(|node| Pattern::parse(node.text()?)).collect(),
        _ => None,
    };
    let what = format!(
        "{} must be a list of patterns such as \"hashicorp/*\" or \"example.com/*/*\".",
        item.name
    );
    parsed.ok_or_else(|| mistake(file, item.at, &what))
}

/// Replaces `$NAME` and `${NAME}`.
fn expand_variables(text: &str, env: Environment) -> String {
    let mut pieces = text.split('$');
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let end =
            piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(piece.len());
        let (name, rest) = piece
            .strip_prefix('{')
            .and_then(|inner| inner.split_once('}'))
            .unwrap_or(piece.split_at(end));
        expanded.extend([&env(name).unwrap_or_default(), rest]);
    }
    expanded
}
