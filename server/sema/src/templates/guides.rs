//! Class template argument deduction.

use syntax::ast::{self, FunctionKind, TypeKind};

use super::Arg;
use crate::context::{Sema, TemplateId};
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

    /// From the constructors; written deduction guides are not read.
    pub fn deduce_class_arguments(&mut self, template: TemplateId, values: &[Val]) -> Ty {
        let args: Vec<_> = match values {
            [Val { form: Form::List(items), .. }] => items.iter().map(|item| item.1.clone()).collect(),
            _ => values.to_vec(),
        };
        let is_instance = |sema: &Self, ty| {
            sema.class_of(ty).and_then(|class| sema[class].origin.as_ref()).is_some_and(|o| o.0 == template)
        };
        if let [only] = &args[..]
            && is_instance(self, only.ty)
        {
            return only.ty.plain();
        }
        let (decl, header) = (self[template].decl, self[template].header);
        let members = match &decl.kind {
            ast::DeclKind::Class(class) => class.members.as_deref().unwrap_or_default(),
            _ => &[],
        };
        let mut guides = Vec::new();
        for member in members.iter().filter(|member| member.templates.is_empty()) {
            if let Some(function) =
                as_function(member).filter(|function| function.kind == FunctionKind::Constructor)
            {
                guides.push(self.add(Overload::new(Text::new(member, function), header, None)));
            }
        }
        let given = match self.choose(&OverloadSet::of(guides.into()), None, &args) {
            Choice::One(guide) => Arg::flatten(&self[guide].args),
            _ => Vec::new(),
        };
        match self.instantiate(template, given, self.span()) {
            Entity::Type(ty) if matches!(self.kind(ty), Kind::Class(_)) => ty,
            _ => self.unsupported_type(
                self.span(),
                &format!("deducing the arguments of `{}` here", self[template].name),
            ),
        }
    }
}
