//! Stories about the engine: a few lines of HCL, an action, and what the provider was asked to do.

// Clippy exempts only the test functions themselves.
#![allow(clippy::unwrap_used, clippy::panic)]

mod causes;
mod consent;
mod context;
mod convergence;
mod crashes;
mod crowds;
mod directions;
mod failed_updates;
mod forget;
mod fresh_runners;
mod harness;
mod keep;
mod known_values;
mod losses;
mod missing_state;
mod phantoms;
mod promise;
mod protection;
mod record;
mod renames;
mod saved_plans;
mod successors;
mod triggers;
mod undecided;
mod vanished;
