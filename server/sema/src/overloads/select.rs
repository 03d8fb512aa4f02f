//! Overload resolution.

use smallvec::SmallVec;

use super::rank::Rank;
use super::{Overload, OverloadSet, Parameter};
use crate::context::{InstanceId, OverloadId, ReasonId, ScopeId, Sema};
use crate::lower::{Category, Val};
use crate::templates::{Arg, Deduction};
use crate::types::{Kind, Ty, has_auto};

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

struct Candidate {
    instance: InstanceId,
    /// The object first, if there is one.
    ranks: SmallVec<[Rank; 8]>,
}

impl Sema<'_> {
    pub fn choose(&mut self, set: &OverloadSet, object: Option<&Val>, args: &[Val]) -> Choice {
        // Thousands of overloads make each call as costly as many expressions.
        self.steps += set.overloads.len().saturating_sub(64);
        let candidates = set
            .overloads
            .iter()
            .filter_map(|&id| self.candidate(id, set.args.as_deref(), object, args, true));
        let mut candidates = candidates.collect();
        self.drop_stand_ins(&mut candidates, args);
        self.best(candidates, args)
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

    /// On Windows, nvcc lets a temporary struct bind to a reference that is not `const`. Gives the arguments
    /// for a second try by that rule, if it could make a difference.
    pub fn as_on_windows(&self, args: &[Val]) -> Option<Vec<Val>> {
        let is_temporary =
            |arg: &Val| self.class_of(arg.ty).is_some() && arg.place().is_some() && !arg.is_lvalue();
        let named = |arg: &Val| {
            if is_temporary(arg) { arg.clone().with_category(Category::Lvalue) } else { arg.clone() }
        };
        (self.body.is_run() && args.iter().any(is_temporary)).then(|| args.iter().map(named).collect())
    }

    /// For an operator: a member takes the first operand as its object.
    pub fn choose_operator(&mut self, overloads: &[OverloadId], operands: &[Val]) -> Choice {
        let candidates = overloads.iter().filter_map(|&id| match self[id].class {
            Some(_) => self.candidate(id, None, operands.first(), &operands[1..], true),
            None => self.candidate(id, None, None, operands, true),
        });
        let candidates = candidates.collect();
        self.best(candidates, operands)
    }

    pub fn choose_without_user_conversions(&mut self, set: &OverloadSet, args: &[Val]) -> Option<InstanceId> {
        let candidates =
            set.overloads.iter().filter_map(|&id| self.candidate(id, None, None, args, false)).collect();
        if let Choice::One(instance) = self.best(candidates, args) { Some(instance) } else { None }
    }

    fn candidate(
        &mut self,
        overload: OverloadId,
        explicit: Option<&[Arg]>,
        object: Option<&Val>,
        args: &[Val],
        allow_user: bool,
    ) -> Option<Candidate> {
        if !takes(&self[overload], args.len()) || explicit.is_some() && !self[overload].is_template() {
            return None;
        }
        let mut ranks = SmallVec::new();
        if object.is_some() {
            ranks.push(self.rank_object(overload, object)?);
        }
        let slots = match self[overload].is_template() {
            true => self.deduce_call(overload, explicit.unwrap_or_default(), args)?,
            false => Vec::new(),
        };
        let instance = self.instance(overload, slots)?;
        let parameters = self[instance].parameters.clone();
        for (at, arg) in args.iter().enumerate() {
            ranks.push(match parameters.get(at) {
                Some(parameter) => self.rank(arg, parameter.ty, allow_user)?,
                None => self[overload].text.signature.is_variadic.then_some(Rank::ELLIPSIS)?,
            });
        }
        let has_default =
            |parameter: &Parameter| self[overload].default_argument(parameter.written).is_some();
        parameters.iter().skip(args.len()).all(has_default).then_some(Candidate { instance, ranks })
    }

    pub fn rank_object(&mut self, overload: OverloadId, object: Option<&Val>) -> Option<Rank> {
        let (Some(_), Some(object)) = (self[overload].class, object) else { return Some(Rank::EXACT) };
        let signature = self[overload].text.signature;
        let mut wanted = object.ty.plain();
        (wanted.is_const, wanted.is_volatile) = (signature.is_const, signature.is_volatile);
        if signature.is_rvalue && object.is_lvalue() {
            return None;
        }
        let wanted =
            if object.is_lvalue() { self.reference_to(wanted) } else { self.rvalue_reference_to(wanted) };
        self.rank(object, wanted, false)
    }

    pub fn deduce_call(
        &mut self,
        overload: OverloadId,
        explicit: &[Arg],
        args: &[Val],
    ) -> Option<Vec<Option<Arg>>> {
        let Overload { header, text, .. } = self[overload];
        let mut deduction = Deduction::for_call(header, explicit)?;
        let invented = text.signature.params.iter().filter(|param| has_auto(&param.ty));
        for (at, _) in invented.enumerate().filter(|(_, param)| param.is_pack) {
            deduction.mark_pack(header.written.len() + at);
        }
        for (at, parameter) in self.pattern(overload).iter().enumerate() {
            let rest = args.get(at..).unwrap_or_default();
            let fits = match rest.first() {
                _ if parameter.is_open_pack => self.deduce_pack(
                    &Arg::Type(parameter.ty),
                    rest.len(),
                    &mut deduction,
                    |sema, at, deduction| sema.deduce_from(parameter.ty, &rest[at], deduction),
                ),
                Some(arg) => self.deduce_from(parameter.ty, arg, &mut deduction),
                None => true,
            };
            fits.then_some(())?;
        }
        Some(deduction.finish())
    }

    /// For a conversion function, whose template arguments come from its result.
    pub fn instance_returning(&mut self, overload: OverloadId, to: Option<Ty>) -> Option<InstanceId> {
        let Overload { header, text, .. } = self[overload];
        let mut deduction = Deduction::for_call(header, &[])?;
        if self[overload].is_template() {
            let scope = self.pattern_scope(header);
            let pattern = self.within(scope, |sema| sema.resolve_type(&text.signature.result));
            self.deduce(self.referent(pattern), to?.plain(), &mut deduction).then_some(())?;
        }
        self.instance(overload, deduction.finish())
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
        if is_best { Choice::One(best.instance) } else { Choice::Ambiguous }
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
        let (a, b) = (self[a.instance].overload, self[b.instance].overload);
        let preference = |overload: &Overload| (!overload.is_template(), !overload.text.extent.is_builtin());
        let (mine, theirs) = (preference(&self[a]), preference(&self[b]));
        if !mine.0 && !theirs.0 {
            let (is_narrower, is_wider) = (self.accepts_all_of(b, a), self.accepts_all_of(a, b));
            let strictness = [a, b].map(|overload| self.strictness(overload));
            if is_narrower != is_wider {
                return is_narrower;
            } else if is_narrower && strictness.iter().all(Option::is_some) && strictness[0] != strictness[1]
            {
                return strictness[0] > strictness[1];
            }
        }
        // A class's own member hides the one that it takes from a base.
        let hides = match (self[a].class, self[b].class) {
            (Some(mine), Some(theirs)) => mine != theirs && self.derives_from(mine, theirs),
            _ => false,
        };
        mine > theirs || mine == theirs && hides
    }

    /// Of two templates that are alike but for their references, `const T&` is narrower than `T&`, and
    /// that than `T&&`. A parameter taken by value is on a par with any.
    fn strictness(&mut self, overload: OverloadId) -> Option<usize> {
        let of = |sema: &Self, parameter: &Parameter| match sema.kind(parameter.ty) {
            Kind::Reference(to) => Some(1 + usize::from(to.is_const)),
            Kind::RvalueReference(_) => Some(0),
            _ => None,
        };
        self.pattern(overload).iter().filter_map(|parameter| of(self, parameter)).reduce(|a, b| a + b)
    }

    /// The partial ordering of function templates.
    fn accepts_all_of(&mut self, wide: OverloadId, narrow: OverloadId) -> bool {
        let patterns = [wide, narrow].map(|overload| self.pattern(overload));
        let has_pack =
            patterns.iter().flat_map(|pattern| pattern.iter()).any(|parameter| parameter.is_open_pack);
        let shared = if has_pack { usize::MAX } else { patterns[0].len().min(patterns[1].len()) };
        let [pattern, args] = patterns.map(|pattern| {
            let as_arg = |parameter: &Parameter| match Arg::Type(self.referent(parameter.ty).plain()) {
                arg if parameter.is_open_pack => Arg::Expansion(arg.into()),
                arg => arg,
            };
            pattern.iter().take(shared).map(as_arg).collect::<Vec<_>>()
        });
        self.deduce_args(&pattern, &args, &mut Deduction::exact(self[wide].header))
    }
}

/// Whether the count of arguments may be right, without resolving any type.
fn takes(overload: &Overload, count: usize) -> bool {
    let signature = overload.text.signature;
    let is_open = signature.is_variadic || signature.params.iter().any(|param| param.is_pack);
    let mut missing = signature.params.iter().enumerate().skip(count);
    is_open
        || count <= signature.params.len() && missing.all(|(at, _)| overload.default_argument(at).is_some())
}
