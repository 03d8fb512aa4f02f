//! Runs the tensor cores' instructions. What they compute is in `mma` and `wgmma`.

use ir::{Product, Queue, Wgmma};

use super::bulk::bulk_read;
use super::warp::Active;
use super::{Machine, mma, wgmma};
use crate::code::Step;
use crate::lanes::each;
use crate::observe::{Agent, Request};
use crate::{Lanes, Reason};

fn operands(step: &Step, active: &Active) -> Vec<Lanes> {
    (0..step.from.len()).map(|at| *active.operand(step, at)).collect()
}

fn give_all(step: &Step, active: &mut Active, results: Result<Vec<Lanes>, String>) -> Result<(), Reason> {
    results
        .map_err(Reason::Unknown)?
        .iter()
        .enumerate()
        .for_each(|(part, lanes)| active.give(step, part, lanes));
    Ok(())
}

impl Machine<'_> {
    pub(super) fn mma(&mut self, product: Product, step: &Step, active: &mut Active) -> Result<(), Reason> {
        // It needs the operands of every lane, so all have done the loads that lead to it.
        self.events.warp_barrier(active.warp, active.mask);
        give_all(step, active, mma::multiply(product, &operands(step, active)))
    }

    /// It computes at once. Observers are told that its reads go on until a wait.
    pub(super) fn wgmma(&mut self, wgmma: Wgmma, step: &Step, active: &mut Active) -> Result<(), Reason> {
        let (shared, rank) =
            (&self.blocks[active.block as usize].shared, active.warp % self.warps_per_block % 4);
        let mut addresses = Vec::new();
        let results = wgmma::multiply(wgmma, rank, &operands(step, active), &mut |address| {
            addresses.push(address);
            shared
                .get(address as usize..)
                .and_then(<[u8]>::first_chunk)
                .map_or(0, |&bytes| u128::from_le_bytes(bytes))
        });
        self.events.warp_barrier(active.warp, active.mask);
        for chunks in addresses.chunks(32) {
            let pointers = each(|at| self.memory.shared_pointer(chunks[at.min(chunks.len() - 1)]));
            let read =
                bulk_read(active, Agent::Queued(Queue::Wgmma), active.who(active.mask).lane(), &pointers);
            self.read(active, Request { mask: u32::MAX >> (32 - chunks.len()), ..read })?;
        }
        if rank == 0 {
            let [of_a, of_b] = wgmma.product.depth_bytes().map(|bytes| bytes as u32);
            let rows_of_a = if wgmma.has_a_in_registers { 0 } else { wgmma.product.m.into() };
            self.events.product(active.span, rows_of_a * of_a + u32::from(wgmma.product.n) * of_b);
        }
        give_all(step, active, results)
    }
}
