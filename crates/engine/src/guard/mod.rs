//! The guard: finds the cause of each change, and stops those that nobody asked for.

mod advice;
mod alias;
mod census;
pub(crate) mod consent;
pub(crate) mod context;
mod disclosed;
mod entry;
mod exempt;
mod judge;
pub(crate) mod keep;
pub(crate) mod last_known;
mod location;
mod lookalike;
mod name;
mod print;
pub(crate) mod protection;
mod provider;
mod reads;
pub(crate) mod recovery;
pub(crate) mod rediscover;
pub(crate) mod remediation;
mod replaceable;
mod revision;
mod sources;
mod story;
mod substitution;
mod trace;
mod usage;
pub(crate) mod wording;
pub(crate) mod wrong_location;

pub(crate) use alias::AliasSearch;
pub(crate) use census::{Census, id_of};
pub(crate) use entry::{
    Entry, baseline, differing_paths, drifted_paths, find_config_print, get_recorded_path,
    held_digest, imported, wanted_digest, without_lost_secrets,
};
pub(crate) use exempt::Exemption;
pub(crate) use judge::{Evidence, Hold, Judge};
pub(crate) use name::{NameSchema, get_argument, get_id, get_type_family};
pub(crate) use print::{overlaps, print_path};
pub(crate) use provider::provider_news;
pub(crate) use reads::resources_read;
pub(crate) use replaceable::{can_lose_data, stores_no_data};
pub(crate) use sources::Ledger;
pub(crate) use story::{Flow, Story};
pub(crate) use substitution::is_substitution;
pub(crate) use trace::{Crowds, Explanation, Ground, Tracer};
