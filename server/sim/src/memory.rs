//! Pointers, and the memory that they reach.
//!
//! A pointer holds a space, the number of an object and an address in that space. So an access
//! that strays is still known by the object that it strayed from, and its low bits give its bank.

use ir::fault::Place;
use ir::{FunctionId, Space, VariableId};
use rustc_hash::FxHashMap;

use crate::{Buffer, Bytes, Lanes};

const ADDRESS_BITS: u32 = 42;
const INDEX_BITS: u32 = 19;
pub const MAX_OBJECTS: usize = 1 << INDEX_BITS;
/// Address 0, with as much room below it as above.
const ORIGIN: u64 = 1 << (ADDRESS_BITS - 1);
pub const MAX_OBJECT_BYTES: u64 = ORIGIN / 2;
const SPACES: [Space; 5] = [Space::Local, Space::Shared, Space::Global, Space::Constant, Space::Param];
/// Shared memory of another block. The top of the object's number holds that block's rank.
const PEER_TAG: u64 = 6;
const PEER_RANK_SHIFT: u32 = ADDRESS_BITS + INDEX_BITS - 5;
const FUNCTION_TAG: u64 = 7;
const TAG_SHIFT: u32 = INDEX_BITS + ADDRESS_BITS;

/// Every store of bytes has this many spare ones at its end, so that any access can move 16.
pub const SLACK: usize = 16;

/// Host memory has the tag of a null pointer.
pub fn pointer(space: Space, index: usize, address: u64) -> u64 {
    let tag = SPACES.iter().position(|&known| known == space).map_or(0, |at| at as u64 + 1);
    (tag << INDEX_BITS | index as u64) << ADDRESS_BITS | (ORIGIN + address)
}

/// The pointer to the start of a launch's buffer.
pub fn buffer_address(buffer: usize) -> u64 {
    pointer(Space::Global, buffer, 0)
}

/// The same shared address in the block of this rank in the cluster.
pub fn peer_pointer(own: u64, rank: u32) -> u64 {
    PEER_TAG << TAG_SHIFT | u64::from(rank.min(31)) << PEER_RANK_SHIFT | (own % (1 << PEER_RANK_SHIFT))
}

/// The pointer as its own block would have it, and for another block's the rank.
pub fn split_peer(any: u64) -> (u64, Option<u32>) {
    if any >> TAG_SHIFT != PEER_TAG {
        return (any, None);
    }
    let tag = pointer(Space::Shared, 0, 0) >> TAG_SHIFT;
    ((tag << TAG_SHIFT) | (any % (1 << PEER_RANK_SHIFT)), Some((any >> PEER_RANK_SHIFT) as u32 % 32))
}

/// The same in every launch.
pub fn function_pointer(function: FunctionId) -> u64 {
    FUNCTION_TAG << TAG_SHIFT | u64::from(function.into_raw().into_u32())
}

pub fn space_of(pointer: u64) -> Option<Space> {
    SPACES.get(((split_peer(pointer).0 >> TAG_SHIFT) as usize).wrapping_sub(1)).copied()
}

pub fn index_of(pointer: u64) -> usize {
    (pointer >> ADDRESS_BITS) as usize % MAX_OBJECTS
}

/// The same for all pointers into one object.
pub fn object_of(pointer: u64) -> u64 {
    pointer >> ADDRESS_BITS
}

/// Wraps below 0.
pub fn address_of(pointer: u64) -> u64 {
    (pointer % (1 << ADDRESS_BITS)).wrapping_sub(ORIGIN)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Object {
    Variable(VariableId),
    /// The launch's buffer of this index.
    Buffer(usize),
    /// The kernel's aggregate parameter of this index.
    Parameter(usize),
    /// From `malloc`, `new` or `alloca`.
    Allocation,
}

#[derive(Clone, Copy, Debug)]
pub struct Region {
    pub object: Object,
    pub space: Space,
    /// Its address in its space. Only shared objects have one other than 0.
    pub start: u64,
    pub size: u64,
    pub is_open_ended: bool,
}

impl Region {
    pub fn new(object: Object, space: Space, size: u64) -> Region {
        Region { object, space, start: 0, size, is_open_ended: false }
    }

    /// The byte of a shared region that a pointer points to.
    pub fn place(&self, pointer: u64) -> Place {
        let variable = if let Object::Variable(variable) = self.object { Some(variable) } else { None };
        Place { variable, offset: address_of(pointer).wrapping_sub(self.start) as i64 }
    }
}

/// All the objects that are not local. A shared one has no bytes here.
#[derive(Default)]
pub struct Memory {
    pub regions: Vec<Region>,
    pub bytes: Vec<Bytes>,
    /// The shared regions, by rising address.
    shared: Vec<usize>,
    pub shared_bytes: u64,
    pub used: u64,
}

impl Memory {
    /// Gives its pointer.
    pub fn add(&mut self, region: Region, mut bytes: Bytes) -> u64 {
        if region.space == Space::Shared {
            self.shared_bytes = self.shared_bytes.max(region.start + region.size);
            let is_below = |&other: &usize| {
                (self.regions[other].start, self.regions[other].size) <= (region.start, region.size)
            };
            self.shared.insert(self.shared.partition_point(is_below), self.regions.len());
        } else {
            bytes.extend_to(region.size);
        }
        self.used += match region.object {
            // It takes room as it is written.
            Object::Buffer(_) => bytes.resident(),
            Object::Allocation => region.size.max(crate::bytes::PAGE),
            Object::Variable(_) | Object::Parameter(_) => region.size,
        };
        self.regions.push(region);
        self.bytes.push(bytes);
        pointer(region.space, self.regions.len() - 1, region.start)
    }

    /// The address is taken to belong to the last variable that starts at or below it.
    pub fn shared_pointer(&self, address: u64) -> u64 {
        let below = self.shared.iter().rev().find(|&&index| self.regions[index].start <= address);
        below.or(self.shared.first()).map_or(0, |&index| pointer(Space::Shared, index, address))
    }

    pub fn commit(&mut self, overlay: &Overlay) {
        for &region in &overlay.allocations {
            self.add(region, Bytes::default());
        }
        for (&first, line) in &overlay.lines {
            let Some(copy) = line.copy.as_ref().filter(|_| line.written != 0) else { continue };
            let (stored, mut bytes) = (&mut self.bytes[index_of(first)], [0; LINE]);
            stored.read(address_of(first), &mut bytes);
            for (at, byte) in bytes.iter_mut().enumerate().filter(|(at, _)| line.written >> at & 1 != 0) {
                *byte = copy[at];
            }
            let before = stored.resident();
            stored.write(address_of(first), &bytes);
            if let Object::Buffer(_) = self.regions[index_of(first)].object {
                self.used += stored.resident() - before;
            }
        }
    }

    /// Takes out the objects from this index on. One that ends with the launch leaves an empty place.
    pub fn split_off(&mut self, first: usize) -> Vec<Buffer> {
        let buffer = |(region, bytes): (&Region, Bytes)| match (region.object, region.space) {
            (Object::Variable(id), Space::Global | Space::Constant) => {
                Buffer { bytes, variable: Some(id), is_open_ended: false }
            }
            (Object::Allocation, _) => Buffer { bytes, ..Buffer::default() },
            _ => Buffer::default(),
        };
        self.regions[first..].iter().zip(self.bytes.split_off(first)).map(buffer).collect()
    }
}

const LINE: usize = 64;

#[derive(Default)]
pub struct Line {
    /// Its own bytes, once the batch may have changed them.
    copy: Option<Box<[u8; LINE + SLACK]>>,
    /// A bit for each byte.
    pub touched: u64,
    pub written: u64,
}

impl Line {
    /// `pointer` is to any of its bytes.
    fn bytes<'a>(&'a self, memory: &'a Memory, pointer: u64) -> &'a [u8] {
        let first = address_of(pointer - pointer % LINE as u64);
        match (&self.copy, memory.bytes.get(index_of(pointer))) {
            (Some(copy), _) => &copy[..],
            (None, Some(stored)) => stored.rest_of_page(first),
            (None, None) => &[0; LINE + SLACK],
        }
    }

    fn bytes_mut(&mut self, memory: &Memory, pointer: u64) -> &mut [u8] {
        let copy =
            || Box::new(Line::default().bytes(memory, pointer).first_chunk().copied().unwrap_or([0; _]));
        &mut self.copy.get_or_insert_with(copy)[..]
    }
}

/// What one batch has read and written of [`Memory`], which stays as it is while blocks run.
#[derive(Default)]
pub struct Overlay {
    /// By the pointer to their first byte.
    pub lines: FxHashMap<u64, Line>,
    /// They are numbered after the regions of the memory.
    pub allocations: Vec<Region>,
}

impl Overlay {
    /// The room that it takes, or will while its table grows.
    pub fn resident(&self) -> u64 {
        (self.lines.len() * (2 * size_of::<(u64, Line)>() + LINE + SLACK)) as u64
    }

    /// As [`update`], for bytes that are inside an object.
    pub fn update(
        &mut self,
        memory: &Memory,
        pointer: u64,
        width: u32,
        change: impl FnOnce(u128) -> u128,
    ) -> bool {
        let at = pointer as usize % LINE;
        if at + width as usize > LINE {
            return self.update_bytewise(memory, pointer, width, change);
        }
        let line = self.line(pointer);
        let bits = ((1 << width) - 1) << at;
        let is_changed = update(line.bytes_mut(memory, pointer), at, width, change);
        line.touched |= bits;
        line.written |= if is_changed { bits } else { 0 };
        is_changed
    }

    /// As [`word_at`] for each lane of `mask`, of whose word only `size` bytes count. Neighbouring lanes
    /// mostly share a line, which is then looked up once.
    pub fn words_at(&mut self, memory: &Memory, pointers: &Lanes, mask: u32, size: u32) -> Lanes {
        let (mut words, mut lanes) = ([0; 32], gpu::lanes(mask).peekable());
        while let Some(&first) = lanes.peek() {
            let start = pointers[first] - pointers[first] % LINE as u64;
            let at = |lane: usize| pointers[lane].wrapping_sub(start) as usize;
            let line = self.line(start);
            let (bytes, mut touched) = (line.bytes(memory, start), 0);
            while let Some(lane) = lanes.next_if(|&lane| at(lane) <= LINE - size as usize) {
                touched |= ((1 << size) - 1) << at(lane);
                words[lane] = word_at(bytes, at(lane));
            }
            line.touched |= touched;
            if lanes.next_if_eq(&first).is_some() {
                let bytes = (0..size.into()).rev().map(|byte| self.byte(memory, pointers[first] + byte));
                words[first] = bytes.fold(0, |word, byte| word << 8 | u64::from(byte));
            }
        }
        words
    }

    fn update_bytewise(
        &mut self,
        memory: &Memory,
        start: u64,
        width: u32,
        change: impl FnOnce(u128) -> u128,
    ) -> bool {
        let pointers = (start..).take(width as usize);
        let mut bytes = [0; 16];
        for (byte, pointer) in bytes.iter_mut().zip(pointers.clone()) {
            *byte = self.byte(memory, pointer);
        }
        let is_changed = update(&mut bytes, 0, width, change);
        for (byte, pointer) in bytes.into_iter().zip(pointers) {
            let (line, at) = (self.line(pointer), pointer as usize % LINE);
            line.bytes_mut(memory, pointer)[at] = byte;
            line.written |= u64::from(is_changed) << at;
        }
        is_changed
    }

    pub fn byte(&mut self, memory: &Memory, pointer: u64) -> u8 {
        let (line, at) = (self.line(pointer), pointer as usize % LINE);
        line.touched |= 1 << at;
        line.bytes(memory, pointer)[at]
    }

    fn line(&mut self, pointer: u64) -> &mut Line {
        self.lines.entry(pointer - pointer % LINE as u64).or_default()
    }
}

/// The 8 bytes from `at` on.
#[inline(always)]
pub fn word_at(bytes: &[u8], at: usize) -> u64 {
    // Without its top bit the sum cannot overflow, which leaves one test for each lane.
    let at = at & usize::MAX >> 1;
    bytes.get(at..at + 8).and_then(|word| word.try_into().ok()).map_or(0, u64::from_le_bytes)
}

/// Passes up to 16 bytes through `change`, and tells whether they differ afterwards.
#[inline(always)]
pub fn update(bytes: &mut [u8], at: usize, width: u32, change: impl FnOnce(u128) -> u128) -> bool {
    // A window that overlaps the last lane's must wait for its store, so the usual width gets one that fits.
    match width {
        4 => update_window::<4>(bytes, at, width, change),
        _ => update_window::<16>(bytes, at, width, change),
    }
}

#[inline(always)]
fn update_window<const N: usize>(
    bytes: &mut [u8],
    at: usize,
    width: u32,
    change: impl FnOnce(u128) -> u128,
) -> bool {
    let Some(window) = bytes.get_mut(at..).and_then(|rest| rest.first_chunk_mut::<N>()) else { return false };
    let mut wide = [0; 16];
    wide[..N].copy_from_slice(window);
    let (all, mask) = (u128::from_le_bytes(wide), u128::MAX >> (128 - 8 * width));
    let difference = (change(all & mask) ^ all) & mask;
    window.copy_from_slice(&(all ^ difference).to_le_bytes()[..N]);
    difference != 0
}
