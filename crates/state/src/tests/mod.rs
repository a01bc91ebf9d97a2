mod file;
mod operations;
mod record;

use std::sync::Arc;

use firma_model::{InstanceAddr, StoredAttributes};
use serde_json::value::to_raw_value;

use crate::{Digest, Fingerprint, Instance, Object, ObjectRecord, State};

fn parse_addr(text: &str) -> InstanceAddr {
    text.parse().unwrap()
}

/// Creates a state of objects with records. Each object's id is its address.
fn create_state(addresses: &[&str]) -> State {
    let mut state = State::default();
    for address in addresses {
        let config =
            Fingerprint::Branch([("input".into(), Fingerprint::Leaf(Digest([2; 8])))].into());
        let record =
            ObjectRecord { salt: Digest([1; 8]), config: Some(config), ..Default::default() };
        let attributes = serde_json::json!({"id": address, "note": "é <b>"});
        let object = Object {
            attributes: StoredAttributes::Json(to_raw_value(&attributes).unwrap().into()),
            record: Some(Arc::new(record)),
            ..Object::default()
        };
        let instance = Instance { current: Some(Arc::new(object)), ..Instance::default() };
        state.set_instance(parse_addr(address), "provider.null".parse().unwrap(), instance);
    }
    state
}

fn get_current_object<'a>(state: &'a State, address: &str) -> &'a Object {
    state.instance(&parse_addr(address)).unwrap().current.as_ref().unwrap()
}

fn encode_to_string(state: &State) -> String {
    String::from_utf8(crate::encode(state).unwrap()).unwrap()
}

/// Decodes `text`, and asserts that there is no warning.
fn decode_without_warnings(text: &str) -> State {
    let (state, warnings) = crate::decode("s.tfstate", text.as_bytes()).unwrap();
    assert!(warnings.is_empty(), "{warnings}");
    state
}
