//! Inline assembly.

use super::{PARENS, Parser, Res};
use crate::ast::{Asm, AsmOperand};
use crate::token::Kind;

impl Parser<'_> {
    pub(super) fn asm(&mut self) -> Res<Asm> {
        self.at += 1;
        let is_volatile = self.eat("volatile") || self.eat("__volatile__") || self.eat("__volatile");
        self.bracketed(PARENS, |parser| {
            let template = parser.string()?;
            let mut asm =
                Asm { is_volatile, template, outputs: Vec::new(), inputs: Vec::new(), clobbers: Vec::new() };
            let mut section = 0;
            loop {
                match parser.text() {
                    separator @ (":" | "::" | ",") => {
                        section += separator.matches(':').count();
                        parser.at += 1;
                    }
                    _ if parser.token().is_none_or(|token| token.kind != Kind::String) => return Ok(asm),
                    _ if section == 1 => asm.outputs.push(parser.asm_operand()?),
                    _ if section == 2 => asm.inputs.push(parser.asm_operand()?),
                    _ => asm.clobbers.push(parser.string()?),
                }
            }
        })
    }

    fn asm_operand(&mut self) -> Res<AsmOperand> {
        Ok(AsmOperand { constraint: self.string()?, value: self.bracketed(PARENS, Self::expression)? })
    }
}
