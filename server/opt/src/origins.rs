//! What each pointer of a function may point into.

use ir::{Binary, Function, Intrinsic, Op, Program, Results, Scalar, Space, Value, VariableId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Origin {
    Variable(VariableId),
    /// What a pointer argument points to. For a kernel, that is global memory.
    Argument(u32),
    /// The bytes of an aggregate argument.
    Parameter(u32),
    /// A pointer read from memory that the function did not fill: in a kernel, one that the host
    /// made, so into global memory.
    Loaded,
    /// From `malloc` or `new`.
    Heap,
    Alloca,
    /// From an offset in shared memory that could not be traced to a variable.
    Shared,
    /// From a number, a call that is not inlined, or code that is not understood.
    Unknown,
}

impl Origin {
    /// The space, seen from a kernel.
    pub fn space(self, program: &Program) -> Option<Space> {
        match self {
            Origin::Variable(variable) => Some(program.variables[variable].space),
            Origin::Argument(_) | Origin::Loaded | Origin::Heap => Some(Space::Global),
            Origin::Parameter(_) => Some(Space::Param),
            Origin::Alloca => Some(Space::Local),
            Origin::Shared => Some(Space::Shared),
            Origin::Unknown => None,
        }
    }
}

type Set = SmallVec<[Origin; 2]>;

/// Follows pointers through arithmetic, casts to integers and back, selects, registers and memory.
/// It ignores the order of instructions, and treats all of a variable as one place.
#[derive(Clone, Debug, Default)]
pub struct Origins {
    /// For each value, an index into `sets`.
    values: Vec<u32>,
    registers: Vec<u32>,
    /// The pointers stored in each variable, and under `None` those stored anywhere else.
    contents: FxHashMap<Option<VariableId>, u32>,
    /// Sorted, and each only once. The first is empty.
    sets: Vec<Set>,
    interned: FxHashMap<Set, u32>,
    /// Whether a register or memory gained an origin during this sweep.
    grew: bool,
}

impl Origins {
    pub fn new(program: &Program, function: &Function) -> Origins {
        let mut origins = Origins {
            values: vec![0; function.insts.len()],
            registers: vec![0; function.registers.len()],
            sets: vec![Set::new()],
            ..Origins::default()
        };
        let mut order = Vec::with_capacity(function.insts.len());
        function.walk(&function.body, &mut |value, inst| {
            if !inst.ty.is_float() && inst.ty != Scalar::Bool {
                order.push(value);
            }
        });
        loop {
            origins.grew = false;
            order.iter().for_each(|&value| origins.visit(program, function, value));
            if !origins.grew {
                return origins;
            }
        }
    }

    /// Sorted. Empty for a null pointer, an integer that is no address, and an instruction that was
    /// added since.
    pub fn of(&self, value: Value) -> &[Origin] {
        &self.sets[self.id(value) as usize]
    }

    pub fn variables(&self, value: Value) -> impl Iterator<Item = VariableId> + '_ {
        self.of(value).iter().filter_map(|origin| match origin {
            Origin::Variable(variable) => Some(*variable),
            _ => None,
        })
    }

    /// The one variable that it points into, if it can point nowhere else.
    pub fn variable(&self, value: Value) -> Option<VariableId> {
        match self.of(value) {
            [Origin::Variable(variable)] => Some(*variable),
            _ => None,
        }
    }

    /// The one space that it points into, seen from a kernel.
    pub fn space(&self, program: &Program, value: Value) -> Option<Space> {
        let (first, rest) = self.of(value).split_first()?;
        let space = first.space(program)?;
        rest.iter().all(|origin| origin.space(program) == Some(space)).then_some(space)
    }

    fn id(&self, value: Value) -> u32 {
        self.values.get(crate::index(value)).copied().unwrap_or(0)
    }

    fn visit(&mut self, program: &Program, function: &Function, value: Value) {
        let inst = &function[value];
        let is_pointer = inst.ty == Scalar::Ptr;
        if matches!(inst.op, Op::Unknown(ref unknown, _) if unknown.kind == ir::UnknownKind::Opaque) {
            // It may put any pointer in what it is handed.
            let unknown = self.single(Origin::Unknown);
            inst.op.for_each_operand(|operand| {
                if self.variables(operand).next().is_some() {
                    self.write(operand, unknown);
                }
            });
        }
        let found = match inst.op {
            Op::Address(variable) => self.single(Origin::Variable(variable)),
            Op::Argument(n) if is_pointer => {
                let parameter = function.parameters.get(n as usize);
                let is_aggregate = parameter.is_some_and(|p| program.types[p.ty].scalar().is_none());
                self.single(if is_aggregate { Origin::Parameter(n) } else { Origin::Argument(n) })
            }
            Op::Element { base, .. } => self.id(base),
            Op::Convert(a) | Op::Bitcast(a) => match self.id(a) {
                0 if is_pointer && function.constant(a).is_none() => self.single(Origin::Unknown),
                set => set,
            },
            // The distance between two addresses is not one.
            Op::Binary(Binary::Subtract, a, b) if self.id(b) == 0 => self.id(a),
            Op::Binary(Binary::Add | Binary::And | Binary::Or | Binary::Xor, a, b)
            | Op::Select { then: a, otherwise: b, .. } => self.union(self.id(a), self.id(b)),
            Op::Get(register) => self.registers[crate::index(register)],
            Op::Set(register, a) => {
                let old = self.registers[crate::index(register)];
                let new = self.union(old, self.id(a));
                self.registers[crate::index(register)] = new;
                self.grew |= new != old;
                0
            }
            Op::Load { address, .. } | Op::Atomic { address, .. } if is_pointer => {
                self.read(program, address)
            }
            Op::Part(whole, _) if is_pointer => match function[whole].op {
                Op::Load { address, .. } => self.read(program, address),
                _ => self.single(Origin::Unknown),
            },
            Op::Store { address, ref values, .. } => {
                for &stored in values.iter().filter(|&&stored| function[stored].ty == Scalar::Ptr) {
                    self.write(address, self.id(stored));
                }
                0
            }
            Op::Copy { to, from, .. } => {
                let pointers = self.read(program, from);
                self.write(to, pointers);
                0
            }
            // Whatever the offset was made from, the instruction that takes it reaches shared memory.
            Op::Intrinsic(Intrinsic::FromShared, ref all) => {
                let made_from = all.first().map_or(&[][..], |&offset| self.of(offset)).iter().copied();
                let shared: Set = made_from.filter(|it| it.space(program) == Some(Space::Shared)).collect();
                if shared.is_empty() { self.single(Origin::Shared) } else { self.intern(shared) }
            }
            Op::Intrinsic(Intrinsic::Allocate, _) => self.single(Origin::Heap),
            Op::Intrinsic(Intrinsic::Alloca, _) => self.single(Origin::Alloca),
            // Another block's copy of a variable counts as that variable.
            Op::Intrinsic(intrinsic, ref all)
                if intrinsic.results() == Results::Same || intrinsic == Intrinsic::InBlock =>
            {
                match all.first().map_or(0, |&a| self.id(a)) {
                    0 if is_pointer => self.single(Origin::Unknown),
                    set => set,
                }
            }
            Op::Call { .. } | Op::CallIndirect { .. } | Op::Unknown(..) | Op::Intrinsic(..) if is_pointer => {
                self.single(Origin::Unknown)
            }
            _ => 0,
        };
        self.values[crate::index(value)] = found;
    }

    /// The pointers that a load may find.
    fn read(&mut self, program: &Program, address: Value) -> u32 {
        let mut found = 0;
        for origin in self.sets[self.id(address) as usize].clone() {
            let (place, is_filled_here) = match origin {
                Origin::Variable(id) => {
                    (Some(id), matches!(program.variables[id].space, Space::Local | Space::Shared))
                }
                _ => (None, false),
            };
            let is_read_only = matches!(origin, Origin::Parameter(_));
            let stored = self.contents.get(&place).copied().filter(|_| !is_read_only).unwrap_or(0);
            found = self.union(found, stored);
            if !is_filled_here {
                let other = self.single(if origin == Origin::Unknown { origin } else { Origin::Loaded });
                found = self.union(found, other);
            }
        }
        found
    }

    fn write(&mut self, address: Value, pointers: u32) {
        if pointers == 0 {
            return;
        }
        for origin in self.sets[self.id(address) as usize].clone() {
            let place = if let Origin::Variable(variable) = origin { Some(variable) } else { None };
            let old = self.contents.get(&place).copied().unwrap_or(0);
            let new = self.union(old, pointers);
            self.contents.insert(place, new);
            self.grew |= new != old;
        }
    }

    fn single(&mut self, origin: Origin) -> u32 {
        self.intern([origin].into_iter().collect())
    }

    fn union(&mut self, a: u32, b: u32) -> u32 {
        if a == b || a == 0 || b == 0 {
            return a.max(b);
        }
        let mut set: Set = self.sets[a as usize].iter().chain(&self.sets[b as usize]).copied().collect();
        set.sort_unstable();
        set.dedup();
        self.intern(set)
    }

    fn intern(&mut self, set: Set) -> u32 {
        *self.interned.entry(set).or_insert_with_key(|set| {
            self.sets.push(set.clone());
            self.sets.len() as u32 - 1
        })
    }
}
