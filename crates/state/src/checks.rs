//! A state's `check_results`.

use firma_model::{
    CheckResult, CheckStatus, CheckedBlock, CheckedInstance, InstanceAddr, InstanceKey,
    ModuleInstance,
};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct StoredCheck {
    object_kind: String,
    config_addr: String,
    status: CheckStatus,
    objects: Option<Vec<StoredCheckObject>>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct StoredCheckObject {
    object_addr: String,
    status: CheckStatus,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    failure_messages: Vec<String>,
}

/// Every apply recomputes the results, so a result of an unknown kind is skipped instead of making
/// the state unreadable.
pub(crate) fn decode_results(results: &RawValue) -> Vec<CheckResult> {
    let results: Vec<&RawValue> = serde_json::from_str(results.get()).unwrap_or_default();
    results
        .into_iter()
        .filter_map(|raw| decode_result(serde_json::from_str(raw.get()).ok()?))
        .collect()
}

fn decode_result(stored: StoredCheck) -> Option<CheckResult> {
    let (module, block, _) = parse_address(&stored.object_kind, &stored.config_addr)?;
    let instances = stored.objects.unwrap_or_default().into_iter().map(|object| {
        let (module, _, key) = parse_address(&stored.object_kind, &object.object_addr)?;
        let StoredCheckObject { status, failure_messages: failures, .. } = object;
        Some(CheckedInstance { module, key, status, failures })
    });
    let instances = instances.collect::<Option<_>>()?;
    Some(CheckResult { module: module.path(), block, status: stored.status, instances })
}

fn parse_address(kind: &str, text: &str) -> Option<(ModuleInstance, CheckedBlock, InstanceKey)> {
    // `output.name`, `var.name` and `check.name` parse as a resource whose type is the keyword.
    let InstanceAddr { resource, key } = text.parse().ok()?;
    let block = match kind {
        "resource" => CheckedBlock::Resource(resource.name),
        "output" => CheckedBlock::Output(resource.name.name),
        "var" => CheckedBlock::Variable(resource.name.name),
        "check" => CheckedBlock::Check(resource.name.name),
        _ => return None,
    };
    Some((resource.module, block, key))
}

/// Sorts the results, because their order is insignificant and must not count as a change.
pub(crate) fn encode_results(results: &[CheckResult]) -> Vec<StoredCheck> {
    let mut encoded: Vec<_> = results.iter().map(encode_result).collect();
    encoded.sort_by(|left, right| left.config_addr.cmp(&right.config_addr));
    encoded
}

fn encode_result(result: &CheckResult) -> StoredCheck {
    let object_kind = match result.block {
        CheckedBlock::Resource(_) => "resource",
        CheckedBlock::Output(_) => "output",
        CheckedBlock::Variable(_) => "var",
        CheckedBlock::Check(_) => "check",
    };
    let mut instances: Vec<_> = result.instances.iter().collect();
    instances.sort_by_key(|instance| (&instance.module, &instance.key));
    let objects = instances.iter().map(|instance| StoredCheckObject {
        object_addr: result.block.address(&instance.module, &instance.key),
        status: instance.status,
        failure_messages: instance.failures.clone(),
    });
    StoredCheck {
        object_kind: object_kind.to_owned(),
        config_addr: result.block.address(&result.module, &InstanceKey::None),
        status: result.status,
        objects: (!instances.is_empty()).then(|| objects.collect()),
    }
}

/// Check results in a state's layout, for `#[serde(with = ...)]`.
pub mod stored_checks {
    use serde::{Deserializer, Serializer};

    use super::*;

    /// Writes the results, sorted.
    pub fn serialize<S: Serializer>(
        results: &[CheckResult],
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        encode_results(results).serialize(serializer)
    }

    /// Reads the results of the kinds that firma knows.
    pub fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Vec<CheckResult>, D::Error> {
        Ok(decode_results(&Box::<RawValue>::deserialize(deserializer)?))
    }
}

pub(crate) fn are_equivalent(left: &[CheckResult], right: &[CheckResult]) -> bool {
    left == right || encode_results(left) == encode_results(right)
}
