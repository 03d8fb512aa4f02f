//! Overload resolution.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use syntax::ast::Param;

use super::rank::Rank;
use super::{Overload, OverloadSet, Parameter};
use crate::context::{InstanceId, OverloadId, ReasonId, ScopeId, Sema};
use crate::lower::{Form, Val};
use crate::templates::{Arg, Deduction, Slots};
use crate::types::Ty;

#[derive(Clone, Copy)]
pub enum Choice {
    One(InstanceId),
    NoneFits,
    Ambiguous,
    /// It turns on an argument that is not understood.
    Unknown(ReasonId),
}

impl Choice {
    pub fn is_viable(&self) -> bool {
        !matches!(self, Choice::NoneFits)
    }
}

pub(super) struct Candidate {
    pub instance: InstanceId,
    /// The object first, if there is one.
    pub ranks: SmallVec<[Rank; 8]>,
    /// How many of its parameters have an argument.
    pub count: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Use {
    Call,
    /// The first operand is the object.
    MemberCall,
    /// A member takes the first operand as its object.
    Operator,
    /// A conversion by a constructor, whose argument no function may convert once more.
    Conversion,
}

/// All that a choice can tell of an operand: its type, whether it is an lvalue, and whether it is a plain 0.
type Shape = (Ty, bool, bool);

/// The choices made so far. Libraries of templates ask the same of the same many overloads again and again.
#[derive(Default)]
pub struct Choices {
    made: FxHashMap<(OverloadSet, Use, SmallVec<[Shape; 4]>), Choice>,
    /// Which of two templates is the more specialised, each for so many arguments.
    pub(super) orders: FxHashMap<[(OverloadId, usize); 2], std::cmp::Ordering>,
}

impl Sema<'_> {
    pub fn choose(&mut self, set: &OverloadSet, object: Option<&Val>, args: &[Val]) -> Choice {
        self.choose_for(set, if object.is_some() { Use::MemberCall } else { Use::Call }, object, args)
    }

    pub fn choose_operator(&mut self, set: &OverloadSet, operands: &[Val]) -> Choice {
        self.choose_for(set, Use::Operator, None, operands)
    }

    pub fn choose_without_user_conversions(&mut self, set: &OverloadSet, args: &[Val]) -> Option<InstanceId> {
        if let Choice::One(instance) = self.choose_for(set, Use::Conversion, None, args) {
            Some(instance)
        } else {
            None
        }
    }

    fn choose_for(&mut self, set: &OverloadSet, usage: Use, object: Option<&Val>, args: &[Val]) -> Choice {
        let explicit = self.gaps_in(set.args.as_deref().unwrap_or_default());
        let operands = || object.into_iter().chain(args);
        if set.overloads.is_empty() {
            return Choice::NoneFits;
        } else if self.is_dependent(explicit) || operands().any(|arg| self.is_dependent(self.gaps(arg.ty))) {
            return Choice::Unknown(self.dependent);
        }
        let shape = |arg: &Val| {
            (!matches!(arg.form, Form::List(_) | Form::Functions(_)))
                .then(|| (arg.ty, arg.is_lvalue(), self.is_zero(arg)))
        };
        let key = operands().map(shape).collect::<Option<_>>().map(|shapes| (set.clone(), usage, shapes));
        if let Some(&known) = key.as_ref().and_then(|key| self.choices.made.get(key)) {
            return known;
        }
        let cuts = self.cuts();
        // Thousands of overloads make each call as costly as many expressions.
        self.budget.steps += set.overloads.len().saturating_sub(64);
        let mut candidates = self.candidates(set, usage, object, args);
        if matches!(usage, Use::Call | Use::MemberCall) {
            self.drop_stand_ins(&mut candidates, args);
        }
        let choice = self.limit_since(cuts).map_or_else(|| self.best(candidates, args), Choice::Unknown);
        if let Some(key) = key.filter(|_| self.cuts() == cuts) {
            self.choices.made.insert(key, choice);
        }
        choice
    }

    fn candidates(
        &mut self,
        set: &OverloadSet,
        usage: Use,
        object: Option<&Val>,
        args: &[Val],
    ) -> Vec<Candidate> {
        let (mut found, mut perfect): (Vec<Candidate>, Option<usize>) = (Vec::new(), None);
        for &id in set.overloads.iter() {
            let (explicit, object, args) = match usage {
                Use::Operator if self[id].class.is_some() => (None, args.first(), &args[1..]),
                _ => (set.args.as_deref(), object, args),
            };
            let is_passed_over = match self[id].is_template() {
                _ if !takes(&self[id], args.len()) => true,
                true => {
                    args.first().is_some_and(|first| {
                        self.takes_other_class(id, explicit.map_or(0, <[_]>::len), first)
                    }) || perfect.is_some_and(|at| self.cannot_beat((id, args.len()), &found[at]))
                }
                false => explicit.is_some(),
            };
            if !is_passed_over
                && let Some(candidate) = self.candidate(id, explicit, object, args, usage != Use::Conversion)
            {
                if perfect.is_none() && self.is_perfect(&candidate, object.into_iter().chain(args)) {
                    perfect = Some(found.len());
                }
                found.push(candidate);
            }
        }
        found
    }

    /// One template of the prelude stands for the toolkit's overloads for each kind of number, so it must
    /// not take a struct from a function that the user wrote for it.
    fn drop_stand_ins(&self, candidates: &mut Vec<Candidate>, args: &[Val]) {
        let overload = |candidate: &Candidate| &self[self[candidate.instance].overload];
        let is_own = |overload: &Overload| !overload.text.extent.is_builtin() && !overload.is_template();
        let is_stand_in = |overload: &Overload| {
            overload.text.extent.is_builtin()
                && overload.is_template()
                && overload.header.scope == ScopeId::GLOBAL
        };
        let is_struct = |arg: &Val| self.class_of(self.pointee(arg.ty).unwrap_or(arg.ty)).is_some();
        if candidates.len() > 1 && candidates.iter().map(overload).any(is_own) && args.iter().any(is_struct) {
            candidates.retain(|candidate| !is_stand_in(overload(candidate)));
        }
    }

    fn candidate(
        &mut self,
        overload: OverloadId,
        explicit: Option<&[Arg]>,
        object: Option<&Val>,
        args: &[Val],
        allow_user: bool,
    ) -> Option<Candidate> {
        let mut ranks = SmallVec::new();
        if object.is_some() {
            ranks.push(self.rank_object(overload, object)?);
        }
        let slots = match self[overload].is_template() {
            true => self.deduce_call(overload, explicit.unwrap_or_default(), args)?,
            false => Slots::new(),
        };
        let instance = self.instance(overload, &slots)?;
        let count = args.len();
        let parameters = self[instance].parameters.clone();
        for (at, arg) in args.iter().enumerate() {
            ranks.push(match parameters.get(at) {
                Some(parameter) => self.rank(arg, parameter.ty, allow_user)?,
                None => self[overload].text.signature.is_variadic.then_some(Rank::ELLIPSIS)?,
            });
        }
        let has_default =
            |parameter: &Parameter| self[overload].default_argument(parameter.written).is_some();
        parameters.iter().skip(args.len()).all(has_default).then_some(Candidate { instance, ranks, count })
    }

    pub fn rank_object(&mut self, overload: OverloadId, object: Option<&Val>) -> Option<Rank> {
        let (Some(_), Some(object)) = (self[overload].class, object) else { return Some(Rank::EXACT) };
        let signature = self[overload].text.signature;
        let mut wanted = object.ty.plain();
        (wanted.is_const, wanted.is_volatile) = (signature.is_const, signature.is_volatile);
        if signature.is_rvalue && object.is_lvalue() {
            return None;
        }
        let wants_lvalue = object.is_lvalue() || signature.is_lvalue;
        let wanted = if wants_lvalue { self.reference_to(wanted) } else { self.rvalue_reference_to(wanted) };
        self.rank(object, wanted, false)
    }

    pub fn deduce_call(&mut self, overload: OverloadId, explicit: &[Arg], args: &[Val]) -> Option<Slots> {
        let Overload { header, text, .. } = self[overload];
        let mut deduction =
            Deduction::for_call(header, explicit)?.with_invented(header, &text.signature.params);
        let (pattern, mut rest) = (self.pattern(overload), args);
        for (at, parameter) in pattern.iter().enumerate() {
            // A pack that is not the last parameter is not deduced, and takes what the others leave.
            let after = &pattern[at + 1..];
            if parameter.is_open_pack
                && after.iter().any(|other| self[overload].default_argument(other.written).is_none())
            {
                rest = &rest[rest.len().saturating_sub(after.len())..];
                continue;
            }
            let fits = match rest.first() {
                _ if parameter.is_open_pack => {
                    let packs = deduction.packs_in(self.view(), &Arg::Type(parameter.ty));
                    deduction
                        .gather(&packs, rest, |deduction, arg| self.deduce_from(parameter.ty, arg, deduction))
                }
                Some(arg) => self.deduce_from(parameter.ty, arg, &mut deduction),
                None => true,
            };
            fits.then_some(())?;
            rest = rest.get(1..).unwrap_or_default();
        }
        Some(deduction.finish())
    }

    /// For a conversion function, whose template arguments come from its result.
    pub fn instance_returning(&mut self, overload: OverloadId, to: Option<Ty>) -> Option<InstanceId> {
        let Overload { header, text, .. } = self[overload];
        let mut deduction = Deduction::for_call(header, &[])?;
        if self[overload].is_template() {
            let scope = self.pattern_scope(header);
            let pattern = self
                .elsewhere(scope, text.name_span, |sema| sema.resolve_type(&text.signature.result))
                .ok()?;
            self.release_scope(scope);
            deduction.match_type(self.view(), self.referent(pattern), to?.plain()).then_some(())?;
        }
        self.instance(overload, &deduction.finish())
    }

    fn best(&mut self, candidates: Vec<Candidate>, args: &[Val]) -> Choice {
        let Some(mut best) = candidates.first() else { return Choice::NoneFits };
        if let Some(why) = self.doubt(&candidates, args) {
            return Choice::Unknown(why);
        }
        for other in &candidates[1..] {
            if self.beats(other, best) {
                best = other;
            }
        }
        let is_best =
            candidates.iter().all(|other| other.instance == best.instance || self.beats(best, other));
        // In code that compiles, a lone candidate fits whatever the doubt.
        let doubt = |candidate: &Candidate| self[candidate.instance].doubt.filter(|_| candidates.len() > 1);
        match is_best {
            true => doubt(best).map_or(Choice::One(best.instance), Choice::Unknown),
            false => candidates.iter().find_map(doubt).map_or(Choice::Ambiguous, Choice::Unknown),
        }
    }

    /// Why the candidates can't be compared, if they differ where an argument is not understood.
    fn doubt(&self, candidates: &[Candidate], args: &[Val]) -> Option<ReasonId> {
        args.iter().rev().enumerate().filter(|_| candidates.len() > 1).find_map(|(from_end, arg)| {
            let why = self.why_opaque(self.pointee(arg.ty).unwrap_or(arg.ty))?;
            let parameter = |candidate: &Candidate| {
                let parameters = &self[candidate.instance].parameters;
                parameters.get(args.len() - 1 - from_end).map(|parameter| self.referent(parameter.ty).plain())
            };
            candidates.iter().any(|other| parameter(other) != parameter(&candidates[0])).then_some(why)
        })
    }

    fn beats(&mut self, a: &Candidate, b: &Candidate) -> bool {
        let pairs = || a.ranks.iter().zip(&b.ranks);
        let (is_better, is_worse) =
            (pairs().any(|(a, b)| a.is_better_than(*b)), pairs().any(|(a, b)| b.is_better_than(*a)));
        if is_better || is_worse {
            return !is_worse;
        }
        self.is_preferred((a.instance, a.count), (b.instance, b.count))
    }
}

/// Whether the count of arguments may be right, without resolving any type.
fn takes(overload: &Overload, count: usize) -> bool {
    let signature = overload.text.signature;
    let is_open = signature.is_variadic || signature.params.iter().any(|param| param.is_pack);
    let is_needed =
        |&(at, param): &(usize, &Param)| !param.is_pack && overload.default_argument(at).is_none();
    (is_open || count <= signature.params.len())
        && signature.params.iter().enumerate().filter(is_needed).count() <= count
}
