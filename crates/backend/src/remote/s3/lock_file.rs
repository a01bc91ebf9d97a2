//! The lock of `use_lockfile`: an object beside the state.

use super::locks::{Found, LockPlace};
use super::{S3, is_unmet};
use crate::lock_info::LockInfo;
use crate::remote::Fault;

pub(super) struct LockFile {
    s3: S3,
    key: String,
}

impl LockFile {
    pub fn beside(s3: &S3, state_key: &str) -> Self {
        Self { s3: s3.clone(), key: format!("{state_key}.tflock") }
    }
}

impl LockPlace for LockFile {
    fn read(&self) -> Result<Option<Found>, Fault> {
        Ok(self.s3.bucket.get(&self.key, &self.s3.headers.read)?.map(|object| Found {
            holder: LockInfo::parse(&object.body),
            version: object.etag.unwrap_or_default(),
        }))
    }

    fn swap(&self, found: Option<&Found>, own: &LockInfo) -> Result<bool, Fault> {
        let mut headers = self.s3.headers.write_lock.clone();
        headers.push(match found {
            Some(found) => ("if-match", found.version.clone()),
            None => ("if-none-match", "*".to_owned()),
        });
        match self.s3.bucket.put(&self.key, own.to_json().as_bytes(), &headers) {
            Ok(_) => Ok(true),
            Err(error) if is_unmet(&error) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    fn remove(&self, found: &Found) -> Result<(), Fault> {
        match self.s3.bucket.delete(&self.key, &[("if-match", found.version.clone())]) {
            // The lock has changed hands, or the store deletes on no condition, in its own words.
            Err(error) if !error.is_passing() => match self.read()? {
                Some(now) if now.holder.id == found.holder.id => {
                    Ok(self.s3.bucket.delete(&self.key, &[])?)
                }
                _ => Ok(()),
            },
            outcome => Ok(outcome?),
        }
    }
}
