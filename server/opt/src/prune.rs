//! Removes what nothing needs.

use ir::{Beyond, Block, Function, Op, Program, Scalar, Space, Sync, UnknownKind, Value, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::{Origin, Origins, constant_address, index};

/// Removes values that nothing uses, empty branches and loops, `Subscript`s, and the stores to local
/// and static shared variables that nothing reads. Every `Value` keeps its meaning.
pub fn prune(program: &Program, function: &mut Function) {
    let origins = Origins::new(program, function);
    sweep(program, function, &origins, Keep::Effects);
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Keep {
    /// All that a hazard can be found in. Only local variables with constant offsets may go.
    Accesses,
    Effects,
}

pub(crate) fn sweep(program: &Program, function: &mut Function, origins: &Origins, keep: Keep) {
    let count = function.insts.len();
    let mut marker = Marker {
        program,
        function,
        origins,
        keep,
        parents: vec![None; count],
        live: vec![false; count],
        pending: Vec::new(),
        sets: vec![SmallVec::new(); function.registers.len()],
        breaks: FxHashMap::default(),
        writes: FxHashMap::default(),
        observed: Vec::new(),
        is_shared_observed: false,
    };
    marker.survey(&function.body, None);
    marker.propagate();
    let live = marker.live;
    let targets: FxHashSet<Value> = (function.insts.iter())
        .filter_map(|(value, inst)| match inst.op {
            Op::Break(target) if live[index(value)] => Some(target),
            _ => None,
        })
        .collect();
    let (old, mut new) = (std::mem::take(&mut function.body), Block::new());
    rebuild(function, old, &live, &targets, &mut new);
    function.body = new;
    function.expect_valid("pruning");
}

/// Copies the live instructions, and opens up scopes that nothing leaves.
fn rebuild(function: &mut Function, old: Block, live: &[bool], targets: &FxHashSet<Value>, new: &mut Block) {
    for value in old.into_iter().filter(|&value| live[index(value)]) {
        if function[value].op.blocks().next().is_none() {
            new.push(value);
            continue;
        }
        match std::mem::replace(&mut function[value].op, Op::Undefined) {
            Op::Scope(body) if !targets.contains(&value) => rebuild(function, body, live, targets, new),
            mut op => {
                for block in op.blocks_mut() {
                    rebuild(function, std::mem::take(block), live, targets, block);
                }
                function[value].op = op;
                new.push(value);
            }
        }
    }
}

struct Marker<'a> {
    program: &'a Program,
    function: &'a Function,
    origins: &'a Origins,
    keep: Keep,
    parents: Vec<Option<Value>>,
    live: Vec<bool>,
    pending: Vec<Value>,
    /// What becomes live with each register, each scope or loop, and each variable.
    sets: Vec<SmallVec<[Value; 4]>>,
    breaks: FxHashMap<Value, Vec<Value>>,
    writes: FxHashMap<VariableId, Vec<Value>>,
    /// Variables whose writes are yet to be marked.
    observed: Vec<VariableId>,
    is_shared_observed: bool,
}

impl Marker<'_> {
    fn survey(&mut self, block: &[Value], parent: Option<Value>) {
        let function = self.function;
        for &value in block {
            self.parents[index(value)] = parent;
            let keeps_accesses = self.keep == Keep::Accesses;
            match function[value].op {
                Op::Set(register, _) => self.sets[index(register)].push(value),
                Op::Break(target) => self.breaks.entry(target).or_default().push(value),
                Op::Store { address, access, .. } => self.survey_write(value, address, access.is_plain()),
                Op::Copy { to, from, .. } => {
                    self.survey_write(value, to, true);
                    self.mark_if(value, keeps_accesses && !self.is_private(from));
                }
                Op::Fill { to, .. } => self.survey_write(value, to, true),
                Op::Load { address, access, .. } => {
                    let is_seen = keeps_accesses || !access.is_plain() && !self.is_local(address);
                    self.mark_if(value, is_seen && !self.is_private(address));
                }
                Op::Subscript { .. } => self.mark_if(value, keeps_accesses),
                Op::Unknown(ref unknown, _) => self.mark_if(value, unknown.kind == UnknownKind::Opaque),
                Op::Intrinsic(intrinsic, _) => self.mark_if(value, !intrinsic.effects().is_removable),
                Op::Get(_) => {}
                ref op @ (Op::If { .. } | Op::Scope(_) | Op::Loop { .. }) => {
                    op.blocks().for_each(|inner| self.survey(inner, Some(value)));
                }
                ref op => self.mark_if(value, !op.is_pure()),
            }
        }
    }

    fn survey_write(&mut self, write: Value, address: Value, is_plain: bool) {
        let is_removable = match self.keep {
            Keep::Accesses => self.is_private(address),
            Keep::Effects => self.all_origins(address, |variable| match variable.space {
                Space::Local => !self.updates_in_place(write, address),
                Space::Shared => !variable.is_dynamic && is_plain,
                _ => false,
            }),
        };
        let origins = self.origins;
        if is_removable {
            origins.variables(address).for_each(|id| self.writes.entry(id).or_default().push(write));
        } else {
            self.mark(write);
        }
    }

    fn all_origins(&self, address: Value, test: impl Fn(&ir::Variable) -> bool) -> bool {
        let origins = self.origins.of(address);
        let passes =
            |origin: &Origin| matches!(*origin, Origin::Variable(id) if test(&self.program.variables[id]));
        !origins.is_empty() && origins.iter().all(passes)
    }

    fn is_local(&self, address: Value) -> bool {
        self.all_origins(address, |variable| variable.space == Space::Local)
    }

    /// At a constant offset inside a local variable or an aggregate argument.
    fn is_private(&self, address: Value) -> bool {
        match (self.origins.of(address), constant_address(self.function, address)) {
            ([Origin::Parameter(_)], _) => true,
            (_, Some((variable, offset))) if self.program.variables[variable].space == Space::Local => {
                let size = self.program.type_of(variable).size;
                offset >= 0 && size.is_none_or(|size| (offset as u64) < size)
            }
            _ => false,
        }
    }

    /// `a[k] += 1`. NVVM keeps such a variable even if nothing else reads it.
    fn updates_in_place(&self, write: Value, address: Value) -> bool {
        let Op::Store { values, .. } = &self.function[write].op else { return false };
        let reads_it = |value: Value| matches!(self.function[value].op, Op::Load { address: from, .. } if from == address);
        constant_address(self.function, address).is_none()
            && values.iter().any(
                |&value| matches!(self.function[value].op, Op::Binary(_, a, b) if reads_it(a) || reads_it(b)),
            )
            && std::iter::successors(self.parents[index(write)], |&inner| self.parents[index(inner)])
                .any(|outer| matches!(self.function[outer].op, Op::Loop { .. }))
    }

    fn mark_if(&mut self, value: Value, condition: bool) {
        if condition {
            self.mark(value);
        }
    }

    fn mark(&mut self, value: Value) {
        if !std::mem::replace(&mut self.live[index(value)], true) {
            self.pending.push(value);
        }
    }

    fn propagate(&mut self) {
        loop {
            if let Some(value) = self.pending.pop() {
                self.visit(value);
            } else if let Some(variable) = self.observed.pop() {
                self.writes.remove(&variable).into_iter().flatten().for_each(|write| self.mark(write));
            } else {
                return;
            }
        }
    }

    fn visit(&mut self, value: Value) {
        let inst = &self.function[value];
        inst.op.for_each_operand(|operand| self.mark(operand));
        if let Some(parent) = self.parents[index(value)] {
            self.mark(parent);
        }
        match inst.op {
            Op::Get(register) => {
                std::mem::take(&mut self.sets[index(register)]).into_iter().for_each(|set| self.mark(set));
            }
            Op::Scope(_) | Op::Loop { .. } => {
                self.breaks.remove(&value).into_iter().flatten().for_each(|exit| self.mark(exit));
            }
            Op::Store { ref values, .. } => values.iter().for_each(|&stored| self.observe(stored)),
            Op::Copy { from, .. } => self.observe(from),
            Op::Convert(pointer) | Op::Bitcast(pointer) if self.function[pointer].ty == Scalar::Ptr => {
                // Stores to shared memory through an integer address are traced like any other.
                if self.is_local(pointer) {
                    self.observe(pointer);
                }
            }
            Op::Load { address, .. } => self.observe(address),
            Op::Fill { .. } | Op::Set(..) | Op::Subscript { .. } => {}
            Op::Intrinsic(intrinsic, _) if intrinsic.effects().is_removable => {}
            ref op if op.is_pure() => {}
            ref op => {
                op.for_each_operand(|operand| self.observe(operand));
                let is_described = matches!(op, Op::Intrinsic(intrinsic, _) if intrinsic.effects().beyond == Beyond::Described);
                if is_described || op.sync() == Sync::Unknown {
                    self.observe_shared();
                }
            }
        }
    }

    /// What the pointer reaches may be read.
    fn observe(&mut self, pointer: Value) {
        for origin in self.origins.of(pointer) {
            match *origin {
                Origin::Variable(variable) if self.writes.contains_key(&variable) => {
                    self.observed.push(variable)
                }
                Origin::Shared | Origin::Unknown => self.observe_shared(),
                _ => {}
            }
        }
    }

    fn observe_shared(&mut self) {
        if std::mem::replace(&mut self.is_shared_observed, true) {
            return;
        }
        let variables = &self.program.variables;
        self.observed.extend(self.writes.keys().filter(|&&id| variables[id].space == Space::Shared));
    }
}
