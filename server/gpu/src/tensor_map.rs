//! Tensor maps: what a tensor copy (TMA) is told of a tensor, and where its tile lands in shared memory.
//!
//! NVIDIA does not publish the 128 bytes of a `CUtensorMap`, so the prelude's `cuTensorMapEncodeTiled`
//! writes a layout of our own, which this module reads. Dimensions are listed innermost first.

use crate::im2col::{self, Window};

pub const MAX_RANK: usize = 5;
/// The longest side of a box, and the longest step between its elements.
pub const MAX_SIDE: u64 = 256;
pub const MAX_STEP: u64 = 8;

/// The offsets of the fields. The prelude's `CUtensorMap` has the same.
pub mod at {
    pub const BASE: u64 = 0;
    pub const SIZES: u64 = 8;
    pub const STRIDES: u64 = 48;
    pub const BOX: u64 = 80;
    pub const STEPS: u64 = 100;
    pub const ELEMENT: u64 = 120;
    pub const RANK: u64 = 121;
    pub const SWIZZLE: u64 = 122;
    pub const FILL: u64 = 123;
    pub const MARK: u64 = 124;
}

/// Tells an encoded map from bytes that are not one.
const MARK: u64 = 0x544d_4150;

/// In the order of `CUtensorMapDataType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    U8,
    U16,
    U32,
    I32,
    U64,
    I64,
    F16,
    F32,
    F64,
    Bf16,
    F32Ftz,
    Tf32,
    Tf32Ftz,
}

impl Element {
    fn numbered(number: u64) -> Option<Element> {
        use Element::*;
        [U8, U16, U32, I32, U64, I64, F16, F32, F64, Bf16, F32Ftz, Tf32, Tf32Ftz]
            .get(number as usize)
            .copied()
    }

    pub fn size(self) -> u64 {
        use Element::*;
        match self {
            U8 => 1,
            U16 | F16 | Bf16 => 2,
            U32 | I32 | F32 | F32Ftz | Tf32 | Tf32Ftz => 4,
            U64 | I64 | F64 => 8,
        }
    }
}

/// How the 16-byte chunks of a tile's rows are permuted, by the bytes of a row that the pattern spans.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Swizzle {
    None,
    Span32,
    Span64,
    Span128,
}

impl Swizzle {
    fn numbered(number: u64) -> Option<Swizzle> {
        [Swizzle::None, Swizzle::Span32, Swizzle::Span64, Swizzle::Span128].get(number as usize).copied()
    }

    pub fn span(self) -> Option<u64> {
        (self != Swizzle::None).then_some(16 << self as u64)
    }

    /// Where the byte that belongs at a shared address really is. It works on the address, not on the
    /// offset in the tile, and is its own inverse.
    pub fn apply(self, address: u64) -> u64 {
        address ^ ((address >> 7) & ((1 << self as u64) - 1)) << 4
    }
}

/// The part of a map that decides what a copy does in shared memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tile {
    pub element: Element,
    pub rank: usize,
    pub swizzle: Swizzle,
    /// The box, in elements; 1 past the rank.
    pub sides: [u64; MAX_RANK],
    /// A copy takes every so-manieth element along each dimension but the innermost.
    pub steps: [u64; MAX_RANK],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TensorMap {
    pub tile: Tile,
    /// The pointer to the tensor.
    pub base: u64,
    /// In elements; 1 past the rank.
    pub sizes: [u64; MAX_RANK],
    /// In bytes; the first is the size of an element.
    pub strides: [u64; MAX_RANK],
    /// Whether elements outside the tensor load as NaN, and not as zero.
    pub fills_nan: bool,
    /// Only a map of `cuTensorMapEncodeIm2col` has one.
    window: Option<Window>,
}

/// Gives the unsigned number of `size` bytes at an offset in the map, if it is known.
pub trait Fields: Fn(u64, u64) -> Option<u64> {}
impl<F: Fn(u64, u64) -> Option<u64>> Fields for F {}

/// One number for each of the first `count` dimensions, and 1 for the others.
fn each(read: &impl Fields, start: u64, size: u64, count: usize) -> Option<[u64; MAX_RANK]> {
    let mut all = [1; MAX_RANK];
    for (number, dimension) in all.iter_mut().zip(0..count as u64) {
        *number = read(start + dimension * size, size)?;
    }
    Some(all)
}

impl Tile {
    /// None if a field is not known, or if the bytes are not a map that the driver would make.
    pub fn decode(read: &impl Fields) -> Option<Tile> {
        let is_tiled = read(at::MARK, 4).filter(|mark| [MARK, im2col::MARK].contains(mark))? == MARK;
        let rank = Some(read(at::RANK, 1)? as usize).filter(|rank| (1..=MAX_RANK).contains(rank))?;
        let tile = Tile {
            element: Element::numbered(read(at::ELEMENT, 1)?)?,
            rank,
            swizzle: Swizzle::numbered(read(at::SWIZZLE, 1)?)?,
            sides: if is_tiled { each(read, at::BOX, 4, rank)? } else { im2col::sides(read)? },
            steps: each(read, at::STEPS, 4, if is_tiled { rank } else { 0 })?,
        };
        Refusal::of(read, None).or_else(|| Refusal::of_row(read)).is_none().then_some(tile)
    }

    pub fn row_bytes(&self) -> u64 {
        self.sides[0] * self.element.size()
    }

    /// A row that is narrower than the swizzle's span still takes all of it.
    pub fn pitch(&self) -> u64 {
        self.swizzle.span().unwrap_or(0).max(self.row_bytes())
    }

    /// How many elements a copy takes along a dimension other than the innermost.
    pub fn taken(&self, dimension: usize) -> u64 {
        self.sides[dimension].div_ceil(self.steps[dimension])
    }

    pub fn rows(&self) -> u64 {
        (1..MAX_RANK).map(|dimension| self.taken(dimension)).product()
    }

    /// What a load completes on its mbarrier. Elements outside the tensor count.
    pub fn bytes(&self) -> u64 {
        self.rows() * self.row_bytes()
    }

    /// The shared address of a byte of a row, in a tile that starts at `start`.
    pub fn address(&self, start: u64, row: u64, byte: u64) -> u64 {
        self.swizzle.apply(start + row * self.pitch() + byte)
    }
}

impl TensorMap {
    pub fn decode(read: &impl Fields) -> Option<TensorMap> {
        let tile = Tile::decode(read)?;
        let mut strides = each(read, at::STRIDES, 8, tile.rank - 1)?;
        strides.rotate_right(1);
        strides[0] = tile.element.size();
        let sizes = each(read, at::SIZES, 8, tile.rank)?;
        let window = match read(at::MARK, 4)? {
            MARK => None,
            _ => Some(Window::decode(read, &sizes[..tile.rank])?),
        };
        Some(TensorMap {
            window,
            tile,
            base: read(at::BASE, 8)?,
            sizes,
            strides,
            fills_nan: read(at::FILL, 1)? != 0,
        })
    }

    /// Whether a copy can give this many coordinates, with the offsets of an im2col load.
    pub fn takes(&self, coordinates: usize) -> bool {
        coordinates == self.tile.rank || self.window.is_some() && coordinates == 2 * self.tile.rank - 2
    }

    /// The offset from `base` of an element of the box at `corner`, or None if it is outside the tensor.
    pub fn offset(&self, corner: &[i64], mut row: u64, column: u64) -> Option<u64> {
        let pixel =
            self.window.map(|window| window.pixel(corner, self.tile.rank, std::mem::take(&mut row) as i64));
        let (corner, mut offset) = (pixel.as_ref().map_or(corner, |pixel| pixel), 0u64);
        for (dimension, &start) in corner.iter().enumerate().take(self.tile.rank) {
            let mut along = column;
            if dimension > 0 {
                along = row % self.tile.taken(dimension) * self.tile.steps[dimension];
                row /= self.tile.taken(dimension);
            }
            let index = along.checked_add_signed(start).filter(|&index| index < self.sizes[dimension])?;
            offset = offset.wrapping_add(index.wrapping_mul(self.strides[dimension]));
        }
        Some(offset)
    }
}

/// Why `cuTensorMapEncodeTiled` fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    Rank(u64),
    /// The base is this many bytes past a multiple of 16.
    Base(u64),
    Size {
        dimension: u64,
        size: u64,
    },
    Stride {
        dimension: u64,
        stride: u64,
    },
    Side {
        dimension: u64,
        side: u64,
    },
    Step {
        dimension: u64,
        step: u64,
    },
    /// A row of the box has these bytes, which are no multiple of 16.
    Row(u64),
    WiderThanSpan {
        row: u64,
        span: u64,
    },
}

impl Refusal {
    /// Judges the fields that are known. `base` is the tensor's offset in its allocation.
    pub fn of(read: &impl Fields, base: Option<u64>) -> Option<Refusal> {
        read(at::MARK, 4).filter(|&mark| mark == MARK)?;
        let rank = read(at::RANK, 1)?;
        if !(1..=MAX_RANK as u64).contains(&rank) {
            return Some(Refusal::Rank(rank));
        }
        let base = base.map(|base| base % 16).filter(|&rest| rest != 0).map(Refusal::Base);
        base.or_else(|| (0..rank).find_map(|dimension| Refusal::along(read, dimension)))
            .or_else(|| Refusal::of_row(read))
    }

    fn along(read: &impl Fields, dimension: u64) -> Option<Refusal> {
        let outside = |start: u64, size: u64, most: u64| {
            read(start + dimension * size, size).filter(|n| !(1..=most).contains(n))
        };
        let stride = dimension.checked_sub(1).and_then(|inner| read(at::STRIDES + inner * 8, 8));
        let stride = stride.filter(|&stride| stride % 16 != 0 || stride >= 1 << 40);
        (outside(at::SIZES, 8, 1 << 32).map(|size| Refusal::Size { dimension, size }))
            .or(stride.map(|stride| Refusal::Stride { dimension, stride }))
            .or(outside(at::BOX, 4, MAX_SIDE).map(|side| Refusal::Side { dimension, side }))
            .or(outside(at::STEPS, 4, MAX_STEP).map(|step| Refusal::Step { dimension, step }))
    }

    fn of_row(read: &impl Fields) -> Option<Refusal> {
        let row = read(at::BOX, 4)? * Element::numbered(read(at::ELEMENT, 1)?)?.size();
        if row % 16 != 0 {
            return Some(Refusal::Row(row));
        }
        let span = Swizzle::numbered(read(at::SWIZZLE, 1)?)?.span()?;
        (row > span).then_some(Refusal::WiderThanSpan { row, span })
    }
}
