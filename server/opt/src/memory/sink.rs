//! Turns the load or store that ends both sides of a branch into one after it, and the load that starts both
//! into one before it. Lanes that take different sides then meet in one request.

use ir::{Block, Builtin, Function, Inst, Op, Register, Scalar, Space, Value};

use super::Merged;
use super::edit::{append, each_block};
use super::effects::{Memory, Plain};

/// Whether it joined any.
pub fn run(memory: &mut Memory, function: &mut Function, merged: &mut Vec<Merged>) -> bool {
    let before = merged.len();
    each_block(function, &mut |function, block| {
        for value in std::mem::take(block) {
            block.push(value);
            if let Op::If { condition, ref then, ref otherwise } = function[value].op
                && !then.is_empty()
                && !otherwise.is_empty()
                && !picks_callee(function, condition)
                && may_vary(memory, function, condition, &mut 32)
            {
                let mut sides = [then.clone(), otherwise.clone()];
                let mut tail = Block::new();
                let head = lift_first(memory, function, &mut sides, merged).unwrap_or_default();
                block.splice(block.len() - 1..block.len() - 1, head);
                while let Some(sunk) = sink_last(memory, function, &mut sides, merged) {
                    tail.splice(..0, sunk);
                }
                let [then, otherwise] = sides;
                function[value].op = Op::If { condition, then, otherwise };
                block.extend(tail);
            }
        }
    });
    merged.len() > before
}

/// Where all lanes go the same way, sinking changes no count, and would only hide which side ran.
fn may_vary(memory: &Memory, function: &Function, value: Value, budget: &mut u32) -> bool {
    *budget = budget.saturating_sub(1);
    let op = &function[value].op;
    let mut varies = *budget == 0
        || match *op {
            // Lanes that read one address get one value, unless each has its own copy of it.
            Op::Load { address, .. } => memory.space(address).is_none_or(|space| space == Space::Local),
            Op::Builtin(Builtin::ThreadIdx(_) | Builtin::LaneId) => true,
            _ => !op.is_pure(),
        };
    op.for_each_operand(|operand| varies = varies || may_vary(memory, function, operand, budget));
    varies
}

/// The sides of such a branch stand for the targets of a call through a pointer, which are compiled apart.
fn picks_callee(function: &Function, condition: Value) -> bool {
    let is_function = |value: Value| matches!(function[value].op, Op::FunctionAddress(_));
    matches!(function[condition].op, Op::Compare(_, a, b) if is_function(a) || is_function(b))
}

/// If both sides start by reading the same bytes, as in `odd ? a[i] : -a[i]`, gives the instructions that do
/// so before the branch.
fn lift_first(
    memory: &mut Memory,
    function: &mut Function,
    sides: &mut [Block; 2],
    merged: &mut Vec<Merged>,
) -> Option<Block> {
    let first = |side: &Block| {
        let at = side.iter().position(|&value| !function[value].op.is_pure())?;
        Some((at, Plain::of(function, side[at]).filter(|access| !access.is_store && access.count == 1)?))
    };
    let ((at, a), (_, b)) = (first(&sides[0])?, first(&sides[1])?);
    if !memory.is_counted(a.address) || !memory.is_same(function, a, b) {
        return None;
    }
    let (mut head, span) = (Block::from_iter(sides[0].drain(..=at)), function[a.value].span);
    let register = function.registers.alloc(a.ty);
    append(function, &mut head, Op::Set(register, a.value), Scalar::Void, span);
    function[b.value].op = Op::Get(register);
    merged.push((function[b.value].span, span));
    Some(head)
}

/// The access that ends a side. For a load, also the one `Set` that takes its value out.
struct Last {
    access: Plain,
    result: Option<(Value, Register)>,
}

fn last(function: &Function, side: &[Value]) -> Option<Last> {
    let at = side
        .iter()
        .rposition(|&value| !function[value].op.is_pure() && !matches!(function[value].op, Op::Set(..)))?;
    let access = Plain::of(function, side[at])?;
    if access.is_store {
        return Some(Last { access, result: None });
    }
    let mut users = Vec::new();
    for &user in &side[at..] {
        function[user].op.for_each_operand(|operand| users.extend((operand == access.value).then_some(user)));
    }
    match users[..] {
        [user] => match function[user].op {
            Op::Set(register, _) => Some(Last { access, result: Some((user, register)) }),
            _ => None,
        },
        _ => None,
    }
}

/// nvcc joins any two loads. It joins stores to one place, and stores to one array of the same value or of
/// elements of one other array. In global memory it also joins stores of two constants.
fn stores_join(memory: &mut Memory, function: &Function, [a, b]: [Plain; 2]) -> bool {
    if memory.is_same(function, a, b) {
        return true;
    }
    let is_one_array = |a: Value, b: Value| function.root(a) == function.root(b);
    let is_global = memory.space(a.address) == Some(Space::Global);
    let are_alike = |(&x, &y): (&Value, &Value)| match (&function[x].op, &function[y].op) {
        (a, b) if x == y || (a == b && a.is_pure()) => true,
        (&Op::Load { address: x, .. }, &Op::Load { address: y, .. }) => is_one_array(x, y),
        (Op::Const(_), Op::Const(_)) => is_global,
        _ => false,
    };
    match (&function[a.value].op, &function[b.value].op) {
        (Op::Store { values: xs, .. }, Op::Store { values: ys, .. }) => {
            is_one_array(a.address, b.address) && xs.iter().zip(ys).all(are_alike)
        }
        _ => false,
    }
}

/// Takes the last access out of both sides, and gives the instructions that replace them.
fn sink_last(
    memory: &mut Memory,
    function: &mut Function,
    sides: &mut [Block; 2],
    merged: &mut Vec<Merged>,
) -> Option<Block> {
    let [a, b] = [last(function, &sides[0])?, last(function, &sides[1])?];
    let kind = |last: &Last| {
        let Plain { is_store, ty, count, address, .. } = last.access;
        (is_store, ty, count, memory.space(address), last.result.map(|(_, register)| register))
    };
    let operands = [a.access.value, b.access.value].map(|access| {
        let mut operands = Vec::new();
        function[access].op.for_each_operand(|operand| operands.push(operand));
        operands
    });
    let types = |side: usize| operands[side].iter().map(|&operand| function[operand].ty);
    if kind(&a) != kind(&b) || !memory.is_counted(a.access.address) || !types(0).eq(types(1)) {
        return None;
    }
    if a.access.is_store && !stores_join(memory, function, [a.access, b.access]) {
        return None;
    }
    for (side, last) in sides.iter_mut().zip([&a, &b]) {
        side.retain(|&value| value != last.access.value && Some(value) != last.result.map(|(set, _)| set));
    }

    // The compiler reports it where the sides join, which is nearest to the later one.
    let mut spans = [a.access.value, b.access.value].map(|access| function[access].span);
    spans.sort();
    let [earlier, span] = spans;
    let mut tail = Block::new();
    let mut op = function[a.access.value].op.clone();
    let mut others = operands[1].iter();
    op.map_operands(|first| {
        let second = others.next().copied().unwrap_or(first);
        if first == second {
            return first;
        }
        let ty = function[first].ty;
        let register = function.registers.alloc(ty);
        for (side, value) in sides.iter_mut().zip([first, second]) {
            append(function, side, Op::Set(register, value), Scalar::Void, span);
        }
        append(function, &mut tail, Op::Get(register), ty, span)
    });
    if let Op::Load { access, .. } | Op::Store { access, .. } = &mut op {
        access.align = a.access.align.min(b.access.align);
    }
    function[a.access.value] = Inst { op, ty: function[a.access.value].ty, span };
    tail.push(a.access.value);
    tail.extend(a.result.map(|(set, _)| set));
    merged.push((earlier, span));
    Some(tail)
}
