//! What came of a plan or an apply, and the assertions on that.

use firma_model::Change;
use firma_planfile::Plan;
use firma_syntax::Diagnostics;

use super::Cloud;
use super::provider::short;

pub struct Run {
    pub plan: Option<Plan>,
    pub diagnostics: Diagnostics,
    /// The changes that the provider was asked to make, in order.
    pub calls: Vec<String>,
    /// The objects that were read: by the apply if there was one, and else by the plan.
    pub reads: Vec<String>,
}

impl Run {
    pub(super) fn new(plan: Option<Plan>, diagnostics: Diagnostics, cloud: &mut Cloud) -> Self {
        let mut run = Self { plan, diagnostics, calls: Vec::new(), reads: Vec::new() };
        run.extend(Diagnostics::default(), cloud);
        run
    }

    pub(super) fn extend(&mut self, diagnostics: Diagnostics, cloud: &mut Cloud) {
        self.diagnostics.extend(diagnostics);
        self.calls.append(&mut cloud.calls);
        self.reads = std::mem::take(&mut cloud.reads);
        assert!(!self.words().contains("Internal error"), "the engine panicked");
    }

    /// All the diagnostics.
    pub fn words(&self) -> String {
        self.diagnostics.iter().map(|it| format!("{}\n{}\n", it.summary, it.detail)).collect()
    }

    pub fn plan(&self) -> &Plan {
        self.plan.as_ref().unwrap_or_else(|| panic!("no plan:\n{}", self.words()))
    }

    pub fn change(&self, name: &str) -> &Change {
        self.plan().changes.iter().find(|it| short(&it.addr) == name).unwrap()
    }

    #[track_caller]
    pub fn succeeds(&self) -> &Self {
        assert!(!self.diagnostics.has_errors(), "after {:?}:\n{}", self.calls, self.words());
        self
    }

    /// It succeeded, with exactly these calls in this order.
    #[track_caller]
    pub fn does(&self, calls: &str) -> &Self {
        assert_eq!(self.succeeds().calls.join(" "), calls, "{}", self.words());
        self
    }

    /// The same, in any order.
    #[track_caller]
    pub fn does_all(&self, calls: &str) -> &Self {
        let (mut made, mut calls) =
            (self.succeeds().calls.clone(), Vec::from_iter(calls.split(' ')));
        made.sort();
        calls.sort();
        assert_eq!(made, calls, "{}", self.words());
        self
    }

    /// The plan says "No changes".
    #[track_caller]
    pub fn is_idle(&self) -> &Self {
        assert!(!self.does("").plan().has_changes());
        self
    }

    /// It failed, after exactly these calls.
    #[track_caller]
    pub fn fails_after(&self, calls: &str) -> &Self {
        assert_eq!(self.calls.join(" "), calls, "{}", self.words());
        assert!(self.diagnostics.has_errors(), "no error:\n{}", self.words());
        self
    }

    /// The apply stopped before its first change, for want of such consent as `drift:a recreate:b`.
    #[track_caller]
    pub fn is_refused(&self, needs: &str) -> &Self {
        let refusals = self.fails_after("").plan().guard.refusals.iter();
        let found: Vec<_> = refusals.map(|it| format!("{}:{}", it.kind, short(&it.addr))).collect();
        assert_eq!(found.join(" "), needs, "{}", self.words());
        self
    }

    /// An object's change has these kinds of cause, and no other.
    #[track_caller]
    pub fn because(&self, name: &str, kinds: &str) -> &Self {
        let causes = &self.change(name).metadata.causes;
        let mut found: Vec<_> = causes.iter().map(|it| it.kind.name()).collect();
        found.sort();
        found.dedup();
        assert_eq!(found.join(" "), kinds, "{causes:#?}");
        self
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.words().contains(text), "no {text:?} in:\n{}", self.words());
        self
    }

    #[track_caller]
    pub fn never_says(&self, text: &str) -> &Self {
        assert!(!self.words().contains(text), "{text:?} in:\n{}", self.words());
        self
    }

    #[track_caller]
    pub fn is_quiet(&self) -> &Self {
        assert_eq!(self.words(), "");
        self
    }

    /// The flags that the refusals print under this purpose.
    pub fn way(&self, purpose: &str) -> String {
        let ways = self.plan().guard.refusals.iter().flat_map(|it| &it.remediations);
        // A purpose may end in its risk, in parentheses.
        let ways = ways.filter(|way| way.purpose.split(" (").next() == Some(purpose));
        let ways: Vec<_> = ways.map(|way| &*way.instructions).collect();
        ways.join(" ")
    }
}
