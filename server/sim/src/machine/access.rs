//! Loads, stores, atomics and copies.

use std::array::from_fn;

use gpu::banks::Kind;
use ir::{Access, Atomic, Manner, Scalar, Space, eval};
use smallvec::SmallVec;

use super::Machine;
use super::warp::{Active, Local};
use crate::code::{Action, Purpose, Step};
use crate::lanes::{each, lanes_where, normalize, outside};
use crate::memory::{self, Object, Region};
use crate::observe::{Agent, Reach, Request};
use crate::{Lanes, Operation, Reason};

/// The bytes of one access of each lane.
pub type Data = [u128; 32];

/// The lanes of a request nearly always point into one object.
pub type Reaches = SmallVec<[Reach; 1]>;

pub const WIDEST: u32 = 16;

impl Machine<'_> {
    #[inline(never)]
    pub(super) fn load(
        &mut self,
        step: &Step,
        active: &mut Active,
        Access { align, manner }: Access,
        purpose: Purpose,
    ) -> Result<(), Reason> {
        let size = step.ty.size();
        let plain = request(active, Operation::Load, size * step.to.len() as u32, active.operand(step, 0));
        let request = Request { align, manner, purpose, ..plain };
        let mut reaches = Reaches::new();
        self.sort_lanes(active, &request, &mut reaches)?;
        self.events.access(&request, &reaches);
        for (&slot, offset) in step.to.iter().zip((0..).step_by(size as usize)) {
            let slots = active.slots.get_disjoint_mut([slot as usize, step.from[0] as usize]);
            let Ok([to, &mut ref pointers]) = slots else { continue };
            for &Reach { ref region, index, block, inside, outside, .. } in &reaches {
                gpu::lanes(outside).for_each(|lane| to[lane] = 0);
                match region.space {
                    Space::Shared => {
                        gather(to, inside, step.ty, &self.blocks[block as usize].shared, offset, pointers);
                    }
                    Space::Local => {
                        gather_local(to, inside, step.ty, &active.locals[index], offset, pointers)
                    }
                    _ => self.gather_global(to, inside, step.ty, offset, pointers),
                }
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn gather_global(&mut self, to: &mut Lanes, mask: u32, ty: Scalar, offset: u64, pointers: &Lanes) {
        let parts = each(|lane| pointers[lane].wrapping_add(offset));
        let words = self.overlay.words_at(self.memory, &parts, mask, ty.size());
        normalize(to, mask, ty, |lane| words[lane]);
    }

    pub(super) fn store(
        &mut self,
        step: &Step,
        active: &mut Active,
        Access { align, manner }: Access,
    ) -> Result<(), Reason> {
        let (size, pointers) = (step.ty.size(), *active.operand(step, 0));
        let width = size * (step.from.len() as u32 - 1);
        let request = Request { align, manner, ..request(active, Operation::Store, width, &pointers) };
        for first in (0..width.max(1)).step_by(WIDEST as usize) {
            let (mut halves, kept) = ([[0; 32]; 2], u64::MAX.unbounded_shr(64 - size.min(8) * 8));
            for at in (first..width.min(first + WIDEST)).step_by(size.max(1) as usize) {
                let (half, values) =
                    (&mut halves[at as usize / 8 % 2], active.operand(step, 1 + (at / size) as usize));
                half.iter_mut()
                    .zip(values)
                    .for_each(|(packed, bits)| *packed |= (bits & kept) << (at % 8 * 8));
            }
            let data = |lane: usize| u128::from(halves[1][lane]) << 64 | u128::from(halves[0][lane]);
            self.transfer_part(active, request, first, |lane, _| data(lane))?;
        }
        Ok(())
    }

    pub(super) fn atomic(&mut self, step: &Step, active: &mut Active) -> Result<(), Reason> {
        let Action::Atomic { op, ordering, is_read, is_count } = step.action else { return Ok(()) };
        let [pointers, values, expected] = from_fn(|at| *active.operand(step, at));
        let operation =
            if op == Atomic::CompareAndSwap { Operation::CompareAndSwap } else { Operation::Atomic };
        let (width, first) = op.extent(step.ty);
        let request = Request {
            is_count,
            is_read,
            manner: Manner::Atomic(ordering),
            kind: Kind::Atomic,
            // An exchange may be what first sets a word.
            purpose: if op == Atomic::Exchange { Purpose::Carry } else { Purpose::Use },
            ..request(active, operation, width, &pointers)
        };
        let mut old = [0; 32];
        self.transfer_part(active, request, first, |lane, bits| {
            old[lane] = eval::normalize(step.ty, bits as u64);
            let new = eval::atomic(op, step.ty, old[lane], values[lane], expected[lane]);
            new.map_or(bits, |new| bits >> 64 << 64 | u128::from(new))
        })?;
        active.give(step, 0, &old);
        Ok(())
    }

    /// In the widest pieces that the alignment allows. `Fill` has a byte in place of the source.
    pub(super) fn copy(
        &mut self,
        step: &Step,
        active: &mut Active,
        align: u32,
        is_fill: bool,
    ) -> Result<(), Reason> {
        let [to, from, lengths] = from_fn(|at| *active.operand(step, at));
        let spread =
            gpu::lanes(active.mask).fold(u64::from(align | WIDEST), |bits, lane| bits | lengths[lane]);
        let width = 1 << spread.trailing_zeros();
        for offset in (0..).step_by(width as usize) {
            let mask = active.mask & lanes_where(|lane| offset < lengths[lane]);
            self.steps += 1;
            if mask == 0 {
                break;
            } else if self.steps > self.limits.block_steps {
                return Err(Reason::BlockSteps);
            }
            let [to, sources] = [to, from].map(|starts| starts.map(|start| start.wrapping_add(offset)));
            let purpose = if offset == 0 { Purpose::Use } else { Purpose::Carry };
            let read =
                Request { mask, purpose, is_copy: true, ..request(active, Operation::Load, width, &sources) };
            let data = match is_fill {
                true => from.map(|byte| u128::from_le_bytes([byte as u8; 16])),
                false => self.read(active, read)?,
            };
            self.transfer(
                active,
                Request { mask, ..request(active, Operation::Store, width, &to) },
                |lane, _| data[lane],
            )?;
        }
        Ok(())
    }

    /// Lanes `8 * m` to `8 * m + 7` point at the rows of matrix `m`, and each lane holds two of its
    /// 16-bit elements.
    pub(super) fn matrices(
        &mut self,
        step: &Step,
        active: &mut Active,
        count: u8,
        transpose: bool,
    ) -> Result<(), Reason> {
        let pointers = *active.operand(step, 0);
        let place = |matrix: usize, lane: usize, half: usize| {
            let (row, column) = (lane / 4, lane % 4 * 2 + half);
            if transpose { (matrix * 8 + column, row * 16) } else { (matrix * 8 + row, column * 16) }
        };
        let operation = if step.to.is_empty() { Operation::Store } else { Operation::Load };
        let mask = active.mask & u32::MAX >> (32 - 8 * count.clamp(1, 4));
        let request = Request { mask, kind: Kind::Matrix, ..request(active, operation, WIDEST, &pointers) };
        let mut rows = if operation == Operation::Load { self.read(active, request)? } else { [0; 32] };
        for matrix in 0..usize::from(count.min(4)) {
            let (mut held, given) = ([0; 32], *active.operand(step, matrix + 1));
            for (lane, half) in (0..32).flat_map(|lane| [(lane, 0), (lane, 1)]) {
                let (row, shift) = place(matrix, lane, half);
                held[lane] |= ((rows[row] >> shift) as u64 & 0xffff) << (16 * half);
                rows[row] |= u128::from(given[lane] >> (16 * half) & 0xffff) << shift;
            }
            active.give(step, matrix, &held);
        }
        if operation == Operation::Store {
            self.transfer(active, request, |lane, _| rows[lane])
        } else {
            Ok(())
        }
    }

    /// The lanes that are out of bounds read 0.
    pub(super) fn read(&mut self, active: &mut Active, request: Request) -> Result<Data, Reason> {
        let mut data = [0; 32];
        self.transfer(active, request, |lane, bits| {
            data[lane] = bits;
            bits
        })?;
        Ok(data)
    }

    /// Passes the bytes of each lane that is in bounds through `change`, in the order of the lanes.
    pub(super) fn transfer(
        &mut self,
        active: &mut Active,
        request: Request,
        change: impl FnMut(usize, u128) -> u128,
    ) -> Result<(), Reason> {
        self.transfer_part(active, request, 0, change)
    }

    /// The same for up to 16 of each lane's bytes, from `first` on. Observers are told of the whole access
    /// with its first part.
    fn transfer_part(
        &mut self,
        active: &mut Active,
        request: Request,
        first: u32,
        mut change: impl FnMut(usize, u128) -> u128,
    ) -> Result<(), Reason> {
        let mut reaches = Reaches::new();
        self.sort_lanes(active, &request, &mut reaches)?;
        let (width, pointers) = (WIDEST.min(request.width - first), request.pointers);
        for reach in &mut reaches {
            let Reach { region, index, block, .. } = *reach;
            let shared = &mut self.blocks[block as usize].shared[..];
            let pointer = |lane: usize| pointers[lane % 32].wrapping_add(first.into());
            let at = |lane| memory::address_of(pointer(lane)) as usize;
            let lanes = gpu::lanes(reach.inside);
            let changed = match region.space {
                Space::Shared => {
                    mask_of(lanes, |lane| memory::update(shared, at(lane), width, |it| change(lane, it)))
                }
                Space::Local => mask_of(lanes, |lane| {
                    let (bytes, at) =
                        (&mut active.locals[index].bytes, lane * region.size as usize + at(lane));
                    memory::update(bytes, at, width, |it| change(lane, it))
                }),
                _ => mask_of(lanes, |lane| {
                    self.overlay.update(self.memory, pointer(lane), width, |it| change(lane, it))
                }),
            };
            reach.changed = changed;
            if reach.changed != 0 && region.space != Space::Local {
                (self.polls, self.changes) = (0, self.changes + 1);
            }
        }
        if first == 0 {
            self.events.access(&request, &reaches);
        }
        Ok(())
    }

    /// Begins a request: sorts its lanes by the objects that they point into.
    #[inline(always)]
    pub(super) fn sort_lanes(
        &mut self,
        active: &Active,
        request: &Request,
        reaches: &mut Reaches,
    ) -> Result<(), Reason> {
        if !(1..=2 * WIDEST).contains(&request.width) {
            return Err(Reason::Unknown("the type of this access is not understood".into()));
        }
        self.accesses += 1;
        let mut pending = request.mask;
        while pending != 0 {
            pending &= !self.reach(active, request, pending, reaches)?;
        }
        // What a batch reaches of global memory takes room.
        if reaches.iter().all(|reach| reach.region.space == Space::Shared) { Ok(()) } else { self.hold(0) }
    }

    /// Adds those of the lanes that point into the same object as the first, and gives them.
    #[inline(always)]
    fn reach(
        &self,
        active: &Active,
        request: &Request,
        lanes: u32,
        reaches: &mut Reaches,
    ) -> Result<u32, Reason> {
        let (pointers, leader) = (request.pointers, request.pointers[lanes.trailing_zeros() as usize]);
        let (first, block) = self.resolve(active.block, leader)?;
        let region = self.region(active, first).ok_or(Reason::BadPointer(first))?;
        let start = leader.wrapping_sub(memory::address_of(leader)).wrapping_add(region.start);
        let offset = |lane: usize| pointers[lane].wrapping_sub(start);
        let end = |lane: usize| offset(lane) as i64 + i64::from(request.width);
        let last = region.size.wrapping_sub(request.width.into());
        let inside = lanes & !outside(pointers, start, last);
        let mask = match inside == lanes {
            true => lanes,
            false => lanes & lanes_where(|lane| memory::object_of(pointers[lane] ^ leader) == 0),
        };
        if let (true, Object::Buffer(buffer)) = (region.is_open_ended, region.object)
            && let Some(bytes) =
                gpu::lanes(mask & !inside).map(end).max().filter(|&end| end > region.size as i64)
        {
            return Err(Reason::ShortBuffer { buffer, bytes: bytes as u64 });
        }
        let (index, is_remote) = (memory::index_of(first), block != active.block);
        reaches.push(Reach {
            region: *region,
            index,
            block,
            is_remote,
            inside,
            outside: mask & !inside,
            changed: 0,
        });
        Ok(mask)
    }

    /// Gives the block whose shared memory a thread of `block` reaches, and that block's own pointer.
    pub(super) fn resolve(&self, block: u32, pointer: u64) -> Result<(u64, u32), Reason> {
        match memory::split_peer(pointer) {
            (own, None) => Ok((own, block)),
            (own, Some(rank)) if rank < self.cluster_size => {
                Ok((own, block - block % self.cluster_size + rank))
            }
            (_, Some(rank)) => Err(Reason::NoSuchBlock(rank)),
        }
    }

    pub(super) fn region<'a>(&'a self, active: &'a Active, pointer: u64) -> Option<&'a Region> {
        let (space, index) = (memory::space_of(pointer)?, memory::index_of(memory::split_peer(pointer).0));
        let region = match space {
            Space::Local => active.locals.get(index).map(|local| &local.region),
            _ => self
                .memory
                .regions
                .get(index)
                .or_else(|| self.overlay.allocations.get(index - self.memory.regions.len())),
        };
        region.filter(|region| region.space == space)
    }

    /// The text up to a NUL or the end of its object. No observer sees this read.
    pub(super) fn string(&mut self, active: &mut Active, lane: usize, start: u64) -> Result<String, Reason> {
        let region = *self.region(active, start).ok_or(Reason::BadPointer(start))?;
        let offset = memory::address_of(start).wrapping_sub(region.start);
        let byte = |(offset, pointer): (u64, u64)| match region.space {
            Space::Shared => self.blocks[active.block as usize].shared[(region.start + offset) as usize],
            Space::Local => {
                active.locals[memory::index_of(start)].bytes[(lane as u64 * region.size + offset) as usize]
            }
            _ => self.overlay.byte(self.memory, pointer),
        };
        let bytes: Vec<u8> =
            (offset..region.size).zip(start..).map(byte).take_while(|&byte| byte != 0).collect();
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

/// Asks about the lanes in order, and gives those for which the answer is yes.
#[inline(never)]
fn mask_of(lanes: impl Iterator<Item = usize>, mut ask: impl FnMut(usize) -> bool) -> u32 {
    lanes.fold(0, |mask, lane| mask | u32::from(ask(lane)) << lane)
}

/// Reads shared memory, whose addresses are the low half of its pointers. Apart from its caller, the loop keeps
/// all that it needs in registers.
#[inline(never)]
fn gather(to: &mut Lanes, mask: u32, ty: Scalar, shared: &[u8], offset: u64, pointers: &Lanes) {
    let bytes = shared.get(offset as usize..).unwrap_or_default();
    normalize(to, mask, ty, |lane| memory::word_at(bytes, pointers[lane] as u32 as usize));
}

#[inline(never)]
fn gather_local(to: &mut Lanes, mask: u32, ty: Scalar, local: &Local, offset: u64, pointers: &Lanes) {
    let at = |lane: usize| memory::address_of(pointers[lane]).wrapping_add(offset) as usize;
    normalize(to, mask, ty, |lane| {
        memory::word_at(&local.bytes, lane * local.region.size as usize + at(lane))
    });
}

pub fn request<'a>(active: &Active, operation: Operation, width: u32, pointers: &'a Lanes) -> Request<'a> {
    Request {
        span: active.span,
        trail: active.trail,
        warp: active.warp,
        mask: active.mask,
        pointers,
        operation,
        kind: if operation == Operation::Load { Kind::Load } else { Kind::Store },
        width,
        align: width,
        purpose: Purpose::Use,
        is_copy: false,
        is_count: false,
        is_read: false,
        manner: Manner::Plain,
        agent: Agent::Thread,
        starter: None,
        gate: None,
    }
}
