//! The order in which ptxas runs straight code when it has registers to spare.
//!
//! It hides waits by starting each load, and the computing of each global address, as soon as the
//! operands and the order of memory allow. All that is in flight at once takes registers.

use super::machine::{Content, Kind, Memory, Step};
use super::model::{
    ARITHMETIC_LEAD, Expansion, FETCH_TIME, GLOBAL_LOAD_TIME, GLOBAL_STORE_TIME, INLINE_ROUTINE_TIME,
    SHARED_LOAD_TIME, SHARED_UNIT_TIME,
};

/// Each with the step's place in its run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Event {
    Starts(usize),
    /// It has read its operands, whose registers are free from here on.
    LetsGo(usize),
}

/// Time goes on from one run to the next, so what an earlier run left here never delays a later one.
pub struct Scheduler<'m> {
    cells: &'m [Content],
    times: Vec<Times>,
    now: u32,
}

#[derive(Clone, Copy, Default)]
struct Times {
    ready: u32,
    last_read: u32,
    /// When the first step that reads it starts. It counts only if it is within the run.
    wanted: u32,
}

impl<'m> Scheduler<'m> {
    pub fn new(cells: &'m [Content]) -> Scheduler<'m> {
        Scheduler { cells, times: vec![Times::default(); cells.len()], now: 0 }
    }

    pub fn order(&mut self, steps: &[Step]) -> Vec<Event> {
        self.now += 1;
        let (begin, mut starts) = (self.now, self.earliest(steps));
        self.delay_arithmetic(steps, begin, &mut starts);
        let mut events = Vec::with_capacity(steps.len());
        for (at, (step, start)) in steps.iter().zip(starts).enumerate() {
            events.push((start, Event::Starts(at)));
            events.extend(time_holding_operands(step).map(|time| (start + time, Event::LetsGo(at))));
        }
        events.sort_unstable();
        events.into_iter().map(|(_, event)| event).collect()
    }

    fn earliest(&mut self, steps: &[Step]) -> Vec<u32> {
        // When each memory was last written, and last touched at all.
        let (mut written, mut touched) = ([0; 4], [0; 4]);
        let (mut after_branch, mut latest) = (self.now, self.now);
        let start_of = |step: &Step| {
            let ready = step.operands.iter().map(|&cell| self.times[cell as usize].ready);
            let mut start = ready.fold(after_branch, u32::max);
            match step.kind {
                _ if step.expansion == Expansion::Branching => {
                    start = start.max(latest + 1);
                    after_branch = start + 1;
                }
                Kind::Reads(memory) => {
                    start = start.max(written[memory as usize]);
                    touched[memory as usize] = start.max(touched[memory as usize]);
                }
                Kind::Writes(memory) => {
                    start = start.max(touched[memory as usize]);
                    (written[memory as usize], touched[memory as usize]) = (start, start);
                }
                Kind::Orders => {
                    start = start.max(touched[Memory::Global as usize]).max(touched[Memory::Shared as usize]);
                    for memory in [Memory::Global, Memory::Shared] {
                        (written[memory as usize], touched[memory as usize]) = (start, start);
                    }
                }
                Kind::Moves | Kind::Replaces => {
                    start = step
                        .results
                        .iter()
                        .map(|&cell| self.times[cell as usize].last_read)
                        .fold(start, u32::max);
                }
                Kind::Computes | Kind::Fetches | Kind::Other => {}
            }
            let end = start + duration(step);
            for &cell in &step.operands {
                self.times[cell as usize].last_read = self.times[cell as usize].last_read.max(start);
            }
            step.results.iter().for_each(|&cell| self.times[cell as usize].ready = end);
            (latest, self.now) = (latest.max(start), self.now.max(end));
            start
        };
        steps.iter().map(start_of).collect()
    }

    fn delay_arithmetic(&mut self, steps: &[Step], begin: u32, starts: &mut [u32]) {
        let last = starts.iter().copied().max().unwrap_or(begin);
        let within_run = |time: u32| if time >= begin { time } else { last };
        for (step, start) in steps.iter().zip(starts).rev() {
            if let (Kind::Computes, Expansion::Simple, &[cell]) =
                (step.kind, step.expansion, &step.results[..])
                && !self.cells[cell as usize].is_global_address
            {
                *start =
                    within_run(self.times[cell as usize].wanted).saturating_sub(ARITHMETIC_LEAD).max(*start);
            }
            for &cell in &step.operands {
                self.times[cell as usize].wanted = within_run(self.times[cell as usize].wanted).min(*start);
            }
        }
    }
}

fn duration(step: &Step) -> u32 {
    match step.kind {
        Kind::Moves | Kind::Replaces => 0,
        Kind::Fetches => FETCH_TIME,
        Kind::Reads(Memory::Shared) => SHARED_LOAD_TIME,
        Kind::Reads(_) => GLOBAL_LOAD_TIME,
        _ if step.expansion == Expansion::Inline => 1 + INLINE_ROUTINE_TIME,
        _ => 1,
    }
}

fn time_holding_operands(step: &Step) -> Option<u32> {
    match step.kind {
        Kind::Writes(Memory::Global | Memory::Local) => Some(GLOBAL_STORE_TIME),
        Kind::Fetches | Kind::Other => Some(SHARED_UNIT_TIME),
        _ => (step.expansion == Expansion::Inline).then_some(INLINE_ROUTINE_TIME),
    }
}
