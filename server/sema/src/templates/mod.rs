//! Templates. Nothing is substituted in the tree: an instance is the same tree, read in a scope that
//! gives each parameter its argument. A pattern is the tree read with placeholders for arguments.

mod arguments;
mod deduce;
mod guides;
mod packs;

use std::rc::Rc;

use rustc_hash::FxHashMap;
use source::Span;
use syntax::Name;
use syntax::ast::{self, Decl, DeclKind, TemplateArg, TemplateParam};

pub use arguments::{Arg, Header};
pub use deduce::Deduction;
pub use packs::Expansion;

use crate::context::{ClassId, ReasonId, ScopeId, Sema, TemplateId};
use crate::limits;
use crate::names::Entity;
use crate::types::Kind;
use crate::unknown::Known;

/// Of a class, an alias or a variable.
pub struct Template<'a> {
    pub name: Name,
    pub decl: &'a Decl,
    pub header: Header<'a>,
    /// Partial and explicit.
    specializations: Rc<[&'a Decl]>,
    /// By the arguments as they were written, and by the full list too.
    instances: FxHashMap<Rc<[Arg]>, Entity>,
}

/// The parameters of the innermost `template <..>`.
pub fn own_parameters(decl: &Decl) -> &[TemplateParam] {
    decl.templates.last().map_or(&[], Vec::as_slice)
}

/// The arguments after the name of a specialisation.
fn specialized_for(decl: &Decl) -> Option<&[TemplateArg]> {
    match &decl.kind {
        _ if decl.is_instantiation => None,
        DeclKind::Class(class) => class.name.as_ref()?.last.args.as_deref(),
        DeclKind::Variable(variable) => variable.name.last.args.as_deref(),
        _ => None,
    }
}

impl<'a> Sema<'a> {
    pub fn declare_template(&mut self, name: Name, decl: &'a Decl, all: &[&'a Decl]) -> TemplateId {
        let same_side = |other: &&&Decl| other.span.is_builtin() == decl.span.is_builtin();
        let first =
            all.iter().filter(same_side).find(|d| specialized_for(d).is_none() && !d.templates.is_empty());
        let earlier = first.map_or(&[][..], |first| own_parameters(first));
        let header = Header { written: own_parameters(decl), earlier, invented: 0, scope: self.scope };
        let is_special = |other: &&Decl| {
            specialized_for(other).is_some() && (decl.span.is_builtin() || !other.span.is_builtin())
        };
        let specializations = all.iter().copied().filter(is_special).collect();
        self.add(Template { name, decl, header, specializations, instances: FxHashMap::default() })
    }

    pub fn instantiate(&mut self, template: TemplateId, given: Vec<Arg>, span: Span) -> Entity {
        let entity = match self[template].instances.get(&given[..]) {
            Some(entity) => entity.clone(),
            None => {
                let made = self.deeper(span, |sema| sema.make_instance(template, &given, span));
                let entity = made.flatten().unwrap_or_else(Entity::Unknown);
                self[template].instances.insert(given.into(), entity.clone());
                entity
            }
        };
        match entity {
            Entity::Unknown(why) => self.repeat(why),
            Entity::Type(ty) => self.why_opaque(ty).into_iter().for_each(|why| self.repeat(why)),
            _ => {}
        }
        entity
    }

    fn make_instance(&mut self, template: TemplateId, given: &[Arg], span: Span) -> Known<Entity> {
        let Template { name, decl, header, .. } = self[template];
        if self[template].instances.len() >= 2 * limits::INSTANCES {
            return Err(self.limit(span, "template instance", limits::INSTANCES));
        }
        let Some((scope, args)) = header.assign(given).and_then(|slots| self.bind(header, slots)) else {
            if self.gaps_in(given).has_placeholder {
                return Err(self.dependent());
            }
            return Err(self.invalid(
                "template arguments",
                span,
                format!("the arguments do not fit `{name}`"),
            ));
        };
        if let Some(entity) = self[template].instances.get(&args) {
            return Ok(entity.clone());
        }
        let entity = match &decl.kind {
            DeclKind::Alias(alias) => Entity::Type(self.within(scope, |sema| sema.resolve_type(&alias.ty))),
            DeclKind::Variable(_) if self.gaps_in(&args).has_placeholder => return Err(self.dependent()),
            DeclKind::Variable(_) => {
                let (decl, scope) = self.choose_specialization(template, &args)?.unwrap_or((decl, scope));
                let DeclKind::Variable(variable) = &decl.kind else { return Err(self.dependent()) };
                self.elsewhere(scope, span, |sema| sema.static_variable(decl, variable))?
            }
            _ => {
                let class = self.new_class(name, decl.span, scope);
                self[class].origin = Some((template, args.clone()));
                Entity::Type(self.intern(Kind::Class(class)))
            }
        };
        self[template].instances.insert(args, entity.clone());
        Ok(entity)
    }

    /// Picks the definition of a class template's instance, the first time that it is looked into.
    pub fn instantiate_class(&mut self, class: ClassId) -> Known<&'a ast::Class> {
        let Some((template, args)) =
            self[class].origin.clone().filter(|o| !self.gaps_in(&o.1).has_placeholder)
        else {
            return Err(self.dependent());
        };
        let (name, span) = (self[class].name, self[class].span);
        let cycle = self.unsupported("undefined class", span, format!("`{name}` has no definition"));
        self[class].definition = Some(Err(cycle));
        let mut decl = self[template].decl;
        if let Some((special, scope)) = self.choose_specialization(template, &args)? {
            let members = self[class].scope;
            self[members].parent = Some(scope);
            decl = special;
        }
        match &decl.kind {
            DeclKind::Class(definition) if definition.members.is_some() => Ok(definition),
            _ => {
                // It counts as an error only where a member is asked for.
                let errors = self.errors;
                let why = self.invalid(
                    "undefined class",
                    span,
                    format!("`{name}` is not defined for these arguments"),
                );
                self.errors = errors;
                Err(why)
            }
        }
    }

    /// None where the primary template applies.
    fn choose_specialization(
        &mut self,
        template: TemplateId,
        args: &[Arg],
    ) -> Known<Option<(&'a Decl, ScopeId)>> {
        let specializations = self[template].specializations.clone();
        if let Some(why) = self.gaps_in(args).unknown.filter(|_| !specializations.is_empty()) {
            return Err(why);
        }
        let mut best: Option<(&'a Decl, ScopeId)> = None;
        for &decl in specializations.iter() {
            let (header, written) = self.specialization_header(template, decl);
            let Some(scope) = self.match_arguments(template, header, written, args)? else { continue };
            let is_announced = matches!(&decl.kind, DeclKind::Class(class) if class.members.is_none());
            let wins = best.is_none_or(|(other, _)| {
                self.covers(template, other, decl) && !(is_announced && self.covers(template, decl, other))
            });
            if wins {
                best = Some((decl, scope));
            }
        }
        Ok(best)
    }

    fn specialization_header(&self, template: TemplateId, decl: &'a Decl) -> (Header<'a>, &'a [TemplateArg]) {
        (Header::new(own_parameters(decl), self[template].header.scope), specialized_for(decl).unwrap_or(&[]))
    }

    /// Whether all that `narrow` is for, `wide` is for too.
    fn covers(&mut self, template: TemplateId, wide: &'a Decl, narrow: &'a Decl) -> bool {
        let [wide, narrow] = [wide, narrow].map(|decl| {
            let (header, written) = self.specialization_header(template, decl);
            let scope = self.pattern_scope(header);
            (header, self.full_arguments(template, scope, written))
        });
        match (wide.1, narrow.1) {
            (Some(pattern), Some(args)) => self.deduce_args(&pattern, &args, &mut Deduction::exact(wide.0)),
            _ => false,
        }
    }

    /// Written arguments with the template's defaults added.
    fn full_arguments(
        &mut self,
        template: TemplateId,
        scope: ScopeId,
        written: &'a [TemplateArg],
    ) -> Option<Rc<[Arg]>> {
        let given = self.within(scope, |sema| sema.resolve_args(written));
        let header = self[template].header;
        Some(self.bind(header, header.assign(&given)?)?.1)
    }

    /// A scope in which the parameters of `header` make `written` equal to `args`, if there is one.
    pub fn match_arguments(
        &mut self,
        template: TemplateId,
        header: Header<'a>,
        written: &'a [TemplateArg],
        args: &[Arg],
    ) -> Known<Option<ScopeId>> {
        let matched = self.elsewhere(header.scope, self[template].decl.span, |sema| {
            let mut deduction = Deduction::exact(header);
            if !header.written.is_empty() {
                let scope = sema.pattern_scope(header);
                let pattern = sema.full_arguments(template, scope, written)?;
                sema.deduce_args(&pattern, args, &mut deduction).then_some(())?;
            }
            let errors = sema.errors;
            let (scope, _) = sema.bind(header, deduction.finish())?;
            let substituted =
                sema.full_arguments(template, scope, written).filter(|_| sema.errors == errors)?;
            let (mine, theirs) = (Arg::flatten(&substituted), Arg::flatten(args));
            let mut differences = mine.iter().zip(&theirs).filter(|(mine, theirs)| mine != theirs);
            match differences.try_fold(None, |_, (mine, _)| sema.why_undecided(mine).map(Some))? {
                Some(why) => Some(Err(why)),
                None => (mine.len() == theirs.len()).then_some(Ok(scope)),
            }
        });
        matched?.transpose()
    }

    /// Why an argument of a specialisation may be anything. A type from a missing header is a type of its
    /// own, so that `Traits<at::Half>` casts no doubt on `Traits<float>`.
    fn why_undecided(&self, arg: &Arg) -> Option<ReasonId> {
        let why = self.gaps_in(std::slice::from_ref(arg)).unknown?;
        (!matches!(arg, Arg::Type(_)) || !self[why].category.starts_with("undeclared")).then_some(why)
    }

    /// The scope of a member that is defined outside its class, if it is for this instance of the class.
    pub fn member_scope(&mut self, class: ClassId, decl: &'a Decl, name: &'a ast::Path) -> Option<ScopeId> {
        let members = self[class].scope;
        let (Some((template, args)), Some(written)) =
            (self[class].origin.clone(), &name.qualifiers.last()?.args)
        else {
            return Some(members);
        };
        let parameters = decl.templates.first().map_or(&[][..], Vec::as_slice);
        self.match_arguments(template, Header::new(parameters, members), written, &args).ok()?
    }
}
