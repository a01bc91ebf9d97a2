//! Changes as a saved plan holds them.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use firma_model::{
    Action, ActionReason, Change, ChangeMetadata, DeposedKey, ImportKey, Importing, InstanceAddr,
    InstanceKey, OutputChange, ProviderConfig, ResourceObject,
};
use firma_value::{Path, Type, ValueError};
use serde::{Deserialize, Serialize};

use crate::values::{StoredValue, ValueWriter, from_base64};

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredChange<'a> {
    address: Cow<'a, InstanceAddr>,
    #[serde(skip_serializing_if = "Option::is_none")]
    previous_address: Option<Box<InstanceAddr>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    deposed: Option<DeposedKey>,
    provider: Cow<'a, ProviderConfig>,
    #[serde(default, skip_serializing_if = "InstanceKey::is_none")]
    provider_key: InstanceKey,
    action: Action,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<ActionReason>,
    before: StoredRemote,
    /// Left out where it equals `before`.
    #[serde(skip_serializing_if = "Option::is_none")]
    after: Option<StoredRemote>,
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    replace_paths: Cow<'a, [Path]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    importing: Option<Box<StoredImport>>,
    notes: Cow<'a, ChangeMetadata>,
}

#[derive(Serialize, Deserialize)]
struct StoredRemote {
    value: StoredValue,
    /// In base64.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    private: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    identity: Option<Box<StoredValue>>,
}

#[derive(Serialize, Deserialize)]
struct StoredImport {
    key: StoredImportKey,
    generated_config: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredImportKey {
    Id(String),
    Identity(StoredValue),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredOutput {
    action: Action,
    before: StoredValue,
    after: StoredValue,
    before_sensitive: bool,
    after_sensitive: bool,
}

impl<'a> StoredChange<'a> {
    pub fn of(change: &'a Change, values: &mut ValueWriter) -> Result<Self, ValueError> {
        let importing = change.importing.as_ref().map(|it| StoredImport::of(it, values));
        let differs = change.after != change.before;
        Ok(Self {
            address: Cow::Borrowed(&change.addr),
            previous_address: change.previous_addr.clone().map(Box::new),
            deposed: change.deposed.clone(),
            provider: Cow::Borrowed(&change.provider),
            provider_key: change.provider_key.clone(),
            action: change.action,
            reason: change.reason,
            importing: importing.transpose()?.map(Box::new),
            before: StoredRemote::of(&change.before, values)?,
            after: differs.then(|| StoredRemote::of(&change.after, values)).transpose()?,
            replace_paths: Cow::Borrowed(&change.replace_paths),
            notes: Cow::Borrowed(&change.metadata),
        })
    }

    pub fn restore(self, types: &[Type]) -> Result<Change, ValueError> {
        let before = self.before.restore(types)?;
        Ok(Change {
            addr: self.address.into_owned(),
            previous_addr: self.previous_address.map(|address| *address),
            deposed: self.deposed,
            provider: self.provider.into_owned(),
            provider_key: self.provider_key,
            action: self.action,
            reason: self.reason,
            after: self.after.map_or_else(|| Ok(before.clone()), |after| after.restore(types))?,
            before,
            replace_paths: self.replace_paths.into_owned(),
            importing: self.importing.map(|import| import.restore(types)).transpose()?,
            metadata: self.notes.into_owned(),
        })
    }
}

impl StoredRemote {
    fn of(remote: &ResourceObject, values: &mut ValueWriter) -> Result<Self, ValueError> {
        Ok(Self {
            value: values.store(&remote.value)?,
            private: BASE64.encode(&remote.private),
            identity: remote
                .identity
                .as_ref()
                .map(|it| values.store(it))
                .transpose()?
                .map(Box::new),
        })
    }

    fn restore(self, types: &[Type]) -> Result<ResourceObject, ValueError> {
        Ok(ResourceObject {
            value: self.value.restore(types)?,
            private: from_base64(&self.private)?,
            identity: self.identity.map(|identity| identity.restore(types)).transpose()?,
        })
    }
}

impl StoredImport {
    fn of(import: &Importing, values: &mut ValueWriter) -> Result<Self, ValueError> {
        let key = match &import.key {
            ImportKey::Id(id) => StoredImportKey::Id(id.clone()),
            ImportKey::Identity(identity) => StoredImportKey::Identity(values.store(identity)?),
        };
        Ok(Self { key, generated_config: import.generated_config.clone() })
    }

    fn restore(self, types: &[Type]) -> Result<Importing, ValueError> {
        let key = match self.key {
            StoredImportKey::Id(id) => ImportKey::Id(id),
            StoredImportKey::Identity(identity) => ImportKey::Identity(identity.restore(types)?),
        };
        Ok(Importing { key, generated_config: self.generated_config })
    }
}

impl StoredOutput {
    pub fn of(change: &OutputChange, values: &mut ValueWriter) -> Result<Self, ValueError> {
        let OutputChange { action, before_sensitive, after_sensitive, .. } = *change;
        let (before, after) = (values.store(&change.before)?, values.store(&change.after)?);
        Ok(Self { action, before, after, before_sensitive, after_sensitive })
    }

    pub fn restore(&self, types: &[Type]) -> Result<OutputChange, ValueError> {
        let Self { action, before_sensitive, after_sensitive, .. } = *self;
        let (before, after) = (self.before.restore(types)?, self.after.restore(types)?);
        Ok(OutputChange { action, before, after, before_sensitive, after_sensitive })
    }
}
