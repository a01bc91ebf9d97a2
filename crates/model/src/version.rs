//! Versions of providers and modules, and the constraints that select them.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

/// The OpenTofu release whose behaviour and formats firma follows. It is the `terraform_version` of
/// states and JSON documents, from which providers and clients detect features.
pub const REFERENCE_VERSION: &str = "1.11.5";

/// A semantic version. A missing minor or patch number is zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Version {
    numbers: [u64; 3],
    prerelease: Box<str>,
    build: Box<str>,
}

impl Version {
    /// A release, with no prerelease or build suffix.
    pub fn new(major: u64, minor: u64, patch: u64) -> Self {
        Self { numbers: [major, minor, patch], ..Self::default() }
    }

    /// Whether the version has a prerelease suffix, such as `-beta1`.
    pub fn is_prerelease(&self) -> bool {
        !self.prerelease.is_empty()
    }

    /// Also returns the number of components in `text`, which determines the meaning of `~>`.
    fn parse_with_component_count(text: &str) -> Result<(Self, usize), String> {
        let invalid_version_error =
            || format!("{text:?} is not a version such as 1.2.3 or 1.2.3-beta1");
        let (rest, build) =
            split_suffix(text.trim_prefix('v'), '+').ok_or_else(invalid_version_error)?;
        let (rest, prerelease) = split_suffix(rest, '-').ok_or_else(invalid_version_error)?;
        let mut numbers = [0; 3];
        let mut component_count = 0;
        for part in rest.split('.') {
            *numbers.get_mut(component_count).ok_or_else(invalid_version_error)? =
                part.parse().map_err(|_| invalid_version_error())?;
            component_count += 1;
        }
        Ok((Self { numbers, prerelease: prerelease.into(), build: build.into() }, component_count))
    }

    /// Compares by semantic versioning precedence, which ignores the build suffix.
    fn compare_precedence(&self, other: &Self) -> Ordering {
        self.numbers
            .cmp(&other.numbers)
            .then_with(|| other.is_prerelease().cmp(&self.is_prerelease()))
            .then_with(|| {
                parse_identifiers(&self.prerelease).cmp(parse_identifiers(&other.prerelease))
            })
    }
}

/// Splits `text` at `separator`. Returns `None` if the suffix is malformed.
fn split_suffix(text: &str, separator: char) -> Option<(&str, &str)> {
    let Some((head, suffix)) = text.split_once(separator) else { return Some((text, "")) };
    let is_valid_identifier = |part: &str| {
        !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    suffix.split('.').all(is_valid_identifier).then_some((head, suffix))
}

/// `Ok` sorts before `Err`, as numeric identifiers do before the others.
fn parse_identifiers(prerelease: &str) -> impl Iterator<Item = Result<u64, &str>> {
    prerelease.split('.').map(|part| part.parse().map_err(|_| part))
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        self.compare_precedence(other)
            .then_with(|| (&self.prerelease, &self.build).cmp(&(&other.prerelease, &other.build)))
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse_with_component_count(text).map(|(version, _)| version)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.numbers;
        write!(f, "{major}.{minor}.{patch}")?;
        for (separator, suffix) in [('-', &self.prerelease), ('+', &self.build)] {
            if !suffix.is_empty() {
                write!(f, "{separator}{suffix}")?;
            }
        }
        Ok(())
    }
}

/// The variants are in the order in which a lock file lists constraints on the same version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Operator {
    Greater,
    GreaterOrEqual,
    Equal,
    SameMinor,
    SameMajor,
    LessOrEqual,
    Less,
    NotEqual,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Constraint {
    version: Version,
    operator: Operator,
}

impl Constraint {
    /// `major_only_operator` is the meaning of `~>` before a version with one component.
    fn parse(text: &str, major_only_operator: Operator) -> Result<Self, String> {
        let number = text.trim_start_matches(['<', '>', '=', '!', '~', '^']);
        let symbol = text.strip_suffix(number).unwrap_or_default();
        let (version, component_count) = Version::parse_with_component_count(number.trim_start())?;
        let operator = match symbol {
            "" | "=" => Operator::Equal,
            "!=" => Operator::NotEqual,
            ">" => Operator::Greater,
            ">=" => Operator::GreaterOrEqual,
            "<" => Operator::Less,
            "<=" => Operator::LessOrEqual,
            "~>" if component_count == 3 => Operator::SameMinor,
            "~>" if component_count == 1 => major_only_operator,
            "~>" => Operator::SameMajor,
            _ => {
                return Err(format!(
                    "{symbol:?} is not one of the operators =, !=, >, >=, <, <= and ~>"
                ));
            }
        };
        Ok(Self { version, operator })
    }

    fn allows(&self, version: &Version) -> bool {
        let order = version.compare_precedence(&self.version);
        let has_same_prefix =
            |count| version.numbers.iter().take(count).eq(self.version.numbers.iter().take(count));
        match self.operator {
            Operator::Greater => order.is_gt(),
            Operator::GreaterOrEqual => order.is_ge(),
            Operator::Equal => order.is_eq(),
            Operator::SameMinor => order.is_ge() && has_same_prefix(2),
            Operator::SameMajor => order.is_ge() && has_same_prefix(1),
            Operator::LessOrEqual => order.is_le(),
            Operator::Less => order.is_lt(),
            Operator::NotEqual => order.is_ne(),
        }
    }
}

impl fmt::Display for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let symbol = match self.operator {
            Operator::Greater => "> ",
            Operator::GreaterOrEqual => ">= ",
            Operator::Equal => "",
            Operator::SameMinor => "~> ",
            Operator::SameMajor => {
                let [major, minor, _] = self.version.numbers;
                return write!(f, "~> {major}.{minor}");
            }
            Operator::LessOrEqual => "<= ",
            Operator::Less => "< ",
            Operator::NotEqual => "!= ",
        };
        write!(f, "{symbol}{}", self.version)
    }
}

/// A conjunction of version constraints, such as `>= 1.2, < 2`. The default allows every release.
///
/// `Display` produces the canonical form of a lock file: sorted, deduplicated, with three
/// components.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Constraints(BTreeSet<Constraint>);

impl Constraints {
    /// Parses the `version` of a module call, or a `required_version`. Unlike in a provider
    /// constraint, `~> 3` sets no upper bound.
    pub fn parse_for_module(text: &str) -> Result<Self, String> {
        Self::parse(text, Operator::GreaterOrEqual)
    }

    fn parse(text: &str, major_only_operator: Operator) -> Result<Self, String> {
        let parts = text.split(',').map(|part| Constraint::parse(part.trim(), major_only_operator));
        parts.collect::<Result<_, _>>().map(Self)
    }

    /// Whether there is no constraint.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds the constraints of `other`.
    pub fn merge(&mut self, other: &Self) {
        self.0.extend(other.0.iter().cloned());
    }

    /// Whether `version` satisfies every constraint. A prerelease also requires an exact
    /// constraint.
    pub fn allows(&self, version: &Version) -> bool {
        let is_eligible = !version.is_prerelease()
            || self.0.iter().any(|constraint| constraint.operator == Operator::Equal);
        is_eligible && self.0.iter().all(|constraint| constraint.allows(version))
    }
}

impl FromStr for Constraints {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        Self::parse(text, Operator::SameMajor)
    }
}

impl fmt::Display for Constraints {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, constraint) in self.0.iter().enumerate() {
            write!(f, "{}{constraint}", if index == 0 { "" } else { ", " })?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(constraints: &str, version: &str) -> bool {
        constraints.parse::<Constraints>().unwrap().allows(&version.parse().unwrap())
    }

    #[test]
    fn pessimistic_constraint_allows_only_the_last_component_to_increase() {
        assert!(
            allows("~> 1.2", "1.9.0") && !allows("~> 1.2", "2.0.0") && !allows("~> 1.2", "1.1.9")
        );
        assert!(allows("~> 1.2.3", "1.2.9") && !allows("~> 1.2.3", "1.3.0"));
        assert!(allows("~>1", "1.9.0") && !allows("~>1", "2.0.0"));
    }

    #[test]
    fn major_only_pessimistic_module_constraint_has_no_upper_bound() {
        let allows = |text, major| {
            Constraints::parse_for_module(text).unwrap().allows(&Version::new(major, 1, 0))
        };
        assert!(allows("~> 3", 5) && !allows("~> 3", 2) && !allows("~> 3.0", 5));
    }

    #[test]
    fn prerelease_requires_an_exact_constraint() {
        assert!(allows("2.0.0-rc.1", "2.0.0-rc.1"));
        assert!(!allows(">= 1.0", "2.0.0-rc.1") && !allows("", "2.0.0-rc.1"));
    }

    #[test]
    fn versions_sort_by_semantic_precedence() {
        let ordered = [
            "1.0.0-2",
            "1.0.0-alpha",
            "1.0.0-alpha.2",
            "1.0.0-alpha.10",
            "1.0.0",
            "1.2.0",
            "1.10.0",
        ];
        assert!(ordered.map(|text| text.parse::<Version>().unwrap()).is_sorted());
    }

    #[test]
    fn constraints_display_as_in_a_lock_file() {
        let constraints: Constraints =
            "< 4, ~> 3, >=2.1, = 3.2.1, >= 2.1.0, != 3.0.0".parse().unwrap();
        assert_eq!(constraints.to_string(), ">= 2.1.0, ~> 3.0, != 3.0.0, 3.2.1, < 4.0.0");
    }

    #[test]
    fn malformed_constraints_are_rejected() {
        for text in ["latest", "^1.0", "=> 1", ">= 1 < 2", "1.2.3.4", "1.0,", "1.0.0-", "1.x"] {
            assert!(text.parse::<Constraints>().is_err(), "{text}");
        }
    }
}
