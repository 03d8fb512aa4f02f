//! Which partial or explicit specialisation of a class or a variable template takes some arguments.

use std::rc::Rc;

use syntax::ast::{self, Decl, DeclKind, TemplateArg, TemplateParamKind};

use super::matching::plainly_differ;
use super::{Arg, Constraints, Deduction, Header, Outcome};
use crate::context::{ClassId, ReasonId, ScopeId, Sema, TemplateId};
use crate::types::Ty;
use crate::unknown::Known;

pub struct Specialization<'a> {
    decl: &'a Decl,
    header: Header<'a>,
    written: &'a [TemplateArg],
    /// The inner None is for arguments that fit no instance.
    pattern: Option<Option<Pattern>>,
}

#[derive(Clone)]
struct Pattern {
    /// A specialisation's arguments and the template's defaults, with placeholders for its own parameters.
    args: Rc<[Arg]>,
    /// Whether matching these tells all, so that what is deduced need not be put into the written
    /// arguments again. That is not so with `typename T::type`, an alias, or a pack that stands twice.
    is_plain: bool,
}

/// A specialisation that takes the arguments.
struct Match<'a> {
    at: usize,
    scope: ScopeId,
    constraints: Constraints<'a>,
}

/// The arguments after the name of a specialisation.
pub fn specialized_for(decl: &Decl) -> Option<&[TemplateArg]> {
    match &decl.kind {
        _ if decl.is_instantiation => None,
        DeclKind::Class(class) => class.name.as_ref()?.last.args.as_deref(),
        DeclKind::Variable(variable) => variable.name.last.args.as_deref(),
        _ => None,
    }
}

impl<'a> Specialization<'a> {
    pub fn new(decl: &'a Decl, scope: ScopeId) -> Specialization<'a> {
        let written = specialized_for(decl).unwrap_or_default();
        Specialization { decl, header: Header::of(decl, scope), written, pattern: None }
    }

    fn is_only_announced(&self) -> bool {
        matches!(&self.decl.kind, DeclKind::Class(class) if class.body.is_none())
    }
}

impl<'a> Sema<'a> {
    /// With the scope that has its parameters. None where the primary template applies.
    pub fn choose_specialization(
        &mut self,
        template: TemplateId,
        args: &[Arg],
    ) -> Known<Option<(&'a Decl, ScopeId)>> {
        let count = self[template].specializations.len();
        if let Some(why) = self.gaps_in(args).unknown.filter(|_| count > 0) {
            return Err(why);
        }
        let (mut best, mut doubts): (Option<Match>, Vec<_>) = (None, Vec::new());
        for at in 0..count {
            let Some(pattern) = self.specialization_pattern(template, at) else { continue };
            if plainly_differ(self.view(), &pattern.args, args) {
                continue;
            }
            let Specialization { header, written, .. } = self[template].specializations[at];
            match self.match_pattern(template, header, written, &pattern, args) {
                Ok(None) => {}
                Ok(Some((scope, constraints))) => {
                    let found = Match { at, scope, constraints };
                    if best.as_ref().is_none_or(|best| self.is_better_match(template, &found, best)) {
                        best = Some(found);
                    }
                }
                Err(why) => doubts.push((at, why)),
            }
        }
        for (at, why) in doubts {
            if best.as_ref().is_none_or(|best| self.covers(template, best.at, at)) {
                return Err(why);
            }
        }
        Ok(best.map(|best| (self[template].specializations[best.at].decl, best.scope)))
    }

    fn is_better_match(&mut self, template: TemplateId, new: &Match<'a>, old: &Match<'a>) -> bool {
        if !self.covers(template, old.at, new.at) {
            return false;
        }
        !self.covers(template, new.at, old.at)
            || !self.is_more_constrained(&old.constraints, &new.constraints)
                && !self[template].specializations[new.at].is_only_announced()
    }

    /// Whether all that `narrow` is for, `wide` is for too.
    fn covers(&mut self, template: TemplateId, wide: usize, narrow: usize) -> bool {
        let mut deduction = Deduction::for_ordering(self[template].specializations[wide].header);
        match [wide, narrow].map(|at| self.specialization_pattern(template, at)) {
            [Some(wide), Some(narrow)] => deduction.match_args(self.view(), &wide.args, &narrow.args),
            _ => false,
        }
    }

    fn specialization_pattern(&mut self, template: TemplateId, at: usize) -> Option<Pattern> {
        let Specialization { header, written, ref pattern, .. } = self[template].specializations[at];
        if let Some(pattern) = pattern {
            return pattern.clone();
        }
        let cuts = self.cuts();
        let pattern = self.pattern_of(template, header, written);
        if self.cuts() == cuts {
            self[template].specializations[at].pattern = Some(pattern.clone());
        }
        pattern
    }

    fn pattern_of(
        &mut self,
        template: TemplateId,
        header: Header<'a>,
        written: &'a [TemplateArg],
    ) -> Option<Pattern> {
        let scope = self.pattern_scope(header);
        let span = self[template].decl.span;
        let mut is_plain = false;
        let args = self.elsewhere(scope, span, |sema| {
            match sema.substitute(|sema| sema.full_arguments(template, written)) {
                Outcome::Fits(args) => {
                    is_plain = true;
                    args
                }
                _ => sema.full_arguments(template, written),
            }
        });
        self.release_scope(scope);
        let args = args.ok()??;
        let mut packs = Vec::new();
        args.iter().for_each(|arg| self.view().each_placeholder(arg, &mut |at| packs.push(at as usize)));
        packs.retain(|&at| header.is_pack(at));
        let has_number = self.holds_number(&args);
        let has_template = header.written.iter().any(|it| matches!(it.kind, TemplateParamKind::Template));
        Some(Pattern { args, is_plain: is_plain && packs.len() <= 1 && !has_template && !has_number })
    }

    /// Deduction takes `1` and `1u` for the same, though as arguments for an `auto` they are not.
    fn holds_number(&self, args: &[Arg]) -> bool {
        Arg::flatten(args).iter().any(|arg| match *arg {
            Arg::Type(ty) => {
                let origin = self.class_of(self.referent(ty)).and_then(|class| self[class].origin.as_ref());
                self.gaps(ty).has_placeholder && origin.is_some_and(|origin| self.holds_number(&origin.1))
            }
            Arg::Value(ty, _) => ty != Ty::BOOL,
            _ => false,
        })
    }

    /// Written arguments with the template's defaults added.
    fn full_arguments(&mut self, template: TemplateId, written: &'a [TemplateArg]) -> Option<Rc<[Arg]>> {
        let given = self.resolve_args(written);
        let header = self[template].header;
        let Some(slots) = header.assign(&given) else {
            return given.iter().any(|arg| matches!(arg, Arg::Expansion(_))).then(|| given[..].into());
        };
        let (scope, args) = self.bind(header, slots)?;
        self.release_scope(scope);
        Some(args)
    }

    /// A scope in which the parameters of `header` make `written` equal to `args`, if there is one.
    fn match_pattern(
        &mut self,
        template: TemplateId,
        header: Header<'a>,
        written: &'a [TemplateArg],
        pattern: &Pattern,
        args: &[Arg],
    ) -> Known<Option<(ScopeId, Constraints<'a>)>> {
        let mut deduction = Deduction::exact(header);
        if !deduction.match_args(self.view(), &pattern.args, args) {
            return Ok(None);
        }
        let mut bound = None;
        let outcome = self.deeper(self[template].decl.span, |sema| {
            sema.substitute(|sema| {
                let slots = deduction.finish();
                let (scope, own) = sema.bind(header, slots.clone())?;
                // A value that had to be converted makes another type where it stands in one.
                let is_settled = pattern.is_plain
                    && sema.gaps_in(args).is_none()
                    && own.iter().map(Some).eq(slots.iter().map(Option::as_ref));
                bound = Some(scope);
                let constraints = Constraints::of(header, &[], &own);
                sema.within(scope, |sema| {
                    let is_same = is_settled || {
                        let substituted = sema.full_arguments(template, written)?;
                        sema.substitution_failure().is_none() && sema.may_be_same(&substituted, args)
                    };
                    (is_same && sema.require(&constraints)).then_some((scope, constraints))
                })
            })
        })?;
        let result = match outcome {
            Outcome::Fits(Some(found)) => return Ok(Some(found)),
            Outcome::Unknown(Some(_), why) => Err(why),
            _ => Ok(None),
        };
        bound.into_iter().for_each(|scope| self.release_scope(scope));
        result
    }

    /// Casts doubt on the substitution where one of `mine` may be anything.
    fn may_be_same(&mut self, mine: &[Arg], theirs: &[Arg]) -> bool {
        let (mine, theirs) = (Arg::flatten(mine), Arg::flatten(theirs));
        let mut differences = mine.iter().zip(theirs.iter()).filter(|(mine, theirs)| mine != theirs);
        mine.len() == theirs.len()
            && differences
                .all(|(mine, _)| self.why_undecided(mine).map(|why| self.doubt_substitution(why)).is_some())
    }

    /// A type from a missing header is a type of its own, so that `Traits<at::Half>` casts no doubt on
    /// `Traits<float>`.
    fn why_undecided(&self, arg: &Arg) -> Option<ReasonId> {
        let why = self.gaps_in(std::slice::from_ref(arg)).unknown?;
        (!arg.is_type() || !self[why].category.starts_with("undeclared")).then_some(why)
    }

    /// The scope of a member that is defined outside its class, if it is for this instance of the class.
    pub fn member_scope(&mut self, class: ClassId, decl: &'a Decl, name: &'a ast::Path) -> Option<ScopeId> {
        let members = self[class].scope;
        let (Some((template, args)), Some(written)) =
            (self[class].origin.clone(), &name.qualifiers.last()?.args)
        else {
            return Some(members);
        };
        let header = Header::new(decl.templates.first().map_or(&[][..], Vec::as_slice), members);
        let pattern = self.pattern_of(template, header, written)?;
        Some(self.match_pattern(template, header, written, &pattern, &args).ok()??.0)
    }
}
