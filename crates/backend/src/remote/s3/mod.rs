//! The `s3` backend: a state as an object, locked by a second object or by a DynamoDB item.

mod arguments;
mod lock_file;
mod locks;
mod object;
mod table;

use std::sync::Arc;

use firma_aws::Bucket;

use self::object::StateObject;
use self::table::Table;
use super::{Fault, Service, Slot};
use crate::DEFAULT_WORKSPACE;

const USUAL_PREFIX: &str = "env:";

type Headers = Vec<(&'static str, String)>;

#[derive(Clone)]
pub(super) struct S3 {
    bucket: Bucket,
    bucket_name: String,
    key: String,
    workspace_prefix: String,
    headers: Arc<ObjectHeaders>,
    use_lockfile: bool,
    table: Option<Table>,
}

/// What goes with each kind of request: the ACL, the encryption and the tags.
struct ObjectHeaders {
    read: Headers,
    write_state: Headers,
    write_lock: Headers,
}

impl S3 {
    /// What the keys of all workspaces but the default one start with.
    fn directory(&self) -> String {
        match &*cleaned(&self.workspace_prefix) {
            "" => String::new(),
            prefix => format!("{prefix}/"),
        }
    }

    /// The other tools take the default workspace's key as it is written, and clean any other's.
    fn key_of(&self, workspace: &str) -> String {
        match workspace {
            DEFAULT_WORKSPACE => self.key.clone(),
            name => cleaned(&format!("{}{name}/{}", self.directory(), self.key)),
        }
    }
}

/// Without empty parts and `.`, and with each `..` taken back as far as there is a name before it.
fn cleaned(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        match parts.last() {
            Some(&last) if part == ".." && last != ".." => parts.truncate(parts.len() - 1),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

impl Service for S3 {
    fn workspaces(&self) -> Result<Vec<String>, Fault> {
        let directory = self.directory();
        let keys = match self.bucket.list(&directory) {
            // The policy of a team that has no workspaces often grants nothing under this prefix.
            Err(error) if error.code == "AccessDenied" && self.workspace_prefix == USUAL_PREFIX => {
                Vec::new()
            }
            keys => keys?,
        };
        let name_in = |key: &String| {
            let (name, _) = key.strip_prefix(&directory)?.split_once('/')?;
            (self.key_of(name) == *key).then(|| name.to_owned())
        };
        Ok(keys.iter().filter_map(name_in).collect())
    }

    fn slot(&self, workspace: &str) -> Result<Box<dyn Slot>, Fault> {
        Ok(Box::new(StateObject::new(self, self.key_of(workspace))?))
    }
}

/// Whether a conditional write met another object than it was meant for, or none.
fn is_unmet(error: &firma_aws::Error) -> bool {
    error.status == Some(412) || error.code == "NoSuchKey"
}
