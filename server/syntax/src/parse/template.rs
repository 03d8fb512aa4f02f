//! Template parameters and constraints.

use super::{ANGLES, Parser, Res};
use crate::ast::{TemplateArg, TemplateParam, TemplateParamKind};
use crate::split::Meaning;

impl Parser<'_> {
    /// Declares each in the current scope.
    pub(super) fn template_params(&mut self) -> Res<Vec<TemplateParam>> {
        let params = self.list(ANGLES, Self::template_param)?;
        if self.text() == "requires" {
            self.skip_constraint();
        }
        Ok(params)
    }

    fn template_param(&mut self) -> Res<TemplateParam> {
        let start = self.at;
        let is_template = self.eat("template");
        if is_template {
            self.scoped(Self::template_params)?;
        }
        let after_name = if self.stream.is_identifier(self.at + 1) { 2 } else { 1 };
        let is_type = matches!(self.text(), "class" | "typename")
            && matches!(self.ahead(after_name), "," | ">" | "=" | "...");
        if !is_type {
            let param = self.param()?;
            let (kind, default) = (TemplateParamKind::Value(param.ty), param.default.map(TemplateArg::Expr));
            return Ok(TemplateParam {
                name: param.name,
                kind,
                default,
                is_pack: param.is_pack,
                span: param.span,
            });
        }
        self.at += 1;
        let is_pack = self.eat("...");
        let name = self.identifier().ok();
        let default = self.eat("=").then(|| self.type_id().map(TemplateArg::Type)).transpose()?;
        let (kind, meaning) = match is_template {
            true => (TemplateParamKind::Template, Meaning::TypeTemplate),
            false => (TemplateParamKind::Type, Meaning::Type),
        };
        if let Some(name) = name {
            self.scopes.declare(name.name, meaning);
        }
        Ok(TemplateParam { name, kind, default, is_pack, span: self.span_from(start) })
    }

    /// Passes over a `requires` clause.
    pub(super) fn skip_constraint(&mut self) {
        while matches!(self.text(), "requires" | "&&" | "||" | "::") {
            self.at += 1;
            if self.eat("requires") && self.text() == "(" {
                self.skip();
            }
            self.skip();
            if self.text() == "<" {
                self.at = self.stream.after_angles(self.at, self.end).unwrap_or(self.at);
            }
        }
    }
}
