//! Addresses, schemas, versions, changes, steps, causes, policy, events, test results, and the
//! traits for providers, provisioners and commands. Does no I/O.

mod address;
mod cancellation;
mod cause;
mod change;
mod check;
mod command;
mod context;
mod event;
mod pattern;
mod policy;
mod provider;
mod provisioner;
mod schema;
mod sensitive;
mod step;
mod test_result;
mod version;

pub use address::*;
pub use cancellation::*;
pub use cause::*;
pub use change::*;
pub use check::*;
pub use command::*;
pub use context::*;
pub use event::*;
pub use pattern::*;
pub use policy::*;
pub use provider::*;
pub use provisioner::*;
pub use schema::*;
pub use step::*;
pub use test_result::*;
pub use version::*;
