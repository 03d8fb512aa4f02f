//! Runs one batch of blocks.
//!
//! It goes in rounds, in which each warp in turn runs until it must wait. A copy that completes on an
//! mbarrier lands only after a round in which nothing else happened, which is as late as it may.

mod access;
mod accumulators;
mod barriers;
mod bulk;
mod collective;
mod control;
mod deadlock;
mod dot;
mod mbarrier;
mod mma;
mod parties;
mod perform;
mod printf;
mod products;
mod queues;
mod texture;
mod warp;
mod wgmma;

use ir::Intrinsic;
use ir::fault::{Fault, Misuse};
use rustc_hash::FxHashMap;

use crate::code::{Image, Step};
use crate::memory::{Memory, Overlay, SLACK};
use crate::observe::{Events, Gate, Who};
use crate::{Launch, Limits, Reason, Stop};
use deadlock::{Awaited, Laps, Lull};
use warp::{Active, State, Warp};

/// What a GPU keeps of a launch's output, by default.
pub const PRINTF_BYTES: usize = 1 << 20;
/// Far more than a loop that makes progress does without a store.
const PATIENT_POLLS: u32 = 4096;
/// The same, once some thread has been seen to wait in such a loop.
const HASTY_POLLS: u32 = 64;
/// Rounds that only pass barriers, before copies land all the same.
const PATIENT_ROUNDS: u64 = 16;
/// How many plain steps take as long as a request to memory, and as starting a warp.
const STEPS_PER_ACCESS: u64 = 40;
const STEPS_PER_START: u64 = 20;

pub struct Finished {
    pub overlay: Overlay,
    pub printed: String,
    pub steps: u64,
    pub work: u64,
    pub stop: Option<Stop>,
}

struct Machine<'a> {
    image: &'a Image,
    launch: &'a Launch,
    memory: &'a Memory,
    limits: &'a Limits,
    events: &'a mut dyn Events,
    warps_per_block: u32,
    cluster_size: u32,
    /// A cluster at a time, by rank.
    blocks: Vec<Block>,
    overlay: Overlay,
    printed: String,
    steps: u64,
    /// Bytes of frames and allocations.
    held: u64,
    /// Atomic and volatile reads since memory last changed: many mean that a thread is waiting.
    polls: u32,
    patient_polls: u32,
    laps: Laps,
    /// Requests to memory.
    accesses: u64,
    /// How often something has happened that a thread may be waiting for.
    changes: u64,
    /// The waits that have failed in this round.
    waits: Vec<(Who, Awaited)>,
    mbarriers: FxHashMap<Gate, mbarrier::Mbarrier>,
    /// Oldest first.
    flights: Vec<mbarrier::Flight>,
    /// One for each warp.
    work: Vec<Work>,
    /// Whether the running warp has arrived at an mbarrier in this round.
    has_arrived: bool,
    has_party_arrivals: bool,
    traces_accumulators: bool,
}

struct Block {
    index: [u32; 3],
    shared: Vec<u8>,
    /// What the copies that were started so far leave in `shared`; empty until there is one.
    promised: Vec<u8>,
    barriers: FxHashMap<u32, barriers::Numbered>,
}

/// What a warp has started and not yet seen the end of.
#[derive(Default)]
struct Work {
    queues: [queues::Groups; 3],
    parties: [parties::Standing; 2],
    accumulators: accumulators::Marks,
    has_ended: bool,
}

pub fn run(
    image: &Image,
    launch: &Launch,
    memory: &Memory,
    limits: &Limits,
    indexes: &[[u32; 3]],
    events: &mut dyn Events,
) -> Finished {
    let block =
        |&index| Block { index, shared: Vec::new(), promised: Vec::new(), barriers: FxHashMap::default() };
    let mut machine = Machine {
        image,
        launch,
        memory,
        limits,
        traces_accumulators: events.is_strict() && image.has_wgmma,
        events,
        warps_per_block: launch.warps_per_block(),
        cluster_size: launch.cluster_size(),
        blocks: indexes.iter().map(block).collect(),
        overlay: Overlay::default(),
        printed: String::new(),
        steps: 0,
        held: 0,
        polls: 0,
        patient_polls: PATIENT_POLLS,
        laps: Laps::default(),
        accesses: 0,
        changes: 0,
        waits: Vec::new(),
        mbarriers: FxHashMap::default(),
        flights: Vec::new(),
        work: Vec::new(),
        has_arrived: false,
        has_party_arrivals: false,
    };
    let stop = machine.start().and_then(|mut warps| machine.run(&mut warps)).err();
    let work = machine.steps
        + STEPS_PER_ACCESS * machine.accesses
        + STEPS_PER_START * machine.work.len() as u64
        + machine.printed.len() as u64;
    Finished { overlay: machine.overlay, printed: machine.printed, steps: machine.steps, work, stop }
}

impl Machine<'_> {
    fn start(&mut self) -> Result<Vec<Warp>, Stop> {
        let (threads, blocks) = (gpu::volume(self.launch.block).max(1) as u32, self.blocks.len() as u32);
        // The memory has counted one block's.
        let bytes = self.memory.shared_bytes.saturating_mul((blocks - 1).into());
        self.hold(bytes).map_err(|reason| Stop { span: self.image.span(), reason })?;
        self.blocks
            .iter_mut()
            .for_each(|block| block.shared = vec![0; self.memory.shared_bytes as usize + SLACK]);
        self.work.resize_with((blocks * self.warps_per_block) as usize, Work::default);
        let per_block = self.warps_per_block;
        let lanes = |number: u32| u32::MAX >> (32 - (threads - number % per_block * 32).min(32));
        (0..blocks * per_block).map(|number| self.start_warp(number, lanes(number))).collect()
    }

    fn run(&mut self, warps: &mut [Warp]) -> Result<(), Stop> {
        let mut lull = Lull::default();
        loop {
            let (changes, steps) = (self.changes, self.steps);
            self.waits.clear();
            for warp in warps.iter_mut().filter(|warp| !warp.groups.is_empty()) {
                self.run_warp(warp, lull.lets_lanes_pass)?;
                self.work[warp.number as usize].has_ended = warp.groups.is_empty();
            }
            if self.work.iter().all(|work| work.has_ended) {
                self.land_all();
                self.events.end();
                return Ok(());
            }
            let has_released = self.release_barriers(warps)? | self.release_parties(warps);
            if warps.iter().any(|warp| warp.has(State::Polling)) && lull.rounds > 0 {
                self.patient_polls = HASTY_POLLS;
            }
            lull.rounds += 1;
            if has_released && self.changes == changes && lull.rounds < PATIENT_ROUNDS {
                continue;
            } else if self.changes != changes || self.land_next() {
                lull = Lull::default();
            } else if lull.is_for_ever(warps, self.steps - steps, has_released) {
                return Err(self.deadlock(warps));
            }
        }
    }

    /// Gives the lanes that may go on.
    fn wait(&mut self, wait: Intrinsic, step: &Step, active: &mut Active) -> Result<u32, Reason> {
        Ok(match wait {
            Intrinsic::Wait(party) => self.wait_for_party(party, active.who(active.mask)),
            Intrinsic::WaitGroups { queue, reads_only } => self.wait_groups(queue, reads_only, step, active),
            _ => self.test_phase(step, active)?,
        })
    }

    fn misuse(&mut self, who: Who, misuse: Misuse) {
        self.events.fault(who, Fault::Misuse(Box::new(misuse)));
    }

    fn hold(&mut self, bytes: u64) -> Result<(), Reason> {
        self.held = self.held.saturating_add(bytes);
        if self.held.saturating_add(self.memory.used + self.overlay.resident()) > self.limits.memory_bytes {
            Err(Reason::Memory)
        } else {
            Ok(())
        }
    }
}
