//! The size of a value or type when serialized. Nodes are shared, so its memory use may be far
//! less.

/// The fixed number of bytes counted for each node, in addition to its string data.
const BYTES_PER_NODE: u32 = 16;

/// The size of a value or type, counting a shared node once for each occurrence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ExpandedSize {
    /// The total length of all strings and keys, plus 16 for each node. Saturates at `u32::MAX`.
    pub bytes: u32,
    /// The size of the largest type of any null, unknown or empty node. It is a maximum and not a
    /// sum, because a resource has many such nodes and some provider types are very large.
    pub type_bytes: u32,
    /// The maximum nesting depth, including that of the types of null, unknown and empty nodes.
    pub depth: u16,
}

impl ExpandedSize {
    pub(crate) const LEAF: Self = Self { bytes: BYTES_PER_NODE, type_bytes: 0, depth: 0 };

    /// Returns the size of a container of `children`, each a key and the child's size.
    pub(crate) fn from_children<'a>(children: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        children.into_iter().fold(Self { depth: 1, ..Self::LEAF }, |total, (key, child)| Self {
            bytes: total.bytes.saturating_add(child.with_text(key).bytes),
            type_bytes: total.type_bytes.max(child.type_bytes),
            depth: total.depth.max(child.depth.saturating_add(1)),
        })
    }

    /// Returns the size of a null, unknown or empty value whose type has the size `type_size`.
    pub(crate) fn from_type_size(type_size: Self) -> Self {
        let Self { bytes, depth, .. } = type_size;
        Self { type_bytes: bytes, depth, ..Self::LEAF }
    }

    pub(crate) fn with_text(self, text: &str) -> Self {
        let length = u32::try_from(text.len()).unwrap_or(u32::MAX);
        Self { bytes: self.bytes.saturating_add(length), ..self }
    }
}
