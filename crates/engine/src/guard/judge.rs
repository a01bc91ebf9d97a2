//! Gives each differing path of one object its cause, from the three views of it: what was last
//! configured, what the provider reported then, and what holds now.

use std::cell::OnceCell;
use std::collections::HashSet;

use firma_model::{
    Cause, CauseKind, CauseStep, ConsentKind, Policy, ResourceObject, UnrequestedRoot,
};
use firma_state::{Fingerprint, FingerprintPath, ObjectRecord};
use firma_value::{Kind, Path, Step, Value};

use super::print::{self, Printer, Sameness};
use super::provider::ProviderNews;
use super::{Exemption, Explanation, Flow, consent, entry, lookalike, overlaps, print_path};
use crate::compare::{self, reach};
use crate::instance::{Proposal, Site};

const SECRET_DIFFERED: &str = "it holds a secret, and differed just after the last apply too";

/// What is known of one object.
#[derive(Clone, Copy)]
pub(crate) struct Evidence<'a> {
    pub site: &'a Site<'a>,
    pub policy: &'a Policy,
    /// Whether `-keep` covers the object.
    pub is_kept: bool,
    pub record: Option<&'a ObjectRecord>,
    /// The evaluated configuration, and the object before and after the refresh, with their marks.
    pub config: &'a Value,
    pub stored: &'a Value,
    pub object: &'a Value,
    /// `object`, with its private data and identity.
    pub remote: &'a ResourceObject,
    pub drifted: &'a [FingerprintPath],
    /// The paths that the plan held, while it is being applied.
    pub held: &'a [Path],
    pub provider: &'a dyn Fn() -> ProviderNews,
    /// Why the configuration at a path is not what it was.
    pub explain: &'a dyn Fn(&Path) -> Explanation,
}

pub(crate) struct Judge<'a> {
    pub(super) evidence: Evidence<'a>,
    exemption: Exemption,
    config_print: OnceCell<Fingerprint>,
}

/// Why one path forces a replacement.
pub(crate) struct Verdict {
    pub path: Path,
    pub causes: Vec<Cause>,
    /// It is unknown, and may come out as it is.
    pub open: bool,
    pub flow: Flow,
}

/// A forcing path that is kept at its present value.
#[derive(Clone)]
pub(crate) struct Hold {
    pub forcing: Path,
    /// The forcing path, or the block or set around it.
    pub held: Path,
    /// At the forcing path: what the provider planned, and what the object has.
    pub wanted: Value,
    pub found: Value,
    /// By the record, and not just now by `-keep`.
    pub proven: bool,
    /// The record is to mark the difference as kept.
    pub is_permanent: bool,
}

/// What has to be held to hold a forcing path: the set or the missing block around it, if any.
fn held_path(forcing: &Path, config: &Value) -> Path {
    let end = |depth: usize| {
        let (here, next) = (reach(config, &forcing[..depth]), &forcing[depth]);
        match (here.kind(), next) {
            (Kind::Set(_), _) => Some(depth),
            _ if matches!(next, Step::Key(_)) || here.child(next).is_some() => None,
            // The blocks that are written stay open to edits.
            (Kind::List([_, ..]), Step::Index(_)) => Some(depth + 1),
            _ => Some(depth),
        }
    };
    forcing[..(1..forcing.len()).find_map(end).unwrap_or(forcing.len())].to_vec().into()
}

impl<'a> Judge<'a> {
    pub fn new(evidence: Evidence<'a>) -> Self {
        let exemption = evidence.site.exemption();
        Self { evidence, exemption, config_print: OnceCell::new() }
    }

    pub fn verdicts(&self, proposal: &Proposal) -> Vec<Verdict> {
        proposal.forcing.iter().map(|path| self.verdict(path, &proposal.planned.value)).collect()
    }

    fn verdict(&self, path: &Path, planned: &Value) -> Verdict {
        let Evidence { config, object, record, .. } = self.evidence;
        let (asked, wanted) = (reach(config, path), reach(planned, path));
        let waits =
            !asked.is_wholly_known() || (!wanted.is_wholly_known() && !config.is_wholly_known());
        let is_imported = record.is_some_and(|record| record.config.is_none());
        let Explanation { mut causes, flow } = match asked.is_wholly_known() {
            false => self.explain(path),
            // The provider cannot tell the value until it knows other arguments.
            true if waits => self.unknown_arguments().iter().map(|it| self.explain(it)).collect(),
            true => self.classify(path, &wanted, Some(planned)),
        };
        if is_imported {
            causes = vec![self.own(
                CauseKind::Unproven,
                path,
                "it was imported, and has not been applied since",
            )];
        }
        let found = reach(object, path);
        let is_always_new = asked.contains_always_new() && {
            let effective = self.evidence.site.effective(&object.unmarked_deep(), config, &[]);
            reach(&effective, path).contains_always_new()
        };
        // Between exempt objects no data is at stake, and provisioners rely on the usual order.
        let is_replaced =
            flow.replaced || (flow.replaced_exempt && self.exemption != Exemption::None);
        let open = waits
            && !is_replaced
            && !is_always_new
            && (!compare::differ(&wanted, &found) || self.may_differ_unasked(path, &found));
        Verdict { path: path.clone(), causes, open, flow }
    }

    /// Whether the object would differ at a path even if the configuration came out as it was.
    /// Then only the value can tell an edit from drift, or from a phantom.
    fn may_differ_unasked(&self, path: &Path, found: &Value) -> bool {
        let key = print_path(path);
        self.evidence.drifted.iter().any(|it| overlaps(it, &key))
            || self.evidence.record.map_or(compare::is_blank(found), |record| {
                record
                    .differences
                    .iter()
                    .any(|it| it.forces_replacement && overlaps(&it.path, &key))
            })
    }

    /// The asked changes to the forcing paths of an object that is gone. A wrong region makes
    /// everything vanish, so nothing counts that may come from a provider's arguments.
    pub fn excuses(&self, proposal: &Proposal, reconfigured: bool) -> Vec<Cause> {
        let Evidence { site, config, object, record, .. } = self.evidence;
        let config = &site.with_secrets_marked(config);
        let is_own_change =
            |path: &Path| match record.and_then(|it| Some((it, it.config.as_ref()?))) {
                Some((record, then)) => self.sameness(record, then, path) == Sameness::Changed,
                // A secret that the state never held, or has dropped, always differs.
                None if reach(config, path).deep_marks().is_sensitive_or_ephemeral() => {
                    !reach(object, path).is_null()
                }
                None => !reach(config, path).is_null(),
            };
        let verdicts =
            self.verdicts(proposal).into_iter().filter(|it| !it.open && is_own_change(&it.path));
        let is_excuse = |cause: &Cause| {
            cause.unrequested_root.is_none() && (!reconfigured || cause.kind != CauseKind::Input)
        };
        verdicts.flat_map(|verdict| verdict.causes).filter(is_excuse).collect()
    }

    fn sameness(&self, record: &ObjectRecord, then: &Fingerprint, path: &Path) -> Sameness {
        // To remove a block is to edit all that it held, also what was left unset.
        let key = print_path(&held_path(path, self.evidence.config));
        print::sameness(
            print::at(Some(then), &key),
            print::at(Some(self.config_print(record)), &key),
        )
    }

    /// The causes of an update in place, argument by argument.
    pub fn update(&self, planned: &Value) -> Explanation {
        let Evidence { config, object, .. } = self.evidence;
        let differing = compare::differences(&object.unmarked_deep(), planned);
        let mut paths: Vec<Path> =
            differing.iter().map(|path| path.iter().take(1).cloned().collect()).collect();
        paths.extend(self.unknown_arguments());
        paths.sort();
        paths.dedup();
        let explain = |path: &Path| match reach(config, path).is_wholly_known() {
            true => self.classify(path, &reach(planned, path), None),
            false => self.explain(path),
        };
        let mut all: Explanation = paths.iter().map(explain).collect();
        // Attributes that the provider derives from others change with them.
        if all.causes.iter().any(|cause| cause.kind != CauseKind::Provider) {
            all.causes.retain(|cause| cause.kind != CauseKind::Provider);
        }
        if all.causes.is_empty() {
            all.causes.push(Cause::new(CauseKind::Edit, "its configuration changed"));
        }
        all
    }

    /// `forcing` is the whole planned object, where the path forces a replacement.
    fn classify(&self, path: &Path, wanted: &Value, forcing: Option<&Value>) -> Explanation {
        let Evidence { config, stored, object, drifted, .. } = self.evidence;
        let own = |kind, summary: &str| Explanation::from(self.own(kind, path, summary));
        let key = print_path(path);
        let touches = |paths: &[FingerprintPath]| paths.iter().any(|it| overlaps(it, &key));
        let Some((record, then)) =
            self.evidence.record.and_then(|it| Some((it, it.config.as_ref()?)))
        else {
            let follows_an_edit = |planned| {
                !self.evidence.site.is_argument(path)
                    && !wanted.is_known()
                    && compare::differ(object, planned)
            };
            return if forcing.is_some_and(|planned| {
                !follows_an_edit(planned)
                    && lookalike::looks_like_phantom(path, config, planned, object)
            }) {
                own(
                    CauseKind::Unproven,
                    "it looks like the provider's mistake, and there is no record to tell",
                )
            } else if touches(drifted) && !compare::differ(wanted, &reach(stored, path)) {
                own(CauseKind::Drift, "it was changed outside firma")
            } else {
                self.explain(path)
            };
        };

        let forced_then =
            record.differences.iter().find(|it| it.forces_replacement && overlaps(&it.path, &key));
        let ignores = |print| print::contains(print::at(Some(print), &key), &Fingerprint::Ignored);
        match self.sameness(record, then, path) {
            Sameness::Changed if ignores(then) && !ignores(self.config_print(record)) => {
                return own(CauseKind::Edit, "it is no longer ignored");
            }
            Sameness::Unknowable if forcing.is_some() && touches(&record.side_effect_paths) => {
                return own(CauseKind::Unproven, "it holds a secret, which changed outside firma");
            }
            Sameness::Unknowable if forcing.is_some() && forced_then.is_some() => {
                return own(CauseKind::Unproven, SECRET_DIFFERED);
            }
            Sameness::Unknowable => {
                return own(CauseKind::Edit, "it holds a secret, which may have been edited");
            }
            Sameness::Changed => return self.explain(path),
            Sameness::Same => {}
        }
        let found = reach(object, path);
        let unchanged_difference = record.differences.iter().find(|it| {
            (it.forces_replacement || it.kept)
                && it.path == key
                && it.planned == entry::wanted_digest(record.salt, Some(then), path, wanted)
                && it.history.last() == Some(&Some(entry::held_digest(record.salt, &found, &found)))
        });
        if let Some(difference) = unchanged_difference.filter(|_| forcing.is_some()) {
            if let Some(alias) = self.find_drifted_alias(path) {
                let alias = alias.join(".");
                let summary =
                    format!("its value came back as {alias}, which was changed outside firma");
                return own(CauseKind::Drift, &summary);
            }
            if difference.kept && self.exemption != Exemption::All {
                let summary = "it was kept by an earlier apply, and nothing has changed since";
                return Explanation::from(Cause {
                    kind: CauseKind::Phantom,
                    ..self.own(CauseKind::Provider, path, summary)
                });
            }
            return own(
                CauseKind::Phantom,
                "it differed just after the last apply, and nothing has changed since",
            );
        }
        let was_secret =
            print::contains(print::at(record.baseline.as_ref(), &key), &Fingerprint::Sensitive);
        if forcing.is_some() && forced_then.is_some() && was_secret {
            return own(CauseKind::Unproven, SECRET_DIFFERED);
        }
        let news = (self.evidence.provider)();
        let is_newly_read =
            news.upgraded.is_some() && print::at(record.baseline.as_ref(), &key).is_none();
        if touches(drifted) && !is_newly_read && (record.baseline.is_some() || forcing.is_none()) {
            return own(CauseKind::Drift, "it was changed outside firma");
        }
        if forcing.is_some() && touches(&record.side_effect_paths) {
            return own(
                CauseKind::Unproven,
                "it was not edited, and changed while another object was applied",
            );
        }
        if forcing.is_some() && record.baseline.is_none() {
            return own(
                CauseKind::Unproven,
                "it was not edited, and was not read back after the last apply",
            );
        }
        let comes_from_provider = || {
            let arguments = compare::leaves(self.evidence.site.provider.config);
            compare::leaves(wanted).iter().any(|leaf| arguments.contains(leaf))
        };
        // Credentials may change with every run, so beside an upgrade new arguments prove little.
        if news.reconfigured && (news.upgraded.is_none() || comes_from_provider()) {
            return own(CauseKind::Input, "its provider's arguments have new values");
        }
        // The record has no digest of an argument such as `default_tags`, and an update needs no proof.
        if forcing.is_none()
            && news.upgraded.is_none()
            && self.gains_provider_argument(wanted, &found)
        {
            return own(CauseKind::Input, "its provider's arguments have new values");
        }
        let upgrade = news
            .upgraded
            .map_or_default(|(then, now)| format!(", after going from {then} to {now}"));
        own(CauseKind::Provider, &format!("nothing changed but what the provider wants{upgrade}"))
    }

    fn gains_provider_argument(&self, planned: &Value, actual: &Value) -> bool {
        let [arguments, old] = [self.evidence.site.provider.config, actual]
            .map(|value| HashSet::<_>::from_iter(compare::leaves(value)));
        compare::leaves(planned).iter().any(|leaf| arguments.contains(leaf) && !old.contains(leaf))
    }

    /// Whether to keep the path at its present value, and plan again.
    pub fn hold(&self, verdict: &Verdict, proposal: &Proposal) -> Option<Hold> {
        let Evidence { site, policy, config, object, .. } = self.evidence;
        let unasked = consent::unasked(&verdict.causes);
        let proven = unasked.is_some()
            && verdict.causes.iter().any(|cause| cause.kind == CauseKind::Phantom);
        let is_kept = unasked.is_some_and(|UnrequestedRoot { kind, .. }| {
            let has_keep_rule = || {
                kind != ConsentKind::Context
                    && policy.keep_rules.iter().any(|it| it.covers(&site.addr))
            };
            kind != ConsentKind::Recreate
                && (self.evidence.is_kept || (kind != ConsentKind::Unproven && has_keep_rule()))
        });
        let is_kept =
            is_kept || self.evidence.held.iter().any(|held| compare::overlap(held, &verdict.path));
        let forcing = &verdict.path;
        let is_known = reach(config, forcing).is_wholly_known();
        // A password or a key has a phantom only if it was kept, or reads a path that is held.
        (is_known && (is_kept || (proven && self.exemption != Exemption::All))).then(|| Hold {
            forcing: forcing.clone(),
            held: held_path(forcing, config),
            wanted: reach(&proposal.planned.value, forcing),
            found: reach(object, forcing),
            proven,
            is_permanent: self.evidence.is_kept
                || (proven && self.exemption == Exemption::Recreate),
        })
    }

    pub fn explain(&self, path: &Path) -> Explanation {
        let mut explanation = (self.evidence.explain)(path);
        let public_path = self.get_public_path(path);
        if public_path == *path {
            return explanation;
        }
        for cause in explanation.causes.iter_mut().filter(|cause| cause.path.as_ref() == Some(path))
        {
            let links = [self.link_to(&public_path)].into_iter();
            cause.chain = links.chain(cause.chain.iter().skip(1).cloned()).collect();
            cause.path = Some(public_path.clone());
        }
        explanation
    }

    /// `path` without the keys within a secret.
    fn get_public_path(&self, path: &Path) -> Path {
        path.truncate_at_marks(&[self.evidence.config, self.evidence.stored, self.evidence.object])
    }

    fn link_to(&self, path: &Path) -> CauseStep {
        let site = self.evidence.site;
        let span = site.declared.map(|declared| declared.span_of(path));
        CauseStep::new(format!("{}.{}", site.addr, print_path(path).join(".")), span.as_ref())
    }

    /// The arguments that are known to differ from the last apply's.
    pub fn edited_arguments(&self) -> Vec<Path> {
        let Some(record) = self.evidence.record.filter(|record| record.config.is_some()) else {
            return Vec::new();
        };
        let changed = print::changed_paths(record.config.as_ref(), Some(self.config_print(record)));
        let mut arguments: Vec<_> =
            changed.iter().filter_map(|path| path.first().cloned().map(Path::attr)).collect();
        arguments.dedup();
        arguments
    }

    fn unknown_arguments(&self) -> Vec<Path> {
        let arguments = self.evidence.config.entries().into_iter().flatten();
        arguments
            .filter(|(_, value)| !value.is_wholly_known())
            .map(|(name, _)| Path::attr(name.clone()))
            .collect()
    }

    fn config_print(&self, record: &ObjectRecord) -> &Fingerprint {
        self.config_print.get_or_init(|| {
            let print =
                Printer { salt: record.salt, blanks_count: true }.clear(self.evidence.config);
            entry::with_ignored(self.evidence.site, print)
        })
    }

    /// A cause whose root is the object itself.
    fn own(&self, kind: CauseKind, path: &Path, summary: &str) -> Cause {
        let site = self.evidence.site;
        // What is never held would be replaced by each apply, on the provider's word alone.
        let kind = if kind == CauseKind::Phantom && self.exemption != Exemption::None {
            CauseKind::Provider
        } else {
            kind
        };
        let consent = match kind {
            CauseKind::Drift => Some(ConsentKind::Drift),
            CauseKind::Provider | CauseKind::Phantom => Some(ConsentKind::Provider),
            CauseKind::Unproven => Some(ConsentKind::Unproven),
            _ => None,
        };
        let path = self.get_public_path(path);
        Cause {
            chain: [self.link_to(&path)].into(),
            path: Some(path),
            unrequested_root: consent
                .filter(|&kind| !self.exemption.covers(kind))
                .map(|kind| UnrequestedRoot { kind, root: site.addr.clone() }),
            ..Cause::new(kind, summary)
        }
    }
}
