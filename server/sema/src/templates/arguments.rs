//! Template arguments, and how they are given to parameters.

use std::borrow::Cow;
use std::rc::Rc;

use ir::{Constant, Datum, Scalar};
use smallvec::{SmallVec, smallvec};
use source::Span;
use syntax::ast::{self, Decl, TemplateParam, TemplateParamKind, TypeKind};

use super::{Outcome, own_parameters};
use crate::context::{ReasonId, ScopeId, Sema, TemplateId};
use crate::names::Entity;
use crate::overloads::OverloadSet;
use crate::types::{Gaps, Kind, Ty, has_auto};
use crate::unknown::words;

/// An argument for each parameter of a template, as far as they are known yet.
pub type Slots = SmallVec<[Option<Arg>; 4]>;

/// The arguments as they are written, with packs expanded.
pub type Args = SmallVec<[Arg; 4]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Arg {
    Type(Ty),
    Value(Ty, Constant),
    /// A constant struct, with those of its scalars that are not zero.
    Object(Ty, Rc<[Datum]>),
    Template(TemplateId),
    Pack(Rc<[Arg]>),
    /// Until the parameter's type picks one.
    Functions(Rc<OverloadSet>),
    /// In a pattern, a parameter that is not a type.
    Placeholder(u32),
    /// In a pattern, `T...`.
    Expansion(Rc<Arg>),
    /// With the type of its value, as far as that is known.
    Unknown(Ty, ReasonId),
}

impl Arg {
    /// With the elements of each pack in its place.
    pub fn flatten(args: &[Arg]) -> Cow<'_, [Arg]> {
        fn elements(arg: &Arg) -> &[Arg] {
            if let Arg::Pack(all) = arg { all } else { std::slice::from_ref(arg) }
        }
        match args {
            [only] => elements(only).into(),
            _ if args.iter().all(|arg| !matches!(arg, Arg::Pack(_))) => args.into(),
            _ => args.iter().flat_map(elements).cloned().collect(),
        }
    }

    /// Or a pack of them.
    pub fn is_type(&self) -> bool {
        match self {
            Arg::Pack(all) => all.first().is_some_and(Arg::is_type),
            _ => matches!(self, Arg::Type(_)),
        }
    }

    fn entity(&self) -> Entity {
        match self {
            Arg::Type(ty) => Entity::Type(*ty),
            Arg::Template(template) => Entity::Template(*template),
            Arg::Pack(all) => Entity::Pack(all.iter().map(Arg::entity).collect()),
            Arg::Functions(set) => Entity::Functions(OverloadSet::clone(set)),
            Arg::Expansion(pattern) => Entity::Pack([pattern.entity()].into()),
            Arg::Value(..) | Arg::Object(..) | Arg::Placeholder(_) | Arg::Unknown(..) => {
                Entity::Constant(self.clone())
            }
        }
    }
}

/// The parameters of a template.
#[derive(Clone, Copy)]
pub struct Header<'a> {
    pub written: &'a [TemplateParam],
    /// The same in an earlier declaration, which may give defaults and use other names.
    pub earlier: &'a [TemplateParam],
    pub requires: Option<&'a ast::Expr>,
    /// One more type for each `auto` parameter of a function.
    pub invented: usize,
    /// Where the template stands.
    pub scope: ScopeId,
}

impl<'a> Header<'a> {
    pub fn new(written: &'a [TemplateParam], scope: ScopeId) -> Header<'a> {
        Header { written, earlier: &[], requires: None, invented: 0, scope }
    }

    pub fn of(decl: &'a Decl, scope: ScopeId) -> Header<'a> {
        Header { requires: decl.requires.as_deref(), ..Header::new(own_parameters(decl), scope) }
    }

    pub fn count(self) -> usize {
        self.written.len() + self.invented
    }

    pub fn is_pack(self, at: usize) -> bool {
        self.written.get(at).is_some_and(|parameter| parameter.is_pack)
    }

    /// Whether a parameter has no argument and can get none: from a default, or as the type of a value.
    pub fn lacks_argument(self, slots: &[Option<Arg>]) -> bool {
        let is_value = |parameter: &TemplateParam| matches!(parameter.kind, TemplateParamKind::Value(_));
        self.written.iter().zip(slots).enumerate().any(|(at, (parameter, slot))| {
            slot.is_none()
                && !parameter.is_pack
                && [parameter].into_iter().chain(self.earlier.get(at)).all(|each| each.default.is_none())
                && (is_value(parameter) || !self.written[at..].iter().any(is_value))
        })
    }

    /// Hands arguments out in order; a pack takes all that are left. None if there are too many.
    pub fn assign(self, given: &[Arg]) -> Option<Slots> {
        let mut rest = given;
        let mut slots = Slots::new();
        for at in 0..self.count() {
            slots.push(match rest.split_first() {
                None => None,
                Some(_) if self.is_pack(at) => Some(Arg::Pack(std::mem::take(&mut rest).into())),
                Some((Arg::Expansion(_), _)) => return None,
                Some((first, others)) => {
                    rest = others;
                    Some(first.clone())
                }
            });
        }
        rest.is_empty().then_some(slots)
    }
}

impl<'a> Sema<'a> {
    pub fn gaps_in(&self, args: &[Arg]) -> Gaps {
        args.iter().fold(Gaps::default(), |gaps, arg| {
            gaps.with(match arg {
                Arg::Type(ty) => self.gaps(*ty),
                Arg::Pack(all) => self.gaps_in(all),
                Arg::Placeholder(_) | Arg::Expansion(_) => Gaps::PLACEHOLDER,
                Arg::Unknown(_, why) => Gaps::unknown(*why),
                Arg::Value(..) | Arg::Object(..) | Arg::Template(_) | Arg::Functions(_) => Gaps::default(),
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
            let entity =
                if parameter.is_pack { Entity::Pack([Entity::Pack([entity].into())].into()) } else { entity };
            parameter.name.into_iter().for_each(|ident| self.declare_in(scope, ident.name, entity.clone()));
        }
        scope
    }

    /// Arguments for a template that nothing instantiates: its defaults, and unknown ones.
    pub fn generic_arguments(&mut self, header: Header<'a>) -> Slots {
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
    pub fn bind(&mut self, header: Header<'a>, mut slots: Slots) -> Option<(ScopeId, Rc<[Arg]>)> {
        deduce_types_of_values(header, &mut slots);
        let scope = self.new_scope(header.scope);
        self[scope].make_room(header.written.len());
        let args = self.within(scope, |sema| {
            let mut args: SmallVec<[Arg; 8]> = smallvec![];
            for (at, slot) in slots.into_iter().enumerate() {
                args.push(sema.bind_one(header, at, slot).filter(|_| sema.substitution_failure().is_none())?);
            }
            Some(Rc::from(&args[..]))
        });
        if args.is_none() {
            self.release_scope(scope);
        }
        Some((scope, args?))
    }

    fn bind_one(&mut self, header: Header<'a>, at: usize, slot: Option<Arg>) -> Option<Arg> {
        let Some(parameter) = header.written.get(at) else {
            return slot.and_then(|arg| self.as_type_argument(arg));
        };
        let earlier = header.earlier.get(at);
        let arg = match (slot, parameter.default.as_ref().or(earlier.and_then(|p| p.default.as_ref()))) {
            (Some(arg), _) => arg,
            (None, Some(default)) => {
                let arg = self.resolve_arg(default);
                self.gaps_in(std::slice::from_ref(&arg))
                    .unknown
                    .into_iter()
                    .for_each(|why| self.note_unknown(why));
                arg
            }
            (None, None) if parameter.is_pack => Arg::Pack(Rc::default()),
            (None, None) => return None,
        };
        let arg = self.fit(parameter, arg)?;
        let [own, other] = [Some(parameter), earlier].map(|parameter| Some(parameter?.name?.name));
        for name in other.filter(|_| other != own).into_iter().chain(own) {
            self.declare(name, arg.entity());
        }
        Some(arg)
    }

    fn as_type_argument(&mut self, arg: Arg) -> Option<Arg> {
        match arg {
            Arg::Unknown(_, why) => Some(Arg::Type(self.intern(Kind::Opaque(why)))),
            Arg::Type(_) | Arg::Pack(_) => Some(arg),
            _ => None,
        }
    }

    fn fit(&mut self, parameter: &'a TemplateParam, arg: Arg) -> Option<Arg> {
        match (&parameter.kind, arg) {
            (TemplateParamKind::Type, Arg::Pack(all))
                if all.iter().all(|arg| matches!(arg, Arg::Type(_))) =>
            {
                Some(Arg::Pack(all))
            }
            (_, Arg::Pack(all)) => {
                all.iter().map(|arg| self.fit(parameter, arg.clone())).collect::<Option<_>>().map(Arg::Pack)
            }
            (_, open @ (Arg::Placeholder(_) | Arg::Expansion(_))) => Some(open),
            (TemplateParamKind::Type, arg) => self.as_type_argument(arg),
            (TemplateParamKind::Template, Arg::Type(ty)) => {
                if let Some(why) = self.why_opaque(ty) {
                    return Some(Arg::Unknown(ty, why));
                }
                Some(Arg::Template(self[self.class_of(ty)?].origin.as_ref()?.0))
            }
            (TemplateParamKind::Template, arg) => {
                matches!(arg, Arg::Template(_) | Arg::Unknown(..)).then_some(arg)
            }
            (TemplateParamKind::Value(written), arg @ Arg::Type(_)) if self.is_concept(written) => Some(arg),
            (TemplateParamKind::Value(written), arg) => {
                let wanted = (!has_auto(written)).then(|| self.resolve_type(written));
                let wanted = wanted.map(|ty| self.decayed(self.referent(ty)));
                self.fit_value(arg, wanted, parameter.span)
            }
        }
    }

    fn is_concept(&mut self, written: &'a ast::Type) -> bool {
        let TypeKind::Named(path) = &written.kind else { return false };
        let found = self.substitute(|sema| sema.resolve_name(path, true));
        match found {
            Outcome::Fits(Some(Entity::Template(template))) => {
                matches!(self[template].decl.kind, ast::DeclKind::Concept(..))
            }
            _ => matches!(found, Outcome::Fits(None)),
        }
    }

    fn fit_value(&mut self, arg: Arg, wanted: Option<Ty>, span: Span) -> Option<Arg> {
        match arg {
            Arg::Type(ty) => self.why_opaque(ty).map(|why| Arg::Unknown(wanted.unwrap_or(ty), why)),
            Arg::Unknown(ty, why) => {
                // The parser may have taken a condition from a missing header for a type.
                if self[why].category == "undeclared type" {
                    self.doubt_substitution(why);
                }
                Some(Arg::Unknown(wanted.unwrap_or(ty), why))
            }
            Arg::Functions(set) => {
                let instance = self.select_by_type(&set, wanted)?;
                let ty = self.instance_type(instance);
                Some(Arg::Value(self.pointer_to(ty), Constant::Function(self.function_of(instance))))
            }
            Arg::Value(ty, _) | Arg::Object(ty, _) => {
                match wanted.filter(|&wanted| wanted != ty && self.gaps(wanted).is_none()) {
                    None => Some(arg),
                    Some(wanted) => Some(self.converted_argument(&arg, ty, wanted, span)),
                }
            }
            _ => None,
        }
    }

    fn converted_argument(&mut self, arg: &Arg, from: Ty, to: Ty, span: Span) -> Arg {
        let is_whole = |ty| self.number(ty).is_some_and(|number| number.is_integer());
        match (arg, self.kind(from), self.kind(to)) {
            (_, Kind::Null, Kind::Pointer(_)) => Arg::Value(to, Constant::Bits(Scalar::Ptr, 0)),
            (Arg::Value(..), _, Kind::Enum(_)) | (Arg::Value(..), Kind::Pointer(_), Kind::Number(_))
                if self.is_substituting() && to != Ty::BOOL =>
            {
                let words = words!("`{}` does not convert to `{}`", from, to);
                Arg::Unknown(to, self.invalid("no conversion", span, words))
            }
            (&Arg::Value(_, Constant::Bits(_, bits)), ..) if is_whole(from) && is_whole(to) => {
                let bits = if to == Ty::BOOL { (bits != 0).into() } else { bits };
                Arg::Value(to, Constant::Bits(self.scalar(to), ir::eval::normalize(self.scalar(to), bits)))
            }
            _ => self.constant(|sema| {
                let value = sema.argument_value(arg);
                sema.convert(value, to)
            }),
        }
    }
}

/// In `template <class T, T value>`, a deduced `value` tells `T`.
fn deduce_types_of_values(header: Header, slots: &mut Slots) {
    for (at, parameter) in header.written.iter().enumerate() {
        if let TemplateParamKind::Value(ast::Type { kind: TypeKind::Named(path), .. }) = &parameter.kind
            && let Some(&Some(Arg::Value(ty, _))) = slots.get(at)
            && let Some(name) = path.as_name()
            && let Some(own) =
                header.written[..at].iter().position(|p| p.name.is_some_and(|ident| ident.name == name))
        {
            slots[own].get_or_insert(Arg::Type(ty));
        }
    }
}
