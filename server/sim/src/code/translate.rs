//! From a function's tree of instructions to flat steps.

use ir::{Bulk, Function, Intrinsic, Op, Register, Scalar, Space, Value, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::link::Linker;
use super::uses::Uses;
use super::{Action, Formula, Purpose, Routine, Slot, Step, arithmetic, slots};

pub fn translate(linker: &mut Linker, function: &Function) -> Routine {
    let parameters = function.parameters.len();
    let mut translator = Translator {
        uses: Uses::of(linker.program, function),
        linker,
        function,
        routine: Routine { parameters, ..Routine::default() },
        is_pinned: vec![true; parameters],
        pinned: FxHashMap::default(),
        values: FxHashMap::default(),
        scalars: FxHashMap::default(),
        breaks: FxHashMap::default(),
        surely_written: FxHashSet::default(),
    };
    translator.block(&function.body);
    let Translator { mut routine, is_pinned, scalars, .. } = translator;
    let (to, from) = Default::default();
    routine.steps.push(Step {
        action: Action::Return { is_early: false },
        code: None,
        to,
        from,
        ty: Scalar::Void,
        span: function.span,
    });
    routine.scalars = scalars.len();
    slots::share(&mut routine, &is_pinned);
    arithmetic::prepare(&mut routine);
    routine
}

#[derive(PartialEq, Eq, Hash)]
enum Pinned {
    Constant(u64),
    Register(Register),
    /// Its value if it is a scalar that fits a slot, else its address.
    Variable(VariableId),
}

struct Translator<'a, 'p> {
    linker: &'a mut Linker<'p>,
    function: &'a Function,
    uses: Uses,
    routine: Routine,
    is_pinned: Vec<bool>,
    pinned: FxHashMap<Pinned, Slot>,
    /// The parts of a value have the slots after its first. The error says why a value has none.
    values: FxHashMap<Value, Result<Slot, String>>,
    scalars: FxHashMap<VariableId, usize>,
    /// The jumps that leave each open scope or loop.
    breaks: FxHashMap<Value, Vec<usize>>,
    /// The scalars that every way to this point writes.
    surely_written: FxHashSet<usize>,
}

impl Translator<'_, '_> {
    fn block(&mut self, block: &[Value]) {
        let mut written_here = Vec::new();
        for &value in block {
            match self.without_step(value) {
                Some(slot) => drop(self.values.insert(value, slot)),
                None => self.statement(value),
            }
            if let Op::Store { address, .. } = self.function[value].op
                && let Some((scalar, _)) = self.scalar_at(address)
                && self.surely_written.insert(scalar)
            {
                written_here.push(scalar);
            }
        }
        written_here.iter().for_each(|scalar| _ = self.surely_written.remove(scalar));
    }

    /// The slot of a value that takes no work.
    fn without_step(&mut self, value: Value) -> Option<Result<Slot, String>> {
        Some(match self.function[value].op {
            Op::Const(bits) => Ok(self.constant(bits)),
            Op::Undefined => Ok(self.constant(0)),
            Op::Argument(index) if (index as usize) < self.routine.parameters => Ok(index),
            Op::FunctionAddress(function) => {
                let pointer = self.linker.function_pointer(function);
                Ok(self.constant(pointer))
            }
            Op::Address(variable) if self.linker.program.variables[variable].space == Space::Local => {
                self.local(variable)
            }
            Op::Address(variable) => self.linker.address(variable).map(|address| self.constant(address)),
            Op::Part(whole, part) if part < self.results(whole) => self.slot(whole).map(|first| first + part),
            // Its whole has stopped the run.
            Op::Part(..) => Ok(self.constant(0)),
            _ => return None,
        })
    }

    fn statement(&mut self, value: Value) {
        match &self.function[value].op {
            Op::If { then, otherwise, .. } => {
                let mut open = self.emit(value, Action::Unless(0));
                // The test of a loop needs no jump beside its own.
                if let ([], &[only]) = (&then[..], &otherwise[..])
                    && let Op::Break(target) = self.function[only].op
                {
                    return self.breaks.entry(target).or_default().push(open);
                }
                self.block(then);
                if !otherwise.is_empty() {
                    let skip = self.push(value, Action::Jump(0), SmallVec::new());
                    self.land(std::mem::replace(&mut open, skip));
                    self.block(otherwise);
                }
                self.land(open);
            }
            op @ (Op::Scope(body) | Op::Loop { body, .. }) => {
                let start = self.routine.steps.len();
                self.block(body);
                if matches!(op, Op::Loop { .. }) {
                    self.emit(value, Action::Jump(start));
                }
                self.breaks.remove(&value).into_iter().flatten().for_each(|jump| self.land(jump));
            }
            Op::Break(target) => {
                let jump = self.emit(value, Action::Jump(usize::MAX));
                self.breaks.entry(*target).or_default().push(jump);
            }
            &Op::Get(register) => {
                let register = self.pin(Pinned::Register(register));
                self.push(value, Action::Compute(Formula::Same), [register][..].into());
            }
            &Op::Set(register, _) => {
                let step = self.emit(value, Action::Compute(Formula::Same));
                self.routine.steps[step].to = [self.pin(Pinned::Register(register))][..].into();
            }
            Op::Store { address, values, access } => {
                let scalar = self.scalar_at(*address).map(|(scalar, _)| scalar);
                let step = self.emit(
                    value,
                    scalar.map_or(Action::Store { access: *access }, |scalar| Action::Write { scalar }),
                );
                self.routine.steps[step].ty =
                    values.first().map_or(Scalar::Void, |&first| self.function[first].ty);
            }
            Op::Intrinsic(intrinsic @ Intrinsic::Bulk(Bulk::Values(_)), operands) => {
                let step = self.emit(value, Action::Intrinsic(*intrinsic));
                self.routine.steps[step].ty =
                    operands.last().map_or(Scalar::Void, |&last| self.function[last].ty);
            }
            _ => {
                let action = self.action(value);
                self.emit(value, action);
            }
        }
    }

    fn action(&mut self, value: Value) -> Action {
        let function = self.function;
        let compute = Action::Compute;
        match function[value].op {
            Op::Builtin(builtin) => Action::Builtin(builtin),
            Op::Element { stride, .. } => compute(Formula::Element { stride }),
            Op::Unary(op, _) => compute(Formula::Unary(op)),
            Op::Binary(op, ..) => compute(Formula::Binary(op)),
            Op::Compare(op, left, _) => compute(Formula::Compare(op, function[left].ty)),
            Op::Convert(from) => compute(Formula::Convert(function[from].ty)),
            Op::Bitcast(_) => compute(Formula::Bitcast),
            Op::Select { .. } => compute(Formula::Select),
            Op::Math(math, ref operands) if !operands.is_empty() => {
                compute(Formula::Math(math, function[operands[0]].ty))
            }
            Op::Load { address, access, .. } => {
                let purpose = if self.uses.carried.contains(&value) { Purpose::Carry } else { Purpose::Use };
                match self.scalar_at(address) {
                    Some((scalar, variable)) => {
                        let is_checked = purpose == Purpose::Use && !self.surely_written.contains(&scalar);
                        Action::Read { scalar, variable, is_checked }
                    }
                    None => Action::Load { access, purpose },
                }
            }
            Op::Copy { align, .. } => Action::Copy { align },
            Op::Fill { align, .. } => Action::Fill { align },
            Op::Atomic { op, ordering, .. } => {
                let is_read = self.uses.used.contains(&value);
                Action::Atomic { op, ordering, is_read, is_count: function.is_count(value, is_read) }
            }
            Op::Subscript { length, .. } => Action::Subscript { length },
            Op::Call { callee, .. } => Action::Call(self.linker.routine(callee)),
            Op::CallIndirect { .. } => Action::CallIndirect,
            Op::Return(_) => Action::Return { is_early: function.body.last() != Some(&value) },
            Op::Intrinsic(Intrinsic::Hide | Intrinsic::Aligned, _) => compute(Formula::Same),
            Op::Intrinsic(Intrinsic::Printf, ref operands) => {
                Action::Printf(operands.iter().map(|&operand| function[operand].ty).collect())
            }
            Op::Intrinsic(Intrinsic::TensorMemory(_), _) => {
                Action::Refuse("what `tcgen05` computes is not modelled".into())
            }
            Op::Intrinsic(Intrinsic::LibraryRead | Intrinsic::LibraryWrite, _) => {
                Action::Refuse("which bytes this library call reaches is not modelled".into())
            }
            Op::Intrinsic(intrinsic, _) => Action::Intrinsic(intrinsic),
            Op::Launch { .. } => Action::Refuse("a launch from a kernel is not modelled".into()),
            Op::Unknown(ref unknown, _) => Action::Refuse(unknown.reason.clone()),
            _ => Action::Refuse(NOT_UNDERSTOOD.into()),
        }
    }

    /// Appends a step that reads the instruction's operands, and gives its position.
    fn emit(&mut self, value: Value, action: Action) -> usize {
        let mut operands = SmallVec::<[Value; 4]>::new();
        self.function[value].op.for_each_operand(|operand| operands.push(operand));
        match operands.into_iter().map(|operand| self.slot(operand)).collect() {
            Ok(from) => self.push(value, action, from),
            Err(reason) => self.push(value, Action::Refuse(reason), SmallVec::new()),
        }
    }

    fn push(&mut self, value: Value, action: Action, from: SmallVec<[Slot; 4]>) -> usize {
        let first = self.is_pinned.len() as Slot;
        let to: SmallVec<_> = (first..first + self.results(value)).collect();
        self.is_pinned.extend(to.iter().map(|_| false));
        let slot = if to.is_empty() { Err(NOT_UNDERSTOOD.to_owned()) } else { Ok(first) };
        self.values.insert(value, slot);
        let inst = &self.function[value];
        self.routine.steps.push(Step { action, code: None, to, from, ty: inst.ty, span: inst.span });
        self.routine.steps.len() - 1
    }

    /// Points a jump at the next step.
    fn land(&mut self, jump: usize) {
        let here = self.routine.steps.len();
        if let Action::Jump(target) | Action::Unless(target) = &mut self.routine.steps[jump].action {
            *target = here;
        }
    }

    fn results(&self, value: Value) -> u32 {
        let one_or_none = (self.function[value].ty != Scalar::Void).into();
        match self.function[value].op {
            Op::Load { count, .. } => count,
            Op::Intrinsic(intrinsic, _) => match intrinsic.results() {
                ir::Results::Parts(count) => count,
                _ => one_or_none,
            },
            _ => one_or_none,
        }
    }

    fn slot(&self, value: Value) -> Result<Slot, String> {
        self.values.get(&value).cloned().unwrap_or_else(|| Err(NOT_UNDERSTOOD.into()))
    }

    fn pin(&mut self, key: Pinned) -> Slot {
        *self.pinned.entry(key).or_insert_with(|| {
            self.is_pinned.push(true);
            self.is_pinned.len() as Slot - 1
        })
    }

    fn constant(&mut self, bits: u64) -> Slot {
        let is_new = !self.pinned.contains_key(&Pinned::Constant(bits));
        let slot = self.pin(Pinned::Constant(bits));
        self.routine.constants.extend(is_new.then_some((slot, bits)));
        slot
    }

    fn local(&mut self, variable: VariableId) -> Result<Slot, String> {
        let program = self.linker.program;
        let unknown = || format!("the size of `{}` is not known", program.variables[variable].name);
        let size = program.type_of(variable).size.ok_or_else(unknown)?;
        let is_new = !self.pinned.contains_key(&Pinned::Variable(variable));
        let slot = self.pin(Pinned::Variable(variable));
        if is_new && self.uses.fits_slot(program, variable) {
            self.scalars.insert(variable, self.scalars.len());
        } else if is_new {
            self.routine.locals.push((variable, size, slot));
        }
        Ok(slot)
    }

    fn scalar_at(&self, address: Value) -> Option<(usize, VariableId)> {
        let Op::Address(variable) = self.function[address].op else { return None };
        Some((*self.scalars.get(&variable)?, variable))
    }
}

const NOT_UNDERSTOOD: &str = "a value that this code uses is not understood";
