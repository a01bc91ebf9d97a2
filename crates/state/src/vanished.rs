//! Conversions between a state's objects and the vanished objects in its record.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use firma_model::{InstanceAddr, InstanceKey, ProviderConfig, StoredAttributes};
use serde_json::value::RawValue;

use crate::{Object, State, VanishedObject};

impl VanishedObject {
    /// `object` must have no sensitive value left in its attributes. Returns `None` if those are
    /// in the flat format of state version 3.
    pub fn from_object(
        provider: ProviderConfig,
        provider_key: InstanceKey,
        object: Object,
    ) -> Option<Self> {
        let StoredAttributes::Json(attributes) = &object.attributes else { return None };
        Some(Self {
            provider,
            provider_key,
            schema_version: object.schema_version,
            attributes: attributes.get().into(),
            // Private data is opaque, and may repeat a sensitive value.
            private: match object.sensitive.is_empty() {
                true => STANDARD.encode(&object.private),
                false => String::new(),
            },
            sensitive: object.sensitive,
            redacted: object.redacted,
            tainted: object.tainted,
            dependencies: object.dependencies.to_vec(),
            create_before_destroy: object.create_before_destroy,
            skip_destroy: object.skip_destroy,
            record: object.record,
            pending: object.pending,
            snapshot: None,
        })
    }

    /// Returns `None` if `attributes` or `private` is malformed.
    pub fn to_object(&self) -> Option<Object> {
        let attributes = RawValue::from_string(self.attributes.clone()).ok()?;
        Some(Object {
            schema_version: self.schema_version,
            attributes: StoredAttributes::Json(attributes.into()),
            sensitive: self.sensitive.clone(),
            redacted: self.redacted.clone(),
            private: STANDARD.decode(&self.private).ok()?,
            tainted: self.tainted,
            dependencies: self.dependencies.as_slice().into(),
            create_before_destroy: self.create_before_destroy,
            skip_destroy: self.skip_destroy,
            record: self.record.clone(),
            pending: self.pending.clone(),
            ..Object::default()
        })
    }
}

impl State {
    /// Makes `vanished` the current object at `addr`, unless there is one.
    pub fn insert_vanished_object(&mut self, addr: &InstanceAddr, vanished: &VanishedObject) {
        let mut instance = self.instance(addr).cloned().unwrap_or_default();
        if instance.current.is_some() {
            return;
        }
        instance.current = vanished.to_object().map(Arc::new);
        instance.provider_key = vanished.provider_key.clone();
        let resource = self.resources.get(&addr.resource);
        let provider = resource.map_or(&vanished.provider, |resource| &resource.provider).clone();
        self.set_instance(addr.clone(), provider, instance);
    }
}
