//! The C++ side of an `asm` statement.

use std::borrow::Cow;

use ir::{Constant, Scalar};
use syntax::ast::{Asm, AsmOperand};

use super::Val;
use crate::context::Sema;
use crate::ptx;
use crate::templates::Arg;
use crate::types::{Field, Number, Ty};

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

    /// A `"C"` operand is a constant string, which becomes part of the instruction.
    fn asm_text(&mut self, operand: &'a AsmOperand) -> Option<String> {
        let constant =
            (operand.constraint == "C").then(|| self.constant(|sema| sema.expr(&operand.value)))?;
        let Arg::Value(_, Constant::Address(variable, start)) = constant else { return None };
        let data = self.program.variables[variable].initial.as_ref()?.iter();
        let letters =
            data.filter(|datum| datum.offset as i64 >= start).map_while(|datum| match datum.value {
                Constant::Bits(_, byte @ 1..) => Some(char::from(byte as u8)),
                _ => None,
            });
        Some(letters.collect())
    }

    /// The value of each register of an operand, with what follows the operand's number in its name.
    fn asm_registers(&mut self, operand: &'a AsmOperand) -> Vec<(&'static str, Val)> {
        let value = self.asm_operand(operand);
        if !operand.constraint.ends_with('q')
            || self.class_of(value.ty).is_none()
            || self.size_of(value.ty) != Ok(16)
        {
            return vec![("", self.unwrap_class(value))];
        }
        let half =
            |offset| Field { offset: Ok(offset), ..Field::new(None, Ty::of(Number::UnsignedLongLong)) };
        [("", 0), ("'", 8)].map(|(mark, offset)| (mark, self.part_of(value.clone(), &half(offset)))).into()
    }

    pub fn asm(&mut self, asm: &'a Asm) {
        let (mut template, mut registers, mut values) = (Cow::from(&asm.template), Vec::new(), Vec::new());
        for (number, operand) in asm.outputs.iter().chain(&asm.inputs).enumerate() {
            if let Some(text) = self.asm_text(operand) {
                template = spliced(&template, number, &text).into();
                continue;
            }
            for (mark, value) in self.asm_registers(operand) {
                registers.push((format!("%{number}{mark}"), operand));
                values.push(value);
            }
        }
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
        let operands: Vec<_> = (registers.into_iter().zip(&values))
            .map(|((register, operand), value)| ptx::Operand {
                register,
                constraint: &operand.constraint,
                input: (!operand.constraint.starts_with('=')).then(|| {
                    if self.is_aggregate(value.ty) { self.rvalue(value.clone()) } else { self.load(value) }
                }),
                ty: self.scalar(value.ty),
            })
            .collect();
        let results =
            ptx::lower_statement(&mut self.body.builder, &mut self.body.asm_flags, &template, &operands);
        for (target, result) in values.iter().zip(results) {
            self.store(target, result);
        }
    }
}

/// The template with `text` in place of each `%number`.
fn spliced(template: &str, number: usize, text: &str) -> String {
    let name = format!("%{number}");
    let mut pieces = template.split(&name);
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |before, after| {
        let is_longer_number = after.starts_with(|next: char| next.is_ascii_digit());
        before + if is_longer_number { &name } else { text } + after
    })
}
