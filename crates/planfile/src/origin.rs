//! What a saved plan was made against, and whether that still holds.

use std::collections::{BTreeMap, BTreeSet};

use firma_syntax::{Diagnostic, quote};
use serde::{Deserialize, Serialize};

/// All outside the plan that its apply rests on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub workspace: String,
    /// As the store gave it.
    pub state_fingerprint: String,
    /// The backend's settings. The apply goes there, whatever the folder is set up for by then.
    pub backend: serde_json::Value,
    /// The version that the lock file selects for each provider.
    pub providers: BTreeMap<String, String>,
    /// The ephemeral variables that were set, which the apply has to be given again.
    #[serde(default)]
    pub ephemeral: BTreeSet<String>,
}

impl Origin {
    /// Refuses to apply a plan of this origin where things now stand as in `now`.
    pub fn check(&self, now: &Self) -> Result<(), Diagnostic> {
        let other_provider =
            self.providers.iter().find(|(name, version)| now.providers.get(*name) != Some(version));
        let (summary, why) = if self.workspace != now.workspace {
            let (then, now) = (quote(&self.workspace), quote(&now.workspace));
            let why = format!("It was made in {then}, and {now} is selected.");
            ("Saved plan is for another workspace", why)
        } else if let Some((name, then)) = other_provider {
            let now = now.providers.get(name).map_or("none", String::as_str);
            let why = format!("It was made with {name} {then}, and the lock file selects {now}.");
            ("Saved plan is for other providers", why)
        } else if self.state_fingerprint != now.state_fingerprint {
            ("Saved plan is stale", "The state has changed since it was made.".to_owned())
        } else {
            return Ok(());
        };
        Err(Diagnostic::error(summary, format!("{why} Nothing was changed. Plan again.")))
    }
}
