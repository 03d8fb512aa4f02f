//! One walk over the optimised function, to find all that could need a frame.

use ir::{Function, FunctionId, Intrinsic, Math, Op, Program, Scalar, Space, UnknownKind, Value, VariableId};
use opt::thresholds::{LOOP_WEIGHT, RUN_TIME_UNROLL, ptx_instructions};
use opt::{Origin, Origins, Rolled, index};
use rustc_hash::{FxHashMap, FxHashSet};
use source::Span;

use super::callees::NotInlined;
use crate::Subject;

pub(super) struct Survey<'a> {
    pub subject: Subject<'a>,
    pub function: &'a Function,
    pub origins: &'a Origins,
    pub locals: FxHashMap<VariableId, Usage>,
    /// The loop or branch that each instruction stands in.
    pub parents: Vec<Option<Value>>,
    /// The `Set`s of each register.
    pub sets: Vec<Vec<Value>>,
    /// The `Break`s and `Return`s that leave each loop.
    pub exits: FxHashMap<Value, Vec<Value>>,
    /// The PTX instructions, each times the weight of the loops around it.
    pub weight: u64,
    /// Each with its weight: calls of `printf`, of functions, and of trigonometric functions.
    pub calls: Vec<(Value, u64)>,
    /// Whether it calls `printf`, `malloc` or `free`, or has an `assert`.
    pub calls_the_runtime: bool,
    pub has_opaque: bool,
    /// Whether it reads or writes anything but its own variables.
    pub touches_memory: bool,
    pub not_inlined: NotInlined,
    /// Whether the subject is itself reached by a real call, and so gets no constant from its caller.
    pub is_called: bool,
    /// Whether a value depends on a template parameter with no instance.
    is_generic: Vec<bool>,
    /// The calls of `__fdividef`.
    pub fast_divisions: FxHashSet<Span>,
    /// The number of loops and branches passed so far.
    stretch: u32,
}

#[derive(Default)]
pub(super) struct Usage {
    pub obstacles: Vec<Obstacle>,
    /// Whether it is written other than by a copy of a whole parameter.
    pub is_written: bool,
    pub is_copy_of_parameter: bool,
    /// Whether something other than a constant is written to it.
    pub varies: bool,
    /// Whether some access to it has a constant offset.
    pub has_fixed_access: bool,
    /// The first and the last stretch of straight code that need it.
    pub life: Option<(u32, u32)>,
}

/// A use that keeps a variable from being split into registers.
#[derive(Clone, Copy)]
pub(super) struct Obstacle {
    pub inst: Value,
    pub kind: ObstacleKind,
    pub weight: u64,
    /// A condition around it that depends on a template parameter with no instance.
    pub guard: Option<Value>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ObstacleKind {
    /// An access at a run-time offset, to `count` scalars of `size` bytes.
    Offset {
        address: Value,
        size: u32,
        count: u32,
    },
    Length(Value),
    Integer,
    Asm,
    /// Its address is stored: in this local variable, or elsewhere.
    Stored(Option<VariableId>),
    Call(Option<FunctionId>),
    Opaque,
}

#[derive(Clone, Copy)]
struct Context {
    parent: Option<Value>,
    weight: u64,
    guard: Option<Value>,
    /// The first stretch of the outermost loop around here.
    loop_start: Option<u32>,
}

impl<'a> Survey<'a> {
    pub fn new(subject: &Subject<'a>, is_called: bool) -> Survey<'a> {
        let function = &subject.compiled.optimised;
        let mut survey = Survey {
            subject: *subject,
            function,
            origins: &subject.compiled.optimised_origins,
            locals: FxHashMap::default(),
            parents: vec![None; function.insts.len()],
            sets: vec![Vec::new(); function.registers.len()],
            exits: FxHashMap::default(),
            weight: 0,
            calls: Vec::new(),
            calls_the_runtime: false,
            has_opaque: false,
            touches_memory: false,
            not_inlined: NotInlined::new(subject),
            is_called,
            fast_divisions: super::slow_paths::fast_divisions(subject),
            is_generic: vec![false; function.insts.len()],
            stretch: 0,
        };
        survey.block(&function.body, Context { parent: None, weight: 1, guard: None, loop_start: None });
        survey
    }

    pub fn program(&self) -> &'a Program {
        self.subject.program
    }

    pub fn rolled(&self, head: Value) -> Rolled {
        let loops = &self.subject.compiled.notes.loops;
        // The unrolled part of a loop is a loop of its own, with the same head.
        let original =
            || loops.iter().find(|(other, _)| self.function[**other].span == self.function[head].span);
        loops.get(&head).or_else(|| Some(original()?.1)).copied().unwrap_or(Rolled::RunTimeBound)
    }

    pub fn is_equality_loop(&self, value: Value) -> bool {
        matches!(self.function[value].op, Op::Loop { .. }) && self.rolled(value) == Rolled::Equality
    }

    /// The function that has a variable in its own frame, if that is not a kernel.
    pub fn callee_with(&self, variable: VariableId) -> Option<FunctionId> {
        let own = self.is_called.then_some(self.subject.function);
        self.not_inlined.home_of(self.program(), variable).or(own)
    }

    /// Whether no store is known to reach what a pointer points at: a constant, or a `__restrict__` argument's.
    pub fn is_apart(&self, address: Value) -> bool {
        let parameters = &self.function.parameters;
        let is_restrict = |origin: &Origin| match *origin {
            Origin::Argument(n) => parameters.get(n as usize).is_some_and(|it| it.is_restrict),
            _ => false,
        };
        self.origins.of(address).iter().all(is_restrict)
            || matches!(self.origins.space(self.program(), address), Some(Space::Param | Space::Constant))
    }

    pub fn ancestors(&self, value: Value) -> impl Iterator<Item = Value> {
        std::iter::successors(self.parents[index(value)], |&inner| self.parents[index(inner)])
    }

    fn block(&mut self, block: &[Value], context: Context) {
        let function = self.function;
        for &value in block {
            let inst = &function[value];
            self.parents[index(value)] = context.parent;
            let size = ptx_instructions(function, inst, self.subject.target.fast_math);
            self.weight = self.weight.saturating_add(context.weight.saturating_mul(size));
            let mut is_generic =
                matches!(&inst.op, Op::Unknown(unknown, _) if unknown.kind == UnknownKind::Constant);
            if inst.op.is_pure() {
                inst.op.for_each_operand(|operand| is_generic |= self.is_generic[index(operand)]);
            }
            self.is_generic[index(value)] = is_generic;
            match inst.op {
                Op::If { .. } | Op::Scope(_) | Op::Loop { .. } => self.construct(value, context),
                Op::Set(register, _) => self.sets[index(register)].push(value),
                Op::Break(_) | Op::Return(_) => self.exit(value),
                _ => self.instruction(value, context),
            }
        }
    }

    fn construct(&mut self, value: Value, outer: Context) {
        let op = &self.function[value].op;
        let mut inner = Context { parent: Some(value), ..outer };
        self.stretch += 1;
        match *op {
            Op::If { condition, .. } if self.is_generic[index(condition)] => inner.guard = Some(condition),
            Op::Loop { .. } if self.rolled(value) != Rolled::Equality => {
                inner.weight = outer.weight.saturating_mul(LOOP_WEIGHT * self.copies(value));
                inner.loop_start = outer.loop_start.or(Some(self.stretch));
            }
            _ => {}
        }
        for block in op.blocks() {
            self.block(block, inner);
            self.stretch += 1;
        }
        if let (Some(start), None) = (inner.loop_start, outer.loop_start) {
            let lives = self.locals.values_mut().filter_map(|usage| usage.life.as_mut());
            lives.filter(|life| life.1 >= start).for_each(|life| life.1 = life.1.max(self.stretch - 1));
        }
    }

    /// How many copies of a loop's body NVVM leaves in the PTX.
    pub fn copies(&self, head: Value) -> u64 {
        match opt::partial_factor(self.function, head) {
            _ if !self.subject.compiled.notes.loops.contains_key(&head) => 0,
            1 => 1,
            factor if self.rolled(head) == Rolled::RunTimeBound => {
                u64::from(factor.min(RUN_TIME_UNROLL * 8)) + 1
            }
            factor => factor.min(RUN_TIME_UNROLL * 8).into(),
        }
    }

    fn exit(&mut self, exit: Value) {
        let target = if let Op::Break(target) = self.function[exit].op { Some(target) } else { None };
        let mut outer = self.parents[index(exit)];
        while let Some(construct) = outer {
            if matches!(self.function[construct].op, Op::Loop { .. }) {
                self.exits.entry(construct).or_default().push(exit);
            }
            outer = self.parents[index(construct)].filter(|_| outer != target);
        }
    }

    fn instruction(&mut self, value: Value, context: Context) {
        let function = self.function;
        let inst = &function[value];
        self.calls_the_runtime |= is_call_of_the_runtime(function, &inst.op);
        match inst.op {
            Op::Load { address, count, .. } => self.access(value, address, (inst.ty.size(), count), context),
            Op::Atomic { address, .. } => {
                self.access(value, address, (inst.ty.size(), 1), context);
                self.note_write(address, true);
            }
            Op::Store { address, ref values, .. } => {
                let size = values.first().map_or(0, |&first| function[first].ty.size());
                self.access(value, address, (size, values.len() as u32), context);
                self.note_write(address, values.iter().any(|&stored| function.constant(stored).is_none()));
                let holder = self.origins.variable(address).filter(|&holder| self.is_local(holder));
                for &stored in values.iter().filter(|&&stored| function[stored].ty == Scalar::Ptr) {
                    self.hinder(stored, value, ObstacleKind::Stored(holder), context);
                }
            }
            Op::Copy { to, from, bytes, .. } => {
                self.bulk(value, to, bytes, context);
                self.bulk(value, from, bytes, context);
                match (self.origins.of(from), self.origins.variable(to)) {
                    ([Origin::Parameter(_)], Some(copy)) if self.is_local(copy) => {
                        self.locals.entry(copy).or_default().is_copy_of_parameter = true;
                    }
                    ([Origin::Variable(table)], _) => {
                        self.note_write(to, self.program().variables[*table].initial.is_none());
                    }
                    _ => self.note_write(to, true),
                }
            }
            Op::Fill { to, byte, bytes, .. } => {
                self.bulk(value, to, bytes, context);
                self.note_write(to, function.constant(byte).is_none());
            }
            Op::Convert(pointer) | Op::Bitcast(pointer)
                if inst.ty.size() > 1 && function[pointer].ty == Scalar::Ptr =>
            {
                self.hinder(pointer, value, ObstacleKind::Integer, context);
            }
            Op::Math(Math::Sin | Math::Cos | Math::Tan | Math::J0 | Math::J1 | Math::Y0 | Math::Y1, _) => {
                self.calls.push((value, context.weight));
            }
            _ => self.call(value, context),
        }
    }

    fn call(&mut self, value: Value, context: Context) {
        let (kind, operands) = match &self.function[value].op {
            Op::Intrinsic(Intrinsic::Hide, operands) => (ObstacleKind::Asm, operands),
            Op::Intrinsic(Intrinsic::Printf, operands) | Op::CallIndirect { arguments: operands, .. } => {
                (ObstacleKind::Call(None), operands)
            }
            Op::Call { callee, arguments } => (ObstacleKind::Call(Some(*callee)), arguments),
            Op::Unknown(unknown, operands) if unknown.kind == UnknownKind::Opaque => {
                (ObstacleKind::Opaque, operands)
            }
            _ => return,
        };
        self.has_opaque |= kind == ObstacleKind::Opaque;
        self.calls.extend(matches!(kind, ObstacleKind::Call(_)).then_some((value, context.weight)));
        for (n, &operand) in operands.iter().enumerate() {
            if !matches!(kind, ObstacleKind::Call(Some(callee)) if is_by_value(self.program(), callee, n)) {
                self.hinder(operand, value, kind, context);
            }
        }
    }

    fn is_local(&self, variable: VariableId) -> bool {
        self.program().variables[variable].space == Space::Local
    }

    fn usages(&mut self, pointer: Value, mut change: impl FnMut(&mut Usage)) {
        let variables = &self.subject.program.variables;
        for variable in self.origins.variables(pointer).filter(|&id| variables[id].space == Space::Local) {
            change(self.locals.entry(variable).or_default());
        }
    }

    fn note_write(&mut self, address: Value, varies: bool) {
        self.usages(address, |usage| (usage.is_written, usage.varies) = (true, usage.varies || varies));
    }

    fn access(&mut self, inst: Value, address: Value, (size, count): (u32, u32), context: Context) {
        self.touches_memory =
            self.touches_memory || self.origins.space(self.program(), address) != Some(Space::Local);
        let (start, now) = (context.loop_start.unwrap_or(self.stretch), self.stretch);
        self.usages(address, |usage| {
            usage.life = Some(usage.life.map_or((start, now), |life| (life.0, life.1.max(now))))
        });
        if opt::constant_address(self.function, address).is_none() {
            self.hinder(address, inst, ObstacleKind::Offset { address, size, count }, context);
        } else {
            self.usages(address, |usage| usage.has_fixed_access = true);
        }
    }

    fn bulk(&mut self, inst: Value, address: Value, bytes: Value, context: Context) {
        match self.function.constant(bytes) {
            Some(bytes) => self.access(inst, address, (4, (bytes / 4).clamp(1, 1 << 20) as u32), context),
            None => self.hinder(address, inst, ObstacleKind::Length(bytes), context),
        }
    }

    fn hinder(&mut self, pointer: Value, inst: Value, kind: ObstacleKind, context: Context) {
        let obstacle = Obstacle { inst, kind, weight: context.weight, guard: context.guard };
        self.usages(pointer, |usage| {
            usage.obstacles.push(obstacle);
            if !matches!(kind, ObstacleKind::Offset { .. } | ObstacleKind::Stored(Some(_))) {
                usage.life = Some((0, u32::MAX));
            }
        });
    }
}

pub(super) fn is_call_of_the_runtime(function: &Function, op: &Op) -> bool {
    match op {
        Op::Intrinsic(Intrinsic::Printf | Intrinsic::Free, _) => true,
        Op::Intrinsic(Intrinsic::Trap, message) => !message.is_empty(),
        // The prelude's write to a surface goes to an allocation of nothing.
        Op::Intrinsic(Intrinsic::Allocate, bytes) => bytes.iter().any(|&it| function.constant(it) != Some(0)),
        _ => false,
    }
}

/// Whether an argument that the IR passes by address is one that the machine passes in registers.
fn is_by_value(program: &Program, callee: FunctionId, position: usize) -> bool {
    let function = &program.functions[callee];
    function.parameters.get(position).is_some_and(|parameter| match parameter.variable {
        Some(_) => program.types[parameter.ty].scalar().is_none(),
        None => position == 0 && function.result.is_none(),
    })
}
