//! The events of bulk and tensor copies, and the alignment that their operands need.

use gpu::tensor_map::Tile;
use ir::fault::{Action, Operand};
use ir::{Bulk, Queue, Value};

use super::operations::{NONE, Site};
use super::{Flaw, Unfolder};
use crate::pipeline::events::{Access, Completion, Extent};
use crate::pipeline::layout::{self, Region};
use crate::pipeline::values::Held;

const TILE_ALIGN: u32 = 128;
const BULK_ALIGN: u32 = 16;

impl Unfolder<'_> {
    pub(super) fn require(&mut self, site: Site, operand: Operand, value: u64, align: u32) {
        let is_new =
            |flaws: &[Flaw]| flaws.iter().all(|flaw| (flaw.inst, flaw.operand) != (site.inst, operand));
        if !value.is_multiple_of(align.into()) && is_new(&self.remarks.flaws) {
            let thread = self.values.set(site.threads).iter().next().unwrap_or(0);
            let is_address = !matches!(operand, Operand::Size | Operand::Coordinate);
            let is_shared = is_address && matches!(layout::parts(value), Some((Region::Shared, ..)));
            let value = if is_address { value & 0xffff_ffff } else { value };
            self.remarks.flaws.push(Flaw { inst: site.inst, thread, operand, value, is_shared, align });
        }
    }

    /// Checks an operand that need not be known, which counts in units of this many bytes.
    fn require_each(&mut self, site: Site, operand: Operand, value: Value, unit: u64, align: u32) {
        self.by_operands(site, &[value], |this, site, [number, ..]| {
            this.require(site, operand, number.wrapping_mul(unit), align);
            Some(())
        });
    }

    /// What a tensor copy touches, once its operands are checked.
    fn tile(&mut self, site: Site, map: Value, coordinate: Value) -> Extent {
        let map = self.values.common(self.held(map), site.threads);
        let tile =
            map.and_then(|map| Tile::decode(&|offset, size| self.field(map.wrapping_add(offset), size)));
        let Some(tile) = tile else {
            self.remarks.unknown_map.get_or_insert(site.inst);
            return Extent::AtLeast(BULK_ALIGN);
        };
        self.require_each(site, Operand::Coordinate, coordinate, tile.element.size(), BULK_ALIGN);
        let known = self.trace.tiles.iter().position(|other| *other == tile);
        Extent::Tile(known.unwrap_or_else(|| {
            self.trace.tiles.push(tile);
            self.trace.tiles.len() - 1
        }) as u32)
    }

    fn engine_access(
        &mut self,
        site: Site,
        pointer: Value,
        action: Action,
        extent: Extent,
        completion: Completion,
    ) {
        let access = Access {
            action,
            address: self.held(pointer),
            extent,
            completion,
            is_signal: false,
            is_sure: true,
        };
        self.access(site.inst, pointer, site.threads, access);
    }

    pub(super) fn bulk(&mut self, site: Site, bulk: Bulk, operands: &[Value]) -> Option<()> {
        let in_group = Completion::Group(Queue::Bulk);
        if let (Bulk::Load(_) | Bulk::Store(_), &[to, from, ..]) = (bulk, operands) {
            self.require_each(site, Operand::Destination, to, 1, BULK_ALIGN);
            self.require_each(site, Operand::Source, from, 1, BULK_ALIGN);
        }
        match (bulk, operands) {
            (Bulk::Load(_), &[to, from, barrier, bytes, blocks]) => {
                self.by_operands(site, &[bytes, barrier], |this, site, [bytes, pointer, _]| {
                    let extent = this.size(site, bytes)?;
                    if this.kernel.is_shared(from) {
                        let completion = Completion::Barrier(this.barrier_at(site, pointer)?);
                        this.engine_access(site, from, Action::BulkRead, extent, completion);
                    }
                    this.deliver(site, [to, barrier], Some(blocks), extent)
                })
            }
            (Bulk::Store(_), &[_, from, bytes]) => {
                self.by_operands(site, &[bytes], |this, site, [bytes, ..]| {
                    let extent = this.size(site, bytes)?;
                    this.engine_access(site, from, Action::BulkRead, extent, in_group);
                    Some(())
                })
            }
            (Bulk::TensorLoad, &[to, map, barrier, blocks, coordinate, ..]) => {
                self.require_each(site, Operand::Destination, to, 1, TILE_ALIGN);
                let extent = self.tile(site, map, coordinate);
                self.deliver(site, [to, barrier], Some(blocks), extent)
            }
            (Bulk::TensorStore(_), &[from, map, coordinate, ..]) => {
                self.require_each(site, Operand::Source, from, 1, TILE_ALIGN);
                let extent = self.tile(site, map, coordinate);
                self.engine_access(site, from, Action::BulkRead, extent, in_group);
                Some(())
            }
            (Bulk::Values(_), &[to, barrier, ref values @ ..]) => {
                let bytes = values.iter().map(|&value| self.function[value].ty.size()).sum();
                self.deliver(site, [to, barrier], None, Extent::Bytes(bytes))
            }
            _ => None,
        }
    }

    fn size(&mut self, site: Site, bytes: u64) -> Option<Extent> {
        self.require(site, Operand::Size, bytes, BULK_ALIGN);
        u32::try_from(bytes).ok().map(Extent::Bytes)
    }

    /// A copy into shared memory that completes on an mbarrier, in each block of a mask.
    fn deliver(
        &mut self,
        site: Site,
        [to, barrier]: [Value; 2],
        blocks: Option<Value>,
        extent: Extent,
    ) -> Option<()> {
        let address = Some(self.held(to)).filter(|address| address.is_known())?;
        let operands: &[Value] = if let Some(blocks) = blocks { &[barrier, blocks] } else { &[barrier] };
        self.by_operands(site, operands, |this, site, [pointer, blocks, _]| {
            let own = (blocks == 0).then_some(None);
            for rank in gpu::lanes(blocks as u32).map(|rank| Some(rank as u64)).chain(own) {
                let moved = |address| rank.map_or(address, |rank| layout::in_block(address, rank));
                let completion = Completion::Barrier(this.barrier_at(site, moved(pointer))?);
                let key = [address, rank.map_or(Held::Same(u64::MAX), Held::Same), NONE];
                let address = this.values.apply(site.inst, key, |[address, ..]| Some(moved(address)));
                let action = Action::BulkWrite;
                let access = Access { action, address, extent, completion, is_signal: false, is_sure: true };
                this.access(site.inst, to, site.threads, access);
            }
            Some(())
        })
    }
}
