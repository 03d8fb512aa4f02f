//! Counts what each place in the source asks of memory.

use std::hash::{Hash, Hasher};

use gpu::Arch;
use gpu::banks::Kind;
use ir::{Queue, Space, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};
use source::Span;

use super::{Agent, Events, Observer, Operation, Reach, Request};
use crate::memory::{self, Object};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    pub span: Span,
    pub space: Space,
    /// `Atomic` stands for all atomics.
    pub operation: Operation,
    pub width: u32,
    /// In local memory, the variable.
    pub local: Option<VariableId>,
}

/// One is looked up for each request, and few share a place.
impl Hash for Site {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.span.hash(state);
    }
}

/// Wavefronts in shared memory, sectors in global and local memory, and distinct addresses in
/// constant memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cost {
    pub requests: u64,
    pub actual: u64,
    /// What Nsight Compute calls ideal: the cost of as many bytes side by side.
    pub ideal: u64,
    /// The part of `actual` that bank conflicts add.
    pub conflicts: u64,
    /// The least and the greatest conflict degree of a request to shared memory; else 1.
    pub ways: (u32, u32),
}

impl Cost {
    pub fn plus(self, other: Cost) -> Cost {
        Cost {
            requests: self.requests + other.requests,
            actual: self.actual + other.actual,
            ideal: self.ideal + other.ideal,
            conflicts: self.conflicts + other.conflicts,
            ways: (self.ways.0.min(other.ways.0), self.ways.1.max(other.ways.1)),
        }
    }

    fn of_one(actual: u32, ideal: u32) -> Cost {
        Cost { requests: 1, actual: actual.into(), ideal: ideal.into(), conflicts: 0, ways: (1, 1) }
    }
}

pub struct Costs {
    arch: &'static Arch,
    pub sites: FxHashMap<Site, Cost>,
    /// The variables that were accessed in memory.
    pub variables: FxHashSet<VariableId>,
}

impl Costs {
    pub fn new(arch: &'static Arch) -> Costs {
        Costs { arch, sites: FxHashMap::default(), variables: FxHashSet::default() }
    }

    fn add(&mut self, site: Site, cost: Cost) {
        self.sites.entry(site).and_modify(|sum| *sum = sum.plus(cost)).or_insert(cost);
    }

    fn cost(&self, request: &Request, space: Space, mask: u32, objects: usize) -> Option<Cost> {
        let lanes = gpu::Request { width: request.width, addresses: request.pointers, mask };
        let addresses = || request.pointers.map(memory::address_of);
        Some(match space {
            Space::Shared => {
                let kind = if request.is_count { Kind::of_count(self.arch) } else { request.kind };
                // The rest of a pointer only names its object, and so counts for nothing if that is the same.
                let addresses = if objects == 1 { request.pointers } else { &addresses() };
                let cost = self.arch.banks.cost(kind, gpu::Request { addresses, ..lanes });
                let ways = (cost.degree, cost.degree);
                Cost { conflicts: cost.conflicts.into(), ways, ..Cost::of_one(cost.wavefronts, cost.ideal) }
            }
            Space::Global => {
                let cost = gpu::sectors::cost(self.arch, lanes);
                Cost::of_one(cost.sectors, cost.ideal)
            }
            Space::Constant => Cost::of_one(gpu::sectors::constant_passes(lanes), 1),
            // The same word of all the lanes lies side by side.
            Space::Local => {
                let addresses = addresses();
                let words = std::array::from_fn(|lane| {
                    (addresses[lane] / 4).wrapping_mul(128).wrapping_add(lane as u64 * 4)
                });
                let cost = gpu::sectors::cost(self.arch, gpu::Request { width: 4, addresses: &words, mask });
                let count = request.width.div_ceil(4);
                Cost::of_one(cost.sectors * count, cost.ideal * count)
            }
            Space::Param | Space::Host => return None,
        })
    }
}

impl Events for Costs {
    fn access(&mut self, request: &Request, reaches: &[Reach]) {
        let operation = if request.operation.is_atomic() { Operation::Atomic } else { request.operation };
        let mut counted = 0;
        for reach in reaches {
            let space = reach.region.space;
            let variable =
                if let Object::Variable(variable) = reach.region.object { Some(variable) } else { None };
            self.variables.extend(variable);
            // The counters leave out barriers, copy engines and other blocks' shared memory.
            let is_copied_in = request.agent == Agent::Queued(Queue::Copies) && operation == Operation::Store;
            if request.agent != Agent::Thread && !is_copied_in {
                continue;
            }
            // Lanes in different objects of one space still make one request.
            let in_space = reaches.iter().filter(|other| other.region.space == space && !other.is_remote);
            let mask = in_space.fold(0, |mask, other| mask | other.inside | other.outside) & !counted;
            counted |= mask;
            if let Some(cost) = self.cost(request, space, mask, reaches.len()).filter(|_| mask != 0) {
                let local = variable.filter(|_| space == Space::Local);
                self.add(Site { span: request.span, space, operation, width: request.width, local }, cost);
            }
        }
    }

    fn fetch(&mut self, request: &Request) {
        let (&Request { span, operation, width, mask, .. }, space) = (request, Space::Global);
        if let Some(cost) = self.cost(request, space, mask, 1).filter(|_| mask != 0) {
            self.add(Site { span, space, operation, width, local: None }, cost);
        }
    }

    fn product(&mut self, span: Span, bytes: u32) {
        let site = Site { span, space: Space::Shared, operation: Operation::Wgmma, width: 16, local: None };
        self.add(site, Cost::of_one(bytes / 128, bytes / 128));
    }
}

impl Observer for Costs {
    fn fork(&self, _: &[[u32; 3]]) -> Costs {
        Costs::new(self.arch)
    }

    fn absorb(&mut self, fork: Costs) {
        self.variables.extend(fork.variables);
        fork.sites.into_iter().for_each(|(site, cost)| self.add(site, cost));
    }
}
