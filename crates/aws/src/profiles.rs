//! The shared files, `~/.aws/config` and `~/.aws/credentials`.

use std::collections::BTreeMap;
use std::io::ErrorKind;

use crate::config::{read_file, variable};
use crate::{Config, Error};

/// The settings under one heading. A nested one is named `OUTER.INNER`.
#[derive(Default)]
pub(crate) struct Section {
    settings: BTreeMap<String, String>,
    /// The last configuration file that has this heading.
    pub file: String,
}

impl Section {
    pub fn get(&self, name: &str) -> Option<String> {
        self.settings.get(name).filter(|value| !value.is_empty()).cloned()
    }
}

/// All files as one, in which later ones override earlier ones.
#[derive(Default)]
pub(crate) struct Profiles {
    /// By headings such as `profile default` and `services local`.
    sections: BTreeMap<String, Section>,
    /// The profile that the user named, if any.
    pub chosen: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Config,
    Credentials,
}

impl Profiles {
    pub fn read(config: &Config) -> Result<Self, Error> {
        let chosen = (config.profile.clone())
            .or_else(|| variable("AWS_PROFILE"))
            .or_else(|| variable("AWS_DEFAULT_PROFILE"));
        let mut profiles = Self { chosen, ..Self::default() };
        let usual = |name, path: &str| [variable(name).unwrap_or_else(|| path.to_owned())];
        for (kind, given, usual) in [
            (Kind::Config, &config.shared_config_files, usual("AWS_CONFIG_FILE", "~/.aws/config")),
            (
                Kind::Credentials,
                &config.shared_credentials_files,
                usual("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"),
            ),
        ] {
            for path in if given.is_empty() { &usual } else { &given[..] } {
                match read_file(path) {
                    Ok(bytes) => profiles.add(kind, path, &String::from_utf8_lossy(&bytes)),
                    Err(error) if error.kind() == ErrorKind::NotFound => {}
                    Err(error) => return Err(Error::new(format!("{path}: {error}"))),
                }
            }
        }
        Ok(profiles)
    }

    pub fn named(&self, name: &str) -> Option<&Section> {
        self.sections.get(&format!("profile {name}"))
    }

    pub fn current_name(&self) -> &str {
        self.chosen.as_deref().unwrap_or("default")
    }

    /// A setting from the environment, as `AWS_NAME`, or else from the current profile.
    pub fn setting(&self, name: &str) -> Option<String> {
        variable(&format!("AWS_{}", name.to_uppercase()))
            .or_else(|| self.named(self.current_name())?.get(name))
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.setting(name).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    /// The address that the current profile's `services` section has for a service.
    pub fn service_endpoint(&self, service: &str) -> Option<String> {
        let services = self.named(self.current_name())?.get("services")?;
        self.sections.get(&format!("services {services}"))?.get(&format!("{service}.endpoint_url"))
    }

    /// This is no ordinary INI: an indented line is nested only below a name that has no value.
    fn add(&mut self, kind: Kind, path: &str, text: &str) {
        let (mut section, mut outer) = (None, None);
        for raw in text.trim_start_matches('\u{feff}').lines() {
            let comment = [" #", " ;", "\t#", "\t;"].iter().filter_map(|it| raw.find(it)).min();
            let line = raw[..comment.unwrap_or(raw.len())].trim();
            if line.starts_with(['#', ';']) {
                continue;
            }
            if let Some((heading, _)) = line.strip_prefix('[').and_then(|it| it.split_once(']')) {
                let mut heading = heading.split_whitespace().collect::<Vec<_>>().join(" ");
                if kind == Kind::Credentials || heading == "default" {
                    heading = format!("profile {heading}");
                }
                let found = self.sections.entry(heading).or_default();
                if kind == Kind::Config {
                    path.clone_into(&mut found.file);
                }
                (section, outer) = (Some(found), None);
            } else if let (Some(section), Some((name, value))) =
                (&mut section, line.split_once('='))
            {
                let (mut name, value) = (name.trim().to_lowercase(), value.trim());
                match &outer {
                    Some(outer) if raw.starts_with([' ', '\t']) => name = format!("{outer}.{name}"),
                    _ => outer = value.is_empty().then(|| name.clone()),
                }
                let unquoted = value.strip_circumfix('"', '"');
                let value = unquoted.filter(|it| !it.contains('"')).unwrap_or(value);
                section.settings.insert(name, value.to_owned());
            }
        }
    }
}

#[test]
fn files_are_read_as_people_write_them() {
    let mut profiles = Profiles::default();
    let config = "\u{feff}[default]\r\n  Region = a # note\r\n  services = x\r\n# role_arn = no\r\n\
                  [services  x]\r\ns3 =\r\n  endpoint_url = http://s3#1\r\n[profile p]\nregion=\"b\"";
    profiles.add(Kind::Config, "one", config);
    profiles.add(Kind::Credentials, "two", "[p]\naws_access_key_id = k=");
    let get = |profile, name| profiles.named(profile).unwrap().get(name).unwrap_or_default();
    assert_eq!([get("default", "region"), get("default", "role_arn")], ["a", ""]);
    assert_eq!([get("p", "region"), get("p", "aws_access_key_id")], ["b", "k="]);
    assert_eq!(profiles.service_endpoint("s3").unwrap(), "http://s3#1");
}
