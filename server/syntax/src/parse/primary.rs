//! The operands of expressions.

use super::path::Context;
use super::{ANGLES, PARENS, Parser, Res};
use crate::ast::{CastKind, Expr, ExprKind, Path, PathRoot, Segment, Type, TypeKind};
use crate::token::{Kind, Token, Word};
use crate::{Name, literal};

fn takes_types(name: &str) -> bool {
    name.starts_with("__is_")
        || name.starts_with("__has_")
        || matches!(
            name,
            "noexcept" | "typeid" | "__builtin_offsetof" | "__builtin_bit_cast" | "__builtin_va_arg"
        )
}

impl Parser<'_> {
    pub(super) fn primary(&mut self) -> Res<Expr> {
        let start = self.at;
        let Some(token) = self.token() else { return self.expected("an expression") };
        if let Some(kind) = single_token(token) {
            self.at += 1;
            return Ok(Expr { kind, span: token.span });
        }
        let kind = match token.text() {
            "(" if self.ahead(1) == "{" => ExprKind::Block(Box::new(self.bracketed(PARENS, Self::block)?)),
            "(" => return self.bracketed(PARENS, Self::expression_or_fold),
            "[" => ExprKind::Lambda(Box::new(self.scoped(Self::lambda)?)),
            "requires" => ExprKind::Requires(Box::new(self.scoped(Self::requires_expression)?)),
            "static_cast" => self.named_cast(CastKind::Static)?,
            "reinterpret_cast" => self.named_cast(CastKind::Reinterpret)?,
            "const_cast" => self.named_cast(CastKind::Const)?,
            "dynamic_cast" => self.named_cast(CastKind::Dynamic)?,
            name if takes_types(name) && self.ahead(1) == "(" && !self.is_at_value() => {
                self.at += 1;
                ExprKind::TypeTrait(token.name, self.list(PARENS, Self::type_or_expression)?)
            }
            _ if token.kind == Kind::String => ExprKind::String(self.string()?),
            "decltype" if self.stream.text(self.stream.after(self.at + 1)) == "::" => return self.name(),
            "::" | "operator" => return self.name(),
            _ if token.is_identifier() => return self.name(),
            _ if matches!(self.word(), Word::Type | Word::TypeIntroducer) => {
                let ty = self.base_type()?;
                return self.construction(start, ty);
            }
            _ if token.kind == Kind::Number => return self.expected("a number that fits in 64 bits"),
            _ => return self.expected("an expression"),
        };
        Ok(self.finish(start, kind))
    }

    fn name(&mut self) -> Res<Expr> {
        let start = self.at;
        let path = Box::new(self.path(Context::Expression)?);
        if self.text() == "{" && !self.path_meaning(&path).is_value() {
            return self.construction(start, Type::new(TypeKind::Named(path), self.span_from(start)));
        }
        Ok(self.finish(start, ExprKind::Path(path)))
    }

    fn named_cast(&mut self, kind: CastKind) -> Res<ExprKind> {
        self.at += 1;
        let ty = self.bracketed(ANGLES, Self::type_id)?;
        Ok(ExprKind::Cast(kind, Box::new(ty), Box::new(self.bracketed(PARENS, Self::expression)?)))
    }

    /// One or more string literals, joined.
    pub(super) fn string(&mut self) -> Res<String> {
        let (start, mut text) = (self.at, String::new());
        while let Some(token) = self.token() {
            match token.kind {
                Kind::String => text += &literal::string(token.text()),
                // `PRIu64` and its like, from a header that is not read.
                Kind::Word if self.at > start && token.text().starts_with("PRI") => {
                    text += if token.text().ends_with("64") { "ll" } else { "" };
                    text += token.text().get(3..4).unwrap_or("");
                }
                _ => break,
            }
            self.at += 1;
        }
        if self.at > start { Ok(text) } else { self.expected("a string") }
    }
}

/// `2_c` comes as `operator""_c(2)`.
fn user_literal(token: &Token) -> Option<ExprKind> {
    let (digits, suffix) = token.text().split_once('_')?;
    let (name, span) = (Name::new(&format!("operator\"\"_{suffix}")), token.span);
    let last = Segment { name, args: None, span };
    let path = Path { root: PathRoot::Relative, qualifiers: Vec::new(), last, span };
    let callee = Expr { kind: ExprKind::Path(Box::new(path)), span };
    Some(ExprKind::Call(Box::new(callee), vec![Expr { kind: literal::number(digits)?, span }]))
}

fn single_token(token: &Token) -> Option<ExprKind> {
    Some(match token.text() {
        text if token.kind == Kind::Number => literal::number(text).or_else(|| user_literal(token))?,
        text if token.kind == Kind::Char => ExprKind::Char(literal::character(text)),
        "true" => ExprKind::Bool(true),
        "false" => ExprKind::Bool(false),
        "nullptr" | "__null" => ExprKind::Nullptr,
        "this" => ExprKind::This,
        name @ ("__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__") => ExprKind::String(name.into()),
        _ => return None,
    })
}
