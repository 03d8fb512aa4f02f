//! Bulk and tensor copies, which one thread starts.
//!
//! Each is cut into pieces of 16 bytes, and 32 pieces at a time stand for the lanes of a request.

use gpu::tensor_map::{Element, TensorMap};
use ir::fault::{Fault, Operand};
use ir::float::{Format, Rounding};
use ir::{Bulk, Manner, Ordering, Queue, Reduction, Scalar, Space};

use super::Machine;
use super::access::{WIDEST, request};
use super::mbarrier::{Cargo, Flight, receivers};
use super::queues::Write;
use super::warp::Active;
use crate::code::{Purpose, Step};
use crate::lanes::{each, partition};
use crate::observe::{Agent, Arrival, Gate, Request};
use crate::{Operation, Reason, memory};

const PIECE: u64 = WIDEST as u64;
/// Of the shared side of a tensor copy.
const TILE_ALIGN: u32 = 128;
/// What fills a piece outside the tensor, if not zeros. It is NaN as any type of float.
const NANS: u128 = u128::MAX / 0xffff * 0x7ff7;
const MAP_BYTES: u64 = 128;
/// Far more than any block's shared memory, where one side of each copy is.
const MOST_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy)]
struct Piece {
    to: u64,
    from: u64,
    width: u32,
    /// How many of its bytes are read. The rest are those of `fill`.
    read: u32,
    fill: u128,
}

/// What one lane starts.
struct Transfer {
    lane: usize,
    pieces: Vec<Piece>,
    reduction: Option<Reduction>,
    rounds_to_tf32: bool,
}

impl Machine<'_> {
    pub(super) fn bulk(&mut self, bulk: Bulk, step: &Step, active: &mut Active) -> Result<(), Reason> {
        for lane in gpu::lanes(active.mask) {
            let operands =
                Vec::from_iter((0..step.from.len().max(5)).map(|at| active.operand(step, at)[lane]));
            let given = |first: usize| &operands[first.min(step.from.len())..step.from.len()];
            let mut rounds_to_tf32 = false;
            let (pieces, reduction, barrier) = match (bulk, &operands[..]) {
                (Bulk::Load(reduction), &[to, from, barrier, bytes, blocks, ..]) => {
                    (self.linear(active, lane, to, from, bytes)?, reduction, Some((barrier, blocks)))
                }
                (Bulk::Store(reduction), &[to, from, bytes, ..]) => {
                    (self.linear(active, lane, to, from, bytes)?, reduction, None)
                }
                (Bulk::TensorLoad, &[to, map, barrier, blocks, ..]) => {
                    let map = self.tensor_map(active, map)?;
                    rounds_to_tf32 = matches!(map.tile.element, Element::Tf32 | Element::Tf32Ftz);
                    self.check_alignment(active, lane, Operand::Destination, to, TILE_ALIGN);
                    (self.tile(active, lane, to, &map, given(4))?, None, Some((barrier, blocks)))
                }
                (Bulk::TensorStore(op), &[from, map, ..]) => {
                    let map = self.tensor_map(active, map)?;
                    self.check_alignment(active, lane, Operand::Source, from, TILE_ALIGN);
                    let back = |it: Piece| Piece { to: it.from, from: it.to, width: it.read, ..it };
                    let pieces =
                        self.tile(active, lane, from, &map, given(2))?.into_iter().filter(|it| it.read > 0);
                    (
                        pieces.map(back).collect(),
                        op.map(|op| Reduction { op, ty: scalar(map.tile.element) }),
                        None,
                    )
                }
                (Bulk::Values(reduction), &[to, barrier, ..]) => {
                    let (size, values) = (step.ty.size().clamp(1, 8), given(2));
                    let fill = values
                        .iter()
                        .rev()
                        .fold(0, |all, &bits| all << (size * 8) | u128::from(bits) & ((1 << (size * 8)) - 1));
                    let width = (size * values.len() as u32).clamp(1, WIDEST);
                    self.check_alignment(active, lane, Operand::Destination, to, width);
                    (vec![Piece { to, from: 0, width, read: 0, fill }], reduction, Some((barrier, 0)))
                }
                _ => continue,
            };
            self.steps += pieces.len() as u64 / 32;
            let transfer = Transfer { lane, pieces, reduction, rounds_to_tf32 };
            match barrier {
                Some((barrier, blocks)) => self.send_to_blocks(active, transfer, barrier, blocks as u16)?,
                None => {
                    let writes = self.start_transfer(active, &transfer, None)?;
                    self.enqueue(Queue::Bulk, active.warp, writes);
                }
            }
        }
        Ok(())
    }

    fn check_alignment(&mut self, active: &Active, lane: usize, operand: Operand, value: u64, align: u32) {
        if value.is_multiple_of(align.into()) {
            return;
        }
        let is_address = !matches!(operand, Operand::Size | Operand::Coordinate);
        let shared = self.region(active, value).filter(|region| is_address && region.space == Space::Shared);
        let (who, place) = (active.who(1 << lane), shared.map(|region| region.place(value)));
        let value = if is_address { memory::address_of(value) } else { value } as i64;
        self.events
            .fault(who, Fault::Misaligned { step: self.events.step(who), operand, place, value, align });
    }

    /// Of a size that is no multiple of 16, the hardware copies and counts only the whole pieces.
    fn linear(
        &mut self,
        active: &Active,
        lane: usize,
        to: u64,
        from: u64,
        bytes: u64,
    ) -> Result<Vec<Piece>, Reason> {
        let bytes = bytes & 0xffff_ffff;
        for (operand, value) in [(Operand::Destination, to), (Operand::Source, from), (Operand::Size, bytes)]
        {
            self.check_alignment(active, lane, operand, value, WIDEST);
        }
        let piece = |at| Piece {
            to: to.wrapping_add(at),
            from: from.wrapping_add(at),
            width: WIDEST,
            read: WIDEST,
            fill: 0,
        };
        Ok((0..pieces_in(bytes)?).map(|number| piece(number * PIECE)).collect())
    }

    fn tensor_map(&mut self, active: &Active, pointer: u64) -> Result<TensorMap, Reason> {
        let region = self.region(active, pointer).ok_or(Reason::BadPointer(pointer))?;
        if matches!(region.space, Space::Local | Space::Shared) {
            let why =
                "a tensor map must be a `__grid_constant__` parameter, or be in constant or global memory";
            return Err(Reason::Unknown(why.into()));
        }
        let bytes =
            Vec::from_iter((0..MAP_BYTES).map(|at| self.overlay.byte(self.memory, pointer.wrapping_add(at))));
        let field = |at: u64, size: u64| {
            Some(
                bytes
                    .get(at as usize..(at + size) as usize)?
                    .iter()
                    .rev()
                    .fold(0, |all, &byte| all << 8 | u64::from(byte)),
            )
        };
        let why =
            "this tensor map was not made by a call of `cuTensorMapEncodeTiled` that the run could follow";
        TensorMap::decode(&field).ok_or_else(|| Reason::Unknown(why.into()))
    }

    /// The pieces of a load of the box at `corner` into the tile at `start`.
    fn tile(
        &mut self,
        active: &Active,
        lane: usize,
        start: u64,
        map: &TensorMap,
        corner: &[u64],
    ) -> Result<Vec<Piece>, Reason> {
        let (tile, corner) = (&map.tile, Vec::from_iter(corner.iter().map(|&bits| i64::from(bits as i32))));
        if !map.takes(corner.len()) {
            let why =
                format!("this copy is for {} dimensions, and its tensor map has {}", corner.len(), tile.rank);
            return Err(Reason::Unknown(why));
        }
        let size = tile.element.size();
        self.check_alignment(active, lane, Operand::Coordinate, (corner[0] * size as i64) as u64, WIDEST);
        let (address, per_row) = (memory::address_of(start), (tile.row_bytes() / PIECE).max(1));
        let fill = if map.fills_nan { NANS } else { 0 };
        let piece = |number: u64| {
            let (row, byte) = (number / per_row, number % per_row * PIECE);
            let to = start.wrapping_sub(address).wrapping_add(tile.address(address % MOST_BYTES, row, byte));
            let offset = map.offset(&corner, row, byte / size);
            let left =
                map.sizes[0].wrapping_sub((byte / size).wrapping_add_signed(corner[0])).saturating_mul(size);
            let read = offset.map_or(0, |_| left.min(PIECE)) as u32;
            Piece { to, from: map.base.wrapping_add(offset.unwrap_or(0)), width: WIDEST, read, fill }
        };
        Ok((0..pieces_in(tile.bytes())?).map(piece).collect())
    }

    /// To the blocks of the mask, or with none to where the pieces and the barrier point.
    fn send_to_blocks(
        &mut self,
        active: &mut Active,
        mut transfer: Transfer,
        barrier: u64,
        blocks: u16,
    ) -> Result<(), Reason> {
        let (who, block) = (active.who(1 << transfer.lane), active.block);
        let bytes = transfer.pieces.iter().map(|piece| u64::from(piece.width)).sum();
        for rank in receivers(blocks) {
            let there = |pointer| rank.map_or(pointer, |rank| self.in_block(block, pointer, rank));
            transfer.pieces.iter_mut().for_each(|piece| piece.to = there(piece.to));
            let barrier = [there(barrier); 32];
            for (gate, _) in self.reach_mbarriers(active, &barrier, who.lanes, Operation::Atomic, &barrier)? {
                let writes = self.start_transfer(active, &transfer, Some(gate))?;
                self.events.arrive(gate, who, Arrival::OfBytes);
                self.send(Flight { gate, who, cargo: Cargo::Bytes(bytes, writes) });
            }
        }
        Ok(())
    }

    /// Reads the sources, and gives the writes that are to land.
    fn start_transfer(
        &mut self,
        active: &mut Active,
        transfer: &Transfer,
        gate: Option<Gate>,
    ) -> Result<Vec<Write>, Reason> {
        let agent = if gate.is_some() { Agent::Signalled } else { Agent::Queued(Queue::Bulk) };
        let (operation, manner) = match transfer.reduction {
            Some(_) => (Operation::Atomic, Manner::Atomic(Ordering::RELAXED)),
            None => (Operation::Store, Manner::Plain),
        };
        let mut writes = Vec::new();
        for pieces in transfer.pieces.chunks(32) {
            let (mask, piece) =
                (u32::MAX >> (32 - pieces.len()), |at: usize| pieces[at.min(pieces.len() - 1)]);
            let (to, from) = (each(|at| piece(at).to), each(|at| piece(at).from));
            let read = Request { gate, ..bulk_read(active, agent, transfer.lane, &from) };
            let mut data = std::array::from_fn(|at| piece(at).fill);
            for (width, mask) in partition(mask, |at| piece(at).read).filter(|&(width, _)| width > 0) {
                let (bits, kept) =
                    (self.read(active, Request { mask, width, ..read })?, u128::MAX.unbounded_shl(width * 8));
                let convert = |bits| if transfer.rounds_to_tf32 { to_tf32(bits) } else { bits };
                gpu::lanes(mask).for_each(|at| data[at] = data[at] & kept | convert(bits[at]));
            }
            for (width, mask) in partition(mask, |at| piece(at).width) {
                let write = Request { mask, width, operation, manner, pointers: &to, ..read };
                writes.extend(self.promise(active, write, &data, transfer.reduction)?);
            }
        }
        Ok(writes)
    }
}

/// Alignment is checked once for the whole, and a tile may well hold bytes that nothing has written.
pub fn bulk_read<'a>(active: &Active, agent: Agent, lane: usize, pointers: &'a crate::Lanes) -> Request<'a> {
    let request = request(active, Operation::Load, WIDEST, pointers);
    Request { agent, starter: Some(lane), align: 1, purpose: Purpose::Carry, ..request }
}

fn pieces_in(bytes: u64) -> Result<u64, Reason> {
    let too_many = || Reason::Unknown(format!("a copy of {bytes} bytes is larger than shared memory"));
    (bytes <= MOST_BYTES).then_some(bytes / PIECE).ok_or_else(too_many)
}

fn scalar(element: Element) -> Scalar {
    match element {
        Element::U8 => Scalar::U8,
        Element::U16 => Scalar::U16,
        Element::U32 => Scalar::U32,
        Element::I32 => Scalar::I32,
        Element::U64 => Scalar::U64,
        Element::I64 => Scalar::I64,
        Element::F16 => Scalar::F16,
        Element::Bf16 => Scalar::Bf16,
        Element::F32 | Element::F32Ftz | Element::Tf32 | Element::Tf32Ftz => Scalar::F32,
        Element::F64 => Scalar::F64,
    }
}

/// Rounds each of four floats to the 10 bits of fraction that `tf32` has.
fn to_tf32(floats: u128) -> u128 {
    let round = |bits: u32| Format::Tf32.encode(f32::from_bits(bits).into(), Rounding::Nearest, false);
    (0..128).step_by(32).fold(0, |all, at| all | u128::from(round((floats >> at) as u32)) << at)
}
