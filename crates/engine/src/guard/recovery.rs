//! The safe remediations for a vanished object or an interrupted create: ways to track it again.

use firma_model::{InstanceAddr, Remediation};
use firma_planfile::PlanOptions;
use firma_state::SnapshotOrigin;

use super::wording::flag;

pub(crate) fn restore_snapshot(snapshot: SnapshotOrigin, options: &PlanOptions) -> Remediation {
    let purpose = match snapshot.is_outdated {
        true => "To restore the newest snapshot (it lacks what a later apply created)",
        false => "To restore the state",
    };
    let state_flag = options.state_path.as_ref().map_or_default(|path| flag("state", path) + " ");
    Remediation::new(purpose, format!("firma state restore {state_flag}{}", snapshot.serial))
}

pub(crate) fn correct_location() -> Remediation {
    Remediation::new(
        "If the provider's location is a mistake",
        "select the region, account or endpoint of the last apply, and plan again",
    )
}

pub(crate) fn adopt_successor(addr: &InstanceAddr, id: &str) -> Remediation {
    Remediation::new("To track a likely successor", flag("adopt", format!("{addr}={id}")))
}

pub(crate) fn adopt_any_id(addr: &InstanceAddr) -> Remediation {
    Remediation::new("If it lives on under another id", flag("adopt", format!("{addr}=ID")))
}

pub(crate) fn add_rediscover_rule(addr: &InstanceAddr) -> Remediation {
    Remediation::new(
        "To find successors unattended, in firma.hcl",
        format!(
            "a rediscover \"{}\" block, with a command that lists ids and the attributes to match",
            addr.type_name()
        ),
    )
}
