//! Class template argument deduction: by the guides, the constructors, or the fields of an aggregate.

use std::rc::Rc;

use source::Span;
use syntax::ast::{self, Decl, DeclKind, FunctionKind, TypeKind};

use super::{Arg, Deduction, Header};
use crate::context::{OverloadId, Sema, TemplateId};
use crate::lower::{Form, Val};
use crate::names::Entity;
use crate::overloads::{Choice, Overload, OverloadSet, Text, as_function};
use crate::types::{Kind, Ty};

impl<'a> Sema<'a> {
    /// A class template that is named without arguments.
    pub fn bare_template(&mut self, written: &'a ast::Type) -> Option<TemplateId> {
        match &written.kind {
            TypeKind::Named(path) if path.last.args.is_none() => match self.resolve_path(path, true)? {
                Entity::Template(template) => Some(template),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn deduce_class_arguments(&mut self, template: TemplateId, values: &[Val], span: Span) -> Ty {
        let args: Vec<_> = match values {
            [Val { form: Form::List(items), .. }] => items.iter().map(|item| item.1.clone()).collect(),
            _ => values.to_vec(),
        };
        if let Some(why) = args.iter().find_map(|arg| self.why_opaque(arg.ty)) {
            return self.opaque(why);
        }
        if let [only] = &args[..]
            && let Some(copied) = self.instance_in(only.ty, template)
        {
            return copied;
        }
        let [written, implied] = self.guides(template).map(OverloadSet::of);
        if let Choice::One(guide) = self.choose(&written, None, &args) {
            return self.result_type(guide);
        }
        let given = match self.choose(&implied, None, &args) {
            Choice::One(guide) => Some(self[guide].args.clone()),
            _ => self.deduce_from_fields(template, &args),
        };
        match given.map(|given| self.instantiate(template, &Arg::flatten(&given), span)) {
            Some(Entity::Type(ty)) if matches!(self.kind(ty), Kind::Class(_)) => ty,
            _ => self
                .unsupported_type(span, &format!("deducing the arguments of `{}` here", self[template].name)),
        }
    }

    /// The class or its base that a copy takes its arguments from.
    fn instance_in(&mut self, ty: Ty, template: TemplateId) -> Option<Ty> {
        let class = self.class_of(ty)?;
        if matches!(self[template].decl.kind, DeclKind::Alias(_)) {
            return Some(ty.plain());
        }
        let ancestry = self.ancestry(class);
        let found =
            ancestry.iter().find(|&&class| self[class].origin.as_ref().is_some_and(|o| o.0 == template))?;
        Some(self.intern(Kind::Class(*found)))
    }

    fn members_of_template(&self, template: TemplateId) -> &'a [Decl] {
        match &self[template].decl.kind {
            DeclKind::Class(class) => self.written_members(class),
            _ => &[],
        }
    }

    fn guides(&mut self, template: TemplateId) -> [Rc<[OverloadId]>; 2] {
        if let Some(guides) = &self[template].guides {
            return guides.clone();
        }
        let header = self[template].header;
        let (mut written, mut implied) = (Vec::new(), Vec::new());
        for decl in self[template].written_guides.clone() {
            let DeclKind::Guide(function) = &decl.kind else { continue };
            let header = Header::of(decl, self.scope_of(decl, self.namespace_around(header.scope)));
            written.push(self.add(Overload::new(Text::new(decl, function), header, None)));
        }
        for member in self.members_of_template(template).iter().filter(|member| member.templates.is_empty()) {
            if let Some(function) =
                as_function(member).filter(|function| function.kind == FunctionKind::Constructor)
            {
                implied.push(self.add(Overload::new(Text::new(member, function), header, None)));
            }
        }
        self[template].guides.insert([written.into(), implied.into()]).clone()
    }

    fn deduce_from_fields(&mut self, template: TemplateId, args: &[Val]) -> Option<Rc<[Arg]>> {
        let fields = self.members_of_template(template).iter().filter_map(|member| match &member.kind {
            DeclKind::Variable(field) if !field.specifiers.is_static => Some(&field.ty),
            _ => None,
        });
        let header = self[template].header;
        let (scope, mut deduction) = (self.pattern_scope(header), Deduction::for_call(header, &[])?);
        for (field, arg) in fields.zip(args) {
            let mut pattern = self.elsewhere(scope, field.span, |sema| sema.resolve_type(field)).ok()?;
            if matches!(self.kind(pattern), Kind::Array(..)) {
                pattern = self.reference_to(pattern.constant());
            }
            self.deduce_from(pattern, arg, &mut deduction).then_some(())?;
        }
        Some(self.bind(header, deduction.finish())?.1)
    }
}
