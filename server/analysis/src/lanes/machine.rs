//! The state of a run.

use ir::{Function, Launch, Op, Register, Value};
use opt::{Origins, index};
use rustc_hash::{FxHashMap, FxHashSet};

use super::symbol::Traits;
use super::trace::ReachId;
use super::{Algebra, Budget, Depth, Divergence, Event, Form, Purpose, Reach, Slice, Threads, Trace};
use crate::Subject;
use crate::storage::Storage;

#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub subject: &'a Subject<'a>,
    pub storage: &'a Storage,
    pub function: &'a Function,
    pub origins: &'a Origins,
    pub slice: &'a Slice,
    pub orderings: &'a Orderings,
    pub purpose: Purpose,
    pub budget: Budget,
    /// At least one thread and at most [`super::MAX_THREADS`].
    pub block: [u32; 3],
    /// Gives the grid and the arguments.
    pub launch: Option<&'a Launch>,
    /// None stands for any block.
    pub block_index: Option<[u32; 3]>,
}

/// The instructions that order threads though they do not look it, and the other way round.
#[derive(Default)]
pub struct Orderings {
    /// The accesses to flags and locks in shared memory.
    pub signals: FxHashSet<Value>,
    /// The calls that neither wait for a thread nor touch shared memory.
    pub quiet_calls: FxHashSet<Value>,
}

/// The threads that are on one path, and what they hold.
#[derive(Clone, Default)]
pub(super) struct Flow {
    pub reach: Reach,
    /// The live ones that have been set.
    pub registers: Vec<(Register, Form)>,
    /// Where in the trace the events since this path's last barrier start.
    pub epoch: usize,
    /// Of the undecided conditions that it has passed in the innermost scope.
    pub doubt: Traits,
    /// The branch that most surely sent threads another way.
    pub parted_at: Option<Divergence>,
}

impl Flow {
    pub fn get(&self, register: Register) -> Option<Form> {
        self.registers.iter().rfind(|(other, _)| *other == register).map(|&(_, form)| form)
    }

    pub fn set(&mut self, register: Register, form: Form) {
        match self.registers.iter_mut().rfind(|(other, _)| *other == register) {
            Some((_, old)) => *old = form,
            None => self.registers.push((register, form)),
        }
    }
}

/// A scope or a loop that is running.
pub(super) struct Frame {
    pub label: Value,
    /// The threads that have left it, and the length of the trace when the last did.
    pub exit: Option<(Flow, usize)>,
}

/// The outermost frames that control has jumped out of. The kernel is 0, and frames count from 1.
#[derive(Clone, Copy)]
pub(super) struct Escapes {
    pub by_any: usize,
    pub by_break: usize,
    /// Under a condition that is not known.
    pub by_guess: usize,
}

impl Escapes {
    pub const NONE: Escapes = Escapes { by_any: usize::MAX, by_break: usize::MAX, by_guess: usize::MAX };

    pub fn and(self, other: Escapes) -> Escapes {
        Escapes {
            by_any: self.by_any.min(other.by_any),
            by_break: self.by_break.min(other.by_break),
            by_guess: self.by_guess.min(other.by_guess),
        }
    }
}

pub(super) struct Machine<'a> {
    pub setup: Setup<'a>,
    pub trace: Trace,
    pub values: Vec<Form>,
    /// The scalars of each wide load.
    pub parts: FxHashMap<Value, smallvec::SmallVec<[Form; 1]>>,
    pub frames: Vec<Frame>,
    pub escapes: Escapes,
    /// The scopes after which the kernel does nothing more.
    pub last_scopes: Vec<Value>,
    /// The threads that have not surely returned.
    pub living: Threads,

    /// Where the events since the last barrier in the trace start.
    pub epoch: usize,
    /// How many loops around this point have an end that is not known.
    pub guessed_loops: u32,
    pub is_summarising: bool,
    /// The conditions that are the same in all the iterations that a summary stands for.
    pub steady: Vec<(Value, Form)>,
    /// How likely the undecided branches around this point are to lead here.
    pub chance: f64,
    /// Counts what may change memory.
    pub writes: u32,
    /// The accesses so far, but for what makes no difference to their analysis.
    pub seen: FxHashSet<(Value, Form, ReachId)>,
    reach_ids: FxHashMap<Reach, ReachId>,
    last_reach: ReachId,
}

pub fn run(setup: Setup) -> Trace {
    let threads = setup.block.iter().product::<u32>() as usize;
    let mut algebra = Algebra::new(threads, setup.purpose);
    algebra.reserve(setup.function.insts.len() / 2);
    algebra.shared_offsets.extend(setup.storage.shared.offsets.iter().copied());
    let undefined = algebra.undefined();
    let reach = Reach::exactly(Threads::first(threads));
    let mut machine = Machine {
        setup,
        trace: Trace {
            algebra,
            events: Vec::new(),
            reaches: vec![reach],
            is_finished: true,
            has_trapped: false,
            gaps: Vec::new(),
            runs: Vec::new(),
        },
        values: vec![undefined; setup.function.insts.len()],
        parts: FxHashMap::default(),
        frames: Vec::new(),
        escapes: Escapes::NONE,
        last_scopes: last_scopes(setup.function),
        living: reach.may,

        epoch: 0,
        guessed_loops: 0,
        is_summarising: false,
        steady: Vec::new(),
        chance: 1.0,
        writes: 0,
        seen: FxHashSet::default(),
        reach_ids: [(reach, ReachId(0))].into_iter().collect(),
        last_reach: ReachId(0),
    };
    machine.block(&setup.function.body, &mut Flow { reach, ..Flow::default() });
    machine.trace
}

fn last_scopes(function: &Function) -> Vec<Value> {
    let last = |block: &[Value]| {
        let is_idle = |op: &Op| op.is_pure() || matches!(op, Op::Return(_));
        block
            .iter()
            .copied()
            .rfind(|&inst| !is_idle(&function[inst].op))
            .filter(|&inst| matches!(function[inst].op, Op::Scope(_)))
    };
    std::iter::successors(last(&function.body), |&scope| last(function[scope].op.blocks().next()?)).collect()
}

impl Machine<'_> {
    pub fn algebra(&mut self) -> &mut Algebra {
        &mut self.trace.algebra
    }

    pub fn value(&self, value: Value) -> Form {
        self.values[index(value)]
    }

    /// The value as its type holds it.
    pub fn settled(&mut self, value: Value) -> Form {
        let (form, ty) = (self.value(value), self.setup.function[value].ty);
        self.algebra().settle(form, ty)
    }

    pub fn reach_id(&mut self, reach: &Reach) -> ReachId {
        if self.trace.reach(self.last_reach) != reach {
            let reaches = &mut self.trace.reaches;
            self.last_reach = *self.reach_ids.entry(*reach).or_insert_with(|| {
                reaches.push(*reach);
                ReachId(reaches.len() as u32 - 1)
            });
        }
        self.last_reach
    }

    /// Adds an event after which nothing earlier is pending.
    pub fn start_epoch(&mut self, event: Event, flow: &mut Flow) {
        self.epoch = self.trace.events.len();
        self.trace.events.push(event);
        flow.epoch = self.epoch;
    }

    /// Goes on with a path that was left when the trace had this length.
    pub fn resume(&mut self, flow: &mut Flow, left_at: usize) {
        if flow.epoch != self.epoch {
            self.start_epoch(Event::Resume { after: flow.epoch.min(left_at)..left_at }, flow);
        }
    }

    pub fn record_use(&mut self, inst: Value, value: Form, reach: &Reach) {
        if self.setup.slice.depth == Depth::Uses && !self.trace.algebra.is_known(value) {
            let reach = self.reach_id(reach);
            self.trace.events.push(Event::Use { inst, value, reach });
        }
    }
}
