//! The arguments of a provider configuration that select where its objects are.
//!
//! A state holds no provider argument, and many providers do not declare their credentials
//! sensitive. Schemas do not say what an argument is for either, so its name decides.

use firma_value::{Kind, Str, Value};

/// The last word of a location argument's name, apart from a suffix in `IDENTIFIER_SUFFIXES`.
const LOCATION_WORDS: &[&str] = &[
    "account",
    "addr",
    "address",
    "cloud",
    "cluster",
    "compartment",
    "context",
    "database",
    "datacenter",
    "domain",
    "endpoint",
    "env",
    "environment",
    "folder",
    "host",
    "hostname",
    "location",
    "namespace",
    "org",
    "organization",
    "owner",
    "partition",
    "port",
    "profile",
    "project",
    "realm",
    "region",
    "role",
    "server",
    "site",
    "subdomain",
    "subscription",
    "team",
    "tenancy",
    "tenant",
    "uri",
    "url",
    "workspace",
    "zone",
];
const IDENTIFIER_SUFFIXES: &[&str] = &["arn", "id", "name", "number", "ocid"];
/// Kubernetes providers select their cluster by a kubeconfig file.
const LOCATION_NAMES: &[&str] = &["config_path", "config_paths"];
/// The last word of a location argument that names the server, not a scope or an identity on it.
const ENDPOINT_WORDS: &[&str] = &[
    "addr", "address", "cluster", "context", "endpoint", "host", "hostname", "port", "server",
    "uri", "url",
];
/// A name with one of these words is no location, as in `token_url` and `service_account`.
const CREDENTIAL_WORDS: &[&str] = &[
    "auth",
    "credential",
    "key",
    "login",
    "password",
    "proxy",
    "secret",
    "service",
    "token",
    "webhook",
];

/// The path and the text of each location in a marked provider configuration, in order.
/// `None` if one of them is unknown.
pub(super) fn list_locations(config: &Value) -> Option<Vec<String>> {
    let mut locations = Vec::new();
    let mut is_known = true;
    config.walk(&mut |path, part| {
        if part.marks().is_sensitive_or_ephemeral() && !path.is_empty() {
            return false;
        }
        let mut names = path.iter().rev().filter_map(|step| step.name());
        let (own_name, parent_name) = (names.next(), names.next());
        let is_endpoint = parent_name.is_some_and(|name| &**name == "endpoints");
        if is_endpoint || own_name.is_some_and(|name| is_location_name(name)) {
            is_known &= part.is_known();
            // An element of a set has no position, and a block has the same meaning at any index.
            let names = || path.iter().filter_map(|step| step.name().map(|name| &**name));
            locations.extend(crate::compare::text(part).map(|text| {
                format!("{}={}", names().collect::<Vec<_>>().join("."), strip_credentials(&text))
            }));
        }
        // The keys of a map, such as headers or environment variables, are the user's own.
        !matches!(part.kind(), Kind::Map(_)) || own_name.is_some_and(|name| &**name == "endpoints")
    });
    is_known.then_some(locations)
}

/// The attribute names on the path to each endpoint that an unmarked provider configuration sets.
pub(super) fn list_endpoint_paths(config: &Value) -> Vec<Vec<Str>> {
    let mut paths = Vec::new();
    config.walk(&mut |path, part| {
        let names: Vec<_> = path.iter().filter_map(|step| step.name().cloned()).collect();
        let is_set = !part.is_known() || crate::compare::text(part).is_some();
        if is_set && names.last().is_some_and(|name| is_endpoint_name(name)) {
            paths.push(names);
        }
        !matches!(part.kind(), Kind::Map(_))
    });
    paths
}

fn is_endpoint_name(name: &str) -> bool {
    let last_word = name.rsplit('_').next().unwrap_or(name);
    let is_kubeconfig =
        LOCATION_NAMES.contains(&name) || name == "config_raw" || name.contains("kubeconfig");
    let is_listed =
        [last_word, last_word.trim_suffix('s')].iter().any(|word| ENDPOINT_WORDS.contains(word));
    is_kubeconfig || (is_listed && is_location_name(name))
}

fn is_location_name(name: &str) -> bool {
    let singular = |word| str::trim_suffix(word, 's');
    let is_in = |list: &[&str], word| list.contains(&word) || list.contains(&singular(word));
    let last_word = name.rsplit('_').find(|word| !is_in(IDENTIFIER_SUFFIXES, word));
    let is_service_url = name.ends_with("service_url");
    LOCATION_NAMES.contains(&name)
        || (last_word.is_some_and(|word| is_in(LOCATION_WORDS, word))
            && (is_service_url || !name.split('_').any(|word| is_in(CREDENTIAL_WORDS, word))))
}

/// A URL or a connection string without its user information, query and further parameters.
fn strip_credentials(text: &str) -> &str {
    let after_user = text.rsplit('@').next().unwrap_or(text);
    let after_scheme = after_user.split_once("://").map_or(after_user, |(_, rest)| rest);
    after_scheme.split(['?', '#', ';']).next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use firma_value::json;

    use super::*;

    #[test]
    fn endpoint_paths_exclude_identities_and_scopes() {
        let config = r#"{
            "assume_role": [{"role_arn": "arn:3"}], "region": "east", "profile": "deploy",
            "endpoints": [{"s3": "http://s3.test"}], "token_url": "made-up", "host": null,
            "kubernetes": [{"config_paths": ["a"], "host": "b", "tls_server_name": "c"}],
            "base_url": "https://api.test", "kubeconfig": "d"
        }"#;
        let paths = list_endpoint_paths(&json::decode_implied(config).unwrap());
        let actual: Vec<_> = paths.iter().map(|names| names.join(".")).collect();
        let expected = ["base_url", "kubeconfig", "kubernetes.config_paths", "kubernetes.host"];
        assert_eq!(actual, expected);
    }

    #[test]
    fn only_locations_are_listed() {
        let config = r#"{
            "access_key": "made-up", "password": "made-up", "token_url": "made-up",
            "service_account": "made-up", "default_tags": [{"tags": {"team_secret": "made-up"}}],
            "allowed_account_ids": ["1"], "region": "east", "subscription_id": "2", "port": 5,
            "assume_role": [{"role_arn": "arn:3", "external_id": "made-up"}],
            "endpoints": [{"s3": "http://s3.test/path?key=made-up"}],
            "kubernetes": {"config_path": "kubeconfig", "token": "made-up"},
            "uri": "https://user:made@up@api.test"
        }"#;
        let expected = [
            "allowed_account_ids=1",
            "assume_role.role_arn=arn:3",
            "endpoints.s3=s3.test/path",
            "kubernetes.config_path=kubeconfig",
            "port=5",
            "region=east",
            "subscription_id=2",
            "uri=api.test",
        ];
        assert_eq!(list_locations(&json::decode_implied(config).unwrap()).unwrap(), expected);
    }
}
