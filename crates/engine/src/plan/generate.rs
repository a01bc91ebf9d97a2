//! Finds a configuration for an imported object that its provider accepts.
//!
//! A schema does not say which arguments exclude each other. An AWS subnet, for example, is read
//! with both `availability_zone` and `availability_zone_id`, and may be configured with only one.
//! So the provider validates and plans each candidate, and one argument at a time is removed until
//! it reports no error.

use std::cmp::Reverse;

use firma_model::ResourceObject;
use firma_syntax::{Diagnostic, Diagnostics, Severity};
use firma_value::{Path, Step, Value};

use crate::instance::{Proposal, Site};
use crate::object::{self, Argument, Removal};

/// A configuration, and the provider's response to it.
pub(super) struct Candidate {
    pub config: Value,
    response: Result<Proposal, Rejection>,
}

#[derive(PartialEq)]
struct Rejection {
    /// Validation failed, so the configuration was not planned.
    is_invalid: bool,
    errors: Vec<(Option<Path>, String)>,
}

pub(super) struct Generator<'g> {
    site: &'g Site<'g>,
    object: ResourceObject,
}

impl<'g> Generator<'g> {
    pub fn new(site: &'g Site<'g>, object: &ResourceObject) -> Self {
        Self {
            site,
            object: ResourceObject { value: object.value.unmarked_deep(), ..object.clone() },
        }
    }

    /// The best configuration that it finds, which the provider may still reject.
    pub fn generate(&self) -> Candidate {
        let block = &self.site.schema.block;
        let mut best = self.check(object::extract_arguments(block, &self.object.value));
        while let Some(repaired) = self.remove_one_argument(&best) {
            best = repaired;
        }
        // `jsonencode` sorts keys and drops white space, which some providers plan as a change.
        for argument in object::list_arguments(block, &best.config) {
            let Ok(before) = &best.response else { break };
            let config = argument.normalize_json(block, &best.config);
            if config != best.config {
                let trial = self.check(config);
                if trial
                    .response
                    .as_ref()
                    .is_ok_and(|after| after.planned.value == before.planned.value)
                {
                    best = trial;
                }
            }
        }
        best
    }

    fn check(&self, config: Value) -> Candidate {
        let Site { provider, addr, .. } = self.site;
        let complaints =
            provider.provider.validate_resource(addr.mode(), addr.type_name(), &config);
        let errors =
            complaints.into_iter().filter(|complaint| complaint.severity == Severity::Error);
        let mut errors: Vec<_> = errors
            .map(|error| (error.path, describe_error(&error.summary, &error.detail)))
            .collect();
        errors.sort();
        let response = match errors.is_empty() {
            false => Err(Rejection { is_invalid: true, errors }),
            true => self.site.propose(&self.object, &config, &[]).map_err(|failure| {
                let errors = failure.iter().filter(|diagnostic| diagnostic.is_error());
                let errors =
                    errors.map(|error| (None, describe_error(&error.summary, &error.detail)));
                Rejection { is_invalid: false, errors: errors.collect() }
            }),
        };
        Candidate { config, response }
    }

    /// `None` if the provider accepts `current`, or if no removal helps.
    fn remove_one_argument(&self, current: &Candidate) -> Option<Candidate> {
        let block = &self.site.schema.block;
        let rejection = current.response.as_ref().err()?;
        let arguments = object::list_arguments(block, &current.config).into_iter();
        let (named, others): (Vec<_>, Vec<_>) = arguments
            .filter(|argument| argument.removal != Removal::Impossible)
            .partition(|argument| rejection.names(argument));
        let find_best = |arguments: Vec<Argument>| {
            let arguments =
                arguments.into_iter().take_while(|_| !self.site.walk.runtime.stop.is_cancelled());
            let trials = arguments.map(|argument| {
                (self.check(argument.remove_from(block, &current.config)), argument)
            });
            // To remove one zero value may move its error to another that requires it.
            let helps = |(trial, argument): &(Candidate, Argument)| {
                trial.count_errors() < current.count_errors()
                    || (argument.removal == Removal::ZeroValue
                        && trial.count_errors() == current.count_errors()
                        && trial.response.as_ref().err() != Some(rejection))
            };
            let trials: Vec<_> = trials.filter(helps).collect();
            let has_helpful_part = |outer: &Argument| {
                let mut inner = trials.iter().map(|(_, argument)| &argument.names);
                inner
                    .any(|names| names.len() > outer.names.len() && names.starts_with(&outer.names))
            };
            // Of `name` and `name_prefix`, the later one is removed.
            let best = (0..trials.len()).min_by_key(|&index| {
                let (trial, argument @ Argument { removal, names }) = &trials[index];
                let is_lossy = *removal == Removal::Lossy || has_helpful_part(argument);
                (is_lossy, trial.count_errors(), *removal, Reverse(names))
            })?;
            trials.into_iter().nth(best).map(|(trial, _)| trial)
        };
        find_best(named).or_else(|| find_best(others))
    }

    /// An error if the provider rejects `candidate`, and a warning if it would replace the object.
    pub fn diagnose(&self, candidate: &Candidate) -> Diagnostics {
        let addr = &self.site.addr;
        let diagnostic = match &candidate.response {
            Ok(proposal) if proposal.forcing.is_empty() => return Diagnostics::default(),
            Ok(proposal) => {
                let marked = self.site.with_secrets_marked(&self.object.value);
                let paths = proposal
                    .forcing
                    .iter()
                    .map(|path| path.truncate_at_marks(&[&marked]).to_string());
                let detail = format!(
                    "The imported object and its generated block differ at {}. Edit the block before you apply.",
                    paths.collect::<Vec<_>>().join(", ")
                );
                Diagnostic::warning(format!("The next plan would replace {addr}"), detail)
            }
            Err(rejection) => {
                let list: String =
                    rejection.errors.iter().map(|(_, text)| format!("\n  {text}")).collect();
                let detail = format!(
                    "The provider rejects the block that was generated for {addr}:\n{list}\n\nEdit the block, and plan again without -generate-config-out. Sensitive arguments are always generated as null."
                );
                Diagnostic::error("Generated configuration is invalid", detail)
            }
        };
        diagnostic.with_address(addr).into()
    }
}

impl Candidate {
    /// Ordered so that any error from validation is worse than those from planning.
    fn count_errors(&self) -> (bool, usize) {
        self.response.as_ref().err().map_or_default(|known| (known.is_invalid, known.errors.len()))
    }
}

impl Rejection {
    /// Whether the path or the text of an error points at `argument`.
    fn names(&self, argument: &Argument) -> bool {
        self.errors.iter().any(|(path, text)| {
            let on_path = |path: &Path| {
                path.iter()
                    .filter_map(Step::name)
                    .zip(&argument.names)
                    .all(|(one, other)| one == other)
            };
            let mut words =
                text.split(|character: char| !character.is_alphanumeric() && character != '_');
            path.as_ref().is_some_and(on_path)
                || argument.names.last().is_some_and(|name| words.any(|word| word == &**name))
        })
    }
}

fn describe_error(summary: &str, detail: &str) -> String {
    if detail.is_empty() { summary.into() } else { format!("{summary}: {detail}") }
}
