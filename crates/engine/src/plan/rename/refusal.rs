//! The `renamed` refusals.

use std::collections::HashMap;

use firma_model::{Action, Change, ConsentKind, InstanceAddr, Refusal, Remediation};
use firma_syntax::quote;

use super::blocks::MovedBlocks;
use super::pairing::find_key_change;
use super::{Confidence, Evidence, Relocation, Rename};
use crate::guard::remediation::{DATA_LOSS_RISK, allow_remediation, exclude_remediation};
use crate::guard::wording::quote_for_shell;
use crate::guard::{Exemption, can_lose_data};
use crate::instance::stored;
use crate::plan::Planner;

/// By the address of the object that would be destroyed.
pub(super) fn build_refusals(
    planner: &Planner,
    changes: &[&Change],
    renames: &[Rename],
    blocks: &MovedBlocks,
) -> HashMap<InstanceAddr, Refusal> {
    let auto_move = suggest_auto_move(renames);
    let renames = renames.iter().filter(|rename| {
        rename.confidence != Confidence::Similar
            && needs_consent(rename.old, is_imported(planner, rename.new))
    });
    let renames = renames.map(|rename| refuse_rename(planner, rename, blocks, &auto_move));
    let blocked_moves = changes.iter().filter_map(|change| {
        let destination = planner.moves.get_blocked_destination(&change.addr)?;
        needs_consent(change, false).then(|| refuse_blocked_move(planner, change, destination))
    });
    renames.chain(blocked_moves).map(|refusal| (refusal.addr.clone(), refusal)).collect()
}

/// Whether the plan imports the object, or an earlier import has not been applied since.
fn is_imported(planner: &Planner, change: &Change) -> bool {
    let record =
        stored::object(planner.state, &change.addr, None).and_then(|it| it.record.as_ref());
    change.importing.is_some() || record.is_some_and(|record| record.config.is_none())
}

fn needs_consent(old: &Change, is_imported: bool) -> bool {
    let exemption = Exemption::of(&old.provider.source, old.addr.type_name());
    can_lose_data(old) || (is_imported && old.action.destroys() && exemption != Exemption::All)
}

pub(super) fn suggest_blocks(hcl: String) -> Remediation {
    Remediation::new("To keep the object, add to the root module", hcl)
}

/// The flag also makes the moves that no refusal names, so this says when one of them is doubtful.
fn suggest_auto_move(renames: &[Rename]) -> Remediation {
    let doubtful = renames.iter().find(|rename| {
        rename.confidence == Confidence::Similar
            && rename.can_be_automatic()
            && find_key_change(&rename.old.addr, &rename.new.addr).is_some()
    });
    let risk = doubtful.map_or_default(|Rename { old, new, .. }| {
        format!(
            " (it makes every suggested move, so {} also gets the data of {})",
            new.addr, old.addr
        )
    });
    Remediation::new(format!("To move the object in this run{risk}"), "-auto-move")
}

fn refuse_rename(
    planner: &Planner,
    rename: &Rename,
    blocks: &MovedBlocks,
    auto_move: &Remediation,
) -> Refusal {
    let (from, to) = (&rename.old.addr, &rename.new.addr);
    let verb = match rename.relocation {
        _ if rename.new.importing.is_some() => "imports",
        Relocation::Forget if !rename.new.action.creates() => "tracks",
        _ => "describes",
    };
    let evidence = match rename.evidence {
        Evidence::Name => "it has the same id or name",
        Evidence::Arguments => "the arguments that identify it are equal",
        Evidence::Parent => "it matches, and its parent is renamed too",
        Evidence::SharedIndex => "it shares its index with another object that moves",
        Evidence::Reader => "it matches, and an object that reads it could be lost too",
    };
    let mut explanation =
        format!("{from} would be destroyed, though {to} {verb} the same object: {evidence}.");

    let mut remediations = Vec::new();
    match (rename.relocation, blocks.by_old_address.get(from)) {
        (Relocation::Move, Some(block)) => remediations.push(suggest_blocks(block.to_string())),
        (Relocation::Move, None) => {
            explanation +=
                " A moved block cannot keep it, since one of these addresses stays in use.";
        }
        (Relocation::Ambiguous, _) => {
            explanation = format!(
                "{from} would be destroyed, though the plan creates an object like it, such as {to}. \
                 Several objects match equally, so firma cannot tell which address is whose."
            );
            let how = format!("write a moved block from {from} to its new address");
            remediations.push(Remediation::new("To keep the object", how));
        }
        _ => remediations.push(forget_old_address(planner, rename)),
    }
    remediations.extend(rename.can_be_automatic().then(|| auto_move.clone()));
    let [exclude_old, exclude_new] =
        [from, to].map(|addr| exclude_remediation(addr, planner.options));
    remediations.extend(exclude_old.zip(exclude_new).map(|(old, new)| Remediation {
        instructions: format!("{} {}", old.instructions, new.instructions),
        ..old
    }));
    remediations.push(allow_remediation(ConsentKind::Renamed, from, DATA_LOSS_RISK));
    // The new address may stand for the object too, unless it has an object of its own.
    let new_addr = (rename.new.action == Action::Create).then(|| to.clone());
    Refusal {
        upstream_addrs: rename.ancestors.iter().cloned().chain(new_addr).collect(),
        ..Refusal::new(from.clone(), ConsentKind::Renamed, explanation, remediations)
    }
}

fn forget_old_address(planner: &Planner, rename: &Rename) -> Remediation {
    let block = rename.old.addr.resource.config();
    // A `removed` block names a whole resource, and one that is no longer declared.
    if planner.walk.graph.config().resource(&block).is_some() {
        let command = build_state_rm_command(&rename.old.addr);
        return Remediation::new("To keep the object, drop its old address first", command);
    }
    let mut hcl =
        format!("removed {{\n  from = {block}\n  lifecycle {{\n    destroy = false\n  }}\n}}");
    if let Some(id) = rename.get_import_id() {
        hcl += &format!("\nimport {{\n  to = {}\n  id = {}\n}}", rename.new.addr, quote(id));
    }
    suggest_blocks(hcl)
}

fn refuse_blocked_move(planner: &Planner, change: &Change, destination: &InstanceAddr) -> Refusal {
    let addr = &change.addr;
    let outcome = if change.action == Action::Delete { "destroyed" } else { "replaced" };
    let explanation = format!(
        "{addr} would be {outcome}. A moved block sends it to {destination}, where the state \
         already has an object."
    );
    let mut remediations = vec![
        Remediation::new(
            format!("To keep both objects, and track only the one at {destination}"),
            build_state_rm_command(addr),
        ),
        Remediation::new(
            "To keep both objects, and track only this one",
            build_state_rm_command(destination),
        ),
    ];
    remediations.extend(exclude_remediation(addr, planner.options));
    remediations.push(allow_remediation(ConsentKind::Renamed, addr, DATA_LOSS_RISK));
    Refusal::new(addr.clone(), ConsentKind::Renamed, explanation, remediations)
}

fn build_state_rm_command(addr: &InstanceAddr) -> String {
    format!("firma state rm {}", quote_for_shell(&addr.to_string()))
}
