//! What an instruction does to memory, and which accesses may meet.

use ir::{Beyond, Function, Op, Program, Scalar, Space, Sync, Value};
use smallvec::{SmallVec, smallvec};

use super::address::{Sum, Sums};
use crate::{Origin, Origins};

/// The bytes of one access.
#[derive(Clone, Copy, Debug)]
pub struct Touch {
    pub address: Value,
    /// None if it may reach anywhere in its object.
    pub bytes: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
pub enum Effect {
    Reads(Touch),
    Writes(Touch),
    /// Other threads may read and write shared and global memory here.
    Orders,
    /// Code that is not seen runs here.
    Anything,
}

/// A load or a store that the compiler is free to move, merge or remove.
#[derive(Clone, Copy, Debug)]
pub struct Plain {
    pub value: Value,
    pub address: Value,
    pub is_store: bool,
    pub ty: Scalar,
    pub count: u32,
    pub align: u32,
}

impl Plain {
    pub fn of(function: &Function, value: Value) -> Option<Plain> {
        let (address, is_store, ty, count, access) = match function[value].op {
            Op::Load { address, count, access } => (address, false, function[value].ty, count, access),
            Op::Store { address, ref values, access } => {
                (address, true, function[*values.first()?].ty, values.len() as u32, access)
            }
            _ => return None,
        };
        (access.is_plain() && ty.size() > 0).then_some(Plain {
            value,
            address,
            is_store,
            ty,
            count,
            align: access.align,
        })
    }

    pub fn bytes(&self) -> u32 {
        self.ty.size() * self.count
    }

    pub fn touch(&self) -> Touch {
        Touch { address: self.address, bytes: Some(self.bytes()) }
    }
}

/// Those of the instruction itself, not of the blocks that it holds.
pub fn effects(function: &Function, value: Value) -> SmallVec<[Effect; 2]> {
    use Effect::*;
    let whole = |address| Touch { address, bytes: None };
    let sized = |address, ty: Scalar, count: u32| Touch {
        address,
        bytes: Some(ty.size() * count).filter(|&n| n > 0),
    };
    let inst = &function[value];
    let mut all: SmallVec<[Effect; 2]> = match inst.op {
        Op::Load { address, count, .. } => smallvec![Reads(sized(address, inst.ty, count))],
        Op::Store { address, ref values, .. } => {
            let ty = values.first().map_or(Scalar::Void, |&first| function[first].ty);
            smallvec![Writes(sized(address, ty, values.len() as u32))]
        }
        Op::Copy { to, from, .. } => smallvec![Reads(whole(from)), Writes(whole(to))],
        Op::Fill { to, .. } => smallvec![Writes(whole(to))],
        Op::Atomic { address, .. } => smallvec![Reads(whole(address)), Writes(whole(address))],
        Op::Intrinsic(intrinsic, ref operands) => {
            let stated = intrinsic.effects();
            let pointers = stated.roles(operands).filter(|&(operand, _)| function[operand].ty == Scalar::Ptr);
            let through = pointers.flat_map(|(pointer, role)| {
                [
                    role.reads().then_some(Reads(whole(pointer))),
                    role.writes().then_some(Writes(whole(pointer))),
                ]
            });
            let beyond = match stated.beyond {
                Beyond::Nothing => None,
                Beyond::Described => Some(Orders),
                Beyond::Anything => Some(Anything),
            };
            through.chain([beyond]).flatten().collect()
        }
        Op::Launch { .. } => smallvec![Anything],
        _ => SmallVec::new(),
    };
    match inst.op.sync() {
        Sync::Unknown => all.push(Anything),
        sync => all.extend(sync.orders_memory().then_some(Orders)),
    }
    all
}

/// Each effect in a block, at any depth, with its instruction.
pub fn effects_within(function: &Function, block: &[Value]) -> Vec<(Value, Effect)> {
    let mut all = Vec::new();
    function.walk(block, &mut |value, _| {
        all.extend(effects(function, value).into_iter().map(|effect| (value, effect)))
    });
    all
}

/// What is known of a function's addresses.
pub struct Memory<'a> {
    pub program: &'a Program,
    pub origins: Origins,
    pub sums: Sums,
    is_restrict: Vec<bool>,
}

impl<'a> Memory<'a> {
    pub fn new(program: &'a Program, function: &Function) -> Memory<'a> {
        let is_restrict = function.parameters.iter().map(|parameter| parameter.is_restrict).collect();
        Memory { program, origins: Origins::new(program, function), sums: Sums::default(), is_restrict }
    }

    pub fn space(&self, address: Value) -> Option<Space> {
        self.origins.space(self.program, address)
    }

    /// Whether it is in shared or global memory, where accesses have a cost that is counted.
    pub fn is_counted(&self, address: Value) -> bool {
        matches!(self.space(address), Some(Space::Shared | Space::Global))
    }

    pub fn sum(&mut self, function: &Function, address: Value) -> Sum {
        self.sums.of(function, address)
    }

    /// Whether two accesses surely cover the same scalars.
    pub fn is_same(&mut self, function: &Function, a: Plain, b: Plain) -> bool {
        (a.ty, a.count) == (b.ty, b.count) && self.sum(function, a.address) == self.sum(function, b.address)
    }

    pub fn may_write(&mut self, function: &Function, effect: Effect, touch: Touch) -> bool {
        !matches!(effect, Effect::Reads(_)) && self.may_touch(function, effect, touch)
    }

    pub fn may_touch(&mut self, function: &Function, effect: Effect, touch: Touch) -> bool {
        match effect {
            Effect::Reads(other) | Effect::Writes(other) => self.may_overlap(function, other, touch),
            Effect::Orders => self.space(touch.address) != Some(Space::Local),
            Effect::Anything => true,
        }
    }

    fn may_overlap(&mut self, function: &Function, a: Touch, b: Touch) -> bool {
        let (xs, ys) = (self.origins.of(a.address), self.origins.of(b.address));
        if !xs.is_empty() && !ys.is_empty() && !xs.iter().any(|&x| ys.iter().any(|&y| self.may_be_one(x, y)))
        {
            return false;
        }
        let (Some(a_bytes), Some(b_bytes)) = (a.bytes, b.bytes) else { return true };
        let (a, b) = (self.sum(function, a.address), self.sum(function, b.address));
        let distance = b.offset.wrapping_sub(a.offset);
        a.base != b.base || (-i64::from(b_bytes) < distance && distance < i64::from(a_bytes))
    }

    fn may_be_one(&self, x: Origin, y: Origin) -> bool {
        let is_restrict =
            |origin| matches!(origin, Origin::Argument(n) if self.is_restrict.get(n as usize) == Some(&true));
        let is_dynamic = |variable: ir::VariableId| self.program.variables[variable].is_dynamic;
        match (x, y) {
            _ if x == y => true,
            (Origin::Unknown, _) | (_, Origin::Unknown) => true,
            (Origin::Variable(a), Origin::Variable(b)) => is_dynamic(a) && is_dynamic(b),
            _ => !is_restrict(x) && !is_restrict(y) && x.space(self.program) == y.space(self.program),
        }
    }
}
