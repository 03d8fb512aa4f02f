//! Template arguments, and how they are given to parameters.

use std::rc::Rc;

use ir::Constant;
use syntax::ast::{ExprKind, TemplateArg, TemplateParam, TemplateParamKind, TypeKind};

use crate::context::{ReasonId, ScopeId, Sema, TemplateId};
use crate::names::Entity;
use crate::overloads::OverloadSet;
use crate::types::{Gaps, Kind, Ty, has_auto};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Arg {
    Type(Ty),
    Value(Ty, Constant),
    Template(TemplateId),
    Pack(Rc<[Arg]>),
    /// Until the parameter's type picks one.
    Functions(OverloadSet),
    /// In a pattern, a parameter that is not a type.
    Placeholder(u32),
    /// In a pattern, `T...`.
    Expansion(Rc<Arg>),
    /// With the type of its value, as far as that is known.
    Unknown(Ty, ReasonId),
}

impl Arg {
    pub fn flatten(args: &[Arg]) -> Vec<Arg> {
        let elements = |arg: &Arg| match arg {
            Arg::Pack(all) => all.to_vec(),
            other => vec![other.clone()],
        };
        args.iter().flat_map(elements).collect()
    }

    fn entity(&self) -> Entity {
        match self {
            Arg::Type(ty) => Entity::Type(*ty),
            Arg::Template(template) => Entity::Template(*template),
            Arg::Pack(all) => Entity::Pack(all.iter().map(Arg::entity).collect()),
            Arg::Functions(set) => Entity::Functions(set.clone()),
            Arg::Expansion(pattern) => Entity::Pack([pattern.entity()].into()),
            Arg::Value(..) | Arg::Placeholder(_) | Arg::Unknown(..) => Entity::Constant(self.clone()),
        }
    }
}

/// The parameters of a template.
#[derive(Clone, Copy)]
pub struct Header<'a> {
    pub written: &'a [TemplateParam],
    /// The same in an earlier declaration, which may give defaults and use other names.
    pub earlier: &'a [TemplateParam],
    /// One more type for each `auto` parameter of a function.
    pub invented: usize,
    /// Where the template stands.
    pub scope: ScopeId,
}

impl<'a> Header<'a> {
    pub fn new(written: &'a [TemplateParam], scope: ScopeId) -> Header<'a> {
        Header { written, earlier: &[], invented: 0, scope }
    }

    pub fn count(self) -> usize {
        self.written.len() + self.invented
    }

    pub fn is_pack(self, at: usize) -> bool {
        self.written.get(at).is_some_and(|parameter| parameter.is_pack)
    }

    /// Hands arguments out in order; a pack takes all that are left. None if there are too many.
    pub fn assign(self, given: &[Arg]) -> Option<Vec<Option<Arg>>> {
        let mut rest = given;
        let mut slots = vec![None; self.count()];
        for (at, slot) in slots.iter_mut().enumerate() {
            let Some((first, others)) = rest.split_first() else { break };
            (*slot, rest) = match first {
                _ if self.is_pack(at) => (Some(Arg::Pack(rest.into())), &[][..]),
                Arg::Expansion(_) => return None,
                _ => (Some(first.clone()), others),
            };
        }
        rest.is_empty().then_some(slots)
    }
}

impl<'a> Sema<'a> {
    pub fn resolve_args(&mut self, written: &'a [TemplateArg]) -> Vec<Arg> {
        let mut args = Vec::with_capacity(written.len());
        for arg in written {
            let is_pack = match arg {
                TemplateArg::Type(ty) => matches!(ty.kind, TypeKind::Pack(_)),
                TemplateArg::Expr(expr) => matches!(expr.kind, ExprKind::Pack(_)),
            };
            match is_pack.then(|| self.pack_length(|sema| drop(sema.resolve_arg(arg)))) {
                None => args.push(self.resolve_arg(arg)),
                Some(None) => args.push(Arg::Expansion(self.resolve_arg(arg).into())),
                Some(Some(length)) => args.extend((0..length).map(|at| self.element_arg(arg, at))),
            }
        }
        args
    }

    fn element_arg(&mut self, pattern: &'a TemplateArg, at: usize) -> Arg {
        self.at_element(at, |sema| match sema.resolve_arg(pattern) {
            arg if sema.expansion.is_open => Arg::Expansion(arg.into()),
            arg => arg,
        })
    }

    pub fn resolve_arg(&mut self, arg: &'a TemplateArg) -> Arg {
        match arg {
            TemplateArg::Type(ty) => {
                let ty = if let TypeKind::Pack(pattern) = &ty.kind { pattern } else { ty };
                match &ty.kind {
                    TypeKind::Named(path) if !ty.is_const && !ty.is_volatile => {
                        self.path_arg(path, "undeclared type")
                    }
                    _ => Arg::Type(self.resolve_type(ty)),
                }
            }
            TemplateArg::Expr(expr) => {
                let expr = if let ExprKind::Pack(pattern) = &expr.kind { pattern } else { expr };
                match &expr.kind {
                    ExprKind::Path(path) => self.path_arg(path, "undeclared name"),
                    _ => self.constant(|sema| sema.expr(expr)),
                }
            }
        }
    }

    fn path_arg(&mut self, path: &'a syntax::ast::Path, category: &'static str) -> Arg {
        let why = match self.resolve_path(path, false) {
            Some(Entity::Type(ty)) => return Arg::Type(ty),
            Some(Entity::Template(template)) => return Arg::Template(template),
            Some(Entity::Functions(set)) => return Arg::Functions(set),
            Some(Entity::Constant(arg)) => return arg,
            Some(Entity::Unknown(why)) => why,
            Some(entity) => return self.constant(|sema| sema.entity_value(entity, path)),
            None => self.undeclared(category, path),
        };
        Arg::Unknown(self.opaque(why), why)
    }

    pub fn gaps_in(&self, args: &[Arg]) -> Gaps {
        args.iter().fold(Gaps::default(), |gaps, arg| {
            gaps.with(match arg {
                Arg::Type(ty) => self.gaps(*ty),
                Arg::Pack(all) => self.gaps_in(all),
                Arg::Placeholder(_) | Arg::Expansion(_) => Gaps::PLACEHOLDER,
                Arg::Unknown(_, why) => Gaps::unknown(*why),
                Arg::Value(..) | Arg::Template(_) | Arg::Functions(_) => Gaps::default(),
            })
        })
    }

    /// A scope in which each parameter stands for itself.
    pub fn pattern_scope(&mut self, header: Header<'a>) -> ScopeId {
        let scope = self.new_scope(header.scope);
        for (at, parameter) in (0..).zip(header.written) {
            let entity = match parameter.kind {
                TemplateParamKind::Type => Entity::Type(self.intern(Kind::Placeholder(at))),
                _ => Entity::Constant(Arg::Placeholder(at)),
            };
            parameter.name.into_iter().for_each(|ident| self.declare_in(scope, ident.name, entity.clone()));
        }
        scope
    }

    /// Arguments for a template that nothing instantiates: its defaults, and unknown ones.
    pub fn generic_arguments(&mut self, header: Header<'a>) -> Vec<Option<Arg>> {
        let argument = |at| {
            let parameter: Option<&TemplateParam> = header.written.get(at);
            let name = parameter.and_then(|parameter| parameter.name);
            if parameter
                .into_iter()
                .chain(header.earlier.get(at))
                .any(|parameter| parameter.default.is_some())
            {
                return None;
            }
            let name = name.map_or("auto", |ident| ident.name.as_str());
            let why = self.generic(name, parameter.map(|p| p.span).unwrap_or_default());
            let unknown = Arg::Unknown(self.opaque(why), why);
            Some(if header.is_pack(at) { Arg::Pack([unknown].into()) } else { unknown })
        };
        (0..header.count()).map(argument).collect()
    }

    /// Fills empty slots with defaults and converts values. Gives a scope that has the parameters.
    pub fn bind(&mut self, header: Header<'a>, slots: Vec<Option<Arg>>) -> Option<(ScopeId, Rc<[Arg]>)> {
        let scope = self.new_scope(header.scope);
        let args = self.within(scope, |sema| {
            let bound = slots.into_iter().enumerate().map(|(at, slot)| sema.bind_one(header, at, slot));
            bound.collect::<Option<Rc<[Arg]>>>()
        })?;
        Some((scope, args))
    }

    fn bind_one(&mut self, header: Header<'a>, at: usize, slot: Option<Arg>) -> Option<Arg> {
        let Some(parameter) = header.written.get(at) else {
            return slot.and_then(|arg| self.as_type_argument(arg));
        };
        let earlier = header.earlier.get(at);
        let arg = match (slot, parameter.default.as_ref().or(earlier.and_then(|p| p.default.as_ref()))) {
            (Some(arg), _) => arg,
            (None, Some(default)) => self.resolve_arg(default),
            (None, None) if parameter.is_pack => Arg::Pack(Rc::default()),
            (None, None) => return None,
        };
        let arg = self.fit(parameter, arg)?;
        for ident in earlier.and_then(|p| p.name).into_iter().chain(parameter.name) {
            self.declare(ident.name, arg.entity());
        }
        Some(arg)
    }

    fn as_type_argument(&mut self, arg: Arg) -> Option<Arg> {
        match arg {
            Arg::Unknown(_, why) => Some(Arg::Type(self.opaque(why))),
            Arg::Type(_) | Arg::Pack(_) => Some(arg),
            _ => None,
        }
    }

    fn fit(&mut self, parameter: &'a TemplateParam, arg: Arg) -> Option<Arg> {
        match (&parameter.kind, arg) {
            (_, Arg::Pack(all)) => {
                all.iter().map(|arg| self.fit(parameter, arg.clone())).collect::<Option<_>>().map(Arg::Pack)
            }
            (_, open @ (Arg::Placeholder(_) | Arg::Expansion(_))) => Some(open),
            (TemplateParamKind::Type, arg) => self.as_type_argument(arg),
            (TemplateParamKind::Template, Arg::Type(ty)) => {
                Some(Arg::Template(self[self.class_of(ty)?].origin.as_ref()?.0))
            }
            (TemplateParamKind::Template, arg) => {
                matches!(arg, Arg::Template(_) | Arg::Unknown(..)).then_some(arg)
            }
            (TemplateParamKind::Value(written), arg @ Arg::Type(_)) if self.is_concept(written) => Some(arg),
            (TemplateParamKind::Value(written), arg) => {
                let wanted = (!has_auto(written)).then(|| self.resolve_type(written));
                let wanted = wanted.map(|ty| self.decayed(self.referent(ty)));
                self.fit_value(arg, wanted)
            }
        }
    }

    fn is_concept(&mut self, written: &'a syntax::ast::Type) -> bool {
        let TypeKind::Named(path) = &written.kind else { return false };
        let errors = self.errors;
        let is_type = matches!(self.resolve_path(path, true), Some(Entity::Type(_)));
        self.errors = errors;
        !is_type
    }

    fn fit_value(&mut self, arg: Arg, wanted: Option<Ty>) -> Option<Arg> {
        let span = self.body.builder.span;
        match arg {
            Arg::Type(ty) => self.why_opaque(ty).map(|why| Arg::Unknown(wanted.unwrap_or(ty), why)),
            Arg::Unknown(ty, why) => Some(Arg::Unknown(wanted.unwrap_or(ty), why)),
            Arg::Functions(set) => {
                let instance = self.select_by_type(&set, wanted)?;
                let ty = self.instance_type(instance);
                Some(Arg::Value(self.pointer_to(ty), Constant::Function(self.function_of(instance))))
            }
            Arg::Value(ty, value) => {
                match wanted.filter(|&wanted| wanted != ty && self.gaps(wanted).is_none()) {
                    None => Some(arg),
                    Some(wanted) => Some(self.constant(|sema| {
                        let value = sema.constant_value(ty, value, span);
                        sema.convert(value, wanted)
                    })),
                }
            }
            _ => None,
        }
    }
}
