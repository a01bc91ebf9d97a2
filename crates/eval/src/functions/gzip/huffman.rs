//! Prefix codes of limited length.

/// A canonical code: for each symbol, its length (0 if unused) and its bits in writing order.
pub(super) struct Code {
    pub lengths: Vec<u8>,
    bits: Vec<u16>,
}

impl Code {
    /// The cheapest code for these counts with no symbol longer than `limit`, by package-merge.
    pub fn for_counts(counts: &[usize], limit: usize) -> Self {
        let mut symbols: Vec<usize> = (0..counts.len()).filter(|&s| counts[s] > 0).collect();
        symbols.sort_by_key(|&symbol| counts[symbol]);
        let mut lengths = vec![0; counts.len()];
        if let [only] = symbols[..] {
            lengths[only] = 1;
        }

        // An item is a weight and whether it is a symbol. Sorting so lets a package win a tie,
        // which decides between codes of equal cost as OpenTofu does.
        let mut levels: Vec<Vec<(usize, bool)>> = Vec::new();
        for _ in 0..limit.min(symbols.len().saturating_sub(1)) {
            let pairs = levels.last().map_or(&[][..], |below| below.as_chunks::<2>().0);
            let packages = pairs.iter().map(|[a, b]| (a.0 + b.0, false));
            let mut level: Vec<_> =
                packages.chain(symbols.iter().map(|&symbol| (counts[symbol], true))).collect();
            level.sort_unstable();
            levels.push(level);
        }
        let mut chosen = 2 * symbols.len().saturating_sub(1);
        for level in levels.iter().rev() {
            let leaves = level.iter().take(chosen).filter(|item| item.1).count();
            symbols.iter().take(leaves).for_each(|&symbol| lengths[symbol] += 1);
            chosen = 2 * (chosen - leaves);
        }
        Self::for_lengths(lengths)
    }

    pub fn for_lengths(lengths: Vec<u8>) -> Self {
        let mut bits = vec![0; lengths.len()];
        let mut next: u32 = 0;
        for length in 1..=15 {
            for symbol in (0..lengths.len()).filter(|&symbol| lengths[symbol] == length) {
                bits[symbol] = (next as u16).reverse_bits() >> (16 - length);
                next += 1;
            }
            next <<= 1;
        }
        Self { lengths, bits }
    }

    /// The bits of a symbol, and their number.
    pub fn of(&self, symbol: usize) -> (usize, usize) {
        (self.bits[symbol].into(), self.lengths[symbol].into())
    }

    /// How many bits the counted symbols take.
    pub fn cost(&self, counts: &[usize]) -> usize {
        counts.iter().zip(&self.lengths).map(|(count, &length)| count * usize::from(length)).sum()
    }

    /// The lengths up to the last symbol in use.
    pub fn used(&self) -> &[u8] {
        &self.lengths[..self.lengths.iter().rposition(|&length| length > 0).map_or(0, |at| at + 1)]
    }
}
