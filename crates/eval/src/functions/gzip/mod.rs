//! Gzip with the very bytes that OpenTofu 1.11 and Terraform produce.
//!
//! A compressed script often sits in an argument that forces replacement, so any valid stream is
//! not good enough. No zlib level makes the same choices, which is why the encoder is our own.

mod blocks;
mod huffman;
mod matches;

use blocks::BlockWriter;

/// Deflate, no name, no time, unknown system.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];

pub(super) fn compress(data: &[u8]) -> Vec<u8> {
    let mut writer = BlockWriter::after(HEADER.to_vec());
    matches::find_blocks(data, |tokens, source| writer.smallest(tokens, source));
    // OpenTofu flushes and then closes, and each step leaves an empty block.
    writer.stored(&[], false);
    writer.stored(&[], true);
    let mut bytes = writer.into_bytes();
    bytes.extend(crc32fast::hash(data).to_le_bytes());
    // The format keeps the size modulo 2^32.
    bytes.extend((data.len() as u32).to_le_bytes());
    bytes
}
