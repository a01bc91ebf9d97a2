//! Groups of flags that several commands share.

mod display;
mod planning;
mod state;
mod test_directory;
mod variables;

pub use display::{Deprecation, Display};
pub use planning::{Operation, parse_parallelism};
pub use state::{Locking, StateFiles, StateInput};
pub use test_directory::TestDirectory;
pub use variables::Variables;
