//! Pure functions over one object and its schema. Values are unmarked, unless a function says otherwise.

mod arguments;
mod attributes;
mod changed_arguments;
mod check_plan;
mod compatible;
mod failed_update;
mod generate;
mod ignore;
mod legacy;
mod pairing;
mod propose;
mod secrets;

#[cfg(test)]
mod fixture;

pub(crate) use arguments::{Argument, Removal, extract_arguments, list_arguments};
pub(crate) use changed_arguments::{ArgumentKind, list_changed_arguments};
pub(crate) use check_plan::check_plan;
pub(crate) use compatible::check_compatible;
pub(crate) use failed_update::{FailedUpdate, replace_at, unset_at};
pub(crate) use generate::generate_config;
pub(crate) use ignore::{check_path, ignore_all, ignore_changes};
pub(crate) use legacy::normalize_legacy;
pub(crate) use propose::{deferred_read, propose};
pub(crate) use secrets::{
    is_write_only, misplaced_ephemerals, without_write_only, write_only_paths,
};
