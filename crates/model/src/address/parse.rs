//! Parses addresses from text and from traversals.

use std::str::FromStr;

use firma_syntax::{Traversal, TraversalStep, parse_traversal};
use firma_value::Str;

use super::*;

type ParseResult<T> = Result<T, &'static str>;

/// A parser over the remaining steps of a traversal.
struct AddressParser<'a>(&'a [TraversalStep]);

impl AddressParser<'_> {
    fn parse_name(&mut self) -> Option<Str> {
        let (TraversalStep::Attr(name), rest) = self.0.split_first()? else { return None };
        self.0 = rest;
        Some(name.clone())
    }

    fn consume_keyword(&mut self, expected_keyword: &str) -> bool {
        matches!(self.0.first(), Some(TraversalStep::Attr(name)) if &**name == expected_keyword)
            && self.parse_name().is_some()
    }

    fn parse_key(&mut self) -> ParseResult<InstanceKey> {
        let key = match self.0.first() {
            Some(TraversalStep::Key(name)) => {
                InstanceKey::Name(firma_value::normalize(name).into())
            }
            Some(TraversalStep::Index(digits)) => InstanceKey::Index(
                digits.parse().map_err(|_| "an index must be a non-negative integer")?,
            ),
            _ => return Ok(InstanceKey::None),
        };
        self.0 = &self.0[1..];
        Ok(key)
    }

    fn parse_module(&mut self) -> ParseResult<ModuleInstance> {
        let mut steps = Vec::new();
        while self.consume_keyword("module") {
            let call = self.parse_name().ok_or("expected a module name after \"module.\"")?;
            steps.push(ModuleStep { call, key: self.parse_key()? });
        }
        Ok(steps.into_iter().collect())
    }

    fn parse_target(&mut self) -> ParseResult<Target> {
        let module = self.parse_module()?;
        if self.0.is_empty() {
            return Ok(Target::Module(module));
        }
        let mode = if self.consume_keyword("data") {
            Mode::Data
        } else if self.consume_keyword("ephemeral") {
            Mode::Ephemeral
        } else {
            self.consume_keyword("resource");
            Mode::Managed
        };
        let (type_name, name) =
            self.parse_name().zip(self.parse_name()).ok_or("expected a resource type and name")?;
        let resource = ResourceAddr { module, name: ResourceName { mode, type_name, name } };
        Ok(match self.parse_key()? {
            InstanceKey::None => Target::Resource(resource),
            key => Target::Instance(InstanceAddr { resource, key }),
        })
    }

    fn parse_provider(&mut self) -> ParseResult<(ProviderConfig, InstanceKey)> {
        let module = self.parse_module()?.path();
        if !self.consume_keyword("provider") {
            return Err("expected the keyword \"provider\"");
        }
        let source = match self.parse_key()? {
            InstanceKey::Name(source) => source.to_string(),
            // States from before Terraform 0.13 have a local name instead of a source address.
            _ => ProviderSource::from_local_name(
                &self.parse_name().ok_or("expected a provider name")?,
            )
            .to_string(),
        };
        let source = source.parse().map_err(|_| "the provider source is malformed")?;
        let alias = self.parse_name();
        Ok((ProviderConfig { module, source, alias }, self.parse_key()?))
    }
}

fn parse_steps<T>(
    traversal: &Traversal,
    parse_address: impl FnOnce(&mut AddressParser) -> ParseResult<T>,
) -> ParseResult<T> {
    let root = TraversalStep::Attr(traversal.root.clone());
    let all_steps: Vec<_> = [root].into_iter().chain(traversal.steps.iter().cloned()).collect();
    let mut parser = AddressParser(&all_steps);
    let address = parse_address(&mut parser)?;
    if parser.0.is_empty() { Ok(address) } else { Err("unexpected text after the address") }
}

fn parse_text<T>(
    text: &str,
    address_kind: &str,
    parse_address: impl FnOnce(&mut AddressParser) -> ParseResult<T>,
) -> Result<T, AddressError> {
    parse_traversal(text)
        .map_err(|_| "write names with dots between them, and keys as [0] or [\"key\"]")
        .and_then(|traversal| parse_steps(&traversal, parse_address))
        .map_err(|reason| AddressError::new(text, address_kind, reason))
}

impl Target {
    pub fn from_traversal(traversal: &Traversal) -> Result<Self, AddressError> {
        parse_steps(traversal, |parser| parser.parse_target())
            .map_err(|reason| AddressError::new(traversal.span.text(), "address", reason))
    }

    /// Converts to an instance address. A resource converts to its instance without a key, and a
    /// module to `None`.
    pub fn into_instance(self) -> Option<InstanceAddr> {
        match self {
            Self::Module(_) => None,
            Self::Resource(resource) => Some(InstanceAddr { resource, key: InstanceKey::None }),
            Self::Instance(instance) => Some(instance),
        }
    }
}

impl ProviderConfig {
    /// Parses an address that may end in the key of a provider instance.
    pub fn parse_instance(text: &str) -> Result<(Self, InstanceKey), AddressError> {
        parse_text(text, "provider address", |parser| parser.parse_provider())
    }
}

impl FromStr for ProviderConfig {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        Self::parse_instance(text).map(|(config, _)| config)
    }
}

impl FromStr for Target {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        parse_text(text, "address", |parser| parser.parse_target())
    }
}

impl FromStr for InstanceAddr {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        parse_text(text, "resource instance address", |parser| {
            parser
                .parse_target()?
                .into_instance()
                .ok_or("expected a resource instance, found a module")
        })
    }
}

impl FromStr for ResourceAddr {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        parse_text(text, "resource address", |parser| match parser.parse_target()? {
            Target::Resource(resource) => Ok(resource),
            _ => Err("expected a resource, found a module or a resource instance"),
        })
    }
}

/// Old states store dependencies with instance keys, which are discarded.
impl FromStr for ConfigResource {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        text.parse::<InstanceAddr>().map(|instance| instance.resource.config())
    }
}

impl FromStr for ModuleInstance {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        match text {
            "" => Ok(Self::root()),
            _ => parse_text(text, "module address", |parser| parser.parse_module()),
        }
    }
}

impl FromStr for ModulePath {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        text.parse::<ModuleInstance>().map(|module| module.path())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_round_trip_through_display() {
        for text in [
            "aws_vpc.main",
            "data.aws_ami.base[0]",
            r#"module.a["x.y\"[0]"].module.b[2].ephemeral.random_password.p["$${t}"]"#,
            "module.a",
        ] {
            assert_eq!(text.parse::<Target>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn malformed_addresses_are_rejected() {
        for text in ["aws_vpc", "module", "a.b.c", "a.b[1.5]", "not an address", "data.a", ""] {
            assert!(text.parse::<Target>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_module_without_a_key_covers_all_its_instances() {
        let addr = r#"module.m["x"].a.b[0]"#.parse().unwrap();
        let covers = |target: &str| target.parse::<Target>().unwrap().contains(&addr);
        assert!(covers("module.m") && covers(r#"module.m["x"]"#) && covers(r#"module.m["x"].a.b"#));
        assert!(!covers(r#"module.m["y"]"#) && !covers("a.b") && !covers("module.m.module.n"));
    }

    #[test]
    fn default_hosts_compare_equal_and_are_preserved_in_display() {
        let text = r#"module.m.provider["registry.terraform.io/hashicorp/aws"].west"#;
        let config: ProviderConfig = text.parse().unwrap();
        assert_eq!(config.to_string(), text);
        assert_eq!(config, "module.m.provider.aws.west".parse().unwrap());
        assert_ne!(config.source, "example.com/hashicorp/aws".parse().unwrap());
    }
}
