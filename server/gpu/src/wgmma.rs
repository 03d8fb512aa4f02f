//! Where a `wgmma` finds a factor in shared memory, from the 64 bits of its descriptor.
//!
//! A factor is a number of rows (`m` for A, `n` for B), each with some bytes along `k`. In memory it is cut
//! into cores of 8 lines. A line is a piece of one row or, if the factor is transposed, one `k` of several
//! rows. The descriptor's two offsets lead from a core to its neighbours.

use std::ops::Range;

use crate::tensor_map::Swizzle;

/// The unit of a descriptor's fields, and the most bytes that are sure to be neighbours.
pub const CHUNK: u64 = 16;

/// Only elements of this size can be transposed.
const TRANSPOSED_ELEMENT: u64 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub start: u64,
    pub leading: u64,
    pub stride: u64,
    pub swizzle: Swizzle,
    /// The line of 128 bytes, out of 8, at which the swizzle's pattern starts.
    pub first_line: u64,
    pub rows: u64,
    pub depth_bytes: u64,
    pub is_transposed: bool,
}

impl Operand {
    pub fn new(descriptor: u64, rows: u64, depth_bytes: u64, is_transposed: bool) -> Operand {
        let [start, leading, stride] = [0, 16, 32].map(|bit| (descriptor >> bit & 0x3fff) * CHUNK);
        let swizzle =
            [Swizzle::None, Swizzle::Span128, Swizzle::Span64, Swizzle::Span32][(descriptor >> 62) as usize];
        Operand {
            start,
            leading,
            stride,
            swizzle,
            first_line: descriptor >> 49 & 7,
            rows,
            depth_bytes,
            is_transposed,
        }
    }

    /// The shared address of the element that starts at a byte of a row.
    pub fn address(&self, row: u64, byte: u64) -> u64 {
        let (depth, across) = (byte / TRANSPOSED_ELEMENT, row * TRANSPOSED_ELEMENT);
        let offset = match (self.is_transposed, self.swizzle.span()) {
            (false, None) => {
                row / 8 * self.stride + row % 8 * CHUNK + byte / CHUNK * self.leading + byte % CHUNK
            }
            (false, Some(span)) => {
                row / 8 * self.stride + row % 8 * span + byte / span * self.leading + byte % span
            }
            (true, None) => {
                depth / 8 * self.leading + depth % 8 * CHUNK + across / CHUNK * self.stride + across % CHUNK
            }
            (true, Some(span)) => {
                depth / 8 * self.stride + depth % 8 * span + across / span * self.leading + across % span
            }
        };
        let shift = (8 - self.first_line) * 128;
        self.swizzle.apply(self.start + offset + shift) - shift
    }

    /// The row and the byte of the first element of each chunk that holds some of these rows. The range
    /// starts and ends at multiples of 8.
    pub fn corners(&self, rows: Range<u64>) -> impl Iterator<Item = (u64, u64)> + use<> {
        let (down, along) =
            if self.is_transposed { (CHUNK / TRANSPOSED_ELEMENT, TRANSPOSED_ELEMENT) } else { (1, CHUNK) };
        let bytes = (0..self.depth_bytes).step_by(along as usize);
        rows.step_by(down as usize).flat_map(move |row| bytes.clone().map(move |byte| (row, byte)))
    }

    /// The address of each chunk that holds some of these rows.
    pub fn chunks_of(self, rows: Range<u64>) -> impl Iterator<Item = u64> {
        self.corners(rows).map(move |(row, byte)| self.address(row, byte))
    }

    pub fn chunks(self) -> impl Iterator<Item = u64> {
        self.chunks_of(0..self.rows)
    }
}
