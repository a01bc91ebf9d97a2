//! Marks: flags that propagate with a value and restrict its use.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign};

/// A set of marks.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Marks(u8);

impl Marks {
    /// The empty set.
    pub const NONE: Marks = Marks(0);
    /// The value must not be displayed.
    pub const SENSITIVE: Marks = Marks(1);
    /// The value must not be persisted in a state or plan.
    pub const EPHEMERAL: Marks = Marks(2);
    /// The value is a copy of a sensitive value, and is redacted in output. The mark has no other
    /// effect: it causes no errors, and comparisons ignore it.
    pub const REDACTED: Marks = Marks(4);
    /// The marks that restrict the use of a value, as opposed to only its display.
    pub const SENSITIVE_OR_EPHEMERAL: Marks = Marks(Self::SENSITIVE.0 | Self::EPHEMERAL.0);

    /// Whether the value is sensitive or ephemeral.
    pub fn is_sensitive_or_ephemeral(self) -> bool {
        !(self & Marks::SENSITIVE_OR_EPHEMERAL).is_empty()
    }

    /// Whether the set contains every mark in `other`.
    pub fn contains(self, other: Marks) -> bool {
        self & other == other
    }

    /// Whether the set is empty.
    pub fn is_empty(self) -> bool {
        self == Marks::NONE
    }

    /// Returns the set difference of `self` and `other`.
    pub fn without(self, other: Marks) -> Marks {
        Marks(self.0 & !other.0)
    }
}

impl BitOr for Marks {
    type Output = Marks;
    fn bitor(self, other: Marks) -> Marks {
        Marks(self.0 | other.0)
    }
}

impl BitOrAssign for Marks {
    fn bitor_assign(&mut self, other: Marks) {
        self.0 |= other.0;
    }
}

impl BitAnd for Marks {
    type Output = Marks;
    fn bitand(self, other: Marks) -> Marks {
        Marks(self.0 & other.0)
    }
}

impl fmt::Debug for Marks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match (self.contains(Marks::SENSITIVE), self.contains(Marks::EPHEMERAL)) {
            (false, false) if self.contains(Marks::REDACTED) => "redacted",
            (false, false) => "unmarked",
            (true, false) => "sensitive",
            (false, true) => "ephemeral",
            (true, true) => "sensitive, ephemeral",
        })
    }
}
