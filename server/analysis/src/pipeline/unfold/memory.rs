//! The accesses that threads make themselves: events for those to shared memory, and the values of
//! parameters, tables and local arrays.

use ir::fault::Action;
use ir::{Constant, Datum, Destination, Idx, Intrinsic, Op, Queue, RawIdx, Scalar, Space, Value, eval};
use opt::index;
use smallvec::SmallVec;
use source::Unfollowed;

use super::{Target, Unfolder};
use crate::lanes::{Threads, memory_operands};
use crate::pipeline::events::{Access, Completion, Event, Extent, Kind};
use crate::pipeline::facts::Chosen;
use crate::pipeline::layout::{self, Region};
use crate::pipeline::modes::Source;
use crate::pipeline::values::{Cell, Held, SetId};

/// A local aggregate with more scalars than this is unknown after it is copied or filled.
const MOST_LEAVES: usize = 128;

pub fn is_signal(op: &Op) -> bool {
    match op {
        Op::Load { access, .. } | Op::Store { access, .. } => access.is_signal(),
        op => matches!(op, Op::Atomic { .. }),
    }
}

/// The bytes at an offset, if one scalar of a sorted list holds them all.
fn read(data: &[Datum], offset: u64, size: u64) -> Option<u64> {
    let datum = data[..data.partition_point(|datum| datum.offset <= offset)].last()?;
    let Constant::Bits(ty, bits) = datum.value else { return None };
    let skipped = offset - datum.offset;
    (skipped + size <= ty.size().into() && size > 0)
        .then(|| bits >> (skipped * 8) & u64::MAX >> (64 - size * 8))
}

impl<'a> Unfolder<'a> {
    /// Runs an instruction that is not pure, and gives its value.
    pub(super) fn perform(&mut self, value: Value, active: Threads) -> Held {
        self.note_accumulators(value, active);
        let inst = &self.function[value];
        if let Op::Intrinsic(intrinsic, ref operands) = inst.op {
            return self.intrinsic(value, intrinsic, operands, active);
        }
        self.thread_accesses(value, active);
        if !self.kernel.plan.need(value).is_read {
            return Held::Unknown;
        }
        let threads = self.values.set_id(active);
        match inst.op {
            Op::Load { address, count, .. } => {
                let (address, size) = (self.held(address), u64::from(inst.ty.size()));
                let parts: SmallVec<_> = (0..u64::from(count))
                    .map(|part| self.load(value, address, part * size, inst.ty, threads))
                    .collect();
                let first = parts.first().copied();
                if count > 1 {
                    self.parts.insert(value, parts);
                }
                return first.unwrap_or(Held::Unknown);
            }
            Op::Store { address, ref values, .. } => {
                for (at, &stored) in values.iter().enumerate() {
                    let size = self.function[stored].ty.size();
                    self.store(address, at as u64 * u64::from(size), size, self.held(stored), threads);
                }
            }
            Op::Copy { to, ty, .. } | Op::Fill { to, ty, .. } => {
                let Some(leaves) = ty.and_then(|ty| self.kernel.subject.program.leaves(ty, MOST_LEAVES))
                else {
                    self.spoil(to, threads);
                    return Held::Unknown;
                };
                for (offset, ty) in leaves {
                    let held = match inst.op {
                        Op::Copy { from, .. } => self.load(value, self.held(from), offset, ty, threads),
                        Op::Fill { byte, .. } if self.held(byte) == Held::Same(0) => Held::Same(0),
                        _ => Held::Unknown,
                    };
                    self.store(to, offset, ty.size(), held, threads);
                }
            }
            Op::Atomic { address, .. } => self.spoil(address, threads),
            _ => {}
        }
        Held::Unknown
    }

    /// Adds an event for each place in shared memory that an instruction's threads read or write.
    pub(super) fn thread_accesses(&mut self, value: Value, mut active: Threads) {
        let op = &self.function[value].op;
        if let Op::Intrinsic(
            Intrinsic::LoadMatrix { matrices, .. } | Intrinsic::StoreMatrix { matrices, .. },
            _,
        ) = *op
            && matrices < 4
        {
            active = active.iter().filter(|thread| thread % 32 < 8 * usize::from(matrices)).collect();
        }
        for operand in memory_operands(self.function, value) {
            if !self.kernel.may_be_shared(operand.address) || active.is_empty() {
                continue;
            }
            let threads = self.values.set_id(active);
            let bytes = match *op {
                Op::Copy { bytes, .. } | Op::Fill { bytes, .. } => {
                    self.values.common(self.held(bytes), threads).and_then(|bytes| u32::try_from(bytes).ok())
                }
                _ => operand.width,
            };
            let (action, completion) = match op {
                _ if !operand.operation.writes() => (Action::Read, Completion::AtOnce),
                Op::Intrinsic(Intrinsic::CopyAsync { .. }, _) => {
                    (Action::Copy, Completion::Group(Queue::Copies))
                }
                _ => (Action::Write, Completion::AtOnce),
            };
            let (address, extent) =
                (self.held(operand.address), bytes.map_or(Extent::AtLeast(1), Extent::Bytes));
            let access =
                Access { action, address, extent, completion, is_signal: is_signal(op), is_sure: true };
            self.access(value, operand.address, threads, access);
        }
    }

    /// Adds an access at the address that `pointer` gives, if that is in shared memory.
    pub(super) fn access(&mut self, inst: Value, pointer: Value, threads: SetId, access: Access) {
        let is_shared = |address: u64| matches!(layout::parts(address), Some((Region::Shared, ..)));
        let bounds = self.values.bounds(access.address, threads);
        let bounds = match bounds.map(|(least, most)| (is_shared(least), is_shared(most), least, most)) {
            Some((true, true, least, most)) => (least, most),
            Some((false, false, ..)) => return,
            _ => {
                let starts = self.array_starts(pointer, threads).filter(|_| bounds.is_none());
                if starts.is_some_and(|(least, most)| !is_shared(least) && !is_shared(most)) {
                    return;
                }
                self.remarks.has_unknown_write |= access.action.writes();
                if let Some(access) =
                    starts.and_then(|(start, _)| self.somewhere_after(start, pointer, access))
                {
                    self.trace.events.push(Event { inst, threads, kind: Kind::Access(access) });
                } else if self.kernel.plan.has_roles || self.kernel.is_shared(pointer) {
                    self.note_gap(inst, Unfollowed::Address);
                }
                return;
            }
        };
        let bytes = self.trace.bytes(access.extent);
        self.remarks.last_rank = self.remarks.last_rank.max(layout::rank(bounds.1));
        let fits = self.fits(pointer, bounds, bytes.unwrap_or(1));
        self.remarks.has_unknown_write |= access.action.writes() && (bytes.is_none() || !fits);
        if !fits && self.unsure(*self.values.set(threads)).is_empty() {
            self.remarks.misfit.get_or_insert(inst);
        }
        // A copy that overruns its buffer still brings its bytes to its barrier.
        if fits || access.completion != Completion::AtOnce {
            let is_sure = fits && self.unsure(*self.values.set(threads)).is_empty();
            let access = Access { is_sure, ..access };
            if self.kernel.plan.is_steered_by_shared && access.action.writes() {
                self.note_write(inst, threads, &access, bounds);
            }
            let event = Event { inst, threads, kind: Kind::Access(access) };
            if !fits
                && matches!(access.action, Action::BulkRead | Action::BulkWrite)
                && bytes.is_some()
                && self.rank == 0
            {
                self.remarks.overrun.get_or_insert(event);
            }
            self.trace.events.push(event);
        }
    }

    /// Numbers that lead past the end of a row or of a member do not fit the kernel, though the access stays
    /// in its variable.
    pub(super) fn check_subscript(&mut self, inst: Value, index: Value, length: u64, active: Threads) {
        let sure = self.values.set_id(active - self.unsure(active));
        let bounds = self.values.bounds(self.held(index), sure).filter(|_| !self.values.set(sure).is_empty());
        if bounds.is_some_and(|(_, most)| most >= length) && !self.remarks.chosen.is_empty() {
            self.remarks.misfit.get_or_insert(inst);
        }
    }

    /// The least and the greatest that a pointer is without the indices that are not known.
    fn array_starts(&mut self, mut pointer: Value, threads: SetId) -> Option<(u64, u64)> {
        while !self.held(pointer).is_known() {
            let Op::Element { base, .. } = self.function[pointer].op else { return None };
            pointer = base;
        }
        // A null pointer that is moved on is a way to write any address.
        self.values.bounds(self.held(pointer), threads).filter(|&(least, _)| least != 0)
    }

    /// A thread's access with an index from data, as one to all from the array's start to the end of its
    /// variable. It matters only where a copy or a product may be at work there.
    fn somewhere_after(&self, start: u64, pointer: Value, access: Access) -> Option<Access> {
        let variable = self.kernel.subject.compiled.expanded_origins.variable(pointer)?;
        let is_own = layout::parts(start)?.0 == Region::Shared && layout::rank(start) == self.rank;
        let bytes = self
            .kernel
            .layout
            .extent(variable, self.dynamic_bytes())?
            .1
            .checked_sub(layout::offset(start))?;
        let (address, extent) = (Held::Same(start), Extent::Within(bytes as u32));
        (is_own && !access.action.is_asynchronous()).then_some(Access {
            address,
            extent,
            is_sure: false,
            ..access
        })
    }

    fn dynamic_bytes(&self) -> u64 {
        let given = self.trial.launch.and_then(|launch| launch.dynamic_shared);
        given.unwrap_or(self.kernel.subject.target.arch.shared_per_sm.into())
    }

    fn fits(&self, pointer: Value, (least, most): (u64, u64), bytes: u64) -> bool {
        let subject = self.kernel.subject;
        let limit = u64::from(subject.target.arch.shared_per_sm);
        let variable = subject.compiled.expanded_origins.variable(pointer);
        let (start, end) =
            variable.and_then(|id| self.kernel.layout.extent(id, self.dynamic_bytes())).unwrap_or((0, limit));
        let is_inside = |address| start <= layout::offset(address) && layout::offset(address) + bytes <= end;
        is_inside(least) && is_inside(most) && layout::rank(most) < self.trial.blocks
    }

    fn load(&mut self, inst: Value, address: Held, offset: u64, ty: Scalar, threads: SetId) -> Held {
        let (is_steady, is_common) = (!is_signal(&self.function[inst].op), matches!(address, Held::Same(_)));
        let Some((least, most)) = self.values.bounds(address, threads) else { return Held::Unknown };
        let region = layout::parts(least).map(|(region, ..)| region);
        let is_followed = self.kernel.plan.need(inst).steers && region == Some(Region::Shared);
        if matches!(region, Some(Region::Shared | Region::Global)) && least != most && !is_followed {
            return Held::Unknown;
        }
        let groups = self.values.group(threads, [address, Held::Same(0), Held::Same(0)]).unwrap_or_default();
        groups.into_iter().fold(Held::Undefined, |rest, (threads, [address, ..])| {
            self.values.work += 1;
            let threads = *self.values.set(threads);
            let held = match self.load_one(inst, address.wrapping_add(offset), ty, threads) {
                Held::Unknown if is_steady && is_common && region != Some(Region::Local) => {
                    self.values.unknown_from(&[])
                }
                held => held,
            };
            self.values.blend(threads, held, rest)
        })
    }

    fn load_one(&mut self, inst: Value, address: u64, ty: Scalar, threads: Threads) -> Held {
        let Some((region, object, offset)) = layout::parts(address) else { return Held::Unknown };
        if let Some(bits) = self.field(address, ty.size().into()) {
            return Held::Same(eval::normalize(ty, bits));
        }
        let steers = self.kernel.plan.need(inst).steers;
        let may_choose = steers && !is_signal(&self.function[inst].op);
        let source = Source(if region == Region::Parameter { address } else { address - offset });
        match region {
            Region::Shared if may_choose => self.settled_word(inst, address, ty),
            Region::Shared if steers => self.allocated_columns(address).unwrap_or(Held::Unknown),
            Region::Shared => Held::Unknown,
            Region::Local => match self.locals.get(&address) {
                Some((size, cell)) if *size == ty.size() => match cell.get(threads, self.values) {
                    Held::Same(bits) => Held::Same(eval::normalize(ty, bits)),
                    held => held,
                },
                _ => Held::Unknown,
            },
            // A buffer of its own, numbered past those of the parameters.
            _ if ty == Scalar::Ptr => {
                let buffer = layout::pointer(Region::Global, (object + 1) * 0x1000 + offset as usize / 8, 0);
                Held::Same(self.pinned(inst, source).unwrap_or(buffer))
            }
            Region::Parameter => self.choose(inst, source, Chosen::Parameter(object as u32), ty, 1),
            // Neighbours differ, as the starts of the rows of a ragged array do.
            Region::Static | Region::Global if may_choose => {
                let times = 1 + offset / u64::from(ty.size().max(1)) % 4;
                self.choose(inst, source, Chosen::Loaded(self.function[inst].span), ty, times)
            }
            Region::Static | Region::Global => Held::Unknown,
        }
    }

    /// Some bytes of a parameter that the launch gives, or of a constant.
    pub(super) fn field(&self, address: u64, size: u64) -> Option<u64> {
        let (region, object, offset) = layout::parts(address)?;
        let variables = &self.kernel.subject.program.variables;
        match region {
            Region::Parameter | Region::Global => self.trial.launch?.read_argument(object, offset, size),
            Region::Static if object < variables.len() => {
                let id = Idx::from_raw(RawIdx::from_u32(object as u32));
                let (variable, place) = (&variables[id], Destination::Variable(id));
                if let Some(bits) =
                    self.trial.launch.and_then(|launch| launch.read_upload(&place, offset, size))
                {
                    return Some(bits);
                }
                let data = variable.initial.as_ref().filter(|_| variable.is_const)?;
                let is_listed = data.iter().any(|datum| (offset..offset + size).contains(&datum.offset));
                read(data, offset, size).or((!is_listed).then_some(0))
            }
            _ => None,
        }
    }

    fn store(&mut self, pointer: Value, offset: u64, size: u32, held: Held, threads: SetId) {
        let Some(groups) = self.values.group(threads, [self.held(pointer), Held::Same(0), Held::Same(0)])
        else {
            return self.spoil(pointer, threads);
        };
        for (threads, [start, ..]) in groups {
            let (address, threads) = (start.wrapping_add(offset), *self.values.set(threads));
            self.values.work += 1;
            if !matches!(layout::parts(address), Some((Region::Local, ..))) {
                continue;
            }
            for (&other, (own_size, cell)) in self.locals.range_mut(address - 7..address + u64::from(size)) {
                if other + u64::from(*own_size) > address && (other, *own_size) != (address, size) {
                    cell.set(threads, Held::Unknown);
                }
            }
            if self.locals.entry(address).or_insert((size, Cell::default())).0 == size {
                self.write(Target::Local(address), threads, held);
            }
        }
    }

    /// Makes unknown all of each local variable that a pointer may reach.
    pub(super) fn spoil(&mut self, pointer: Value, threads: SetId) {
        let (subject, threads) = (self.kernel.subject, *self.values.set(threads));
        for variable in subject.compiled.expanded_origins.variables(pointer) {
            if subject.program.variables[variable].space == Space::Local {
                let start = layout::pointer(Region::Local, index(variable), 0);
                for (_, (_, cell)) in self.locals.range_mut(start..=start + 0xffff_ffff) {
                    self.values.work += 1;
                    cell.set(threads, Held::Unknown);
                }
            }
        }
    }
}
