//! Where tokens are kept: the environment, the CLI configuration, a file, or a helper program.

use std::fmt;
use std::fs::DirEntry;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use firma_model::Version;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json, json};

use super::Host;
use crate::cli_config::Access;
use crate::files::write_with_mode;

/// A bearer token, which shows in no message.
#[derive(Clone)]
pub(crate) struct Token(String);

impl Token {
    pub(crate) fn new(text: &str) -> Self {
        Self(text.trim().to_owned())
    }

    pub(super) fn reveal(&self) -> &str {
        &self.0
    }

    fn within(credentials: &Json) -> Option<Self> {
        credentials.get("token")?.as_str().map(Self::new)
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(token)")
    }
}

/// A host's token. An error is a sentence.
pub(super) fn find(access: &Access, host: &Host) -> Result<Option<Token>, String> {
    let configured = || access.tokens.get(host).map(|(token, _)| token.clone());
    if let Some(token) = in_environment(host).or_else(configured) {
        return Ok(Some(token));
    }
    match Store::of(access, host)? {
        Some(Store::File(path)) => {
            Ok(CredentialsFile::read(path)?.take(host).as_ref().and_then(Token::within))
        }
        Some(Store::Helper(helper)) => {
            let answer = serde_json::from_slice(&helper.run("get", host, "")?);
            Ok(Token::within(
                &answer.map_err(|_| format!("{helper} does not print a JSON object."))?,
            ))
        }
        None => Ok(None),
    }
}

/// Of several variables for one host, the last counts.
pub(super) fn in_environment(host: &Host) -> Option<Token> {
    let variables = std::env::vars_os().filter_map(|(name, value)| {
        let is_for_host = Host::from_variable(name.to_str()?)? == *host;
        (is_for_host && !value.is_empty()).then(|| Token::new(&value.to_string_lossy()))
    });
    variables.last()
}

/// A place that `login` and `logout` can change.
pub(super) enum Store<'a> {
    File(&'a Path),
    Helper(Helper<'a>),
}

impl<'a> Store<'a> {
    /// The file if it knows the host, or else the helper, or else the file.
    pub(super) fn of(access: &'a Access, host: &Host) -> Result<Option<Self>, String> {
        let file = access.credentials_file.as_deref();
        let is_in_file =
            file.map(CredentialsFile::read).transpose()?.and_then(|mut it| it.take(host)).is_some();
        Ok(match &access.helper {
            Some((name, arguments)) if !is_in_file => {
                Some(Self::Helper(Helper { name, arguments, dirs: &access.helper_dirs }))
            }
            _ => file.map(Self::File),
        })
    }

    /// Stores a token, or with `None` forgets it.
    pub(super) fn set(&self, host: &Host, token: Option<&Token>) -> Result<(), String> {
        let credentials = token.map(|token| json!({"token": token.reveal()}));
        match (self, credentials) {
            (Self::Helper(helper), Some(it)) => {
                helper.run("store", host, &it.to_string()).map(drop)
            }
            (Self::Helper(helper), None) => helper.run("forget", host, "").map(drop),
            (Self::File(path), credentials) => {
                let mut file = CredentialsFile::read(path)?;
                if file.take(host).is_none() && credentials.is_none() {
                    return Ok(());
                }
                file.credentials.extend(credentials.map(|it| (host.to_string(), it)));
                let written = serde_json::to_vec_pretty(&file).map_err(Into::into);
                written
                    .and_then(|bytes| write_with_mode(path, &bytes, 0o600))
                    .map_err(|error| format!("{} cannot be written: {error}.", path.display()))
            }
        }
    }
}

/// `credentials.tfrc.json`
#[derive(Default, Serialize, Deserialize)]
struct CredentialsFile {
    #[serde(default)]
    credentials: Map<String, Json>,
    #[serde(flatten)]
    other_settings: Map<String, Json>,
}

impl CredentialsFile {
    fn read(path: &Path) -> Result<Self, String> {
        let text = match std::fs::read_to_string(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            read => read.map_err(|error| format!("{} cannot be read: {error}.", path.display()))?,
        };
        match text.trim_start_matches('\u{feff}').trim_end() {
            "" => Ok(Self::default()),
            json => serde_json::from_str(json).map_err(|error| {
                format!(
                    "{}:{}: This is not valid JSON with credentials.",
                    path.display(),
                    error.line()
                )
            }),
        }
    }

    fn take(&mut self, host: &Host) -> Option<Json> {
        let name =
            self.credentials.keys().find(|name| Host::parse(name).as_ref() == Ok(host))?.clone();
        self.credentials.remove(&name)
    }
}

/// The program `terraform-credentials-NAME`.
pub(super) struct Helper<'a> {
    name: &'a str,
    arguments: &'a [String],
    dirs: &'a [PathBuf],
}

impl Helper<'_> {
    /// What it prints.
    fn run(&self, verb: &str, host: &Host, input: &str) -> Result<Vec<u8>, String> {
        let mut command = Command::new(self.program()?);
        command.args(self.arguments).arg(verb).arg(host.to_string());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let output = command.spawn().and_then(|mut child| {
            // A helper that ends without reading explains itself by its status.
            drop(child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes())));
            child.wait_with_output()
        });
        let output = output.map_err(|error| format!("{self} cannot be run: {error}."))?;
        let complaint = || {
            format!("{self} failed for {host}: {}", String::from_utf8_lossy(&output.stderr).trim())
        };
        if output.status.success() { Ok(output.stdout) } else { Err(complaint()) }
    }

    /// Its file's name may end in a version, such as `_v1.2.0` or `_v1.2.0_x4`.
    fn program(&self) -> Result<PathBuf, String> {
        let name = format!("terraform-credentials-{}", self.name);
        let with_version = |file: DirEntry| {
            let version = match file.file_name().to_str()?.strip_prefix(&name)? {
                "" => None,
                rest => rest.strip_prefix("_v")?.split('_').next()?.parse::<Version>().ok(),
            };
            Some((version, file.path()))
        };
        let newest_in = |dir: &PathBuf| {
            let (_, path) =
                std::fs::read_dir(dir).ok()?.flatten().filter_map(with_version).max()?;
            Some(path)
        };
        let missing = || {
            format!("{self} is not installed. Put the program {name} in ~/.terraform.d/plugins.")
        };
        self.dirs.iter().find_map(newest_in).ok_or_else(missing)
    }
}

impl fmt::Display for Helper<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "The credentials helper {:?}", self.name)
    }
}
