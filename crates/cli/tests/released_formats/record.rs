//! A state with record version 1.

use firma_model::{CheckStatus, InstanceKey};
use firma_state::{Digest, Fingerprint, ObjectRecord, UnknownFields};

use super::*;

fn digest(byte: u8) -> Digest {
    Digest([byte; 8])
}

fn assert_is_full_record(record: &ObjectRecord, salt: u8) {
    assert_eq!((record.salt, record.sources.as_deref()), (digest(salt), Some("s1")));
    let config = [
        ("name".into(), Fingerprint::Leaf(digest(2))),
        ("password".into(), Fingerprint::Sensitive),
        ("tags".into(), Fingerprint::Branch([("team".into(), Fingerprint::Ignored)].into())),
    ];
    assert_eq!(record.config, Some(Fingerprint::Branch(config.into())));
    let baseline = [("name".into(), Fingerprint::Leaf(digest(3)))];
    assert_eq!(record.baseline, Some(Fingerprint::Branch(baseline.into())));
    let [phantom, secret] = &record.differences[..] else { panic!("{record:?}") };
    assert_eq!(to_strings(&phantom.path), ["rule", "0"]);
    assert_eq!((phantom.forces_replacement, phantom.planned), (true, Some(digest(4))));
    assert_eq!(phantom.history, [Some(digest(5)), None]);
    assert_eq!((secret.forces_replacement, secret.planned), (false, None));
    assert_eq!(to_strings(&record.reads), TARGETS);
    assert_eq!(to_strings(record.side_effect_paths.concat()), ["size"]);
    assert_eq!(to_strings(record.drifted_paths.concat()), ["tags", "owner"]);
    assert_eq!(to_strings(&record.vanished_after), ["cloud_disk.parent"]);
}

#[test]
fn encoding_the_state_again_loses_no_key_or_value() {
    let released = read_fixture("state", "record-1-full.tfstate");
    let encoded = firma_state::encode(&decode_state(&released)).unwrap();
    let [mut released, encoded] =
        [released, encoded].map(|bytes| serde_json::from_slice::<Json>(&bytes).unwrap());
    released.as_object_mut().unwrap().remove("terraform_version");
    assert_preserves(&released, &encoded, "");
}

#[test]
fn the_record_of_the_state_has_every_value() {
    let record = read_full_state().record;
    let sources = &record.sources["s1"];
    assert_eq!(
        (sources.salt, sources.fingerprints["cloud_server.web.name"]),
        (digest(7), digest(8))
    );
    assert_eq!(&*sources.versions["example.com/acme/cloud"], "1.2.3");

    let vanished = &record.vanished[&"cloud_disk.gone".parse().unwrap()];
    assert_eq!(vanished.provider.to_string(), ALIASED_PROVIDER);
    assert_eq!((vanished.schema_version, vanished.tainted), (4, true));
    assert_eq!(vanished.attributes, r#"{"id":"gone"}"#);
    assert_is_full_record(vanished.record.as_ref().unwrap(), 9);

    assert_eq!(to_strings(record.unfinished_creates.keys()), ["cloud_disk.pending"]);
    let unfinished = record.unfinished_apply.unwrap();
    assert_eq!((to_strings(unfinished.finished), unfinished.count), (vec![SERVER.into()], 12));
}

#[test]
fn current_and_deposed_objects_have_every_value() {
    let state = read_full_state();
    let instance = state.instance(&SERVER.parse().unwrap()).unwrap();
    assert_eq!(instance.provider_key, InstanceKey::Name("eu".into()));
    assert_eq!(to_strings(instance.deposed.keys().map(|key| &key.0)), ["00000001"]);
    assert_eq!(instance.objects().count(), 2);
    for ((_, object), (id, salt)) in instance.objects().zip([("current", 1), ("deposed", 6)]) {
        assert_eq!((object.id().unwrap(), object.schema_version), (id.into(), 3));
        assert_eq!(object.sensitive, [build_full_path()]);
        assert_eq!(object.private, [0, 255]);
        assert!(object.tainted && object.create_before_destroy && object.skip_destroy);
        assert_eq!(to_strings(&*object.dependencies), ["module.m.cloud_disk.parent"]);
        let identity = object.identity.as_ref().unwrap();
        assert_eq!((identity.version, identity.json.get()), (2, &*format!(r#"{{"name":"{id}"}}"#)));
        assert_is_full_record(object.record.as_ref().unwrap(), salt);
        // A key that the reader no longer knows would survive here, without any effect.
        assert_eq!(object.unknown, UnknownFields::default());
    }
}

#[test]
fn outputs_checks_and_flat_attributes_have_every_value() {
    let state = read_full_state();
    let output = &state.outputs["o"];
    assert_eq!((&output.value, output.sensitive), (&Value::string("out"), true));
    assert_eq!(output.deprecated.as_deref(), Some("Use p."));
    let statuses: Vec<_> = state.checks.iter().map(|check| check.status).collect();
    use CheckStatus::{Error, Fail, Pass, Unknown};
    assert_eq!(statuses, [Error, Fail, Pass, Unknown]);
    assert_eq!(state.checks[1].instances[0].failures, ["Too small."]);
    let flat = state.instance(&r#"cloud_disk.flat["a"]"#.parse().unwrap()).unwrap();
    assert_eq!(flat.current.as_ref().unwrap().id().unwrap(), "flat");
    assert_eq!(state.unknown, UnknownFields::default());
}
