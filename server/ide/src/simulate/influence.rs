//! Which assumptions each place in a kernel may depend on.
//!
//! Each assumed number and each buffer of filler marks the values that are computed from it, the memory
//! that those are stored to, and the code that runs only if they say so. It errs towards marking too much.
//! Counters, locks and flags are the exception: zero is what programs start them with.

use ir::{
    Beyond, Binary, Builtin, Function, Intrinsic, Op, Program, Register, Space, Sync, Value, VariableId,
};
use opt::{Origin, Origins};
use rustc_hash::FxHashMap;
use source::Span;

use super::assumptions::Set;
use crate::Instance;

/// Where assumptions enter a kernel.
#[derive(Clone, Debug, Default)]
pub struct Seeds {
    pub grid: Set,
    /// Whether the grid is only its first block, whose index is the same in any grid.
    pub is_grid_assumed: bool,
    pub block: Set,
    pub dynamic_shared: Set,
    /// Each scalar among the arguments: the argument, the offset in it, and what its value rests on.
    pub numbers: Vec<(usize, u64, Set)>,
    /// What each pointer argument points to.
    pub data: FxHashMap<usize, Set>,
    pub variables: FxHashMap<VariableId, Set>,
    /// All that a pointer which the kernel loads may reach.
    pub all_data: Set,
}

/// What the instructions at one place depend on.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dependence {
    pub address: Set,
    /// Whether they run.
    pub control: Set,
    /// What they store.
    pub value: Set,
}

#[derive(Default)]
pub struct Influence {
    places: FxHashMap<Span, Dependence>,
    pub divisors: FxHashMap<Span, Set>,
    /// What is stored to each object. One that is never written has no entry.
    pub stored: FxHashMap<Origin, Set>,
    /// Which elements of each object are written.
    placed: FxHashMap<Origin, Set>,
    /// Whether the barriers and fences run.
    pub order: Set,
    /// All addresses and branches.
    pub steering: Set,
}

impl Influence {
    pub fn of(instance: &Instance, seeds: &Seeds) -> Influence {
        let (function, origins) = (&instance.compiled.expanded, &instance.compiled.expanded_origins);
        let mut tracer = Tracer {
            program: &instance.program,
            function,
            origins,
            seeds,
            found: Influence::default(),
            values: FxHashMap::default(),
            registers: FxHashMap::default(),
            homes: FxHashMap::default(),
            open: Vec::new(),
            exits: FxHashMap::default(),
            returns: Set::NONE,
            has_grown: true,
        };
        tracer.find_homes(&function.body, &mut Vec::new());
        while std::mem::take(&mut tracer.has_grown) {
            tracer.returns = Set::NONE;
            tracer.block(&function.body);
        }
        tracer.found
    }

    /// A place that the compiler has folded away, or that is in a call which it leaves, may depend on anything.
    pub fn at(&self, span: Span) -> Dependence {
        let any = Dependence { address: self.steering, control: self.steering, value: self.steering };
        self.places.get(&span).copied().unwrap_or(any)
    }

    pub fn placing(&self, program: &Program, variable: VariableId) -> Set {
        let cells = [cell(program, Origin::Variable(variable)), Origin::Shared, Origin::Unknown];
        Set::union(cells.iter().filter_map(|cell| self.placed.get(cell).copied()))
    }
}

/// All dynamic shared arrays are one.
fn cell(program: &Program, origin: Origin) -> Origin {
    if matches!(origin, Origin::Variable(id) if program.variables[id].is_dynamic) {
        Origin::Shared
    } else {
        origin
    }
}

struct Tracer<'a> {
    program: &'a Program,
    function: &'a Function,
    origins: &'a Origins,
    seeds: &'a Seeds,
    found: Influence,
    values: FxHashMap<Value, Set>,
    registers: FxHashMap<Register, Set>,
    /// The branches and loops around all the `Set`s of a register. Those do not decide what it holds.
    homes: FxHashMap<Register, Vec<Value>>,
    /// The branches, scopes and loops around the instruction, each with what decides that its rest runs.
    open: Vec<(Value, Set)>,
    /// What decides how often each loop runs.
    exits: FxHashMap<Value, Set>,
    /// What decides whether the kernel has returned by now.
    returns: Set,
    has_grown: bool,
}

fn grow(set: &mut Set, more: Set) -> bool {
    std::mem::replace(set, *set | more) != *set
}

impl Tracer<'_> {
    fn find_homes(&mut self, block: &[Value], around: &mut Vec<Value>) {
        let function = self.function;
        for &value in block {
            if let Op::Set(register, _) = function[value].op {
                let home = self.homes.entry(register).or_insert_with(|| around.clone());
                home.truncate(home.iter().zip(&*around).take_while(|(one, other)| one == other).count());
            }
            around.push(value);
            function[value].op.blocks().for_each(|inner| self.find_homes(inner, around));
            around.pop();
        }
    }

    fn of(&self, value: Value) -> Set {
        self.values.get(&value).copied().unwrap_or_default()
    }

    fn control_from(&self, depth: usize) -> Set {
        Set::union(self.open.iter().skip(depth).map(|&(_, set)| set))
    }

    fn block(&mut self, block: &[Value]) {
        for &value in block {
            let set = self.instruction(value);
            if set != Set::NONE {
                self.values.insert(value, set);
            }
        }
    }

    /// Gives what its value depends on.
    fn instruction(&mut self, value: Value) -> Set {
        let (op, mut operands) = (&self.function[value].op, Set::NONE);
        op.for_each_operand(|operand| operands |= self.of(operand));
        match *op {
            Op::Argument(index) if !matches!(self.origins.of(value), [Origin::Parameter(_)]) => {
                self.argument(index, None)
            }
            Op::Builtin(Builtin::BlockIdx(_)) if self.seeds.is_grid_assumed => Set::NONE,
            Op::Builtin(Builtin::BlockIdx(_) | Builtin::GridDim(_)) => self.seeds.grid,
            Op::Get(register) => self.registers.get(&register).copied().unwrap_or_default(),
            Op::Set(register, _) => {
                let set = operands | self.control_from(self.homes.get(&register).map_or(0, Vec::len));
                self.has_grown |= grow(self.registers.entry(register).or_default(), set);
                Set::NONE
            }
            Op::If { .. } | Op::Scope(_) | Op::Loop { .. } => {
                self.found.steering |= operands;
                self.open.push((value, operands | self.exits.get(&value).copied().unwrap_or_default()));
                op.blocks().for_each(|inner| self.block(inner));
                self.open.pop();
                Set::NONE
            }
            Op::Break(target) => self.leave(self.open.iter().position(|&(open, _)| open == target)),
            Op::Return(_) | Op::Intrinsic(Intrinsic::Exit, _) => self.leave(None),
            Op::Binary(Binary::Divide | Binary::Remainder, _, divisor) => {
                let set = self.of(divisor);
                *self.found.divisors.entry(self.function[value].span).or_default() |= set;
                operands
            }
            _ if op.is_pure() => operands,
            _ => self.effect(value, operands),
        }
    }

    /// A jump to the end of the construct at this depth, or of the kernel.
    fn leave(&mut self, depth: Option<usize>) -> Set {
        let set = self.control_from(depth.unwrap_or(0));
        for (open, rest) in self.open.iter_mut().skip(depth.unwrap_or(0)) {
            match self.function[*open].op {
                Op::Loop { .. } => self.has_grown |= grow(self.exits.entry(*open).or_default(), set),
                Op::If { .. } => continue,
                _ => {}
            }
            *rest |= set;
        }
        self.returns |= if depth.is_none() { set } else { Set::NONE };
        Set::NONE
    }

    fn effect(&mut self, value: Value, operands: Set) -> Set {
        let inst = &self.function[value];
        let (mut reads, mut writes, mut unseen) = (Vec::new(), Vec::new(), Set::NONE);
        let mut address = Set::NONE;
        match inst.op {
            Op::Load { address: from, access, .. } if access.is_signal() => address = self.of(from),
            Op::Load { address: from, .. } => reads.push(from),
            Op::Store { address: to, .. } | Op::Atomic { address: to, .. } => writes.push(to),
            Op::Copy { to, from, bytes, .. } => {
                (reads, writes, address) = (vec![from], vec![to], self.of(bytes))
            }
            Op::Fill { to, bytes, .. } => (writes, address) = (vec![to], self.of(bytes)),
            Op::Subscript { .. } => address = operands,
            Op::Intrinsic(intrinsic, ref all) => {
                // A barrier holds none of the data that lies around it.
                let reads_data = !matches!(intrinsic, Intrinsic::Mbarrier(_));
                for (operand, role) in intrinsic.effects().roles(all) {
                    reads.extend((reads_data && role.reads()).then_some(operand));
                    writes.extend(role.writes().then_some(operand));
                }
                if intrinsic.effects().beyond != Beyond::Nothing
                    || matches!(intrinsic, Intrinsic::Texture { .. })
                {
                    unseen = self.seeds.all_data;
                }
                if intrinsic.sync() == Sync::Pipeline {
                    address = operands;
                }
            }
            Op::Call { .. } | Op::CallIndirect { .. } => {
                (unseen, address) = (self.seeds.all_data, operands | self.seeds.all_data);
                self.store(Origin::Unknown, address, address);
            }
            _ => {}
        }
        address |= Set::union(reads.iter().chain(&writes).map(|&pointer| self.of(pointer)));
        let control = self.control_from(0) | self.returns;
        let result = operands | unseen | Set::union(reads.iter().map(|&pointer| self.load(pointer)));
        for &origin in writes.iter().flat_map(|&pointer| self.origins.of(pointer)) {
            self.store(origin, result | control, address | control);
        }
        let place = self.found.places.entry(inst.span).or_default();
        *place = Dependence {
            address: place.address | address,
            control: place.control | control,
            value: place.value | result,
        };
        self.found.steering |= address;
        if inst.op.sync().orders_memory() {
            self.found.order |= control | address;
        }
        result
    }

    fn store(&mut self, origin: Origin, value: Set, place: Set) {
        let cell = cell(self.program, origin);
        self.has_grown |= grow(self.found.stored.entry(cell).or_default(), value);
        *self.found.placed.entry(cell).or_default() |= place;
    }

    fn load(&self, pointer: Value) -> Set {
        let stored = |origin| self.found.stored.get(&cell(self.program, origin)).copied().unwrap_or_default();
        let any = || Set::union(self.found.stored.values().copied());
        let of = |&origin: &Origin| {
            let seed = match origin {
                Origin::Parameter(index) => self
                    .argument(index, opt::constant_offset(self.function, pointer).map(|(_, at)| at as u64)),
                Origin::Argument(index) => {
                    self.seeds.data.get(&(index as usize)).copied().unwrap_or_default()
                }
                Origin::Variable(id) if self.program.variables[id].space == Space::Shared => {
                    stored(Origin::Shared)
                }
                Origin::Variable(id) => self.seeds.variables.get(&id).copied().unwrap_or_default(),
                Origin::Loaded | Origin::Heap => self.seeds.all_data,
                Origin::Alloca => Set::NONE,
                Origin::Shared => any(),
                Origin::Unknown => self.seeds.all_data | any(),
            };
            seed | stored(origin) | stored(Origin::Unknown)
        };
        Set::union(self.origins.of(pointer).iter().map(of))
    }

    /// With no offset, all its scalars.
    fn argument(&self, index: u32, offset: Option<u64>) -> Set {
        let own = self.seeds.numbers.iter().filter(|number| number.0 == index as usize);
        let exact = own.clone().find(|number| Some(number.1) == offset);
        exact.map_or_else(|| Set::union(own.map(|number| number.2)), |number| number.2)
    }
}
