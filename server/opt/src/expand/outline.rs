//! What one look at a raw function tells of its variables.

use ir::{Function, FunctionId, Inst, Op, Program, Scalar, Space, Value, VariableId};
use rustc_hash::FxHashMap;

use crate::index;

/// Slots are counted from the start of the function's own: its registers, its local variables, and
/// last its result.
pub(super) struct Outline {
    pub slots: Vec<SlotInfo>,
    /// For each instruction that is the address of a plain variable, its slot.
    pub plain: Vec<Option<u32>>,
    pub actions: Vec<Action>,
    /// For each loop, the plain slots that it writes and that outlive one trip.
    pub written: FxHashMap<Value, Vec<u32>>,
    /// For each loop and branch, the slots whose lives end with it.
    pub scoped: FxHashMap<Value, Vec<u32>>,
}

/// What running an instruction comes to. Most only move a value between plain slots.
#[derive(Clone, Copy)]
pub(super) enum Action {
    Nothing,
    Read(u32, Scalar),
    Write(u32, Value),
    Run,
}

#[derive(Clone, Default)]
pub(super) struct SlotInfo {
    pub variable: Option<VariableId>,
    /// The type of a plain slot; None for an object.
    pub scalar: Option<Scalar>,
    pub is_loaded: bool,
    /// The loops and branches around every mention, outermost first.
    around: Option<Vec<Value>>,
}

struct Survey<'a> {
    program: &'a Program,
    function: &'a Function,
    id: FunctionId,
    slots: Vec<SlotInfo>,
    slot_of: FxHashMap<VariableId, u32>,
    written: FxHashMap<Value, Vec<u32>>,
    around: Vec<Value>,
}

impl Outline {
    pub fn new(program: &Program, id: FunctionId) -> Outline {
        let function = &program.functions[id];
        let registers =
            function.registers.values().map(|&ty| SlotInfo { scalar: Some(ty), ..SlotInfo::default() });
        let mut survey = Survey {
            program,
            function,
            id,
            slots: registers.collect(),
            slot_of: FxHashMap::default(),
            written: FxHashMap::default(),
            around: Vec::new(),
        };
        survey.block(&function.body);
        let Survey { mut slots, slot_of, mut written, .. } = survey;

        let homes: Vec<Option<Value>> = slots.iter().map(|slot| home(program, function, slot)).collect();
        let mut scoped: FxHashMap<Value, Vec<u32>> = FxHashMap::default();
        for (slot, home) in homes.iter().enumerate() {
            home.iter().for_each(|&home| scoped.entry(home).or_default().push(slot as u32));
        }
        for (&head, list) in &mut written {
            list.sort_unstable();
            list.dedup();
            list.retain(|&slot| {
                let info = &slots[slot as usize];
                let outward = info.around.iter().flatten().skip_while(|&&outer| outer != head);
                let ends_inside = outward.into_iter().any(|&inner| Some(inner) == homes[slot as usize]);
                info.scalar.is_some() && !ends_inside
            });
        }
        let plain: Vec<_> = (function.insts.values())
            .map(|inst| match inst.op {
                Op::Address(id) => {
                    slot_of.get(&id).copied().filter(|&slot| slots[slot as usize].scalar.is_some())
                }
                _ => None,
            })
            .collect();
        slots.push(SlotInfo { scalar: Some(function.result.unwrap_or(Scalar::Void)), ..SlotInfo::default() });
        let mut matters = vec![false; function.insts.len()];
        mark_what_matters(function, &function.body, &slots, &plain, &mut matters);
        let actions = (function.insts.values().zip(matters))
            .map(|(inst, matters)| if matters { action(inst, &plain) } else { Action::Nothing })
            .collect();
        Outline { slots, plain, actions, written, scoped }
    }
}

fn action(inst: &Inst, plain: &[Option<u32>]) -> Action {
    let on_slot = match inst.op {
        Op::Get(register) => Some(Action::Read(index(register) as u32, inst.ty)),
        Op::Set(register, value) => Some(Action::Write(index(register) as u32, value)),
        Op::Load { address, .. } => plain[index(address)].map(|slot| Action::Read(slot, inst.ty)),
        Op::Store { address, ref values, .. } => {
            plain[index(address)].zip(values.first()).map(|(slot, &value)| Action::Write(slot, value))
        }
        _ => None,
    };
    on_slot.unwrap_or(Action::Run)
}

/// Goes backwards, so that each use is seen before its operand.
fn mark_what_matters(
    function: &Function,
    block: &[Value],
    slots: &[SlotInfo],
    plain: &[Option<u32>],
    matters: &mut [bool],
) {
    let slot_at = |address: Value| plain[index(address)].map(|slot| &slots[slot as usize]);
    for &value in block.iter().rev() {
        let op = &function[value].op;
        op.blocks().for_each(|inner| mark_what_matters(function, inner, slots, plain, matters));
        let has_effect = match *op {
            Op::Load { address, .. } => slot_at(address).is_none(),
            // Hover tells where a pointer points even if nothing reads it.
            Op::Store { address, .. } => {
                slot_at(address).is_none_or(|slot| slot.is_loaded || slot.scalar == Some(Scalar::Ptr))
            }
            _ => !op.is_pure(),
        };
        matters[index(value)] |= has_effect;
        if matters[index(value)] {
            op.for_each_operand(|operand| matters[index(operand)] |= plain[index(operand)].is_none());
        }
    }
}

/// The innermost loop or branch that a slot is declared in. The IR does not say, but a variable that
/// is mentioned only inside one, and declared after its head, can be nowhere else.
fn home(program: &Program, function: &Function, slot: &SlotInfo) -> Option<Value> {
    let around = slot.around.as_ref()?;
    let variable = slot.variable.map(|id| &program.variables[id]);
    match variable.filter(|variable| slot.scalar.is_none() || !variable.name.is_empty()) {
        None => around.last().copied(),
        Some(variable) => around.iter().copied().rfind(|&construct| {
            let head = function[construct].span;
            head.file == variable.span.file && head.start < head.end && head.end <= variable.span.start
        }),
    }
}

impl Survey<'_> {
    fn block(&mut self, block: &[Value]) {
        let function = self.function;
        for &value in block {
            let inst = &function[value];
            match inst.op {
                Op::Get(register) => self.mention(index(register) as u32),
                Op::Set(register, stored) => {
                    self.write(index(register) as u32);
                    self.operand(stored, None);
                }
                Op::Load { address, count: 1, .. } => {
                    if let Some(slot) = self.operand(address, Some(inst.ty)) {
                        self.slots[slot as usize].is_loaded = true;
                    }
                }
                Op::Store { address, ref values, .. } if values.len() == 1 => {
                    self.operand(values[0], None);
                    if let Some(slot) = self.operand(address, Some(function[values[0]].ty)) {
                        self.write(slot);
                    }
                }
                ref op => op.for_each_operand(|operand| _ = self.operand(operand, None)),
            }
            let is_construct = matches!(inst.op, Op::If { .. } | Op::Loop { .. });
            self.around.extend(is_construct.then_some(value));
            inst.op.blocks().for_each(|inner| self.block(inner));
            self.around.pop_if(|_| is_construct);
        }
    }

    /// Notes a use of a variable's address: for a load or a store of this type, or for anything else.
    fn operand(&mut self, operand: Value, access: Option<Scalar>) -> Option<u32> {
        let Op::Address(id) = self.function[operand].op else { return None };
        let variable = &self.program.variables[id];
        if variable.space != Space::Local || variable.owner.is_some_and(|owner| owner != self.id) {
            return None;
        }
        let slot = *self.slot_of.entry(id).or_insert_with(|| {
            let scalar = self.program.type_of(id).scalar();
            self.slots.push(SlotInfo { variable: Some(id), scalar, ..SlotInfo::default() });
            self.slots.len() as u32 - 1
        });
        self.slots[slot as usize].scalar.take_if(|scalar| Some(*scalar) != access);
        self.mention(slot);
        Some(slot)
    }

    fn mention(&mut self, slot: u32) {
        let around = self.slots[slot as usize].around.get_or_insert_with(|| self.around.clone());
        around.truncate(around.iter().zip(&self.around).take_while(|(a, b)| a == b).count());
    }

    fn write(&mut self, slot: u32) {
        self.mention(slot);
        for &construct in &self.around {
            if matches!(self.function[construct].op, Op::Loop { .. }) {
                self.written.entry(construct).or_default().push(slot);
            }
        }
    }
}
