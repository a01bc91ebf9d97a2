//! The arguments of each backend, with OpenTofu's names and types.

use std::collections::BTreeMap;

use firma_syntax::{Diagnostic, did_you_mean, quote};
use firma_value::{Type, Value};
use serde_json::Value as Json;

/// Types by name, sorted.
pub(crate) type Schema = BTreeMap<&'static str, Type>;

const SUPPORTED: [&str; 4] = ["http", "local", "pg", "s3"];

/// The types that only OpenTofu has, to tell one that firma lacks from a misspelt one.
const UNSUPPORTED: [&str; 8] =
    ["azurerm", "cloud", "consul", "cos", "gcs", "kubernetes", "oss", "remote"];

/// Each group is a type, and the names of the arguments that have it.
fn schema<const N: usize>(groups: [(Type, &'static str); N]) -> Schema {
    let each = |(ty, names): (Type, &'static str)| {
        names.split_whitespace().map(move |name| (name, ty.clone()))
    };
    groups.into_iter().flat_map(each).collect()
}

fn object<const N: usize>(groups: [(Type, &'static str); N]) -> Type {
    let attributes = schema(groups);
    let optional: Vec<_> = attributes.keys().copied().collect();
    Type::object_with_optional(attributes, optional)
}

fn set() -> Type {
    Type::set(Type::String)
}

fn map() -> Type {
    Type::map(Type::String)
}

/// A type that firma lacks is refused here.
pub(super) fn of(kind: &str) -> Result<Schema, Diagnostic> {
    let name = quote(kind);
    let detail = match kind {
        "local" => return Ok(schema([(Type::String, "path workspace_dir")])),
        "http" => return Ok(http()),
        "pg" => return Ok(pg()),
        "s3" => return Ok(s3()),
        other if UNSUPPORTED.contains(&other) => format!(
            "firma has no {name} backend, only {}. The state was not touched. To try firma on a \
             copy, save what \"tofu state pull\" prints as terraform.tfstate in a copy of this \
             folder, and remove the backend block there.",
            SUPPORTED.join(", ")
        ),
        other => format!("There is no {name} backend.{}", did_you_mean(other, SUPPORTED)),
    };
    Err(Diagnostic::error("Unsupported backend type", detail))
}

fn http() -> Schema {
    schema([
        (
            Type::String,
            "address update_method lock_address lock_method unlock_address unlock_method username \
             password client_ca_certificate_pem client_certificate_pem client_private_key_pem",
        ),
        (Type::Number, "retry_max retry_wait_min retry_wait_max"),
        (Type::Bool, "skip_cert_verification"),
        (map(), "headers"),
    ])
}

fn pg() -> Schema {
    schema([
        (Type::String, "conn_str schema_name table_name index_name"),
        (Type::Bool, "skip_schema_creation skip_table_creation skip_index_creation"),
    ])
}

fn s3() -> Schema {
    let mut all = schema([
        (Type::String, "bucket key workspace_key_prefix acl kms_key_id sse_customer_key"),
        (Type::String, "dynamodb_table"),
        (Type::Bool, "encrypt use_lockfile use_path_style skip_s3_checksum"),
        (map(), "state_tags lock_tags"),
        (Type::String, "endpoint dynamodb_endpoint iam_endpoint sts_endpoint"),
        (Type::String, "shared_credentials_file role_arn session_name external_id"),
        (Type::String, "assume_role_policy"),
        (Type::Number, "assume_role_duration_seconds"),
        (Type::Bool, "force_path_style"),
        (set(), "assume_role_policy_arns assume_role_transitive_tag_keys"),
        (map(), "assume_role_tags"),
    ]);
    all.extend(aws());
    all
}

/// What the `s3` backend and the `aws_kms` key provider share.
pub(crate) fn aws() -> Schema {
    let role = object([
        (Type::String, "role_arn duration external_id policy session_name"),
        (set(), "policy_arns transitive_tag_keys"),
        (map(), "tags"),
    ]);
    let web_identity = object([
        (Type::String, "role_arn duration policy session_name"),
        (Type::String, "web_identity_token web_identity_token_file"),
        (set(), "policy_arns"),
    ]);
    schema([
        (
            Type::String,
            "region sts_region access_key secret_key token profile retry_mode custom_ca_bundle \
             ec2_metadata_service_endpoint ec2_metadata_service_endpoint_mode http_proxy \
             https_proxy no_proxy",
        ),
        (
            Type::Bool,
            "insecure use_dualstack_endpoint use_fips_endpoint skip_credentials_validation \
             skip_metadata_api_check skip_region_validation skip_requesting_account_id",
        ),
        (Type::Number, "max_retries"),
        (set(), "shared_config_files shared_credentials_files"),
        (set(), "allowed_account_ids forbidden_account_ids"),
        (object([(Type::String, "s3 dynamodb iam sts")]), "endpoints"),
        (role, "assume_role"),
        (web_identity, "assume_role_with_web_identity"),
    ])
}

/// An argument's value as JSON, without what is unset. An error ends a sentence about it.
pub(crate) fn to_json(value: &Value, ty: &Type) -> Result<Json, String> {
    if !value.is_wholly_known() {
        return Err("must be known before the state is read.".to_owned());
    }
    // A conversion would drop it without a word.
    let mut given = value.entries().into_iter().flatten().map(|(name, _)| name);
    if let Type::Object(known) = ty
        && let Some(stray) = given.find(|name| known.get(name).is_none())
    {
        let hint = did_you_mean(stray, known.attributes().iter().map(|(name, _)| &**name));
        return Err(format!("has no {}.{hint}", quote(stray)));
    }
    let wrong = || format!("must be a {}.", ty.without_optional());
    let value = value.unmarked_deep().convert(ty).map_err(|_| wrong())?;
    let is_count = |count| u32::try_from(count).is_ok();
    if value.as_number().is_some_and(|number| !number.as_i64().is_some_and(is_count)) {
        return Err("must be a whole number, and not negative.".to_owned());
    }
    let text = firma_value::json::encode_untyped(&value).map_err(|_| wrong())?;
    serde_json::from_str(&text).map(without_nulls).map_err(|_| wrong())
}

/// Tools differ in which unset arguments they write down.
pub(super) fn without_nulls(value: Json) -> Json {
    let Json::Object(entries) = value else { return value };
    let set = entries.into_iter().filter(|(_, value)| !value.is_null());
    set.map(|(name, value)| (name, without_nulls(value))).collect()
}
