//! Operators, by precedence.

use super::path::Context;
use super::{BRACES, PARENS, Parser, Res, SQUARE};
use crate::ast::{
    BinaryOp, CastKind, Expr, ExprKind, FoldOp, Initializer, Launch, New, TemplateArg, Type, TypeKind,
    UnaryOp,
};
use crate::split::{Meaning, operator_name};
use crate::token::{Kind, Spacing, Word};

/// With its precedence: the higher binds tighter.
fn binary_operator(text: &str) -> Option<(BinaryOp, u8)> {
    Some(match text {
        "*" => (BinaryOp::Mul, 11),
        "/" => (BinaryOp::Div, 11),
        "%" => (BinaryOp::Rem, 11),
        "+" => (BinaryOp::Add, 10),
        "-" => (BinaryOp::Sub, 10),
        "<<" => (BinaryOp::Shl, 9),
        ">>" => (BinaryOp::Shr, 9),
        "<=>" => (BinaryOp::Order, 8),
        "<" => (BinaryOp::Lt, 7),
        "<=" => (BinaryOp::Le, 7),
        ">" => (BinaryOp::Gt, 7),
        ">=" => (BinaryOp::Ge, 7),
        "==" => (BinaryOp::Eq, 6),
        "!=" | "not_eq" => (BinaryOp::Ne, 6),
        "&" | "bitand" => (BinaryOp::BitAnd, 5),
        "^" | "xor" => (BinaryOp::BitXor, 4),
        "|" | "bitor" => (BinaryOp::BitOr, 3),
        "&&" | "and" => (BinaryOp::And, 2),
        "||" | "or" => (BinaryOp::Or, 1),
        "," => (BinaryOp::Comma, 0),
        _ => return None,
    })
}

/// The inner None is for a plain `=`.
fn assignment_operator(text: &str) -> Option<Option<BinaryOp>> {
    match text {
        "=" => Some(None),
        "+=" | "-=" | "*=" | "/=" | "%=" | "&=" | "|=" | "^=" | "<<=" | ">>=" => {
            binary_operator(&text[..text.len() - 1]).map(|(op, _)| Some(op))
        }
        _ => None,
    }
}

fn prefix_operator(text: &str) -> Option<UnaryOp> {
    Some(match text {
        "+" => UnaryOp::Plus,
        "-" => UnaryOp::Minus,
        "!" | "not" => UnaryOp::Not,
        "~" | "compl" => UnaryOp::Complement,
        "*" => UnaryOp::Deref,
        "&" => UnaryOp::AddressOf,
        "++" => UnaryOp::PreIncrement,
        "--" => UnaryOp::PreDecrement,
        _ => return None,
    })
}

impl Parser<'_> {
    pub(super) fn finish(&self, start: usize, kind: ExprKind) -> Expr {
        Expr { kind, span: self.span_from(start) }
    }

    pub(super) fn expression(&mut self) -> Res<Expr> {
        let start = self.at;
        let mut left = self.assignment()?;
        while self.text() == "," && self.ahead(1) != "..." {
            self.at += 1;
            self.lengthen_chain()?;
            let right = self.assignment()?;
            left = self.finish(start, ExprKind::Binary(BinaryOp::Comma, Box::new(left), Box::new(right)));
        }
        Ok(left)
    }

    /// An expression without a comma operator, or a braced list.
    pub(super) fn assignment(&mut self) -> Res<Expr> {
        let start = self.at;
        if self.text() == "{" {
            let elements = self.list(BRACES, Self::element)?;
            return Ok(self.finish(start, ExprKind::List(elements)));
        }
        if self.eat("throw") {
            let thrown = self.is_at_expression().then(|| self.nested(Self::assignment)).transpose()?;
            return Ok(self.finish(start, ExprKind::Throw(thrown.map(Box::new))));
        }
        let left = self.binary(1)?;
        if self.text() == "?" {
            return self.conditional(start, left);
        }
        let Some(op) = assignment_operator(self.text()).filter(|_| self.ahead(1) != "...") else {
            return Ok(left);
        };
        self.at += 1;
        let right = self.nested(Self::assignment)?;
        Ok(self.finish(start, ExprKind::Assign(op, Box::new(left), Box::new(right))))
    }

    fn conditional(&mut self, start: usize, test: Expr) -> Res<Expr> {
        let then = self.bracketed(["?", ":"], Self::expression)?;
        self.lengthen_chain()?;
        let otherwise = self.assignment()?;
        Ok(self.finish(start, ExprKind::Conditional(Box::new(test), Box::new(then), Box::new(otherwise))))
    }

    /// The parentheses after `decltype`, and what they hold.
    pub(super) fn decltype_operand(&mut self) -> Res<Box<Expr>> {
        let start = self.at + 1;
        let is_enclosed = self.ahead(1) == "(" && self.stream.after(start) + 1 == self.stream.after(self.at);
        let operand = Box::new(self.bracketed(PARENS, Self::expression)?);
        Ok(match operand.kind {
            ExprKind::Path(_) | ExprKind::Member { .. } if is_enclosed => {
                Box::new(Expr { span: operand.span, kind: ExprKind::Parenthesised(operand) })
            }
            _ => operand,
        })
    }

    /// An element of a list of arguments or initialisers.
    pub(super) fn element(&mut self) -> Res<Expr> {
        let start = self.at;
        if self.eat(".") {
            let member = self.identifier()?;
            self.eat("=");
            let value = self.nested(Self::assignment)?;
            return Ok(self.finish(start, ExprKind::Designated(member, Box::new(value))));
        }
        if self.text() == "[" && self.stream.text(self.stream.after(self.at)) == "=" {
            let index = self.bracketed(SQUARE, Self::expression)?;
            self.at += 1;
            let value = self.nested(Self::assignment)?;
            return Ok(self.finish(start, ExprKind::Placed(Box::new(index), Box::new(value))));
        }
        let value = self.assignment()?;
        Ok(if self.eat("...") { self.finish(start, ExprKind::Pack(Box::new(value))) } else { value })
    }

    /// The operator here, its precedence and its length in tokens.
    fn operator(&self) -> Option<(BinaryOp, u8, usize)> {
        let is_shift = self.text() == ">"
            && self.ahead(1) == ">"
            && self.stream.tokens[self.at + 1].spacing == Spacing::Joined;
        if self.text() == ">" && self.in_angles {
            return None;
        }
        let (op, precedence) = binary_operator(if is_shift { ">>" } else { self.text() })?;
        Some((op, precedence, 1 + usize::from(is_shift)))
    }

    /// Operators that bind at least as tightly as `least`.
    pub(super) fn binary(&mut self, least: u8) -> Res<Expr> {
        let (start, outer) = (self.at, self.chain);
        let mut left = self.member_pointers()?;
        while let Some((op, precedence, length)) = self.operator() {
            if precedence < least || self.ahead(length) == "..." {
                break;
            }
            self.at += length;
            // The operands stand side by side in the tree, so only the deeper one counts.
            let left_chain = std::mem::replace(&mut self.chain, outer);
            let right = self.binary(precedence + 1)?;
            self.chain = self.chain.max(left_chain);
            self.lengthen_chain()?;
            left = self.finish(start, ExprKind::Binary(op, Box::new(left), Box::new(right)));
        }
        Ok(left)
    }

    fn member_pointers(&mut self) -> Res<Expr> {
        let start = self.at;
        let mut left = self.unary()?;
        while let text @ (".*" | "->*") = self.text()
            && self.ahead(1) != "..."
        {
            self.at += 1;
            self.lengthen_chain()?;
            let (object, pointer) = (Box::new(left), Box::new(self.unary()?));
            left = self.finish(start, ExprKind::MemberPointer { object, pointer, is_arrow: text == "->*" });
        }
        Ok(left)
    }

    /// What stands between parentheses: an expression or a fold.
    pub(super) fn expression_or_fold(&mut self) -> Res<Expr> {
        let start = self.at;
        let left = (self.text() != "...").then(|| self.expression()).transpose()?;
        match (left, self.fold_operator()) {
            (Some(expr), None) => Ok(expr),
            (left, first) => {
                self.expect("...")?;
                let second = self.fold_operator();
                let right = second.map(|_| self.unary()).transpose()?;
                let Some(op) = first.or(second) else { return self.expected("an operator") };
                Ok(self.finish(
                    start,
                    ExprKind::Fold { op, left: left.map(Box::new), right: right.map(Box::new) },
                ))
            }
        }
    }

    fn fold_operator(&mut self) -> Option<FoldOp> {
        let (op, length) = match (self.operator(), self.text()) {
            (Some((op, _, length)), _) => (FoldOp::Binary(op), length),
            (None, text @ (".*" | "->*")) => (FoldOp::MemberPointer { is_arrow: text == "->*" }, 1),
            (None, text) => (FoldOp::Assign(assignment_operator(text)?), 1),
        };
        self.at += length;
        Some(op)
    }

    pub(super) fn is_at_expression(&self) -> bool {
        self.is_at_operand()
            || prefix_operator(self.text()).is_some()
            || matches!(self.text(), "(" | "[" | "::")
    }

    /// At a token that can begin an expression, but can't continue one.
    fn is_at_operand(&self) -> bool {
        self.token().is_some_and(|token| match token.kind {
            Kind::Punct => matches!(token.text(), "!" | "~"),
            _ => binary_operator(token.text()).is_none(),
        })
    }

    fn unary(&mut self) -> Res<Expr> {
        let start = self.at;
        if let Some(op) = prefix_operator(self.text()) {
            self.at += 1;
            let operand = self.nested(Self::unary)?;
            return Ok(self.finish(start, ExprKind::Unary(op, Box::new(operand))));
        }
        self.at += usize::from(self.text() == "::" && matches!(self.ahead(1), "new" | "delete"));
        let kind = match self.text() {
            "sizeof" if self.ahead(1) == "..." => {
                self.at += 2;
                ExprKind::SizeofPack(self.bracketed(PARENS, Self::identifier)?)
            }
            "sizeof" => ExprKind::Sizeof(self.size_operand()?),
            "alignof" | "__alignof__" | "__alignof" => ExprKind::Alignof(self.size_operand()?),
            "new" => self.new_expression()?,
            "delete" => {
                self.at += if self.ahead(1) == "[" { 3 } else { 1 };
                ExprKind::Delete(Box::new(self.nested(Self::unary)?))
            }
            "__extension__" => {
                self.at += 1;
                return self.nested(Self::unary);
            }
            "(" => match self.attempt(Self::cast_type)? {
                Some(ty) if self.text() == "{" => {
                    let literal = self.construction(start, ty)?;
                    return self.postfix(start, literal);
                }
                Some(ty) => {
                    ExprKind::Cast(CastKind::CStyle, Box::new(ty), Box::new(self.nested(Self::unary)?))
                }
                None => return self.primary().and_then(|operand| self.postfix(start, operand)),
            },
            _ => return self.primary().and_then(|operand| self.postfix(start, operand)),
        };
        Ok(self.finish(start, kind))
    }

    /// `(type)`, if it is a cast.
    fn cast_type(&mut self) -> Res<Type> {
        let ty = self.bracketed(PARENS, |parser| match parser.may_be_at_type() {
            true => parser.type_id(),
            false => parser.expected("a type"),
        })?;
        let is_cast = match &ty.kind {
            TypeKind::Function(_) => false,
            _ if self.text() == "{" => true,
            TypeKind::Array(..) => false,
            TypeKind::Named(path) if !self.is_surely_type(&ty) => {
                // A name from a missing header. Before `*`, `&`, `+` or `-`, only its spelling can tell.
                let is_spelled_as_type = path.last.name.as_str().ends_with("_t") || path.last.name == "type";
                self.path_meaning(path) == Meaning::Unknown
                    && (self.is_at_operand()
                        || (self.text() == "(" && self.ahead(1) != ")")
                        || (is_spelled_as_type && self.is_at_expression()))
            }
            _ => self.is_at_expression(),
        };
        if is_cast { Ok(ty) } else { self.expected("a cast") }
    }

    fn size_operand(&mut self) -> Res<Box<TemplateArg>> {
        self.at += 1;
        let is_parenthesised =
            self.text() == "(" && !matches!(self.stream.text(self.stream.after(self.at)), "[" | "." | "->");
        Ok(Box::new(match is_parenthesised {
            true => self.bracketed(PARENS, Self::type_or_expression)?,
            false => TemplateArg::Expr(self.nested(Self::unary)?),
        }))
    }

    fn new_expression(&mut self) -> Res<ExprKind> {
        self.at += 1;
        let after_group = self.stream.after(self.at);
        let is_placed = self.text() == "("
            && (self.stream.word(after_group) != Word::Other || self.stream.text(after_group) == "::");
        let placement = if is_placed { self.list(PARENS, Self::element)? } else { Vec::new() };
        let ty = if self.text() == "(" {
            self.bracketed(PARENS, Self::type_id)?
        } else {
            self.type_without_parens()?
        };
        let init = matches!(self.text(), "(" | "{").then(|| self.arguments()).transpose()?;
        Ok(ExprKind::New(Box::new(New { placement, ty, init })))
    }

    /// `(a, b)` or `{a, b}`.
    pub(super) fn arguments(&mut self) -> Res<Initializer> {
        match self.text() {
            "{" => self.list(BRACES, Self::element).map(Initializer::Braces),
            _ => self.list(PARENS, Self::element).map(Initializer::Parens),
        }
    }

    pub(super) fn construction(&mut self, start: usize, ty: Type) -> Res<Expr> {
        let init = self.arguments()?;
        Ok(self.finish(start, ExprKind::Construct(Box::new(ty), Box::new(init))))
    }

    fn postfix(&mut self, start: usize, mut operand: Expr) -> Res<Expr> {
        loop {
            let kind = match self.text() {
                "(" => ExprKind::Call(Box::new(operand), self.list(PARENS, Self::element)?),
                "[" => {
                    ExprKind::Index(Box::new(operand), Box::new(self.bracketed(SQUARE, Self::expression)?))
                }
                "." if self.ahead(1) == "operator"
                    && operator_name(self.stream, self.at + 1).0 == "operator" =>
                {
                    self.at += 2;
                    let ty = self.type_without_parens()?;
                    self.bracketed(PARENS, |_| Ok(()))?;
                    ExprKind::Cast(CastKind::Static, Box::new(ty), Box::new(operand))
                }
                text @ ("." | "->") => {
                    self.at += 1;
                    let member = Box::new(self.path(Context::Member)?);
                    ExprKind::Member { object: Box::new(operand), member, is_arrow: text == "->" }
                }
                text @ ("++" | "--") => {
                    self.at += 1;
                    let op = if text == "++" { UnaryOp::PostIncrement } else { UnaryOp::PostDecrement };
                    ExprKind::Unary(op, Box::new(operand))
                }
                "<<" | "<" if self.stream.is_launch(self.at) => self.launch(operand)?,
                _ => return Ok(operand),
            };
            self.lengthen_chain()?;
            operand = self.finish(start, kind);
        }
    }

    fn launch(&mut self, kernel: Expr) -> Res<ExprKind> {
        let stream = self.stream;
        let closes = |&at: &usize| (0..4).map(|offset| stream.text(at + offset)).eq([">", ">", ">", "("]);
        let Some(close) = stream.top_level(self.at + 2..self.end).find(closes) else {
            self.at += 2;
            return self.expected("`>>>(` after this");
        };
        let config = self.whole(self.at + 2..close, |parser| {
            let mut config = vec![parser.nested(Self::element)?];
            while parser.eat(",") {
                config.push(parser.nested(Self::element)?);
            }
            Ok(config)
        })?;
        self.at += 3;
        let args = self.list(PARENS, Self::element)?;
        Ok(ExprKind::Launch(Box::new(Launch { kernel, config, args })))
    }
}
