//! The words of shared memory that are written once and then steer a pipeline, such as a schedule of
//! tiles. One that is written again may be a message, and when that is read is not known here.

use std::collections::BTreeMap;
use std::rc::Rc;

use ir::{Atomic, Intrinsic, Op, Scalar, Value, eval};
use rustc_hash::FxHashMap;

use super::Unfolder;
use crate::pipeline::events::Access;
use crate::pipeline::facts::Chosen;
use crate::pipeline::modes::Source;
use crate::pipeline::values::{Held, SetId};

const TENSOR_COLUMNS: u64 = 512;

#[derive(Default)]
pub struct Settled {
    writes: Vec<Write>,
    /// What was taken to be at each address that has been read.
    known: BTreeMap<u64, Held>,
    /// A ring writes to the same addresses again and again.
    starts: FxHashMap<(SetId, Held), Starts>,
    has_columns: bool,
}

/// Where each thread writes, by rising address.
type Starts = Rc<[(u64, usize)]>;

struct Write {
    inst: Value,
    starts: Starts,
    bytes: u64,
    bounds: (u64, u64),
    /// What a plain store surely writes, or an atomic adds.
    stored: Held,
}

impl Write {
    /// The threads whose write takes in an address.
    fn writers(&self, address: u64) -> impl Iterator<Item = usize> + '_ {
        let may_cover = (self.bounds.0..self.bounds.1 + self.bytes).contains(&address);
        let starts = if may_cover { &self.starts[..] } else { &[] };
        let rest = &starts[starts.partition_point(|&(start, _)| start + self.bytes <= address)..];
        rest.iter().take_while(move |&&(start, _)| start <= address).map(|&(_, thread)| thread)
    }

    fn covers(&self, address: u64) -> bool {
        self.writers(address).next().is_some()
    }
}

impl Unfolder<'_> {
    pub(super) fn note_write(&mut self, inst: Value, threads: SetId, access: &Access, bounds: (u64, u64)) {
        let stored = match self.function[inst].op {
            Op::Store { ref values, .. } if values.len() == 1 && access.is_sure => self.held(values[0]),
            Op::Atomic { op: Atomic::Add, value, .. } if access.is_sure => self.held(value),
            _ => Held::Undefined,
        };
        let bytes = self.trace.bytes(access.extent).unwrap_or(1);
        let starts = self.settled.starts.entry((threads, access.address)).or_insert_with(|| {
            let start = |thread| (self.values.of(access.address, thread), thread);
            let mut starts: Vec<_> = self.values.set(threads).iter().map(start).collect();
            starts.sort_unstable();
            starts.into()
        });
        let write = Write { inst, starts: Rc::clone(starts), bytes, bounds, stored };
        self.settled.has_columns |= self.stores_columns(inst);
        let mut read = self.settled.known.range(bounds.0..bounds.1 + bytes);
        self.remarks.has_messages |= read.any(|(&address, held)| held.is_known() && write.covers(address));
        self.settled.writes.push(write);
    }

    pub(super) fn settled_word(&mut self, load: Value, address: u64, ty: Scalar) -> Held {
        if let Some(&held) = self.settled.known.get(&address) {
            return held;
        }
        self.values.work += self.settled.writes.len() as u64 / 16;
        let writes = self.settled.writes.iter();
        let all: Vec<_> = writes.filter_map(|write| Some((write, write.writers(address).next()?))).collect();
        let held = match all[..] {
            _ if all.iter().any(|(write, _)| write.bytes != u64::from(ty.size())) => Held::Unknown,
            // Threads that count themselves into a word, as those of a partitioned `cuda::pipeline` do.
            [(write, thread), ref later @ ..]
                if write.stored.is_known()
                    && !self.is_atomic(write)
                    && later.iter().all(|&(add, _)| self.is_atomic(add) && add.stored.is_known()) =>
            {
                let added =
                    later.iter().flat_map(|&(add, _)| add.writers(address).map(|own| (add.stored, own)));
                let parts = added.chain([(write.stored, thread)]);
                let sum = parts.fold(0u64, |sum, (held, own)| sum.wrapping_add(self.values.of(held, own)));
                Held::Same(eval::normalize(ty, sum))
            }
            [(write, _)]
                if matches!(write.stored, Held::Unknown | Held::Alike(_))
                    && self.stores_input(write.inst) =>
            {
                let what = Chosen::Loaded(self.function[load].span);
                self.choose(load, Source(address), what, ty, 1 + address / write.bytes % 4)
            }
            _ => self.allocated_columns(address).unwrap_or(Held::Unknown),
        };
        self.settled.known.insert(address, held);
        held
    }

    /// What a word holds that only `tcgen05.alloc` writes. Each allocation gets columns of its own.
    pub(super) fn allocated_columns(&self, address: u64) -> Option<Held> {
        self.settled.has_columns.then_some(())?;
        let mut writes = self.settled.writes.iter().filter(|write| write.covers(address));
        let is_allocation = self.stores_columns(writes.next()?.inst) && writes.next().is_none();
        is_allocation.then_some(Held::Same(address / 4 % 64 * TENSOR_COLUMNS))
    }

    fn is_atomic(&self, write: &Write) -> bool {
        matches!(self.function[write.inst].op, Op::Atomic { .. })
    }

    /// Whether a store is that of `tcgen05.alloc`, whose value comes from nothing.
    fn stores_columns(&self, store: Value) -> bool {
        let Op::Store { ref values, .. } = self.function[store].op else { return false };
        let is_tensor =
            |&inst: &Value| matches!(self.function[inst].op, Op::Intrinsic(Intrinsic::TensorMemory(_), _));
        matches!(self.function[values[0]].op, Op::Unknown(_, ref operands) if operands.is_empty())
            && self.kernel.plan.operations.iter().any(is_tensor)
    }

    /// Whether a store writes just what was read from outside shared memory.
    fn stores_input(&self, store: Value) -> bool {
        let Op::Store { ref values, .. } = self.function[store].op else { return false };
        matches!(self.function[values[0]].op,
            Op::Load { address, access, .. } if !access.is_signal() && !self.kernel.may_be_shared(address))
    }
}
