//! Template parameters, concepts and constraints.

use super::path::Context;
use super::{ANGLES, BRACES, Parser, Res};
use crate::ast::{
    DeclKind, Expr, Path, Requirement, Requires, TemplateArg, TemplateParam, TemplateParamKind,
};
use crate::split::{Meaning, constraint_end};

impl Parser<'_> {
    /// Declares each in the current scope.
    pub(super) fn template_params(&mut self) -> Res<Vec<TemplateParam>> {
        self.list(ANGLES, Self::template_param)
    }

    fn template_param(&mut self) -> Res<TemplateParam> {
        let start = self.at;
        let is_template = self.eat("template");
        if is_template {
            self.scoped(Self::template_params)?;
        }
        let after_name = if self.stream.is_identifier(self.at + 1) { 2 } else { 1 };
        let has_keyword = matches!(self.text(), "class" | "typename")
            && matches!(self.ahead(after_name), "," | ">" | "=" | "...");
        self.at += usize::from(has_keyword);
        let concept = if has_keyword { None } else { self.attempt(Self::concept_of_type)? };
        if !has_keyword && concept.is_none() {
            let param = self.param()?;
            return Ok(TemplateParam {
                name: param.name,
                kind: TemplateParamKind::Value(param.ty),
                concept: param.concept,
                default: param.default.map(TemplateArg::Expr),
                is_pack: param.is_pack,
                span: param.span,
            });
        }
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
        Ok(TemplateParam { name, kind, concept, default, is_pack, span: self.span_from(start) })
    }

    /// A concept that stands in place of `typename`.
    fn concept_of_type(&mut self) -> Res<Box<Path>> {
        let path = self.path(Context::Declaration)?;
        let is_concept = self.path_meaning(&path) == Meaning::Concept && self.text() != "auto";
        if is_concept { Ok(Box::new(path)) } else { self.expected("a concept") }
    }

    pub(super) fn is_at_concept(&self) -> bool {
        self.text() == "concept" && self.ahead(2) == "="
    }

    pub(super) fn concept(&mut self) -> Res<DeclKind> {
        self.at += 1;
        let name = self.identifier()?;
        self.expect("=")?;
        Ok(DeclKind::Concept(name, self.assignment()?))
    }

    /// A `requires` clause, if one is here.
    pub(super) fn requires_clause(&mut self) -> Res<Option<Expr>> {
        if !self.eat("requires") {
            return Ok(None);
        }
        let tokens = self.at..constraint_end(self.stream, self.at..self.end);
        self.whole(tokens, |parser| parser.nested(|parser| parser.binary(1))).map(Some)
    }

    /// `requires (T a) { .. }`, as an expression.
    pub(super) fn requires_expression(&mut self) -> Res<Requires> {
        self.at += 1;
        let params = if self.text() == "(" { self.params()?.list } else { Vec::new() };
        self.declare_params(&params);
        let requirements = self.bracketed(BRACES, |parser| {
            let mut requirements = Vec::new();
            while parser.text() != "}" {
                requirements.push(parser.requirement()?);
                parser.expect(";")?;
            }
            Ok(requirements)
        })?;
        Ok(Requires { params, requirements })
    }

    fn requirement(&mut self) -> Res<Requirement> {
        let as_type = |parser: &mut Self| match (parser.base_type()?, parser.text()) {
            (ty, ";") => Ok(ty),
            _ => parser.expected("a type"),
        };
        if self.text() == "typename"
            && let Some(ty) = self.attempt(as_type)?
        {
            return Ok(Requirement::Type(ty));
        }
        if self.eat("requires") {
            return self.assignment().map(Requirement::Holds);
        }
        let expr =
            if self.text() == "{" { self.bracketed(BRACES, Self::expression)? } else { self.expression()? };
        let is_noexcept = self.eat("noexcept");
        let concept = self.eat("->").then(|| self.path(Context::Declaration).map(Box::new)).transpose()?;
        Ok(Requirement::Valid { expr, is_noexcept, concept })
    }
}
