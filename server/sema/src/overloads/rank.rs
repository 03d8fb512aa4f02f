//! How well an argument fits a parameter.

use std::rc::Rc;

use syntax::Name;

use super::OverloadSet;
use crate::context::{ClassId, InstanceId, OverloadId, Sema};
use crate::lower::{Form, Val};
use crate::names::Entity;
use crate::types::{Kind, Length, Number, Ty};

/// Lower is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    grade: Grade,
    /// The small differences within a grade.
    detail: u32,
    /// How loosely a reference binds, which counts only against another reference.
    binding: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Grade {
    Exact,
    Promotion,
    Conversion,
    User,
    Ellipsis,
}

impl Rank {
    pub const EXACT: Rank = Rank::new(Grade::Exact, 0);
    pub const ELLIPSIS: Rank = Rank::new(Grade::Ellipsis, 0);

    const fn new(grade: Grade, detail: u32) -> Rank {
        Rank { grade, detail, binding: None }
    }

    pub fn is_by_user(self) -> bool {
        self.grade == Grade::User
    }

    /// No other is better.
    pub fn is_perfect(self) -> bool {
        self == Rank::EXACT || self == Rank::EXACT.bound(0)
    }

    pub fn is_better_than(self, other: Rank) -> bool {
        match self.binding.and(other.binding) {
            Some(_) => self < other,
            None => (self.grade, self.detail) < (other.grade, other.detail),
        }
    }

    fn worse_by(self, steps: u32) -> Rank {
        Rank { detail: self.detail + steps, ..self }
    }

    fn bound(self, looseness: u32) -> Rank {
        Rank { binding: Some(looseness), ..self }
    }

    fn through_user(self) -> Rank {
        Rank::new(Grade::User, self.grade as u32 * 1000 + self.detail)
    }
}

/// How many qualifiers `to` adds, in a unit that outweighs the kind of a reference.
fn added_qualifiers(from: Ty, to: Ty) -> u32 {
    2 * (u32::from(to.is_const && !from.is_const) + u32::from(to.is_volatile && !from.is_volatile))
}

impl Sema<'_> {
    /// None if it does not convert. An opaque argument fits anything exactly; an opaque parameter takes
    /// anything, as a last resort.
    pub fn rank(&mut self, value: &Val, to: Ty, allow_user: bool) -> Option<Rank> {
        let target = self.referent(to);
        if target == to {
            return self.rank_by_value(value, to.plain(), allow_user);
        }
        if self.why_opaque(target).or(self.why_opaque(value.ty)).is_some() {
            return self.rank_by_value(value, target.plain(), allow_user);
        }
        let wants_lvalue = matches!(self.kind(to), Kind::Reference(_));
        let takes_temporary = !wants_lvalue || target.is_const && !target.is_volatile;
        let Some(related) = self.relation(value.ty, target).filter(|_| !matches!(value.form, Form::List(_)))
        else {
            let rank = self.rank_by_value(value, target.plain(), allow_user)?;
            let is_function = matches!(self.kind(target), Kind::Function(..));
            return (takes_temporary
                || is_function
                || rank.grade == Grade::User && self.converts_to_lvalue(value, target))
            .then_some(rank.bound(u32::from(wants_lvalue)));
        };
        let is_lvalue = value.is_lvalue() || matches!(self.kind(target), Kind::Function(..));
        let binds =
            target.has_qualifiers_of(value.ty) && if is_lvalue { wants_lvalue } else { takes_temporary };
        binds.then_some(
            related.bound(added_qualifiers(value.ty, target) + u32::from(!is_lvalue && wants_lvalue)),
        )
    }

    fn converts_to_lvalue(&mut self, value: &Val, to: Ty) -> bool {
        let result =
            self.conversion_function(value, to, false).map(|(instance, _)| self.result_type(instance));
        result.is_some_and(|result| matches!(self.kind(result), Kind::Reference(_)))
    }

    /// If an object of type `from` is also one of type `to`.
    pub fn relation(&mut self, from: Ty, to: Ty) -> Option<Rank> {
        match (self.kind(from), self.kind(to)) {
            _ if from.plain() == to.plain() => Some(Rank::EXACT),
            (Kind::Class(from), Kind::Class(to)) => {
                let distance = self.ancestry(from).iter().position(|&class| class == to);
                let is_alike =
                    self[from].origin.as_ref().zip(self[to].origin.as_ref()).is_some_and(|(a, b)| {
                        a.0 == b.0 && self.gaps_in(&a.1).with(self.gaps_in(&b.1)).unknown.is_some()
                    });
                distance
                    .map(|distance| Rank::new(Grade::Conversion, 8 * distance as u32))
                    .or(is_alike.then_some(Rank::EXACT))
            }
            (Kind::Array(from, a), Kind::Array(to, b))
                if a == b || [a, b].iter().any(|length| !matches!(length, Length::Known(_))) =>
            {
                self.relation(from, to)
            }
            (Kind::Opaque(_), _) | (_, Kind::Opaque(_)) => Some(Rank::EXACT),
            _ => None,
        }
    }

    fn rank_by_value(&mut self, value: &Val, to: Ty, allow_user: bool) -> Option<Rank> {
        match (&value.form, self.kind(value.ty), self.kind(to)) {
            (_, Kind::Opaque(_), _) => Some(Rank::EXACT),
            (_, _, Kind::Opaque(_)) => Some(Rank::new(Grade::User, u32::MAX / 2)),
            (Form::Functions(set), ..) => self.select_by_type(set, Some(to)).map(|_| Rank::EXACT),
            (Form::List(items), ..) => self.rank_list(items, to),
            (_, from, Kind::Class(class)) => self.relation(value.ty, to).or_else(|| {
                let converts = allow_user
                    && (self.converting_constructor(value, class).is_some()
                        || matches!(from, Kind::Class(_))
                            && self.conversion_function(value, to, false).is_some());
                converts.then_some(Rank::new(Grade::User, 0))
            }),
            (_, Kind::Class(class), _) if allow_user => match self[class].captures {
                Some(_) => self
                    .pointee(to)
                    .filter(|&to| matches!(self.kind(to), Kind::Function(..)))
                    .map(|_| Rank::new(Grade::User, 0)),
                None => self.conversion_function(value, to, false).map(|(_, rank)| rank.through_user()),
            },
            (_, Kind::Number(_), Kind::Pointer(_) | Kind::Null | Kind::MemberPointer(..))
                if self.is_zero(value) =>
            {
                Some(Rank::new(Grade::Conversion, 0))
            }
            _ => self.rank_scalar(value.ty, to).filter(|rank| allow_user || rank.grade != Grade::User),
        }
    }

    fn rank_scalar(&mut self, from: Ty, to: Ty) -> Option<Rank> {
        let from = self.decayed(from);
        match (self.kind(from), self.kind(to)) {
            _ if from == to => Some(Rank::EXACT),
            // Each of the two has only an explicit constructor from the other.
            (Kind::Number(from), Kind::Number(to))
                if from != to && from.is_16_bit_float() && to.is_16_bit_float() =>
            {
                None
            }
            (Kind::Number(from), Kind::Number(to)) => Some(rank_number(from, to)),
            (Kind::Enum(id), Kind::Number(to)) if !self[id].is_scoped => {
                Some(rank_number(self[id].underlying, to).max(Rank::new(Grade::Promotion, 0)))
            }
            (Kind::Null, Kind::Pointer(_) | Kind::MemberPointer(..)) => Some(Rank::new(Grade::Conversion, 0)),
            (Kind::Pointer(_), Kind::Number(Number::Bool)) => Some(Rank::new(Grade::Conversion, 500)),
            (Kind::Pointer(from), Kind::Pointer(to)) if to.has_qualifiers_of(from) => {
                let rank = match (self.kind(from), self.kind(to)) {
                    (Kind::Pointer(_), Kind::Pointer(_)) => {
                        self.rank_scalar(from.plain(), to.plain()).filter(|rank| rank.grade == Grade::Exact)
                    }
                    _ => self.relation(from, to),
                };
                let rank = rank.or((to.plain() == Ty::VOID).then_some(Rank::new(Grade::Conversion, 400)))?;
                Some(rank.worse_by(added_qualifiers(from, to)))
            }
            _ => None,
        }
    }

    fn rank_list(&mut self, items: &[(Option<Name>, Val)], to: Ty) -> Option<Rank> {
        if let Some(element) = self.class_of(to).and_then(|class| self.list_element(class)) {
            return self.rank_elements(items, element);
        }
        match (self.kind(to), items) {
            (Kind::Class(class), _) => {
                let layout = self.layout(class);
                let values: Vec<_> = items.iter().map(|item| item.1.clone()).collect();
                let set = OverloadSet::of(self.constructors(class));
                let is_copy = matches!(&values[..], [only] if self.relation(only.ty, to).is_some());
                let fits = is_copy
                    || match layout.has_constructor
                        || !set.overloads.is_empty() && layout.fields.iter().all(|f| f.is_base)
                    {
                        true => values.is_empty() || self.choose(&set, None, &values).is_viable(),
                        false => {
                            values.len() <= layout.fields.len()
                                || layout.fields.iter().any(|f| self.is_aggregate(f.ty))
                        }
                    };
                fits.then_some(Rank::new(Grade::User, 0))
            }
            (Kind::Array(element, _), _) => self.rank_elements(items, element),
            (_, []) => Some(Rank::EXACT),
            (_, [(_, only)]) => self.rank(only, to, true),
            _ => None,
        }
    }

    fn rank_elements(&mut self, items: &[(Option<Name>, Val)], element: Ty) -> Option<Rank> {
        items.iter().try_fold(Rank::EXACT, |worst, item| Some(worst.max(self.rank(&item.1, element, true)?)))
    }

    pub fn is_zero(&self, value: &Val) -> bool {
        self.number(value.ty).is_some_and(Number::is_integer)
            && matches!(value.form, Form::Scalar(bits) if self.known(bits) == Some(0))
    }

    pub fn converting_constructor(&mut self, value: &Val, class: ClassId) -> Option<InstanceId> {
        let mut implicit = self.constructors(class);
        let is_explicit = |&id: &OverloadId| self[id].has(|s| s.is_explicit);
        if implicit.iter().any(is_explicit) {
            implicit = implicit.iter().copied().filter(|id| !is_explicit(id)).collect();
        }
        self.choose_without_user_conversions(&OverloadSet::of(implicit), std::slice::from_ref(value))
    }

    /// The conversion functions that can be called on an object, for a target if they are templates.
    pub fn conversion_functions(
        &mut self,
        value: &Val,
        to: Option<Ty>,
        allow_explicit: bool,
    ) -> Vec<InstanceId> {
        let Some(class) = self.class_of(value.ty) else { return Vec::new() };
        let (mut set, name) = (OverloadSet::of(Rc::default()), Name::new("operator"));
        for &class in self.ancestry(class).iter() {
            if let Some(Entity::Functions(own)) = self.own_member(class, name, false) {
                set.add(&own.overloads);
            }
        }
        let usable = |&overload: &OverloadId| {
            if !allow_explicit && self[overload].has(|s| s.is_explicit)
                || self.rank_object(overload, Some(value)).is_none()
            {
                return None;
            }
            self.instance_returning(overload, to)
        };
        set.overloads.iter().filter_map(usable).collect()
    }

    pub fn conversion_function(
        &mut self,
        value: &Val,
        to: Ty,
        allow_explicit: bool,
    ) -> Option<(InstanceId, Rank)> {
        let functions = self.conversion_functions(value, Some(to), allow_explicit);
        let ranked = functions.into_iter().filter_map(|instance| {
            let result = self.result_type(instance);
            let result = self.referent(result);
            let rank = match self.class_of(result) {
                Some(_) => self.relation(result, to),
                None => self.rank_scalar(result, to.plain()),
            };
            Some((instance, rank?, self.rank_object(self[instance].overload, Some(value))))
        });
        let ranked: Vec<_> = ranked.collect();
        let best = ranked
            .into_iter()
            .min_by_key(|&(id, rank, object)| (object, rank, self[self[id].overload].is_template()));
        best.map(|(instance, rank, _)| (instance, rank))
    }
}

fn rank_number(from: Number, to: Number) -> Rank {
    match (from, to) {
        _ if from == to => Rank::EXACT,
        _ if from.is_16_bit_float() || to.is_16_bit_float() => {
            Rank::new(Grade::User, u32::from(from.max(to) != Number::Float))
        }
        (Number::Float, Number::Double) => Rank::new(Grade::Promotion, 0),
        _ if from.promoted() == to => Rank::new(Grade::Promotion, 1),
        _ => Rank::new(Grade::Conversion, 0),
    }
}
