//! Stands in for a state file that is missing, so that its objects are not created a second time.

use firma_model::{ConsentKind, InstanceAddr, InstanceKey, Mode, ProviderConfig, ProviderFactory};
use firma_state::{LastSnapshot, Object, SnapshotOrigin, State, VanishedObject};
use firma_value::{Marks, Path};

use crate::graph::schema_of;
use crate::guard::{Exemption, last_known};
use crate::instance::stored;

/// Returns an empty state whose record has the objects of `snapshot` as vanished. Objects that
/// expire by design are left out. So are `random` values and `tls` keys, if there is nothing else.
pub fn replace_missing_state(
    LastSnapshot { state: snapshot, is_outdated }: LastSnapshot,
    providers: &dyn ProviderFactory,
) -> State {
    let mut state = State::default();
    let origin = SnapshotOrigin { serial: snapshot.serial, is_outdated };
    let mut needs_consent = false;
    for (addr, resource, instance) in snapshot.instances() {
        let exemption = Exemption::of(&resource.provider.source, addr.type_name());
        if addr.mode() == Mode::Managed
            && exemption != Exemption::All
            && let Some((_, object)) = instance.objects().next()
        {
            needs_consent |= !exemption.covers(ConsentKind::Recreate);
            let provider = (&resource.provider, &instance.provider_key);
            let entry = build_entry(&addr, provider, object, providers)
                .or_else(|| build_opaque_entry(provider, object));
            let entry = entry.map(|entry| VanishedObject { snapshot: Some(origin), ..entry });
            state.record.vanished.extend(entry.map(|entry| (addr, entry)));
        }
    }
    if !needs_consent {
        return State::default();
    }
    for (addr, entry) in snapshot.record.vanished {
        state.record.vanished.entry(addr).or_insert(entry);
    }
    state.record.unfinished_creates = snapshot.record.unfinished_creates;
    state.record.sources = snapshot.record.sources;
    // `state restore` selects by serial, so no later state may have that of the snapshot.
    state.serial = snapshot.serial.saturating_add(1);
    state
}

fn build_entry(
    addr: &InstanceAddr,
    provider: (&ProviderConfig, &InstanceKey),
    object: &Object,
    providers: &dyn ProviderFactory,
) -> Option<VanishedObject> {
    let source = &provider.0.source;
    let schema =
        schema_of(&*providers.schema_source(source).ok()?, source, &addr.resource.name).ok()?;
    let value = stored::decode(&schema, object).or_else(|| {
        let provider = providers.get_any_provider(source).ok()?;
        provider.upgrade_state(addr.type_name(), object.schema_version, &object.attributes).value
    })?;
    let value = stored::marked(&schema.block, &value, &object.sensitive)
        .marked_at(&object.redacted, Marks::REDACTED);
    last_known::build_entry(&schema, provider, &value, object)
}

/// An entry that counts the whole object as sensitive, since no schema tells which parts are.
fn build_opaque_entry(
    (provider, provider_key): (&ProviderConfig, &InstanceKey),
    object: &Object,
) -> Option<VanishedObject> {
    let attributes = serde_json::value::to_raw_value(&serde_json::Map::new()).ok()?;
    let opaque = Object {
        schema_version: object.schema_version,
        attributes: firma_model::StoredAttributes::Json(attributes.into()),
        sensitive: vec![Path::default()],
        skip_destroy: object.skip_destroy,
        ..Object::default()
    };
    VanishedObject::from_object(provider.clone(), provider_key.clone(), opaque)
}
