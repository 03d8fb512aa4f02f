//! A function with all its template arguments: a signature, and later a body.

use std::rc::Rc;

use ir::FunctionId;
use syntax::ast::{self, Decl, FunctionKind};

use super::{Code, Overload, OverloadSet, Parameter, Substituted, Text, as_function, same_types};
use crate::context::{InstanceId, OverloadId, ReasonId, ScopeId, Sema};
use crate::limits;
use crate::names::{Entity, ScopeKind};
use crate::templates::{Arg, Constraints, Deduction, Header, Outcome, Slots, own_parameters};
use crate::types::{Kind, Ty, has_auto};

pub struct Instance<'a> {
    pub overload: OverloadId,
    pub args: Rc<[Arg]>,
    /// Has the template's parameters.
    pub scope: ScopeId,
    pub parameters: Rc<[Parameter]>,
    /// None until its body has told what `auto` is.
    pub result: Option<Ty>,
    definition: Definition<'a>,
    /// Its explicit specialisation or instantiation.
    special: Option<Box<Text<'a>>>,
    pub function: Option<FunctionId>,
    pub progress: Progress,
    /// The first thing in its body that was not understood.
    pub first_unknown: Option<ReasonId>,
    /// Why it is not sure that the arguments fit the template.
    pub doubt: Option<ReasonId>,
    /// Once it is complete, and if it is a library's.
    pub footprint: Option<crate::lower::Footprint>,
}

/// The text that gives an instance its body.
#[derive(Default)]
enum Definition<'a> {
    #[default]
    Unasked,
    /// That of its overload.
    Own,
    /// With the scope in which to read it.
    Other(Box<(Text<'a>, ScopeId)>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Declared,
    Lowering,
    Lowered,
    /// So is all that it can call.
    Complete,
}

impl<'a> Sema<'a> {
    /// None if the arguments do not fit, or make the signature invalid.
    pub fn instance(&mut self, overload: OverloadId, slots: &[Option<Arg>]) -> Option<InstanceId> {
        if self[overload].header.lacks_argument(slots) {
            return None;
        }
        match self[overload].instances.get(slots) {
            Some(&Substituted::Gives(instance)) => return Some(instance),
            Some(Substituted::Fails) => return None,
            Some(Substituted::Pending) => {
                self.note_cycle();
                return None;
            }
            None => {}
        }
        let (Overload { header, text, .. }, cuts) = (&self[overload], self.cuts());
        let (scope, span) = (header.scope, text.name_span);
        if self[overload].instances.len() >= limits::INSTANCES {
            self.limit(span, "template instance", limits::INSTANCES);
            return None;
        }
        self[overload].instances.insert(slots.into(), Substituted::Pending);
        let made = self.elsewhere(scope, span, |sema| sema.new_instance(overload, slots)).ok().flatten();
        if made.is_none() && self.cuts() != cuts {
            self[overload].instances.remove(slots);
        } else if let Some(known) = self[overload].instances.get_mut(slots) {
            *known = made.map_or(Substituted::Fails, Substituted::Gives);
        }
        made
    }

    /// Gives a function another body under the same head. Its instances stay, and are lowered anew.
    pub fn redefine(&mut self, overload: OverloadId, text: Text<'a>) {
        let known = &mut self[overload];
        if std::ptr::eq(known.first.signature, known.text.signature) {
            known.first = text;
        }
        known.text = text;
        for substituted in Vec::from_iter(known.instances.values().copied()) {
            let Substituted::Gives(id) = substituted else { continue };
            let instance = &mut self[id];
            instance.result.take_if(|_| has_auto(&text.signature.result));
            (instance.definition, instance.function, instance.first_unknown, instance.footprint) =
                Default::default();
            instance.progress = Progress::Declared;
        }
    }

    /// One step of a substitution. None if it fails.
    fn step_of<T>(
        &mut self,
        overload: OverloadId,
        doubt: &mut Option<ReasonId>,
        step: impl FnOnce(&mut Self) -> T,
    ) -> Option<T> {
        match self.substitute(step) {
            Outcome::Fits(value) => Some(value),
            Outcome::Unknown(value, why) => {
                doubt.get_or_insert(why);
                Some(value)
            }
            Outcome::Fails(why) => {
                self[overload].last_failure = Some(why);
                None
            }
        }
    }

    fn new_instance(&mut self, overload: OverloadId, slots: &[Option<Arg>]) -> Option<InstanceId> {
        let (header, mut doubt) = (self[overload].header, None);
        let (scope, args) =
            self.step_of(overload, &mut doubt, |sema| sema.bind(header, slots.iter().cloned().collect()))??;
        // With defaults filled in and values converted, other arguments may have led to the same instance.
        let has_changed = !args.iter().map(Some).eq(slots.iter().map(Option::as_ref));
        let full: Option<Box<[_]>> = has_changed.then(|| args.iter().cloned().map(Some).collect());
        if let Some(&Substituted::Gives(known)) =
            full.as_ref().and_then(|full| self[overload].instances.get(full))
        {
            self.release_scope(scope);
            return Some(known);
        }
        let Some((parameters, result)) =
            self.within(scope, |sema| sema.signature_of(overload, &args, &mut doubt))
        else {
            self.release_scope(scope);
            return None;
        };
        let instance = self.add(Instance {
            overload,
            args,
            scope,
            parameters,
            result,
            definition: Definition::Unasked,
            special: None,
            function: None,
            progress: Progress::Declared,
            first_unknown: None,
            doubt,
            footprint: None,
        });
        self[overload].instances.extend(full.map(|full| (full, Substituted::Gives(instance))));
        Some(instance)
    }

    /// The parameters, and the result unless it is to be deduced. None if they or a constraint fail.
    fn signature_of(
        &mut self,
        overload: OverloadId,
        args: &[Arg],
        doubt: &mut Option<ReasonId>,
    ) -> Option<(Rc<[Parameter]>, Option<Ty>)> {
        let Overload { header, text, .. } = self[overload];
        let ast::Signature { params, result, requires, .. } = text.signature;
        let is_template = self[overload].is_template();
        let leading = Constraints::of(header, params, args);
        self.step_of(overload, doubt, |sema| sema.require(&leading))?;
        let resolve = |sema: &mut Self| sema.resolve_parameters(params, &args[header.written.len()..]);
        let parameters: Rc<[_]> =
            if is_template { self.step_of(overload, doubt, resolve)? } else { resolve(self) }.into();
        if !requires.is_empty() {
            let trailing = Constraints::trailing(header, requires);
            self.step_of(overload, doubt, |sema| {
                sema.in_signature(overload, &parameters, |sema| sema.require(&trailing))
            })?;
        }
        let mut is_trailing = matches!(result.kind, ast::TypeKind::Decltype(_));
        let visit =
            |name| is_trailing |= params.iter().any(|param| param.name.is_some_and(|own| own.name == name));
        ast::NameWalk { enters_expansions: true, visit }.ty(result);
        let resolve = |sema: &mut Self| match is_trailing {
            true => sema.in_signature(overload, &parameters, |sema| sema.resolve_type(result)),
            false => sema.resolve_type(result),
        };
        let result = match (has_auto(result), is_template) {
            (true, _) => None,
            (false, true) => Some(self.step_of(overload, doubt, resolve)?),
            (false, false) => Some(resolve(self)),
        };
        Some((parameters, result))
    }

    pub fn constraints_of(&self, instance: InstanceId) -> Constraints<'a> {
        let Overload { header, text, .. } = self[self[instance].overload];
        Constraints::of(header, &text.signature.params, &self[instance].args).and(&text.signature.requires)
    }

    /// What it returns; for `auto` that takes lowering it.
    pub fn result_type(&mut self, instance: InstanceId) -> Ty {
        if self[instance].result.is_none() {
            if let Some(why) = self.why_not_read(instance) {
                return self.opaque(why);
            }
            self.lower_function(instance);
        }
        let text = self[self[instance].overload].text;
        if self[instance].result.is_none() {
            self.note_cycle();
        }
        self[instance].result.unwrap_or_else(|| {
            let reason = format!("what `{}` returns could not be deduced", text.name);
            let why = self.unsupported("deduced result", text.name_span, reason);
            self.opaque(why)
        })
    }

    /// A library's templates branch on their arguments at every turn, so unknown ones lead nowhere.
    pub fn why_not_read(&self, instance: InstanceId) -> Option<ReasonId> {
        let why = self.gaps_in(&self[instance].args).unknown?;
        self.is_in_library(self[self[instance].overload].text.extent).then_some(why)
    }

    pub fn instance_type(&mut self, instance: InstanceId) -> Ty {
        let result = self.result_type(instance);
        self.function_type(result, self[instance].parameters.iter().map(|p| p.ty.plain()).collect())
    }

    /// The one function of a set that has this type or its pointee's; with no type, the only function.
    pub fn select_by_type(&mut self, set: &OverloadSet, wanted: Option<Ty>) -> Option<InstanceId> {
        let wanted = wanted.map(|ty| self.pointee(ty).unwrap_or(self.referent(ty)));
        let wanted = match wanted.map(|ty| self.kind(ty)) {
            Some(Kind::Function(_, list)) => Some(self.parameters(list)),
            _ => None,
        };
        let candidates = set.overloads.iter();
        let mut found: Vec<_> = candidates
            .filter_map(|&id| self.with_parameters(id, set.args.as_deref(), wanted.as_deref(), None))
            .collect();
        if found.iter().any(|&id| !self[self[id].overload].is_template()) {
            found.retain(|&id| !self[self[id].overload].is_template());
        }
        if found.iter().any(|&id| !self[self[id].overload].text.extent.is_builtin()) {
            found.retain(|&id| !self[self[id].overload].text.extent.is_builtin());
        }
        let is_best = |&a: &InstanceId| {
            let count = self[a].parameters.len();
            found.iter().all(|&b| a == b || wanted.is_some() && self.is_preferred((a, count), (b, count)))
        };
        found.iter().copied().find(is_best)
    }

    fn with_parameters(
        &mut self,
        overload: OverloadId,
        explicit: Option<&[Arg]>,
        wanted: Option<&[Ty]>,
        result: Option<&'a ast::Type>,
    ) -> Option<InstanceId> {
        let header = self[overload].header;
        if self[overload].is_template() != explicit.is_some() && (explicit.is_some() || wanted.is_none()) {
            return None;
        }
        let params = &self[overload].text.signature.params;
        let mut deduction =
            Deduction::for_call(header, explicit.unwrap_or_default())?.with_invented(header, params);
        if let Some(wanted) = wanted.filter(|_| self[overload].is_template()) {
            let as_arg = |p: &Parameter| match Arg::Type(p.ty.plain()) {
                arg if p.is_open_pack => Arg::Expansion(arg.into()),
                arg => arg,
            };
            let pattern: Vec<_> = self.pattern(overload).iter().map(as_arg).collect();
            let wanted: Vec<_> = wanted.iter().map(|&ty| Arg::Type(ty)).collect();
            deduction.match_args(self.view(), &pattern, &wanted).then_some(())?;
        }
        if let Some(result) = result.filter(|result| !deduction.is_complete() && !has_auto(result)) {
            let (text, scope) = (self[overload].text, self.pattern_scope(header));
            let pattern =
                self.elsewhere(scope, text.name_span, |sema| sema.resolve_type(&text.signature.result));
            let result = self.resolve_type(result);
            deduction.match_type(self.view(), pattern.ok()?, result).then_some(())?;
        }
        let instance = self.instance(overload, &deduction.finish())?;
        let types = self[instance].parameters.iter().map(|p| p.ty.plain());
        wanted.is_none_or(|wanted| types.eq(wanted.iter().copied())).then_some(instance)
    }

    /// The instance that an explicit specialisation or instantiation speaks of.
    pub fn named_instance(
        &mut self,
        overloads: &[OverloadId],
        function: &'a ast::Function,
    ) -> Option<InstanceId> {
        let args = function.name.last.args.as_deref().map(|args| self.resolve_args(args));
        let parameters = self.resolve_parameters(&function.signature.params, &[]);
        let types: Vec<_> = parameters.iter().map(|parameter| parameter.ty.plain()).collect();
        let args = args.unwrap_or_default();
        let result = Some(&function.signature.result);
        overloads
            .iter()
            .find_map(|&overload| self.with_parameters(overload, Some(&args), Some(&types), result))
    }

    /// The text that gives an instance its body, and the scope in which to read it.
    pub fn definition_of(&mut self, instance: InstanceId) -> (Text<'a>, ScopeId) {
        let Instance { overload, scope, .. } = self[instance];
        let Overload { text, header, .. } = self[overload];
        match &self[instance].definition {
            Definition::Own => return (text, scope),
            Definition::Other(other) => return **other,
            Definition::Unasked => self[instance].definition = Definition::Own,
        }
        let other = self.elsewhere(header.scope, text.name_span, |sema| {
            sema.specialization(instance)
                .map(|text| (text, scope))
                .or_else(|| sema.outside_definition(instance))
        });
        let Ok(Some(other)) = other else { return (text, scope) };
        self[instance].definition = Definition::Other(Box::new(other));
        other
    }

    /// An `extern template` leaves a host function's body to another file.
    fn specialization(&mut self, instance: InstanceId) -> Option<Text<'a>> {
        let overload = self[instance].overload;
        let is_host = !self[overload].has(|s| s.is_device || s.is_global || s.is_inline || s.is_constexpr);
        for &decl in std::mem::take(&mut self[overload].specializations).iter() {
            let Some(function) = as_function(decl).filter(|_| is_host || !decl.is_instantiation) else {
                continue;
            };
            let Some(named) = self.named_instance(&[overload], function) else { continue };
            let is_here = decl.is_instantiation && !function.specifiers.is_extern;
            let text = if is_here { self[overload].text } else { Text::new(decl, function) };
            if self[named].special.as_ref().is_none_or(|known| !known.is_defined()) {
                self[named].special = Some(Box::new(text));
            }
        }
        self[instance].special.as_deref().copied()
    }

    /// For a member: `void S<T>::f() {}`, or `template <> void S<int>::f() {}`.
    fn outside_definition(&mut self, instance: InstanceId) -> Option<(Text<'a>, ScopeId)> {
        let Overload { text, header, .. } = self[self[instance].overload];
        let ScopeKind::Class(class) = self[header.scope].kind else { return None };
        if text.is_defined()
            && (self[class].origin.is_none() && header.count() == 0 || text.extent.is_builtin())
        {
            return None;
        }
        let mut found = None;
        for decl in self.defined_outside(class, text.name) {
            let Some(function) = as_function(decl).filter(|_| !decl.is_instantiation) else { continue };
            let other = Text::new(decl, function);
            if !matches!(other.code, Code::Body(_) | Code::Defaulted)
                || other.signature.is_const != text.signature.is_const
            {
                continue;
            }
            let Some(scope) = self.member_scope(class, decl, &function.name) else { continue };
            let Some(scope) = self.scope_if_same(instance, decl, function, scope) else { continue };
            if decl.templates.iter().any(Vec::is_empty) {
                return Some((other, scope));
            }
            found = found.or(Some((other, scope)));
        }
        found.filter(|_| !text.is_defined())
    }

    fn scope_if_same(
        &mut self,
        instance: InstanceId,
        decl: &'a Decl,
        function: &'a ast::Function,
        mut scope: ScopeId,
    ) -> Option<ScopeId> {
        let overload = self[instance].overload;
        if self[overload].is_template() {
            let written = own_parameters(decl);
            if written.is_empty() {
                let named = self.within(scope, |sema| sema.named_instance(&[overload], function));
                return (named == Some(instance)).then_some(scope);
            }
            let slots: Slots = self[instance].args.iter().cloned().map(Some).collect();
            scope = self
                .bind(Header::new(written, scope), slots)
                .filter(|bound| bound.1.len() == written.len())?
                .0;
        }
        let parameters = self.within(scope, |sema| sema.resolve_parameters(&function.signature.params, &[]));
        let converts_otherwise = function.kind == FunctionKind::Conversion
            && Some(self.within(scope, |sema| sema.resolve_type(&function.signature.result)))
                != self[instance].result;
        (same_types(&parameters, &self[instance].parameters) && !converts_otherwise).then_some(scope)
    }

    /// The overloads of the name that a declaration at namespace scope defines, in its class if it has one.
    pub fn overloads_of(&mut self, function: &'a ast::Function) -> Rc<[OverloadId]> {
        let name = &function.name;
        let outer = if name.is_qualified() {
            self.resolve_qualifier(name)
        } else {
            Some(Entity::Namespace(self.scope))
        };
        match outer {
            Some(Entity::Type(ty)) if function.kind == FunctionKind::Constructor => {
                self.class_of(ty).map(|class| self.constructors(class)).unwrap_or_default()
            }
            outer => match outer.and_then(|outer| self.member_of(&outer, name.last.name, false)) {
                Some(Entity::Functions(set)) => set.overloads,
                _ => Rc::default(),
            },
        }
    }
}
