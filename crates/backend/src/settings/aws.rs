//! The arguments for AWS, which the `s3` backend and the `aws_kms` key provider share.

use serde_json::Value as Json;

use super::Arguments;

/// Reads the arguments of [`super::schema::aws`]. An error is a clause without a full stop.
pub(crate) fn aws_config(arguments: &Arguments) -> Result<firma_aws::Config, String> {
    let mode = arguments.get("retry_mode").and_then(Json::as_str);
    if mode.is_some_and(|mode| !matches!(mode, "" | "standard" | "adaptive")) {
        return Err("retry_mode is \"standard\" or \"adaptive\"".into());
    }
    // The error of the parser would quote the value.
    let config = serde_json::from_value(without_blanks(arguments));
    config.map_err(|_| "an argument has the wrong type".into())
}

/// People pass an empty string for "not set", as in `profile = var.profile`.
fn without_blanks(arguments: &Arguments) -> Json {
    let set = arguments.iter().filter(|(_, value)| *value != "");
    let inner = |name: &str, value: &Json| match value {
        Json::Object(object) if name != "tags" => without_blanks(object),
        other => other.clone(),
    };
    set.map(|(name, value)| (name.clone(), inner(name, value))).collect()
}
