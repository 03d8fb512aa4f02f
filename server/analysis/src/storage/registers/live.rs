//! Finds the most words that are live at once, by walking a [`Machine`] from its end to its start.

use ir::Value;
use rustc_hash::FxHashMap;

use super::early::{Event, Scheduler};
use super::machine::{Cell, Content, Kind, Loop, Machine, Memory, Node, Step};
use super::model::{Expansion, MOST_IN_FLIGHT, Weights};

/// Sizes are counted in hundredths of a 16-bit half.
const WORD: u64 = 200;

#[derive(Clone, Copy, Default)]
pub struct Peak {
    pub words: f64,
    pub at: Option<Value>,
}

impl Peak {
    pub fn whole_words(&self) -> u32 {
        self.words.round() as u32
    }
}

/// What is live at the head of each loop. It does not depend on the order within a run.
pub struct Liveness<'m> {
    machine: &'m Machine,
    heads: FxHashMap<Value, Vec<Cell>>,
}

impl<'m> Liveness<'m> {
    pub fn new(machine: &'m Machine) -> Liveness<'m> {
        let mut liveness = Liveness { machine, heads: FxHashMap::default() };
        if machine.has_loop {
            liveness.heads = liveness.walk(Weights::NEEDED, None).heads;
        }
        liveness
    }

    pub fn in_own_order(&self, weights: Weights) -> Peak {
        self.walk(weights, None).peak()
    }

    /// With everything started early.
    pub fn wanted(&self) -> Peak {
        self.walk(Weights::WANTED, Some(Scheduler::new(&self.machine.cells))).peak()
    }

    fn walk(&self, weights: Weights, scheduler: Option<Scheduler<'m>>) -> Walk<'_, 'm> {
        let cells = &self.machine.cells;
        let mut walk = Walk {
            known_heads: &self.heads,
            heads: FxHashMap::default(),
            exits: FxHashMap::default(),
            live: LiveSet { cells, weights, members: Vec::new(), places: vec![0; cells.len()], size: 0 },
            scheduler,
            beside: Beside::default(),
            most: (0, None),
        };
        walk.block(&self.machine.body);
        walk
    }
}

struct Walk<'l, 'm> {
    known_heads: &'l FxHashMap<Value, Vec<Cell>>,
    heads: FxHashMap<Value, Vec<Cell>>,
    /// What is live after each loop and scope around here.
    exits: FxHashMap<Value, Vec<Cell>>,
    live: LiveSet<'m>,
    scheduler: Option<Scheduler<'m>>,
    beside: Beside,
    most: (u64, Option<Value>),
}

/// What is taken beside the live values, in hundredths of a word.
#[derive(Clone, Copy, Default)]
struct Beside {
    for_loops: u64,
    for_innermost_loop: u64,
    for_run: u64,
    /// The long sequences that have started and not ended.
    for_routines: u64,
}

impl Walk<'_, '_> {
    fn peak(&self) -> Peak {
        Peak { words: self.most.0.min(WORD << 24) as f64 / WORD as f64, at: self.most.1 }
    }

    fn block(&mut self, nodes: &[Node]) {
        for node in nodes.iter().rev() {
            match node {
                Node::Run(steps) => self.run(steps),
                Node::If { then, otherwise } => {
                    let after = self.live.members.clone();
                    self.block(then);
                    let before_then = self.live.members.clone();
                    self.live.replace(&after);
                    self.block(otherwise);
                    self.live.insert(&before_then);
                }
                Node::Scope { label, body } => {
                    self.exits.insert(*label, self.live.members.clone());
                    self.block(body);
                    self.exits.remove(label);
                }
                Node::Loop(inner) => self.repeat(inner),
                Node::Break(label) => self.live.replace(self.exits.get(label).map_or(&[], |cells| cells)),
                Node::Return => self.live.replace(&[]),
            }
        }
    }

    /// At the end of a trip, all is live that the next trip reads, and all that only passes through the loop.
    fn repeat(&mut self, inner: &Loop) {
        self.exits.insert(inner.label, self.live.members.clone());
        self.live.remove(&inner.assigned);
        self.live.insert(self.known_heads.get(&inner.label).map_or(&[], |cells| cells));
        let (outside, weights) = (self.beside, self.live.weights);
        self.beside.for_loops += u64::from(inner.holds_unrolled) * u64::from(weights.around_unrolled);
        let for_address = if inner.is_unrolled { weights.unrolled_address } else { weights.rolled_address };
        self.beside.for_innermost_loop = u64::from(inner.moving_addresses) * u64::from(for_address)
            + u64::from(inner.subscripted_arguments) * u64::from(weights.subscripted_argument);
        self.block(&inner.body);
        self.beside = outside;
        self.heads.insert(inner.label, self.live.members.clone());
        self.exits.remove(&inner.label);
    }

    fn run(&mut self, steps: &[Step]) {
        let count = |is_counted: fn(Kind) -> bool| {
            steps.iter().filter(|step| is_counted(step.kind)).take(MOST_IN_FLIGHT).count() as u32
        };
        let fetches = count(|kind| kind == Kind::Fetches);
        let loads = count(|kind| {
            matches!(kind, Kind::Fetches | Kind::Reads(_)) && kind != Kind::Reads(Memory::Shared)
        });
        self.beside.for_run = (fetches * self.live.weights.fetch + loads * self.live.weights.load).into();
        let Some(scheduler) = &mut self.scheduler else {
            return steps.iter().rev().for_each(|step| self.step(step));
        };
        let held =
            |step: &Step| u64::from(step.expansion == Expansion::Inline) * u64::from(step.scratch) * 100;
        for event in scheduler.order(steps).into_iter().rev() {
            match event {
                Event::Starts(at) => {
                    self.beside.for_routines = self.beside.for_routines.saturating_sub(held(&steps[at]));
                    self.step(&steps[at]);
                }
                Event::LetsGo(at) => {
                    self.beside.for_routines += held(&steps[at]);
                    self.live.insert(&steps[at].operands);
                    self.note(steps[at].value, 0);
                }
            }
        }
    }

    fn step(&mut self, step: &Step) {
        self.live.remove(&step.results);
        self.live.insert(&step.operands);
        self.note(step.value, step.scratch);
    }

    fn note(&mut self, at: Value, scratch: u32) {
        let Beside { for_loops, for_innermost_loop, for_run, for_routines } = self.beside;
        let beside = for_loops + for_innermost_loop + for_run + for_routines;
        let size = self.live.size + beside * WORD / 100 + u64::from(scratch) * WORD;
        if size >= self.most.0 {
            self.most = (size, Some(at));
        }
    }
}

/// A set whose copies cost what it holds, however many cells there are.
struct LiveSet<'m> {
    cells: &'m [Content],
    weights: Weights,
    members: Vec<Cell>,
    /// For each cell, 1 more than its place in `members`, or 0.
    places: Vec<u32>,
    size: u64,
}

impl LiveSet<'_> {
    fn size_of(&self, cell: Cell) -> u64 {
        let content = self.cells[cell as usize];
        u64::from(content.halves) * u64::from(self.weights.share(content.class))
    }

    fn insert(&mut self, cells: &[Cell]) {
        for &cell in cells {
            if self.places[cell as usize] == 0 {
                self.members.push(cell);
                self.places[cell as usize] = self.members.len() as u32;
                self.size += self.size_of(cell);
            }
        }
    }

    fn remove(&mut self, cells: &[Cell]) {
        for &cell in cells {
            let Some(place) = std::mem::take(&mut self.places[cell as usize]).checked_sub(1) else {
                continue;
            };
            self.members.swap_remove(place as usize);
            if let Some(&moved) = self.members.get(place as usize) {
                self.places[moved as usize] = place + 1;
            }
            self.size -= self.size_of(cell);
        }
    }

    fn replace(&mut self, cells: &[Cell]) {
        self.members.drain(..).for_each(|cell| self.places[cell as usize] = 0);
        self.size = 0;
        self.insert(cells);
    }
}
