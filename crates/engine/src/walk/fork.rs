//! Places at which a search along reads spreads out, and what is known of them.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, OnceLock};

use firma_value::Step;
use parking_lot::Mutex;

use super::At;
use super::reads::Part;
use crate::graph::NodeId;

/// A fork with more branches is searched once for all readers, so that N of them cost N + M.
pub(crate) const WIDEST_FORK: usize = 8;

#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Fork {
    /// The reads of a part of a named value's expression, or of a block's repetition.
    Reads(NodeId, At, Part),
    /// The same steps into each instance of a resource or a call.
    Instances(NodeId, At, Vec<Step>),
}

impl Fork {
    pub fn at(&self) -> At {
        let (Self::Reads(_, at, _) | Self::Instances(_, at, _)) = self;
        *at
    }
}

/// The answers to questions about the forks of one walk.
pub(crate) struct Answers<Question, Answer>(Mutex<HashMap<(Fork, Question), Shared<Answer>>>);

type Shared<T> = Arc<OnceLock<T>>;

impl<Question, Answer> Default for Answers<Question, Answer> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<Question: Eq + Hash, Answer: Clone> Answers<Question, Answer> {
    /// Whoever asks while `find` runs waits for it. `find` must keep to the edges of the graph: then
    /// all that it looks at is finished, and it never comes back to this fork.
    pub fn get_or_find(
        &self,
        fork: Fork,
        question: Question,
        find: impl FnOnce() -> Answer,
    ) -> Answer {
        let place = Arc::clone(self.0.lock().entry((fork, question)).or_default());
        place.get_or_init(find).clone()
    }
}
