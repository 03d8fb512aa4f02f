//! The C++ side of an `asm` statement.

use ir::Scalar;
use syntax::ast::{Asm, AsmOperand};

use super::Val;
use crate::context::Sema;
use crate::ptx;
use crate::types::Ty;

impl<'a> Sema<'a> {
    /// An `"n"` operand is a constant expression, and may decide what the instruction is.
    fn asm_operand(&mut self, operand: &'a AsmOperand) -> Val {
        if operand.constraint == "n"
            && let Ok(number) = self.integer(&operand.value)
        {
            let value = self.body.builder.constant(Scalar::I64, number as u64);
            return self.scalar_val(Ty::LONG, value);
        }
        self.expr(&operand.value)
    }

    pub fn asm(&mut self, asm: &'a Asm) {
        let written = || asm.outputs.iter().chain(&asm.inputs);
        let values: Vec<_> = written().map(|operand| self.asm_operand(operand)).collect();
        let values: Vec<_> = values.into_iter().map(|value| self.unwrap_class(value)).collect();
        if let Some(why) = values.iter().find_map(|value| self.why_opaque(value.ty)) {
            self.unknown_call(why, &values);
            return;
        }
        if self.body.is_host
            || values.iter().any(|value| self.class_of(value.ty).is_some() || value.ty == Ty::VOID)
        {
            self.not_supported("this `asm` statement", &values);
            return;
        }
        let operands: Vec<_> = written()
            .zip(&values)
            .map(|(operand, value)| ptx::Operand {
                constraint: &operand.constraint,
                input: (!operand.constraint.starts_with('=')).then(|| {
                    if self.is_aggregate(value.ty) { self.rvalue(value.clone()) } else { self.load(value) }
                }),
                ty: self.scalar(value.ty),
            })
            .collect();
        let results =
            ptx::lower_statement(&mut self.body.builder, &mut self.body.asm_flags, &asm.template, &operands);
        for (target, result) in values.iter().zip(results) {
            self.store(target, result);
        }
    }
}
