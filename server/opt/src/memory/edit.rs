//! Small changes to a function in place.

use ir::{Block, Function, Inst, Op, Scalar, Value};
use rustc_hash::FxHashMap;
use source::Span;

/// A new instruction, which is in no block yet.
pub fn make(function: &mut Function, op: Op, ty: Scalar, span: Span) -> Value {
    function.insts.alloc(Inst { op, ty, span })
}

/// Adds a new instruction to a block.
pub fn append(function: &mut Function, block: &mut Block, op: Op, ty: Scalar, span: Span) -> Value {
    let value = make(function, op, ty, span);
    block.push(value);
    value
}

/// Adds the computation of `address + bytes` to a block.
pub fn offset(function: &mut Function, block: &mut Block, address: Value, bytes: i64, span: Span) -> Value {
    if bytes == 0 {
        return address;
    }
    let index = append(function, block, Op::Const(bytes as u64), Scalar::I64, span);
    append(function, block, Op::Element { base: address, index, stride: 1 }, Scalar::Ptr, span)
}

/// Lets `change` rewrite every block, inner ones first.
pub fn each_block(function: &mut Function, change: &mut impl FnMut(&mut Function, &mut Block)) {
    let mut body = std::mem::take(&mut function.body);
    visit(function, &mut body, change);
    function.body = body;
}

fn visit(function: &mut Function, block: &mut Block, change: &mut impl FnMut(&mut Function, &mut Block)) {
    for &value in block.iter() {
        if function[value].op.blocks().next().is_some() {
            let mut op = std::mem::replace(&mut function[value].op, Op::Undefined);
            op.blocks_mut().for_each(|inner| visit(function, inner, change));
            function[value].op = op;
        }
    }
    change(function, block);
}

/// Puts each listed block in the place of its instruction.
pub fn substitute(function: &mut Function, mut blocks: FxHashMap<Value, Block>) {
    if !blocks.is_empty() {
        each_block(function, &mut |_, block| substitute_in(block, &mut blocks));
    }
}

pub fn substitute_in(block: &mut Block, blocks: &mut FxHashMap<Value, Block>) {
    for value in std::mem::take(block) {
        match blocks.remove(&value) {
            Some(replacement) => block.extend(replacement),
            None => block.push(value),
        }
    }
}

/// Copies an instruction with all that it holds. `copies` maps what was copied before, and learns
/// of these.
pub fn duplicate(function: &mut Function, value: Value, copies: &mut FxHashMap<Value, Value>) -> Value {
    let Inst { mut op, ty, span } = function[value].clone();
    let copy = make(function, Op::Undefined, ty, span);
    copies.insert(value, copy);
    op.map_operands(|operand| copies.get(&operand).copied().unwrap_or(operand));
    if let Op::Break(target) = &mut op {
        *target = copies.get(target).copied().unwrap_or(*target);
    }
    for inner in op.blocks_mut().flatten() {
        *inner = duplicate(function, *inner, copies);
    }
    function[copy].op = op;
    copy
}
