//! Objects whose replacement loses nothing.

use std::sync::LazyLock;

use firma_config::CreateFirst;
use firma_model::{CauseKind, Change};

use super::Exemption;
use crate::instance::Site;

static STATELESS_TYPES: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let lines = include_str!("stateless_types.txt").lines();
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).collect()
});

/// Whether `stateless_types.txt` lists the resource type.
pub(crate) fn stores_no_data(type_name: &str) -> bool {
    let type_name = &super::get_type_family(type_name);
    STATELESS_TYPES.iter().any(|pattern| match pattern.split_once('*') {
        Some((prefix, suffix)) => type_name.strip_circumfix(prefix, suffix).is_some(),
        None => pattern == type_name,
    })
}

/// Whether `change` destroys an object that stores data, or a value that must not rotate.
/// A tainted object is to be replaced in any case.
pub(crate) fn can_lose_data(change: &Change) -> bool {
    let type_name = change.addr.type_name();
    change.action.destroys()
        && Exemption::of(&change.provider.source, type_name) != Exemption::All
        && !stores_no_data(type_name)
        && change.metadata.causes.iter().all(|cause| cause.kind != CauseKind::Tainted)
}

impl Site<'_> {
    /// Whether the object's own block sets `create_before_destroy`, or its type stores no data.
    pub fn is_replaceable(&self) -> bool {
        let create_first = self.declared.map(|declared| &declared.block.lifecycle.create_first);
        matches!(create_first, Some(CreateFirst::Always(_)))
            || stores_no_data(self.addr.type_name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn listed_types_and_their_versioned_forms_store_no_data() {
        for type_name in [
            "aws_ecs_task_definition",
            "aws_vpc_security_group_ingress_rule",
            "aws_iam_role_policy",
            "google_project_iam_member",
            "kubernetes_cluster_role_binding_v1",
        ] {
            assert!(stores_no_data(type_name), "{type_name}");
        }
    }

    #[test]
    fn unlisted_types_are_protected() {
        for type_name in ["aws_s3_bucket", "aws_route53_zone", "aws_iam_policy", "aws_iam_role"] {
            assert!(!stores_no_data(type_name), "{type_name}");
        }
    }
}
