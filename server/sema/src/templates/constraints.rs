//! Concepts and `requires`: whether constraints are satisfied, and which of two asks for more.

use std::rc::Rc;

use syntax::ast::{self, BinaryOp, DeclKind, Expr, ExprKind, Path, Requirement, TemplateParamKind, TypeKind};

use super::{Arg, Header, Outcome};
use crate::context::{Sema, TemplateId};
use crate::names::Entity;
use crate::types::{Kind, has_auto};
use crate::unknown::Known;

/// All that must hold for one instance of a declaration, in the order in which it is written.
pub struct Constraints<'a>(Vec<Constraint<'a>>, Header<'a>);

enum Constraint<'a> {
    /// `Concept T`, with the position of `T` and its argument.
    OfType(&'a Path, u32, Arg),
    Clause(&'a Expr),
}

/// Constraints with each concept replaced by what it stands for.
enum Normal {
    All(Vec<Normal>),
    Any(Vec<Normal>),
    /// Two are the same only if they come from one place, and speak of the same template parameters.
    Atom(*const Expr, Rc<[Arg]>),
}

impl<'a> Constraints<'a> {
    /// `function` has the parameters whose `auto`s the last of `args` stand for.
    pub fn of(header: Header<'a>, function: &'a [ast::Param], args: &[Arg]) -> Constraints<'a> {
        let mut all = Vec::new();
        let written = header.written.iter().zip(args).map(|(parameter, arg)| match &parameter.kind {
            // The parser may not have known the name for a concept's.
            TemplateParamKind::Value(ast::Type { kind: TypeKind::Named(path), .. }) if arg.is_type() => {
                Some(path)
            }
            _ => parameter.concept.as_ref(),
        });
        let invented =
            function.iter().filter(|param| has_auto(&param.ty)).map(|param| param.concept.as_ref());
        for ((concept, arg), at) in written.chain(invented).zip(args).zip(0..) {
            let Some(concept) = concept else { continue };
            all.extend(Arg::flatten(std::slice::from_ref(arg)).iter().map(|arg| match *arg {
                Arg::Value(ty, _) | Arg::Object(ty, _) => Constraint::OfType(concept, at, Arg::Type(ty)),
                _ => Constraint::OfType(concept, at, arg.clone()),
            }));
        }
        all.extend(header.requires.map(Constraint::Clause));
        Constraints(all, header)
    }

    /// Only those after a function's parameters.
    pub fn trailing(header: Header<'a>, clauses: &'a [Expr]) -> Constraints<'a> {
        Constraints(Vec::new(), header).and(clauses)
    }

    pub fn and(mut self, clauses: &'a [Expr]) -> Constraints<'a> {
        self.0.extend(clauses.iter().map(Constraint::Clause));
        self
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Normal {
    /// Whether `other` follows from it. Past `steps` comparisons, the answer is no.
    fn implies(&self, other: &Normal, steps: &mut u32) -> bool {
        *steps = steps.saturating_sub(1);
        match (self, other) {
            _ if *steps == 0 => false,
            (_, Normal::All(all)) => all.iter().all(|each| self.implies(each, steps)),
            (Normal::Any(any), _) => any.iter().all(|each| each.implies(other, steps)),
            (Normal::Atom(a, a_args), Normal::Atom(b, b_args)) => a == b && a_args == b_args,
            _ => {
                matches!(self, Normal::All(all) if all.iter().any(|each| each.implies(other, steps)))
                    || matches!(other, Normal::Any(any) if any.iter().any(|each| self.implies(each, steps)))
            }
        }
    }
}

impl<'a> Sema<'a> {
    /// Makes them part of the substitution in progress. False if that has failed.
    pub fn require(&mut self, constraints: &Constraints<'a>) -> bool {
        for constraint in &constraints.0 {
            let (span, truth) = match *constraint {
                Constraint::OfType(concept, _, ref arg) => {
                    (concept.span, self.concept_holds(concept, arg.clone()))
                }
                Constraint::Clause(condition) => (condition.span, self.is_satisfied(condition)),
            };
            match truth {
                Ok(true) => {}
                Ok(false) => {
                    self.invalid("template arguments", span, "a constraint is not satisfied".into());
                    return false;
                }
                Err(why) => self.doubt_substitution(why),
            }
        }
        true
    }

    /// An operand that is invalid is only false, and those after the deciding one are not read.
    pub fn is_satisfied(&mut self, condition: &'a Expr) -> Known<bool> {
        let ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) = &condition.kind else {
            return self.truth_if_valid(|sema| sema.truth(condition));
        };
        let deciding = Ok(*op == BinaryOp::Or);
        match self.is_satisfied(left) {
            left if left == deciding => left,
            left => match self.is_satisfied(right) {
                right if right == deciding => right,
                right => left.and(right),
            },
        }
    }

    fn truth_if_valid(&mut self, work: impl FnOnce(&mut Self) -> Known<bool>) -> Known<bool> {
        match self.substitute(work) {
            Outcome::Fits(truth) => truth,
            Outcome::Fails(_) => Ok(false),
            Outcome::Unknown(truth, why) => truth.and_then(|truth| if truth { Err(why) } else { Ok(false) }),
        }
    }

    fn concept_holds(&mut self, concept: &'a Path, first: Arg) -> Known<bool> {
        self.truth_if_valid(|sema| {
            let Some((template, args)) = sema.concept_use(concept, Some(first)) else {
                return Err(sema.undeclared("undeclared name", concept));
            };
            match sema.instantiate(template, &args, concept.span) {
                Entity::Constant(arg) => sema.bits_of(arg, concept.span).map(|bits| bits != 0),
                Entity::Unknown(why) => Err(why),
                _ => Ok(false),
            }
        })
    }

    /// The concept that a path names, and its arguments.
    fn concept_use(&mut self, path: &'a Path, first: Option<Arg>) -> Option<(TemplateId, Vec<Arg>)> {
        let Entity::Template(template) = self.resolve_name(path, false)? else { return None };
        matches!(self[template].decl.kind, DeclKind::Concept(..)).then(|| {
            let written = self.resolve_args(path.last.args.as_deref().unwrap_or_default());
            (template, first.into_iter().chain(written).collect())
        })
    }

    pub fn requires_expression(&mut self, requires: &'a ast::Requires) -> Known<bool> {
        self.truth_if_valid(|sema| {
            let parameters = sema.resolve_parameters(&requires.params, &[]);
            sema.with_parameters_declared(&requires.params, &parameters, |sema| {
                for requirement in &requires.requirements {
                    if sema.substitution_failure().is_some() || !sema.is_met(requirement)? {
                        return Ok(false);
                    }
                }
                Ok(true)
            })
        })
    }

    fn is_met(&mut self, requirement: &'a Requirement) -> Known<bool> {
        let (ty, concept) = match requirement {
            Requirement::Holds(condition) => return self.is_satisfied(condition),
            Requirement::Type(ty) => (self.resolve_type(ty), None),
            Requirement::Valid { expr, is_noexcept: true, .. } if self.may_throw(expr) => return Ok(false),
            Requirement::Valid { expr, concept, .. } => (self.type_of_expression(expr), concept.as_ref()),
        };
        match (self.why_opaque(self.referent(ty)), concept) {
            (Some(why), _) => Err(why),
            (None, Some(concept)) => self.concept_holds(concept, Arg::Type(ty)),
            (None, None) => Ok(true),
        }
    }

    /// Of two declarations that are otherwise as good.
    pub fn is_more_constrained(&mut self, a: &Constraints<'a>, b: &Constraints<'a>) -> bool {
        const MOST_COMPARISONS: u32 = 100_000;
        if a.is_empty() || b.is_empty() {
            return !a.is_empty();
        }
        let [a, b] = [a, b].map(|constraints| self.normal_constraints(constraints));
        a.implies(&b, &mut { MOST_COMPARISONS }) && !b.implies(&a, &mut { MOST_COMPARISONS })
    }

    fn normal_constraints(&mut self, Constraints(all, header): &Constraints<'a>) -> Normal {
        let normal = |sema: &mut Self, constraint: &Constraint<'a>| match *constraint {
            Constraint::OfType(concept, at, _) => {
                let parameter = Arg::Type(sema.intern(Kind::Placeholder(at)));
                sema.normal_concept(concept, Some(parameter)).unwrap_or(Normal::All(Vec::new()))
            }
            Constraint::Clause(condition) => sema.normal_form(condition, &Rc::default()),
        };
        let scope = self.pattern_scope(*header);
        let all = self.within(scope, |sema| all.iter().map(|each| normal(sema, each)).collect());
        self.release_scope(scope);
        Normal::All(all)
    }

    fn normal_form(&mut self, condition: &'a Expr, args: &Rc<[Arg]>) -> Normal {
        let atom = || Normal::Atom(condition, args.clone());
        match &condition.kind {
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                let sides = vec![self.normal_form(left, args), self.normal_form(right, args)];
                if *op == BinaryOp::And { Normal::All(sides) } else { Normal::Any(sides) }
            }
            ExprKind::Path(path) => self.normal_concept(path, None).unwrap_or_else(atom),
            _ => atom(),
        }
    }

    fn normal_concept(&mut self, path: &'a Path, first: Option<Arg>) -> Option<Normal> {
        let (Outcome::Fits(Some((template, given))) | Outcome::Unknown(Some((template, given)), _)) =
            self.substitute(|sema| sema.concept_use(path, first))
        else {
            return None;
        };
        let (header, DeclKind::Concept(_, condition)) = (self[template].header, &self[template].decl.kind)
        else {
            return None;
        };
        let (scope, args) = self.bind(header, header.assign(&given)?)?;
        self.elsewhere(scope, path.span, |sema| sema.normal_form(condition, &args)).ok()
    }
}
