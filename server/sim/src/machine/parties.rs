//! The barriers of a cluster and of the grid, at which each thread first arrives and later waits.

use ir::Party;
use ir::fault::{Barrier, Misuse};

use super::Machine;
use super::deadlock::Awaited;
use super::warp::Warp;
use crate::observe::{Arrival, Gate, Who};

/// Where the lanes of a warp stand with one barrier.
#[derive(Default)]
pub struct Standing {
    /// In the phase that has not ended.
    arrived: u32,
    /// In one that has, and have not waited since.
    cleared: u32,
}

fn barrier_of(party: Party) -> Barrier {
    match party {
        Party::Cluster => Barrier::Cluster,
        Party::Grid => Barrier::Grid,
    }
}

impl Machine<'_> {
    fn cluster_gate(&self, warp: u32) -> Gate {
        Gate::Cluster(warp / self.warps_per_block / self.cluster_size)
    }

    pub(super) fn arrive_at_party(&mut self, party: Party, who: Who) {
        let standing = &mut self.work[who.warp as usize].parties[party as usize];
        let again = who.lanes & (standing.arrived | standing.cleared);
        (standing.arrived, standing.cleared) = (standing.arrived | who.lanes, standing.cleared & !who.lanes);
        if again != 0 {
            let who = Who { lanes: again, ..who };
            self.misuse(
                who,
                Misuse::ArrivesTwice { barrier: barrier_of(party), step: self.events.step(who) },
            );
        }
        if party == Party::Cluster {
            self.events.arrive(self.cluster_gate(who.warp), who, Arrival::Plain);
        }
        self.has_party_arrivals = true;
    }

    /// Gives the lanes that may go on.
    pub(super) fn wait_for_party(&mut self, party: Party, who: Who) -> u32 {
        let standing = &mut self.work[who.warp as usize].parties[party as usize];
        let lanes = who.lanes & standing.cleared;
        standing.cleared &= !lanes;
        if lanes != who.lanes {
            self.waits.push((Who { lanes: who.lanes & !lanes, ..who }, Awaited::Other(barrier_of(party))));
        }
        if lanes != 0 && party == Party::Cluster {
            self.events.pass(self.cluster_gate(who.warp), Who { lanes, ..who });
        }
        lanes
    }

    /// Ends each phase at which every thread has arrived or ended. Tells whether there was one.
    pub(super) fn release_parties(&mut self, warps: &[Warp]) -> bool {
        let mut has_released = false;
        if self.has_party_arrivals {
            for cluster in warps.chunks((self.cluster_size * self.warps_per_block) as usize) {
                has_released |= self.release_party(Party::Cluster, cluster);
            }
            has_released |= self.release_party(Party::Grid, warps);
        }
        has_released
    }

    fn release_party(&mut self, party: Party, warps: &[Warp]) -> bool {
        let arrived = |warp: &Warp| self.work[warp.number as usize].parties[party as usize].arrived;
        if warps.iter().any(|warp| warp.alive() & !arrived(warp) != 0)
            || warps.iter().all(|it| arrived(it) == 0)
        {
            return false;
        }
        let gate = self.cluster_gate(warps[0].number);
        for warp in warps {
            let standing = &mut self.work[warp.number as usize].parties[party as usize];
            let ended = !standing.arrived;
            standing.cleared |= std::mem::take(&mut standing.arrived);
            if party == Party::Cluster && ended != 0 {
                self.events.arrive(
                    gate,
                    Who { span: self.image.span(), trail: 0, warp: warp.number, lanes: ended },
                    Arrival::Plain,
                );
            }
        }
        match party {
            Party::Cluster => self.events.complete(gate),
            // A grid has too many warps to follow one by one, so it is taken to meet at this moment.
            Party::Grid => self.events.barrier(0..self.blocks.len()),
        }
        true
    }
}
