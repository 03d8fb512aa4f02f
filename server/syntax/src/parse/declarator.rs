//! Declarators and parameter lists.

use super::decl::Place;
use super::path::Context;
use super::{PARENS, Parser, Res, SQUARE};
use crate::ast::{Builtin, Expr, ExprKind, Ident, Param, Path, Signature, Specifiers, Type, TypeKind};
use crate::limits;
use crate::split::{Meaning, is_macro_like};
use crate::token::Word;

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// Parentheses after the name hold parameters.
    Function,
    /// Parentheses after the name may hold an initialiser.
    Variable(Place),
    /// It may have a name.
    Parameter,
    /// It has no name.
    Abstract,
    /// Nor has it parentheses, as after `new` and `operator`.
    Simple,
}

pub struct Declarator {
    pub name: Option<Path>,
    pub ty: Type,
    pub is_pack: bool,
}

/// One step from the base type to the declared one.
enum Wrap {
    /// With a stand-in for its qualifiers.
    Pointer(Option<Box<Path>>, Type),
    Reference,
    RvalueReference,
    Array(Option<Box<Expr>>),
    /// Its result is `auto` unless it has a trailing return type.
    Function(Box<Signature>),
}

#[derive(Default)]
struct Shape {
    name: Option<Path>,
    is_pack: bool,
    wraps: Vec<Wrap>,
}

#[derive(Default)]
pub struct Params {
    pub list: Vec<Param>,
    is_variadic: bool,
}

fn apply(inner: Type, wrap: Wrap) -> Type {
    let span = inner.span;
    let kind = match wrap {
        Wrap::Pointer(None, qualified) => {
            return Type { kind: TypeKind::Pointer(Box::new(inner)), span, ..qualified };
        }
        Wrap::Pointer(Some(class), _) => TypeKind::MemberPointer { class, pointee: Box::new(inner) },
        Wrap::Reference => TypeKind::Reference(Box::new(inner)),
        Wrap::RvalueReference => TypeKind::RvalueReference(Box::new(inner)),
        Wrap::Array(length) => TypeKind::Array(Box::new(inner), length),
        Wrap::Function(mut signature) => {
            if matches!(signature.result.kind, TypeKind::Auto) {
                signature.result = inner;
            }
            TypeKind::Function(signature)
        }
    };
    Type::new(kind, span)
}

impl Parser<'_> {
    pub(super) fn type_id(&mut self) -> Res<Type> {
        self.abstract_type(Form::Abstract)
    }

    pub(super) fn type_without_parens(&mut self) -> Res<Type> {
        self.abstract_type(Form::Simple)
    }

    fn abstract_type(&mut self, form: Form) -> Res<Type> {
        let start = self.at;
        let base = self.base_type()?;
        let ty = self.declarator(base, form, &mut Specifiers::default())?.ty;
        Ok(Type { span: self.span_from(start), ..ty })
    }

    pub(super) fn declarator(
        &mut self,
        base: Type,
        form: Form,
        specifiers: &mut Specifiers,
    ) -> Res<Declarator> {
        let Shape { name, is_pack, wraps } = self.shape(form, specifiers)?;
        if wraps.len() > limits::NESTING {
            return self.past_limit("nesting", limits::NESTING);
        }
        Ok(Declarator { name, is_pack, ty: wraps.into_iter().fold(base, apply) })
    }

    fn shape(&mut self, form: Form, specifiers: &mut Specifiers) -> Res<Shape> {
        let mut wraps = Vec::new();
        while let Some(wrap) = self.pointer_operator(specifiers)? {
            wraps.push(wrap);
        }
        let is_named = !matches!(form, Form::Abstract | Form::Simple);
        let mut inner = Shape::default();
        let is_grouped = form != Form::Simple && self.is_at_group(form);
        if is_grouped {
            let form = if matches!(form, Form::Variable(_)) { Form::Function } else { form };
            inner = self.bracketed(PARENS, |parser| parser.shape(form, specifiers))?;
        } else if is_named {
            inner.is_pack = form == Form::Parameter && self.eat("...");
            if form != Form::Parameter || self.is_identifier() {
                inner.name = Some(self.path(Context::Declaration)?);
            }
        }
        let mut suffixes = Vec::new();
        loop {
            match self.text() {
                _ if is_named && self.attribute(specifiers)? => {}
                "[" => {
                    let length =
                        |parser: &mut Self| (parser.text() != "]").then(|| parser.expression()).transpose();
                    suffixes.push(Wrap::Array(self.bracketed(SQUARE, length)?.map(Box::new)));
                }
                "(" if form != Form::Simple && suffixes.is_empty() => {
                    let params = match form {
                        Form::Function | Form::Parameter => Some(self.params()?),
                        _ if is_grouped => self.attempt(Self::params)?,
                        _ => self.attempt(|parser| parser.evident_params(form))?,
                    };
                    let Some(params) = params else { break };
                    suffixes.push(Wrap::Function(Box::new(self.function_suffix(params, specifiers)?)));
                }
                _ => break,
            }
        }
        wraps.extend(suffixes.into_iter().rev().chain(inner.wraps));
        Ok(Shape { wraps, ..inner })
    }

    /// At parentheses around a declarator, as in `(*p)[4]`, rather than around parameters or arguments.
    fn is_at_group(&self, form: Form) -> bool {
        self.text() == "("
            && (matches!(form, Form::Function | Form::Variable(_)) || self.is_at_pointer_group())
    }

    /// At `(*`, `(&` or `(S::*`, with any number of parentheses.
    pub(super) fn is_at_pointer_group(&self) -> bool {
        let stream = self.stream;
        let inner = (self.at..self.end).take(limits::NESTING).find(|&at| stream.text(at) != "(");
        inner.is_some_and(|at| matches!(stream.text(at), "*" | "&" | "&&") || self.is_member_pointer_at(at))
    }

    /// At `S::*` or `ns::S<T>::*`.
    fn is_member_pointer_at(&self, mut at: usize) -> bool {
        let stream = self.stream;
        while stream.is_identifier(at) {
            let has_args = stream.text(at + 1) == "<";
            let after = has_args.then(|| stream.after_angles(at + 1, self.end)).flatten().unwrap_or(at + 1);
            match (stream.text(after), stream.text(after + 1)) {
                ("::", "*") => return true,
                ("::", _) => at = after + 1,
                _ => break,
            }
        }
        false
    }

    fn pointer_operator(&mut self, specifiers: &mut Specifiers) -> Res<Option<Wrap>> {
        let class = self
            .is_member_pointer_at(self.at)
            .then(|| self.path(Context::Declaration).map(Box::new))
            .transpose()?;
        self.at += usize::from(class.is_some());
        let symbol = self.text();
        if !matches!(symbol, "*" | "&" | "&&") {
            return Ok(None);
        }
        self.at += 1;
        let mut qualified = Type::new(TypeKind::Auto, Default::default());
        loop {
            if self.word() == Word::Qualifier {
                self.qualifier(&mut qualified);
            } else if self.is_at_unknown_qualifier() {
                self.at += 1;
            } else if !self.specifier(specifiers)? {
                break;
            }
        }
        Ok(Some(match symbol {
            "*" => Wrap::Pointer(class, qualified),
            "&" => Wrap::Reference,
            _ => Wrap::RvalueReference,
        }))
    }

    /// As in `float *RESTRICT p`, where the macro's header is missing.
    fn is_at_unknown_qualifier(&self) -> bool {
        self.is_identifier()
            && self.stream.is_identifier(self.at + 1)
            && (is_macro_like(self.text()) || self.text() == "restrict")
    }

    /// Parameters, unless the parentheses read better as arguments, as in `dim3 block(X, Y)`.
    fn evident_params(&mut self, form: Form) -> Res<Params> {
        let params = self.params()?;
        let is_local = matches!(form, Form::Variable(Place::Block) | Form::Abstract);
        let is_evident = |param: &Param| {
            let mut base = &param.ty;
            while let (
                TypeKind::Pointer(inner) | TypeKind::Reference(inner) | TypeKind::RvalueReference(inner),
                Some(_),
            ) = (&base.kind, param.name)
            {
                base = inner;
            }
            match &param.ty.kind {
                // As in `dim3 grid(int(n))`.
                TypeKind::Function(_) if param.name.is_none() => false,
                TypeKind::Named(_) if param.name.is_some() => true,
                _ => self.is_surely_type(base) || (param.name.is_some() && !is_local),
            }
        };
        let is_function = params.list.is_empty()
            || params.list.iter().any(is_evident)
            || (!is_local && !matches!(self.text(), ";" | ","));
        if is_function { Ok(params) } else { self.expected("parameters") }
    }

    pub(super) fn params(&mut self) -> Res<Params> {
        let mut is_variadic = false;
        let list = self.scoped(|parser| {
            parser.list(PARENS, |parser| {
                is_variadic = parser.eat("...");
                (!is_variadic).then(|| parser.param()).transpose()
            })
        })?;
        let mut list: Vec<Param> = list.into_iter().flatten().collect();
        if let [Param { name: None, ty: Type { kind: TypeKind::Builtin(Builtin::Void), .. }, .. }] = list[..]
        {
            list.clear();
        }
        Ok(Params { list, is_variadic })
    }

    pub(super) fn param(&mut self) -> Res<Param> {
        let start = self.at;
        // A function may share its name with a struct, as `stat` does; but `a * b` of two values is a product.
        let may_be_type =
            self.ahead(1) == "const" || matches!(self.ahead(1), "*" | "&") && !self.is_value_at(self.at + 2);
        let is_value = self.is_at_value() && !may_be_type;
        let mut head = self.head(Place::Class(None))?;
        let Some(base) = head.ty.filter(|_| !is_value) else { return self.expected("a parameter") };
        let Declarator { name, ty, is_pack } =
            self.declarator(base, Form::Parameter, &mut head.specifiers)?;
        let name = name.map(|path| Ident { name: path.last.name, span: path.last.span });
        let default = self.eat("=").then(|| self.assignment()).transpose()?;
        let is_grid_constant = head.specifiers.is_grid_constant;
        let (concept, span) = (head.concept, self.span_from(start));
        let param = Param { name, ty, concept, default, is_pack, is_grid_constant, span };
        self.declare_params(std::slice::from_ref(&param));
        Ok(param)
    }

    pub(super) fn declare_params(&mut self, params: &[Param]) {
        for name in params.iter().filter_map(|param| param.name) {
            self.scopes.declare(name.name, Meaning::Value);
        }
    }

    /// All that may follow a list of parameters.
    pub(super) fn function_suffix(&mut self, params: Params, specifiers: &mut Specifiers) -> Res<Signature> {
        let auto = Type::new(TypeKind::Auto, self.span_from(self.at.saturating_sub(1)));
        let (mut qualified, mut result, mut reference) = (auto.clone(), auto, "");
        let (mut noexcept, mut requires) = (None, Vec::new());
        loop {
            match self.text() {
                _ if self.word() == Word::Qualifier => self.qualifier(&mut qualified),
                text @ ("&" | "&&") if self.is_before_end_of_signature() => {
                    reference = text;
                    self.at += 1;
                }
                "noexcept" => noexcept = Some(Box::new(self.with_params(&params, Self::noexcept_condition)?)),
                "throw" | "asm" | "__asm__" | "__asm" => {
                    self.at += 1;
                    if self.text() == "(" {
                        self.skip();
                    }
                }
                "override" | "final" => {
                    specifiers.is_virtual = true;
                    self.at += 1;
                }
                "->" => {
                    self.at += 1;
                    result = self.with_params(&params, Self::type_id)?;
                }
                "requires" => requires.extend(self.with_params(&params, Self::requires_clause)?),
                _ if self.specifier(specifiers)? => {}
                _ => break,
            }
        }
        let (Params { list: params, is_variadic }, Type { is_const, is_volatile, .. }) = (params, qualified);
        let (is_lvalue, is_rvalue) = (reference == "&", reference == "&&");
        Ok(Signature {
            result,
            params,
            is_variadic,
            is_const,
            is_volatile,
            is_rvalue,
            is_lvalue,
            noexcept,
            requires,
        })
    }

    fn with_params<T>(&mut self, params: &Params, parse: impl FnOnce(&mut Self) -> Res<T>) -> Res<T> {
        self.scoped(|parser| {
            parser.declare_params(&params.list);
            parser.nested(parse)
        })
    }

    fn noexcept_condition(&mut self) -> Res<Expr> {
        self.at += 1;
        match self.text() {
            "(" => self.bracketed(PARENS, Self::expression),
            _ => Ok(self.finish(self.at - 1, ExprKind::Bool(true))),
        }
    }

    fn is_before_end_of_signature(&self) -> bool {
        matches!(
            self.ahead(1),
            "{" | ";" | "," | ">" | "=" | "->" | "noexcept" | "override" | "final" | "requires"
        )
    }
}
