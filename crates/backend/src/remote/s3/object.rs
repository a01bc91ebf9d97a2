//! One state in a bucket: conditional writes, and the digest that goes with them.

use std::sync::Arc;
use std::time::Duration;

use firma_aws::Object;
use md5::{Digest, Md5};

use super::lock_file::LockFile;
use super::locks::{LockPlace, Locks};
use super::table::Item;
use super::{Headers, S3, is_unmet};
use crate::lock_info::LockInfo;
use crate::remote::{Attempt, Expected, Fault, Slot, Unlocker};

/// An upload's metadata names the digest that the table held at the time. A table that still holds
/// that one was left behind by a kill between the two writes, and is no sign of a wrong state.
const EARLIER_DIGEST: &str = "firma-earlier-digest";
const EARLIER_DIGEST_HEADER: &str = "x-amz-meta-firma-earlier-digest";

/// How long a reader gives another tool to bring the digest in line with its upload, each time.
const DIGEST_PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];

impl Expected {
    fn after(object: Option<&Object>) -> Self {
        object.map_or(Self::Nothing, |object| Self::version(object.etag.clone()))
    }

    fn version(etag: Option<String>) -> Self {
        etag.map_or(Self::Anything, Self::Version)
    }
}

pub(super) struct StateObject {
    s3: S3,
    key: String,
    /// The URL without its scheme, which tells buckets of one name in different stores apart.
    location: String,
    locks: Locks,
    digest_item: Option<Item>,
    /// What that item holds.
    digest: Option<String>,
    expected: Expected,
    /// Some stores that speak S3 refuse every conditional write.
    has_conditions: bool,
}

impl StateObject {
    pub fn new(s3: &S3, key: String) -> Result<Self, Fault> {
        let path = format!("{}/{key}", s3.bucket_name);
        let mut places: Vec<Arc<dyn LockPlace>> = Vec::new();
        if s3.use_lockfile {
            places.push(Arc::new(LockFile::beside(s3, &key)));
        }
        if let Some(table) = &s3.table {
            places.push(Arc::new(table.lock_of(&path)));
        }
        let url = s3.bucket.endpoint()?;
        let host = url.authority().rsplit('@').next().unwrap_or_default();
        Ok(Self {
            location: match host.contains(".amazonaws.") {
                true => format!("s3://{path}"),
                false => format!("s3://{path} at {host}"),
            },
            locks: Locks::new(places),
            digest_item: s3.table.as_ref().map(|table| table.digest_of(&path)),
            digest: None,
            expected: Expected::Anything,
            has_conditions: true,
            s3: s3.clone(),
            key,
        })
    }

    fn fetch(&self) -> Result<Option<Object>, Fault> {
        Ok(self.s3.bucket.get(&self.key, &self.s3.headers.read)?)
    }

    /// Reads the object and its digest. With `may_repair`, brings a digest that lags in line.
    fn read(&mut self, may_repair: bool) -> Result<Option<Vec<u8>>, Fault> {
        let mut pauses = DIGEST_PAUSES.into_iter();
        loop {
            // In this order, an upload of firma's in between still fits the digest that was read.
            self.digest = self.digest_item.as_ref().map(Item::get).transpose()?.flatten();
            let object = self.fetch()?;
            self.expected = Expected::after(object.as_ref());
            let (Some(item), Some(digest)) = (&self.digest_item, &self.digest) else {
                return Ok(object.map(|object| object.body));
            };
            let actual = object.as_ref().map(|object| md5(&object.body));
            let lags = object.as_ref().and_then(|it| it.metadata(EARLIER_DIGEST)) == Some(digest);
            if lags || digest.is_empty() || actual.as_ref() == Some(digest) {
                if let Some(actual) = actual.filter(|actual| may_repair && actual != digest) {
                    item.set(&actual)?;
                    self.digest = Some(actual);
                }
                return Ok(object.map(|object| object.body));
            }
            let pause = pauses.next().ok_or_else(|| mismatch(&item.id, actual.as_deref()))?;
            std::thread::sleep(pause);
        }
    }

    fn upload(&self, bytes: &[u8], md5: &[u8]) -> Result<Option<String>, firma_aws::Error> {
        let mut headers: Headers = self.s3.headers.write_state.clone();
        headers.extend(self.digest.clone().map(|digest| (EARLIER_DIGEST_HEADER, digest)));
        match &self.expected {
            Expected::Version(etag) if self.has_conditions => {
                headers.push(("if-match", etag.clone()))
            }
            Expected::Nothing if self.has_conditions => headers.push(("if-none-match", "*".into())),
            _ => {}
        }
        self.s3.bucket.put_with_md5(&self.key, bytes, md5, &headers)
    }

    /// What a condition would do, though not in one step with the write.
    fn check_unchanged(&self) -> Result<(), Fault> {
        let is_unchanged = self.expected == Expected::Anything
            || self.expected == Expected::after(self.fetch()?.as_ref());
        is_unchanged.then_some(()).ok_or(Fault::Changed)
    }
}

fn md5(bytes: &[u8]) -> String {
    hex::encode(Md5::digest(bytes))
}

fn mismatch(item: &str, actual: Option<&str>) -> Fault {
    Fault::Lasting(match actual {
        Some(actual) => format!(
            "it is not the state that was last saved, by the digest in the DynamoDB item {item}. \
             If it is right all the same, as after you restored a version, set that Digest to \
             {actual}. Or replace it, with \"firma state push -force FILE\""
        ),
        None => format!(
            "it is gone, yet the DynamoDB item {item} shows that there was a state. Put a good \
             copy in its place with \"firma state push -force FILE\". To start anew, delete that item"
        ),
    })
}

impl Slot for StateObject {
    fn location(&self) -> String {
        self.location.clone()
    }

    fn get(&mut self) -> Result<Option<Vec<u8>>, Fault> {
        self.read(self.locks.are_held())
    }

    fn put(&mut self, bytes: &[u8]) -> Result<(), Fault> {
        self.locks.check()?;
        if !self.has_conditions {
            self.check_unchanged()?;
        }
        let md5 = Md5::digest(bytes);
        let etag = match self.upload(bytes, &md5) {
            Err(error) if is_unmet(&error) || error.status == Some(501) => {
                self.check_unchanged()?;
                self.has_conditions = false;
                self.upload(bytes, &md5)?
            }
            etag => etag?,
        };
        self.expected = Expected::version(etag);
        if let Some(item) = &self.digest_item {
            let digest = hex::encode(md5);
            item.set(&digest)?;
            self.digest = Some(digest);
        }
        Ok(())
    }

    fn delete(&mut self) -> Result<(), Fault> {
        // A digest without its object would be taken for a lost state.
        self.digest_item.iter().try_for_each(Item::delete)?;
        Ok(self.s3.bucket.delete(&self.key, &[])?)
    }

    fn lock(&mut self, own: &LockInfo) -> Result<Attempt, Fault> {
        self.locks.take(own)
    }

    fn unlock(&mut self) -> Result<(), Fault> {
        self.locks.release()
    }

    fn create_unlocker(&self) -> Option<Unlocker> {
        let mut locks = self.locks.clone();
        Some(Box::new(move || locks.release()))
    }

    fn force_unlock(&mut self, id: &str) -> Result<(), Fault> {
        self.locks.check_id(id)?;
        // The next to come may be a tool that cannot repair the digest.
        let _ = self.read(true);
        self.locks.remove(id)
    }
}
