//! Matches a pattern against a type, and so learns the arguments of the pattern's template.
//!
//! A [`Deduction`] holds all the state of that, and sees the rest of the program only as a [`TypeView`]. So a
//! match that fails leaves nothing behind, and one gives the same wherever it is tried.

use std::borrow::Cow;

use ir::{Constant, Scalar};
use smallvec::{SmallVec, smallvec};
use syntax::ast;

use super::{Arg, Args, Header, Slots};
use crate::context::ClassId;
use crate::types::{Kind, Length, Ty, TypeView, has_auto};

/// Of template parameters.
type Positions = SmallVec<[u32; 4]>;

/// What has been learnt so far of the parameters of one template.
pub struct Deduction {
    slots: Slots,
    /// How many slots were given explicitly. Arguments convert to those, and need not match.
    given: usize,
    /// The positions of the packs among them.
    packs: Positions,
    /// In a call, a pattern may add qualifiers, or be something that the argument converts to.
    is_call: bool,
    /// The other side is a pattern too, whose placeholders stand for types that are like no other.
    is_ordering: bool,
}

impl Deduction {
    pub fn exact(header: Header) -> Deduction {
        Deduction::starting_with(header, (0..header.count()).map(|_| None).collect())
    }

    fn starting_with(header: Header, slots: Slots) -> Deduction {
        let packs = (0..).zip(header.written).filter(|(_, it)| it.is_pack).map(|(at, _)| at).collect();
        Deduction { given: slots.iter().flatten().count(), slots, packs, is_call: false, is_ordering: false }
    }

    pub fn for_ordering(header: Header) -> Deduction {
        Deduction { is_ordering: true, ..Deduction::exact(header) }
    }

    pub fn for_call(header: Header, explicit: &[Arg]) -> Option<Deduction> {
        Some(Deduction { is_call: true, ..Deduction::starting_with(header, header.assign(explicit)?) })
    }

    /// For the one `auto` of a variable or a result.
    pub(super) fn for_auto() -> Deduction {
        Deduction {
            slots: smallvec![None],
            given: 0,
            packs: Positions::new(),
            is_call: true,
            is_ordering: false,
        }
    }

    /// Marks those of a function's `auto` parameters that are packs.
    pub fn with_invented(mut self, header: Header, params: &[ast::Param]) -> Deduction {
        let invented = params.iter().filter(|param| has_auto(&param.ty));
        let positions = header.written.len() as u32..header.count() as u32;
        self.packs.extend(positions.zip(invented).filter(|(_, param)| param.is_pack).map(|(at, _)| at));
        self
    }

    pub fn is_complete(&self) -> bool {
        self.slots.iter().all(Option::is_some)
    }

    pub fn finish(self) -> Slots {
        self.slots
    }

    fn set(&mut self, at: u32, arg: Arg) -> bool {
        let Some(slot) = self.slots.get_mut(at as usize) else { return true };
        let is_given = (at as usize) < self.given;
        match (&*slot, &arg) {
            (Some(Arg::Value(_, Constant::Bits(_, old))), Arg::Value(_, Constant::Bits(_, new))) => {
                old == new
            }
            _ if is_given => true,
            (None | Some(Arg::Unknown(..)), _) => {
                *slot = Some(arg);
                true
            }
            (_, Arg::Unknown(..)) => true,
            (Some(old), new) => old == new,
        }
    }

    /// Whether the pattern has a parameter that was not given explicitly.
    pub(super) fn is_open(&self, types: TypeView, pattern: Ty) -> bool {
        types.has_placeholder_from(pattern, self.given)
    }

    pub fn match_type(&mut self, types: TypeView, pattern: Ty, actual: Ty) -> bool {
        if !types.gaps(pattern).has_placeholder {
            let is_wider = self.is_ordering && matches!(types.kind(actual), Kind::Placeholder(_));
            return self.is_call || pattern == actual || types.gaps(pattern).unknown.is_some() && !is_wider;
        }
        if !self.is_call && !actual.has_qualifiers_of(pattern) {
            return false;
        }
        match (types.kind(pattern), types.kind(actual)) {
            (_, Kind::Opaque(why)) if !self.is_ordering => {
                types.each_placeholder(&Arg::Type(pattern), &mut |at| {
                    _ = self.set(at, Arg::Unknown(actual.plain(), why))
                });
                true
            }
            (Kind::Placeholder(at), _) => {
                let mut ty = actual;
                ty.is_const &= !pattern.is_const;
                ty.is_volatile &= !pattern.is_volatile;
                self.set(at, Arg::Type(ty))
            }
            _ if !self.is_call
                && !pattern.has_qualifiers_of(actual)
                && !matches!(types.kind(pattern), Kind::Array(..)) =>
            {
                false
            }
            (Kind::Pointer(pattern), Kind::Pointer(actual))
            | (Kind::Reference(pattern), Kind::Reference(actual))
            | (Kind::RvalueReference(pattern), Kind::RvalueReference(actual)) => {
                self.match_type(types, pattern, actual)
            }
            (Kind::Array(pattern, open), Kind::Array(actual, length)) => {
                self.match_length(open, length) && self.match_type(types, pattern, actual)
            }
            (Kind::Function(result, list), Kind::Function(actual_result, actual_list)) => {
                let patterns: Vec<_> =
                    types.parameters(list).iter().map(|&ty| self.as_pattern(types, ty)).collect();
                let actuals: Vec<_> = types.parameters(actual_list).iter().map(|&ty| Arg::Type(ty)).collect();
                self.match_type(types, result, actual_result) && self.match_args(types, &patterns, &actuals)
            }
            (Kind::MemberPointer(class, member), Kind::MemberPointer(actual_class, actual_member)) => {
                self.match_type(types, class, actual_class) && self.match_type(types, member, actual_member)
            }
            (Kind::Class(pattern), Kind::Class(actual)) => self.match_instance(types, pattern, actual),
            _ => false,
        }
    }

    /// A parameter of a function type is an expansion if it names a pack.
    fn as_pattern(&self, types: TypeView, ty: Ty) -> Arg {
        let mut is_pack = false;
        types.each_placeholder(&Arg::Type(ty), &mut |at| is_pack |= self.packs.contains(&at));
        if is_pack { Arg::Expansion(Arg::Type(ty).into()) } else { Arg::Type(ty) }
    }

    pub(super) fn match_length(&mut self, pattern: Length, actual: Length) -> bool {
        match (pattern, actual) {
            (Length::Placeholder(at), Length::Known(length)) => {
                self.set(at, Arg::Value(Ty::SIZE, Constant::Bits(Scalar::U64, length)))
            }
            (Length::Placeholder(at), Length::Placeholder(other)) => self.set(at, Arg::Placeholder(other)),
            (Length::Placeholder(at), Length::Unknown(why)) => self.set(at, Arg::Unknown(Ty::SIZE, why)),
            (Length::Unknown(_), _) => true,
            _ => pattern == actual,
        }
    }

    pub fn match_args(&mut self, types: TypeView, patterns: &[Arg], actuals: &[Arg]) -> bool {
        let (patterns, actuals) = (Arg::flatten(patterns), Arg::flatten(actuals));
        for (at, pattern) in patterns.iter().enumerate() {
            if let Arg::Expansion(pattern) = pattern {
                let packs = self.packs_in(types, pattern);
                return self.gather(&packs, &actuals[at..], |deduction, actual| {
                    let actual = if let Arg::Expansion(inner) = actual { inner } else { actual };
                    deduction.match_arg(types, pattern, actual)
                });
            }
            if !actuals.get(at).is_some_and(|actual| self.match_arg(types, pattern, actual)) {
                return false;
            }
        }
        patterns.len() == actuals.len()
    }

    fn match_arg(&mut self, types: TypeView, pattern: &Arg, actual: &Arg) -> bool {
        match (pattern, actual) {
            (_, Arg::Expansion(_)) => false,
            (Arg::Type(pattern), Arg::Type(actual)) => self.match_type(types, *pattern, *actual),
            (Arg::Placeholder(at), _) => self.set(*at, actual.clone()),
            (Arg::Unknown(..), Arg::Placeholder(_)) => !self.is_ordering,
            (Arg::Unknown(..), _) => true,
            (Arg::Value(_, Constant::Bits(_, a)), Arg::Value(_, Constant::Bits(_, b))) => a == b,
            _ => pattern == actual,
        }
    }

    /// In a call, a failure leaves the deduction as it was, so that a base can be tried.
    pub(super) fn match_instance(&mut self, types: TypeView, pattern: ClassId, actual: ClassId) -> bool {
        let (Some((template, patterns)), Some((own, args))) = (types.origin(pattern), types.origin(actual))
        else {
            return false;
        };
        let args: Cow<[Arg]> = match (types.has_open_template(pattern), types.has_open_template(actual)) {
            (true, false) => [&[Arg::Template(own)], args].concat().into(),
            (a, b) if a == b && own == template => args.into(),
            _ => return false,
        };
        let before = std::mem::take(&mut self.is_call).then(|| self.slots.clone());
        let fits = self.match_args(types, patterns, &args);
        self.is_call = before.is_some();
        if let Some(before) = before.filter(|_| !fits) {
            self.slots = before;
        }
        fits
    }

    /// The packs in a pattern that are still to be deduced.
    pub fn packs_in(&self, types: TypeView, pattern: &Arg) -> Positions {
        let mut packs = Positions::new();
        types.each_placeholder(pattern, &mut |at| {
            if at as usize >= self.given && self.packs.contains(&at) && !packs.contains(&at) {
                packs.push(at);
            }
        });
        packs
    }

    /// Matches each element, and gathers what each gives for these packs.
    pub fn gather<T>(
        &mut self,
        packs: &[u32],
        elements: &[T],
        mut fits: impl FnMut(&mut Self, &T) -> bool,
    ) -> bool {
        let start = |&at: &u32| (at as usize, self.slots[at as usize].take(), Args::new());
        let mut packs: SmallVec<[_; 1]> = packs.iter().map(start).collect();
        for element in elements {
            if !fits(self, element) {
                return false;
            }
            packs.iter_mut().for_each(|(at, _, gathered)| gathered.extend(self.slots[*at].take()));
        }
        for (at, before, gathered) in packs {
            self.slots[at] = before.or_else(|| Some(Arg::Pack(gathered[..].into())));
        }
        true
    }
}

/// Whether arguments are at a glance no match for a specialisation's. Most are not, and this spares a deduction.
pub fn plainly_differ(types: TypeView, patterns: &[Arg], actuals: &[Arg]) -> bool {
    let is_single = |arg: &Arg| !matches!(arg, Arg::Pack(_) | Arg::Expansion(_));
    let mut pairs = patterns.iter().zip(actuals).take_while(|pair| is_single(pair.0) && is_single(pair.1));
    pairs.any(|pair| match pair {
        (&Arg::Type(pattern), &Arg::Type(actual)) => {
            match (types.template_to_match(pattern), types.kind(actual)) {
                (None, _) => types.gaps(pattern).is_none() && pattern != actual,
                (Some(wanted), Kind::Class(class)) => {
                    types.origin(class).is_none_or(|origin| origin.0 != wanted)
                }
                (Some(_), kind) => !matches!(kind, Kind::Opaque(_)),
            }
        }
        (Arg::Value(_, Constant::Bits(_, a)), Arg::Value(_, Constant::Bits(_, b))) => a != b,
        _ => false,
    })
}
