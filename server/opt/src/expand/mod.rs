//! The partial evaluator.

use ir::{Function, FunctionId, Op, Program};

use crate::prune::{Keep, sweep};
use crate::{Notes, Origins, Target};

pub(crate) fn device(program: &Program, function: FunctionId, _: &Target) -> (Function, Notes) {
    (host(program, function), Notes::default())
}

pub(crate) fn host(program: &Program, function: FunctionId) -> Function {
    let mut function = program.functions[function].clone();
    let origins = Origins::new(program, &function);
    sweep(program, &mut function, &origins, Keep::Accesses);
    function
}

pub(crate) fn constant(program: &Program, function: FunctionId, _: &[u64]) -> Option<u64> {
    let function = &program.functions[function];
    match function[*function.body.last()?].op {
        Op::Return(value) => function.constant(value?),
        _ => None,
    }
}
