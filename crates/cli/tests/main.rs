//! End-to-end tests of the `firma` program. Those with providers need `scripts/testbed/offline`.

// Clippy exempts only the functions marked as tests, and not the harness that they call.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod backends;
mod bad_input;
mod caches;
mod changed_files;
mod clients;
mod commands;
mod completions;
mod consent;
mod differences;
mod examples;
mod from_terraform;
mod generated_config;
mod graph;
mod harness;
mod interrupts;
mod limits;
mod live_view;
mod newer_language;
#[cfg(target_os = "linux")]
mod packages;
mod pages;
mod provider_processes;
mod real_providers;
mod registries;
mod released_formats;
mod remediations;
mod renames;
mod replacements;
mod run_context;
mod saved_plans;
mod secrets;
mod side_files;
mod suggestions;
mod test_command;
mod timings;
mod unlocking;
mod vanished;
mod why;
