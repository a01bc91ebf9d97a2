//! The JSON encoding of journal entries. Objects are encoded as in a state file.

use std::sync::Arc;

use firma_model::{InstanceAddr, InstanceKey, ProviderConfig};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use super::object::{ObjectReader, RawObject, encode_objects};
use crate::{Instance, JournalEntry, PendingChanges, UnfinishedCreate};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredEntry<T, R> {
    Intent {
        address: InstanceAddr,
        create: UnfinishedCreate,
    },
    Instance {
        address: InstanceAddr,
        provider: ProviderConfig,
        objects: Vec<StoredObject<T, R>>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        keeps_intent: bool,
    },
}

#[derive(Serialize, Deserialize)]
struct StoredObject<T, R> {
    object: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    record: Option<R>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pending: Option<Arc<PendingChanges>>,
}

impl Serialize for JournalEntry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let address = self.addr().clone();
        let stored = match self {
            Self::Intent { create, .. } => StoredEntry::Intent { address, create: create.clone() },
            Self::Instance { provider, instance, .. }
            | Self::Amendment { provider, instance, .. } => {
                let keyed_provider = (!instance.provider_key.is_none()).then_some(provider);
                let objects = encode_objects(&InstanceKey::None, instance, keyed_provider)
                    .zip(instance.objects())
                    .map(|(object, (_, source_object))| StoredObject {
                        object,
                        record: source_object.record.as_ref(),
                        pending: source_object.pending.clone(),
                    })
                    .collect();
                let keeps_intent = matches!(self, Self::Amendment { .. });
                StoredEntry::Instance { address, provider: provider.clone(), objects, keeps_intent }
            }
        };
        stored.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for JournalEntry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match StoredEntry::<RawObject<'de>, &'de RawValue>::deserialize(deserializer)? {
            StoredEntry::Intent { address, create } => Ok(Self::Intent { addr: address, create }),
            StoredEntry::Instance { address, provider, objects, keeps_intent } => {
                let mut instance = Instance::default();
                for StoredObject { object, record, pending } in objects {
                    let mut keyed_object = (ObjectReader::default().read_object(object))
                        .map_err(|error| serde::de::Error::custom(error.cause))?;
                    // An object must be recovered even if its record cannot be.
                    keyed_object.object.record =
                        record.and_then(|raw| serde_json::from_str(raw.get()).ok());
                    keyed_object.object.pending = pending;
                    keyed_object.insert_into(&mut instance);
                }
                Ok(match keeps_intent {
                    true => Self::Amendment { addr: address, provider, instance },
                    false => Self::Instance { addr: address, provider, instance },
                })
            }
        }
    }
}
