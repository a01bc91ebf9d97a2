//! Finds repeats, by lazy matching over hash chains. Every constant shapes the output.

use std::num::NonZeroU32;

const SHORTEST: usize = 4;
const LONGEST: usize = 258;
/// How far back a match may reach.
const REACH: usize = 1 << 15;
/// Further back than this, a match of the shortest length costs more than its literals.
const SHORTEST_REACH: usize = 4096;
/// A match this long is taken without a look at the next byte.
const UNRIVALLED: usize = 16;
/// A match this long ends the search.
const SUFFICIENT: usize = 128;
const CANDIDATES: usize = 128;
const HASH_BITS: u32 = 17;
const TOKENS_PER_BLOCK: usize = 1 << 14;

#[derive(Clone, Copy)]
pub(super) enum Token {
    Literal(u8),
    Match(Match),
}

#[derive(Clone, Copy)]
pub(super) struct Match {
    pub length: usize,
    pub distance: usize,
}

/// Calls `block` with each block's tokens, and its bytes if it may be stored as it is.
pub(super) fn find_blocks(data: &[u8], mut block: impl FnMut(&[Token], Option<&[u8]>)) {
    let mut history = History::new(data);
    let mut tokens = Vec::new();
    let (mut block_start, mut at) = (0, 0);
    let mut current = history.visit(0, true);
    while let Some(&byte) = data.get(at) {
        let length = current.map_or(0, |found| found.length);
        let next = history.visit(at + 1, length < UNRIVALLED);
        let taken = current.filter(|_| next.is_none_or(|rival| rival.length <= length));
        tokens.push(taken.map_or(Token::Literal(byte), Token::Match));
        let end = at + taken.map_or(1, |found| found.length);
        if tokens.len() == TOKENS_PER_BLOCK || end == data.len() {
            block(&tokens, data.get(block_start..end).filter(|_| block_start >= history.floor));
            tokens.clear();
            block_start = end;
        }
        current = next;
        if taken.is_some() {
            (at + 2..end).for_each(|covered| history.remember(covered));
            current = history.visit(end, true);
        }
        at = end;
    }
}

/// The positions seen so far, chained by the hash of their first four bytes.
struct History<'a> {
    data: &'a [u8],
    /// Each position is kept as one more, so that a table starts as zeroed memory.
    newest: Vec<Option<NonZeroU32>>,
    older: Vec<Option<NonZeroU32>>,
    /// OpenTofu holds twice the reach in memory, and drops the older half a little early.
    floor: usize,
}

impl<'a> History<'a> {
    fn new(data: &'a [u8]) -> Self {
        Self { data, newest: vec![None; 1 << HASH_BITS], older: vec![None; REACH], floor: 0 }
    }

    fn remember(&mut self, at: usize) {
        self.older[at % REACH] =
            self.data.get(at..).and_then(<[u8]>::first_chunk).and_then(|word| {
                let hash = u32::from_be_bytes(*word).wrapping_mul(0x1e35_a7bd) >> (32 - HASH_BITS);
                let position = u32::try_from(at + 1).ok().and_then(NonZeroU32::new);
                std::mem::replace(&mut self.newest[hash as usize], position)
            });
    }

    /// Remembers a position and, if asked to search, gives the longest match that starts there.
    fn visit(&mut self, at: usize, search: bool) -> Option<Match> {
        let held = self.floor + 2 * REACH;
        if held < self.data.len() && at + SHORTEST + LONGEST > held {
            self.floor += REACH;
        }
        self.remember(at);
        if search { self.longest(at) } else { None }
    }

    /// The last position before `at` that has its hash.
    fn before(&self, at: usize) -> Option<usize> {
        self.older[at % REACH].map(|position| position.get() as usize - 1)
    }

    fn longest(&self, at: usize) -> Option<Match> {
        let ahead = self.data.get(at..self.data.len().min(at + LONGEST))?;
        let oldest = at.saturating_sub(REACH).max(self.floor);
        // The slot of a position exactly one reach back has just been given to `at`.
        let older = |&from: &usize| self.before(from).filter(|&next| next < from);
        let candidates = std::iter::successors(self.before(at), older);
        let mut best: Option<Match> = None;
        for from in candidates.take_while(|&from| from >= oldest).take(CANDIDATES) {
            let length = ahead.iter().zip(&self.data[from..]).take_while(|(a, b)| a == b).count();
            let distance = at - from;
            let pays = length > SHORTEST || (length == SHORTEST && distance <= SHORTEST_REACH);
            if pays && best.is_none_or(|best| length > best.length) {
                best = Some(Match { length, distance });
                if length >= SUFFICIENT.min(ahead.len()) {
                    break;
                }
            }
        }
        best
    }
}
