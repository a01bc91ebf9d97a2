//! What gives an object its name: its type, its naming argument, and its parent and location arguments.
//!
//! Schemas do not say what an argument is for, so its name decides. An argument inside a block is
//! written with dots, as in `metadata.name`.

use firma_model::Block;
use firma_value::Value;

use crate::compare;

/// The start of a deprecated type's name, and the start of its successor's.
const DEPRECATED_TYPES: &[(&str, &str)] = &[
    ("aws_alb", "aws_lb"),
    ("aws_elasticsearch_domain", "aws_opensearch_domain"),
    ("aws_s3_bucket_object", "aws_s3_object"),
    ("azurerm_app_service_plan", "azurerm_service_plan"),
    ("azurerm_app_service", "azurerm_web_app"),
    ("azurerm_linux_", "azurerm_"),
    ("azurerm_sql_", "azurerm_mssql_"),
    ("azurerm_windows_", "azurerm_"),
    ("kubernetes_daemonset", "kubernetes_daemon_set"),
];

/// Arguments that name an object of any type, in order of precedence.
const NAMING_ARGUMENTS: &[&str] =
    &["name", "metadata.name", "key", "statement_id", "family", "filename"];
/// The end of a type's name, and an argument that names only objects of such a type.
const TYPED_NAMING_ARGUMENTS: &[(&str, &str)] =
    &[("_bucket", "bucket"), ("_key_pair", "key_name"), ("_realm", "realm"), ("_user", "username")];
const REFERENCE_SUFFIXES: &[&str] = &["_arn", "_id", "_identifier", "_name", "_url"];

/// The last word, before any of `REFERENCE_SUFFIXES`, of an argument that selects a parent or a location.
const SCOPE_WORDS: &[&str] = &[
    "account",
    "bucket",
    "bus",
    "cluster",
    "database",
    "location",
    "namespace",
    "network",
    "parent",
    "project",
    "region",
    "schema",
    "scope",
    "vpc",
    "zone",
];
/// These select a parent only where they are required: an optional `role_arn` is a setting.
const REQUIRED_SCOPE_WORDS: &[&str] =
    &["environment", "group", "instance", "repository", "role", "rule", "user"];
/// A DNS name has one record for each value of these.
const DNS_RECORD_ARGUMENTS: &[&str] = &["set_identifier", "type"];

/// The name that `type_name` shares with its deprecated and versioned forms.
pub(crate) fn get_type_family(type_name: &str) -> String {
    let is_version = |word: &&str| {
        word.strip_prefix('v').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    let words: Vec<_> = type_name.split('_').filter(|word| !is_version(word)).collect();
    let family = words.join("_");
    let successor = DEPRECATED_TYPES
        .iter()
        .find_map(|(old, new)| Some(format!("{new}{}", family.strip_prefix(old)?)));
    successor.unwrap_or(family)
}

/// The arguments that make up the name of an object of one type.
pub(crate) struct NameSchema {
    /// In order of precedence. The first that an object sets is its name.
    pub naming_arguments: Vec<String>,
    /// The parent and location arguments.
    pub scope_arguments: Vec<String>,
}

impl NameSchema {
    pub fn new(type_name: &str, block: &Block) -> Self {
        let family = get_type_family(type_name);
        let metadata = block.blocks.get("metadata").map(|nested| &nested.block.attributes);
        let metadata = metadata
            .into_iter()
            .flatten()
            .map(|(name, attribute)| (format!("metadata.{name}"), attribute));
        let own = block.attributes.iter().map(|(name, attribute)| (name.to_string(), attribute));
        let arguments: Vec<_> =
            own.chain(metadata).filter(|(_, attribute)| attribute.is_argument()).collect();
        let has_argument = |expected: &str| arguments.iter().any(|(name, _)| name == expected);

        let typed = arguments.iter().map(|(name, _)| &**name).filter(|name| {
            // As `function_name` is for `aws_lambda_function`.
            strip_reference_suffix(name).is_some_and(|stem| family.ends_with(&format!("_{stem}")))
                || TYPED_NAMING_ARGUMENTS
                    .iter()
                    .any(|(type_suffix, typed)| name == typed && family.ends_with(type_suffix))
        });
        let general = NAMING_ARGUMENTS.iter().copied().filter(|name| has_argument(name));
        // Beside an `identifier`, `name` is that of a database inside the object.
        let naming_arguments: Vec<String> = match has_argument("identifier") {
            true => vec!["identifier".into()],
            false => typed.chain(general).map(String::from).collect(),
        };

        let is_dns_record = family.ends_with("_record") || family.ends_with("_record_set");
        let scope_arguments = arguments.iter().filter(|(name, attribute)| {
            let stem = strip_reference_suffix(name);
            let word = stem.unwrap_or(name).rsplit(['_', '.']).next().unwrap_or_default();
            let is_scope = SCOPE_WORDS.contains(&word)
                || (attribute.required && (stem.is_some() || REQUIRED_SCOPE_WORDS.contains(&word)))
                || (is_dns_record && DNS_RECORD_ARGUMENTS.contains(&&**name));
            is_scope && !naming_arguments.contains(name)
        });
        let scope_arguments = scope_arguments.map(|(name, _)| name.clone()).collect();
        Self { naming_arguments, scope_arguments }
    }

    /// The first naming argument that `object` has a value for.
    pub fn find_naming_argument(&self, object: &Value) -> Option<&str> {
        let mut names = self.naming_arguments.iter().map(String::as_str);
        names.find(|name| get_argument(object, name).is_some())
    }

    /// Whether two objects that a provider returned are one: they have the same id and the same name.
    pub fn is_same_object(&self, old: &Value, new: &Value) -> bool {
        let is_equal = |name: &str| match (get_argument(old, name), get_argument(new, name)) {
            (Some(old), Some(new)) => compare::alike(old, new),
            (old, new) => old.is_none() && new.is_none(),
        };
        let naming_argument = self.find_naming_argument(new);
        // A file's id is a hash of its content.
        let has_same_id = naming_argument == Some("filename")
            || get_id(old).is_some_and(|id| get_id(new) == Some(id));
        // Revisions, as of a task definition, share an id and differ in their ARN.
        let scope = self.scope_arguments.iter().map(String::as_str);
        has_same_id && naming_argument.into_iter().chain(scope).chain(["arn"]).all(is_equal)
    }
}

/// The `id` of `object`, unless that is a placeholder which all objects of its type share.
pub(crate) fn get_id(object: &Value) -> Option<&str> {
    object.get("id")?.as_str().filter(|id| !matches!(*id, "" | "-" | "none"))
}

/// The value of the argument `name`, unless it is blank.
pub(crate) fn get_argument<'v>(object: &'v Value, name: &str) -> Option<&'v Value> {
    let value = name.split('.').try_fold(object, |value, name| {
        value.elements().and_then(<[_]>::first).unwrap_or(value).get(name)
    });
    value.filter(|value| !compare::is_blank(value))
}

fn strip_reference_suffix(name: &str) -> Option<&str> {
    REFERENCE_SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix))
}

#[cfg(test)]
mod tests {
    use firma_model::Attribute;
    use firma_value::{Type, json};

    use super::*;

    /// A `!` after an argument's name makes it required.
    fn build_schema(type_name: &str, arguments: &str) -> NameSchema {
        let attributes = arguments.split(' ').map(|name| match name.strip_suffix('!') {
            Some(name) => (name, Attribute::required(Type::String)),
            None => (name, Attribute::optional(Type::String)),
        });
        NameSchema::new(type_name, &Block::from_attributes(attributes))
    }

    #[test]
    fn deprecated_and_versioned_types_share_a_family() {
        for (old, new) in [
            ("aws_s3_bucket_object", "aws_s3_object"),
            ("aws_alb_listener", "aws_lb_listener"),
            ("kubernetes_secret", "kubernetes_secret_v1"),
            ("kubernetes_daemonset", "kubernetes_daemon_set_v1"),
            ("google_cloud_run_service", "google_cloud_run_v2_service"),
            ("azurerm_virtual_machine", "azurerm_linux_virtual_machine"),
        ] {
            assert_eq!(get_type_family(old), get_type_family(new));
        }
        assert_eq!(get_type_family("aws_vpc_endpoint"), "aws_vpc_endpoint");
    }

    #[test]
    fn naming_and_scope_arguments_depend_on_the_type() {
        for (type_name, arguments, naming, scope) in [
            ("aws_s3_bucket", "bucket acl region", "bucket", "region"),
            ("aws_s3_object", "bucket! key! kms_key_id", "key", "bucket"),
            ("aws_instance", "key_name ami availability_zone", "", "availability_zone"),
            ("aws_db_instance", "identifier name username", "identifier", ""),
            ("aws_iam_role_policy", "name role! policy!", "name", "role"),
            ("aws_cloudwatch_event_target", "target_id rule! role_arn", "target_id", "rule"),
            ("aws_route53_record", "name! type! zone_id! ttl", "name", "type zone_id"),
            ("aws_api_gateway_model", "name! rest_api_id!", "name", "rest_api_id"),
        ] {
            let schema = build_schema(type_name, arguments);
            assert_eq!(schema.naming_arguments.join(" "), naming, "{type_name}");
            assert_eq!(schema.scope_arguments.join(" "), scope, "{type_name}");
        }
    }

    #[test]
    fn an_equal_id_alone_is_not_the_same_object() {
        let schema = build_schema("aws_thing", "name region size");
        let old = r#"{"id": "a", "name": "a", "region": "east", "arn": "a:1", "size": "1"}"#;
        let is_same_after = |from: &str, to: &str| {
            let [old, new] = [old, &old.replace(from, to)].map(json::decode_implied);
            schema.is_same_object(&old.unwrap(), &new.unwrap())
        };
        assert!(is_same_after(r#""size": "1""#, r#""size": "2""#));
        assert!(!is_same_after("east", "west"));
        assert!(!is_same_after("a:1", "a:2"));
        assert!(!is_same_after(r#""name": "a""#, r#""name": "b""#));
        assert!(!is_same_after(r#""id": "a""#, r#""id": "b""#));
    }
}
