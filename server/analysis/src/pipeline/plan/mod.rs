//! The instructions of a kernel that its pipeline depends on. The rest, which is most of the
//! arithmetic, is never evaluated.

mod control;

use ir::{
    Builtin, Bulk, Function, Inst, Intrinsic, Mbarrier, Named, Op, Program, Space, Sync, TensorMemory, Value,
    VariableId,
};
use opt::{Origins, index};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::lanes::memory_operands;

const FOLLOWED_ACCUMULATORS: u32 = 8;

#[derive(Clone, Copy, Default)]
pub struct Need {
    pub runs: bool,
    /// Its value is used, and not only its effect.
    pub is_read: bool,
    /// Which synchronisation happens depends on it.
    pub steers: bool,
    /// It computes with what may be an accumulator of `wgmma`.
    pub uses_accumulator: bool,
    /// A loop with a pipeline's operation in it.
    pub is_ring: bool,
    /// A loop after which its threads neither synchronise nor touch shared memory.
    pub is_last: bool,
    /// Such a loop with a ring in it, so that each round is a whole tile.
    pub is_over_tiles: bool,
    /// A test of an mbarrier, in a loop that does nothing but repeat it.
    pub spins: bool,
    /// A test of an mbarrier that a real wait follows if it fails. It is taken to fail, which orders less.
    pub times_out: bool,
    /// For a branch that decides whether threads synchronise, unless it ends a ring.
    pub question: Option<Question>,
}

#[derive(Clone, Copy)]
pub enum Question {
    Plain,
    /// One of its ways leaves a loop that repeats itself, and whose only synchronisation is among the whole block.
    EndsWait {
        if_true: bool,
    },
}

pub struct Plan {
    needs: Vec<Need>,
    /// The operations that start, collect or await work, or that order only some threads.
    pub operations: Vec<Value>,
    /// Whether something other than `__syncthreads` makes warps wait for each other.
    pub has_roles: bool,
    /// Whether blocks reach into each other's shared memory.
    pub has_peers: bool,
    pub reads_block_index: bool,
    /// Whether a warp can arrive at a numbered barrier and go on, and so count twice in one phase.
    pub arrives_without_waiting: bool,
    /// Whether its synchronisation depends on what it reads from shared memory.
    pub is_steered_by_shared: bool,
}

pub fn is_operation(op: &Op) -> bool {
    let Op::Intrinsic(intrinsic, _) = *op else { return false };
    intrinsic.sync() == Sync::Pipeline
        || matches!(intrinsic, Intrinsic::CopyAsync { .. } | Intrinsic::Commit(_) | Intrinsic::InBlock)
}

/// Whether an operation makes some warps wait for others, as `__syncthreads` would not.
pub fn orders_roles(op: &Op) -> bool {
    use Intrinsic::*;
    matches!(op, Op::Intrinsic(Named(_) | Arrive { .. } | Wait(_) | Mbarrier(_) | InBlock, _))
}

/// Whether the lanes of a warp run an operation together, so that none is ahead of another after it.
pub fn joins_lanes(intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    matches!(intrinsic.sync(), Sync::Warp | Sync::Exchange)
        || matches!(
            intrinsic,
            LoadMatrix { .. } | StoreMatrix { .. } | Mma(_) | TransposeMatrix | LibraryRead | LibraryWrite
        )
}

pub fn may_be_shared(program: &Program, origins: &Origins, address: Value) -> bool {
    origins.of(address).iter().any(|origin| matches!(origin.space(program), Some(Space::Shared) | None))
}

impl Plan {
    /// None for a kernel that has no pipeline.
    pub fn new(program: &Program, function: &Function, origins: &Origins) -> Option<Plan> {
        let insts = function.insts.iter();
        let operations: Vec<Value> =
            insts.filter(|(_, inst)| is_operation(&inst.op)).map(|(at, _)| at).collect();
        if operations.is_empty() {
            return None;
        }
        let mut planner = Planner::new(program, function, origins);
        planner.mark_early_tests(&operations);
        planner.need_synchronisation();
        planner.need_accesses();
        planner.need_accumulators();
        planner.mark_loops(&operations);
        planner.mark_questions();
        let blocks = function.insts.values().flat_map(|inst| inst.op.blocks());
        let returns =
            |block: &&ir::Block| block.last().is_some_and(|&last| matches!(function[last].op, Op::Return(_)));
        blocks.filter(returns).chain([&function.body]).for_each(|block| planner.mark_last_loops(block));
        let Planner { needs, is_steered_by_shared, .. } = planner;
        let any = |test: &dyn Fn(&Op) -> bool| {
            function.insts.iter().any(|(value, inst)| needs[index(value)].runs && test(&inst.op))
        };
        let has_peers = any(&|op| match *op {
            Op::Intrinsic(Intrinsic::InBlock, _) => true,
            Op::Intrinsic(Intrinsic::Bulk(Bulk::TensorLoad), ref all) => function.constant(all[3]) != Some(0),
            Op::Intrinsic(Intrinsic::Bulk(Bulk::Load(_)), ref all) => function.constant(all[4]) != Some(0),
            Op::Intrinsic(Intrinsic::TensorMemory(TensorMemory::Commit), ref all) => {
                function.constant(all[1]) != Some(0)
            }
            _ => false,
        });
        let reads_block_index = any(&|op| matches!(op, Op::Builtin(Builtin::BlockIdx(_))));
        Some(Plan {
            has_roles: any(&orders_roles),
            arrives_without_waiting: any(&|op| {
                matches!(op, Op::Intrinsic(Intrinsic::Named(Named::Arrive), _))
            }),
            has_peers,
            reads_block_index,
            is_steered_by_shared,
            operations,
            needs,
        })
    }

    pub fn need(&self, value: Value) -> Need {
        self.needs[index(value)]
    }
}

struct Planner<'a> {
    program: &'a Program,
    function: &'a Function,
    origins: &'a Origins,
    needs: Vec<Need>,
    parents: Vec<Option<Value>>,
    /// For each register, what sets it.
    sets: Vec<Vec<Value>>,
    breaks: FxHashMap<Value, Vec<Value>>,
    stores: FxHashMap<VariableId, Vec<Value>>,
    is_steered_by_shared: bool,
    /// Each with whether it is read.
    pending: Vec<(Value, bool)>,
}

impl<'a> Planner<'a> {
    fn new(program: &'a Program, function: &'a Function, origins: &'a Origins) -> Planner<'a> {
        let mut planner = Planner {
            program,
            function,
            origins,
            needs: vec![Need::default(); function.insts.len()],
            parents: vec![None; function.insts.len()],
            sets: vec![Vec::new(); function.registers.len()],
            breaks: FxHashMap::default(),
            stores: FxHashMap::default(),
            is_steered_by_shared: false,
            pending: Vec::new(),
        };
        for (value, inst) in function.insts.iter() {
            inst.op.blocks().flatten().for_each(|&inner| planner.parents[index(inner)] = Some(value));
            match inst.op {
                Op::Set(register, _) => planner.sets[index(register)].push(value),
                Op::Break(target) => planner.breaks.entry(target).or_default().push(value),
                _ => {}
            }
            for operand in
                memory_operands(function, value).iter().filter(|operand| operand.operation.writes())
            {
                for variable in origins.variables(operand.address) {
                    let is_word = matches!(inst.op, Op::Store { ref values, .. } if function[values[0]].ty.is_integer());
                    let space = program.variables[variable].space;
                    if space == Space::Local
                        || space == Space::Shared && (is_word || matches!(inst.op, Op::Atomic { .. }))
                    {
                        planner.stores.entry(variable).or_default().push(value);
                    }
                }
            }
        }
        planner
    }

    /// Finds the tests that decide whether a wait runs, as CUTLASS's `try_wait` does for its `wait`.
    fn mark_early_tests(&mut self, operations: &[Value]) {
        let function = self.function;
        let is_test = |op: &Op| matches!(op, Op::Intrinsic(Intrinsic::Mbarrier(Mbarrier::Test), _));
        let is_wait = |op: &Op| matches!(op, Op::Intrinsic(Intrinsic::Mbarrier(Mbarrier::Wait), _));
        let mut judged = FxHashMap::default();
        let mut only_waits = |outer: &Value| {
            *judged.entry(*outer).or_insert_with(|| {
                let mut is_idle = true;
                function.walk(&[*outer], &mut |value, Inst { op, .. }| {
                    is_idle = is_idle
                        && (is_test(op)
                            || is_wait(op)
                            || op.sync() == Sync::Nobody && memory_operands(function, value).is_empty());
                });
                is_idle
            })
        };
        let (mut pending, mut seen) = (Vec::new(), FxHashSet::default());
        for &wait in operations.iter().filter(|&&at| is_test(&function[at].op) || is_wait(&function[at].op)) {
            let around: Vec<Value> = self.around(wait).take_while(&mut only_waits).collect();
            if is_wait(&function[wait].op)
                || around.iter().any(|&at| matches!(function[at].op, Op::Loop { .. }))
            {
                seen.insert(wait);
                function.walk(&around[around.len().saturating_sub(1)..], &mut |_, inst| {
                    if let Op::If { condition, .. } = inst.op {
                        pending.push(condition);
                    }
                });
            }
        }
        while let Some(value) = pending.pop() {
            match function[value].op {
                _ if !seen.insert(value) => {}
                Op::Get(register) => pending.extend(&self.sets[index(register)]),
                ref op if is_test(op) => self.needs[index(value)].times_out = true,
                ref op if op.is_pure() || matches!(op, Op::Set(..) | Op::Intrinsic(Intrinsic::Hide, _)) => {
                    op.for_each_operand(|it| pending.push(it))
                }
                _ => {}
            }
        }
    }

    fn need_synchronisation(&mut self) {
        for (value, inst) in self.function.insts.iter() {
            let operands: &[Value] = match inst.op {
                Op::Intrinsic(Intrinsic::Bulk(Bulk::TensorLoad), ref all) => &all[..4],
                Op::Intrinsic(Intrinsic::Bulk(Bulk::TensorStore(_)), ref all) => &all[..2],
                Op::Intrinsic(Intrinsic::Bulk(Bulk::Values(_)), ref all) => &all[..2],
                Op::Intrinsic(Intrinsic::Bulk(Bulk::Load(_)), ref all) => &all[2..],
                Op::Intrinsic(Intrinsic::Bulk(Bulk::Store(_)), ref all) => &all[2..],
                Op::Intrinsic(Intrinsic::Named(_), ref all) => &all[..2],
                Op::Intrinsic(Intrinsic::Wgmma(_) | Intrinsic::BarrierVote(_) | Intrinsic::Trap, _) => &[],
                Op::Intrinsic(Intrinsic::Commit(_) | Intrinsic::Exit, _) | Op::Return(_) => &[],
                Op::Intrinsic(
                    Intrinsic::TensorMemory(TensorMemory::Start | TensorMemory::Load(_)),
                    ref all,
                ) => &all[..1],
                Op::Intrinsic(Intrinsic::TensorMemory(op), _) if op != TensorMemory::Commit => &[],
                Op::Intrinsic(intrinsic, ref all)
                    if matches!(intrinsic.sync(), Sync::Pipeline | Sync::Block) =>
                {
                    all
                }
                ref op if op.sync() == Sync::Unknown => &[],
                _ => continue,
            };
            self.pending.push((value, false));
            self.pending.extend(operands.iter().map(|&operand| (operand, true)));
        }
        self.close(true);
    }

    fn need_accesses(&mut self) {
        let Planner { program, function, origins, .. } = *self;
        for (value, inst) in function.insts.iter() {
            let read = |operand: Value| (operand, true);
            match inst.op {
                Op::Intrinsic(Intrinsic::Bulk(bulk), ref all) => {
                    let count = match bulk {
                        Bulk::TensorLoad => 5,
                        Bulk::TensorStore(_) => 3,
                        Bulk::Load(_) | Bulk::Store(_) | Bulk::Values(_) => 2,
                    };
                    self.pending.extend(all.iter().copied().take(count).map(read));
                    continue;
                }
                Op::Intrinsic(Intrinsic::Wgmma(wgmma), ref all) => {
                    self.pending.push(read(all[0]));
                    self.pending.extend((!wgmma.has_a_in_registers).then_some(read(all[2])));
                    continue;
                }
                Op::Intrinsic(Intrinsic::TensorMemory(TensorMemory::Start), ref all) => {
                    self.pending.extend(all.iter().copied().skip(1).map(read))
                }
                Op::Subscript { array, index, .. } if may_be_shared(program, origins, array) => {
                    self.pending.extend([(value, false), read(index)])
                }
                Op::Intrinsic(intrinsic, _) if joins_lanes(intrinsic) => self.pending.push((value, false)),
                _ => {}
            }
            for operand in memory_operands(function, value) {
                if may_be_shared(program, origins, operand.address) {
                    self.pending.extend([(value, false), read(operand.address)]);
                    if let Op::Copy { bytes, .. } | Op::Fill { bytes, .. } = inst.op {
                        self.pending.push(read(bytes));
                    }
                }
            }
        }
        self.close(false);
    }

    /// Follows the results of each `wgmma` through the moves that leave them in their registers. Of the
    /// many that go round a loop together, the first few stand for all.
    fn need_accumulators(&mut self) {
        let function = self.function;
        let is_product = |value: Value| matches!(function[value].op, Op::Intrinsic(Intrinsic::Wgmma(_), _));
        // Each with whether it is followed through registers.
        let mut carriers: FxHashMap<Value, bool> =
            function.insts.iter().filter(|&(at, _)| is_product(at)).map(|(at, _)| (at, true)).collect();
        let mut registers = FxHashSet::default();
        let mut needed: Vec<Value> = Vec::new();
        let mut is_growing = !carriers.is_empty();
        while std::mem::take(&mut is_growing) {
            needed.clear();
            for (value, inst) in function.insts.iter() {
                let mut carries =
                    matches!(inst.op, Op::Get(register) if registers.contains(&register)).then_some(true);
                inst.op.for_each_operand(|operand| carries = carries.max(carriers.get(&operand).copied()));
                let Some(is_followed) = carries else { continue };
                match inst.op {
                    Op::Set(register, _) => is_growing |= is_followed && registers.insert(register),
                    Op::Part(_, part) => _ = carriers.insert(value, part < FOLLOWED_ACCUMULATORS),
                    Op::Get(_) | Op::Bitcast(_) | Op::Intrinsic(Intrinsic::Hide, _) => {
                        carriers.insert(value, is_followed);
                    }
                    Op::Intrinsic(Intrinsic::Wgmma(_), _) | Op::Select { .. } | Op::Unknown(..) => {}
                    // Where the accumulators are in memory, storing them is no use of them.
                    Op::Store { address, .. }
                        if self.origins.space(self.program, address) == Some(Space::Local) => {}
                    _ => needed.push(value),
                }
            }
        }
        needed.iter().for_each(|&user| self.needs[index(user)].uses_accumulator = true);
        needed.extend(registers.iter().flat_map(|&register| &self.sets[index(register)]));
        while let Some(value) = needed.pop() {
            self.pending.push((value, false));
            function[value].op.for_each_operand(|operand| {
                needed
                    .extend((carriers.remove(&operand).is_some() && !is_product(operand)).then_some(operand))
            });
        }
        self.close(false);
    }

    fn close(&mut self, steers: bool) {
        while let Some((value, is_read)) = self.pending.pop() {
            let old = self.needs[index(value)];
            let need = &mut self.needs[index(value)];
            (need.runs, need.is_read, need.steers) = (true, old.is_read || is_read, old.steers || steers);
            if !old.runs {
                self.pending.extend(self.parents[index(value)].map(|parent| (parent, false)));
                self.pending.extend(self.breaks.get(&value).into_iter().flatten().map(|&at| (at, false)));
                if let Op::If { condition, .. } = self.function[value].op {
                    self.pending.push((condition, true));
                }
            }
            if is_read && !old.is_read {
                self.read_inputs(value, steers);
            }
        }
    }

    fn read_inputs(&mut self, value: Value, steers: bool) {
        let (op, pending) = (&self.function[value].op, &mut self.pending);
        match *op {
            Op::Get(register) => pending
                .extend(std::mem::take(&mut self.sets[index(register)]).into_iter().map(|set| (set, true))),
            Op::Load { address, .. } | Op::Copy { from: address, .. }
                if steers || !may_be_shared(self.program, self.origins, address) =>
            {
                self.is_steered_by_shared |= may_be_shared(self.program, self.origins, address);
                let stores =
                    self.origins.variables(address).filter_map(|variable| self.stores.remove(&variable));
                pending.extend(stores.flatten().map(|store| (store, true)));
            }
            Op::Intrinsic(Intrinsic::Mma(_) | Intrinsic::Wgmma(_), _) | Op::Unknown(..) | Op::Call { .. } => {
                return;
            }
            _ => {}
        }
        op.for_each_operand(|operand| pending.push((operand, true)));
    }
}
