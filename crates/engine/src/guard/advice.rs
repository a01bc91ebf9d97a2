//! Works out the differences behind a refused replacement, and what would avoid it.

use firma_model::Cause;
use firma_value::{Path, Step};

use super::consent::Advice;
use super::keep::KeepEffect;
use super::{Evidence, Judge, entry, wording};
use crate::compare::{self, reach};

impl Judge<'_> {
    /// `may_be_kept` is false if something other than the provider's plan would stop a run with `-keep`.
    pub fn advise(&self, causes: &[Cause], may_be_kept: bool) -> Advice {
        let Evidence { site, object, drifted, .. } = self.evidence;
        let config = &site.with_secrets_marked(self.evidence.config);
        let mut paths: Vec<_> = causes.iter().filter_map(|cause| cause.path.clone()).collect();
        paths.dedup();
        let describe_difference = |path: &Path| {
            let configured = reach(config, path);
            let alias = self.find_drifted_alias(path);
            let (subject, actual) = match alias.as_ref() {
                Some(alias) => (alias.join("."), entry::find_part(object, alias).cloned()),
                None => ("the object".into(), None),
            };
            let actual =
                actual.unwrap_or_else(|| reach(object, path)).marked(configured.deep_marks());
            if !configured.deep_marks().is_empty() {
                return format!(
                    "For {path} the configuration has a sensitive value, and {subject} differs from it."
                );
            }
            format!(
                "For {path} the configuration has {}, and {subject} has {}.",
                wording::show(&configured),
                wording::show(&actual)
            )
        };
        let differences = paths.iter().map(describe_difference).collect();

        let keep_effect = if may_be_kept { self.try_keep() } else { KeepEffect::Ineffective };
        if may_be_kept && keep_effect == KeepEffect::Ineffective {
            // A provider may reject the object's value for one argument unless others change with it.
            for argument in drifted.iter().filter_map(|path| path.first().cloned().map(Path::attr))
            {
                let configured = reach(config, &argument);
                if !compare::is_blank(&configured)
                    && compare::differ(&configured, &reach(object, &argument))
                    && !site.ignores(&argument)
                    && !paths.iter().any(|path| compare::overlap(path, &argument))
                {
                    paths.push(argument);
                }
            }
        }
        let can_be_set = |path: &&Path| {
            site.is_argument(path) && site.is_stored(path) && reach(config, path).is_wholly_known()
        };
        let fixes =
            paths.iter().filter(can_be_set).map(|path| match self.find_drifted_alias(path) {
                Some(alias)
                    if site
                        .is_argument(&alias.iter().cloned().map(Step::Attr).collect::<Path>()) =>
                {
                    format!("set {} in place of {path}", alias.join("."))
                }
                _ => wording::fix(path, config, object),
            });
        Advice { differences, fixes: fixes.collect(), keep_effect, ..Advice::default() }
    }
}
