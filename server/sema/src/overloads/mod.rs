//! Functions: their declarations, their instances, and the choice between them.
//!
//! A name may stand for many functions and templates. `select` deduces each template's arguments, `rank` says
//! how well each argument fits, and `ordering` breaks ties. The winner becomes an `instance`, whose body is
//! lowered only when it is needed. A candidate that is not understood makes the choice unknown only if it
//! could have won.

mod instance;
mod ordering;
mod passed_over;
mod rank;
mod select;

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use rustc_hash::FxHashMap;
use rustc_hash::FxHashSet;
use source::Span;
use syntax::Name;
use syntax::ast::{self, Decl, DeclKind, Definition, FunctionKind, Param, Signature, Specifiers};

pub use instance::{Instance, Progress};
pub use select::{Choice, Choices};

use crate::context::{ClassId, InstanceId, OverloadId, ReasonId, ScopeId, Sema};
use crate::names::{Position, ScopeKind};
use crate::templates::{Arg, Header};
use crate::types::{Kind, Ty, has_auto};

/// What a name stands for, with the template arguments that follow it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OverloadSet {
    pub overloads: Rc<[OverloadId]>,
    pub args: Option<Rc<[Arg]>>,
}

/// An operator may have hundreds of overloads, and their number and ends tell sets apart well enough.
impl Hash for OverloadSet {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.overloads.len(), self.overloads.first(), self.overloads.last(), &self.args).hash(state);
    }
}

impl OverloadSet {
    pub fn of(overloads: Rc<[OverloadId]>) -> OverloadSet {
        OverloadSet { overloads, args: None }
    }

    pub fn add(&mut self, more: &Rc<[OverloadId]>) {
        if self.overloads.starts_with(more) {
            return;
        } else if more.starts_with(&self.overloads) {
            return self.overloads = more.clone();
        }
        let mut seen: FxHashSet<OverloadId> = self.overloads.iter().copied().collect();
        let new: Vec<OverloadId> = more.iter().copied().filter(|&id| seen.insert(id)).collect();
        if !new.is_empty() {
            self.overloads = self.overloads.iter().copied().chain(new).collect();
        }
    }
}

/// One declaration of a function, or a lambda.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    pub name: Name,
    pub name_span: Span,
    pub extent: Span,
    pub kind: FunctionKind,
    pub signature: &'a Signature,
    pub specifiers: &'a Specifiers,
    pub directives: &'a [ast::Directive],
    pub code: Code<'a>,
}

#[derive(Clone, Copy)]
pub enum Code<'a> {
    Missing,
    Defaulted,
    Deleted,
    Body(&'a ast::Body),
    Lambda(&'a ast::Lambda),
}

impl<'a> Text<'a> {
    pub fn new(decl: &'a Decl, function: &'a ast::Function) -> Text<'a> {
        Text {
            name: function.name.last.name,
            name_span: function.name.last.span,
            extent: decl.span,
            kind: function.kind,
            signature: &function.signature,
            specifiers: &function.specifiers,
            directives: &function.directives,
            code: match &function.definition {
                Definition::None | Definition::Pure => Code::Missing,
                Definition::Default => Code::Defaulted,
                Definition::Delete => Code::Deleted,
                Definition::Body(body) => Code::Body(body),
            },
        }
    }

    pub fn is_defined(&self) -> bool {
        !matches!(self.code, Code::Missing)
    }
}

/// One function or function template.
pub struct Overload<'a> {
    /// Its definition, if it has one here.
    pub text: Text<'a>,
    /// Its first declaration, which may have default arguments and specifiers that the definition lacks.
    pub first: Text<'a>,
    pub header: Header<'a>,
    /// The class of its `this`.
    pub class: Option<ClassId>,
    /// For a lambda, whether the function around it runs on the device.
    pub is_in_device_code: bool,
    /// The explicit specialisations and instantiations of any template of this name, until they are
    /// handed to their instances.
    specializations: Rc<[&'a Decl]>,
    pattern: Option<Rc<[Parameter]>>,
    /// Of its first declaration.
    pub position: Position,
    /// Why the last arguments that did not fit it did not.
    pub last_failure: Option<ReasonId>,
    /// By deduced arguments.
    instances: FxHashMap<Box<[Option<Arg>]>, Substituted>,
}

#[derive(Clone, Copy)]
enum Substituted {
    Pending,
    Fails,
    Gives(InstanceId),
}

#[derive(Clone, Copy)]
pub struct Parameter {
    /// Arrays and functions have decayed.
    pub ty: Ty,
    /// The position of its declaration, which the elements of a pack share.
    pub written: usize,
    /// In a pattern, a pack whose length is not known yet.
    pub is_open_pack: bool,
}

impl<'a> Overload<'a> {
    pub fn new(text: Text<'a>, mut header: Header<'a>, class: Option<ClassId>) -> Overload<'a> {
        header.invented = text.signature.params.iter().filter(|parameter| has_auto(&parameter.ty)).count();
        let (specializations, instances) = Default::default();
        Overload {
            text,
            first: text,
            header,
            class,
            is_in_device_code: false,
            specializations,
            pattern: None,
            position: None,
            last_failure: None,
            instances,
        }
    }

    pub fn is_template(&self) -> bool {
        self.header.count() > 0
    }

    pub fn has(&self, specifier: impl Fn(&Specifiers) -> bool) -> bool {
        specifier(self.text.specifiers) || specifier(self.first.specifiers)
    }

    pub fn default_argument(&self, written: usize) -> Option<&'a ast::Expr> {
        [self.first, self.text].iter().find_map(|text| text.signature.params.get(written)?.default.as_ref())
    }
}

pub fn as_function(decl: &Decl) -> Option<&ast::Function> {
    match &decl.kind {
        DeclKind::Function(function) => Some(function),
        _ => None,
    }
}

fn is_specialization(decl: &Decl) -> bool {
    decl.is_instantiation || decl.templates.last().is_some_and(Vec::is_empty)
}

impl<'a> Sema<'a> {
    /// One overload for each function among `decls`, however often it is declared.
    pub fn declare_overloads(&mut self, scope: ScopeId, decls: &[&'a Decl]) -> Vec<OverloadId> {
        let specializations: Rc<[_]> = decls.iter().copied().filter(|decl| is_specialization(decl)).collect();
        let mut overloads: Vec<OverloadId> = Vec::new();
        for &decl in decls.iter().filter(|decl| !is_specialization(decl)) {
            let Some(function) = as_function(decl) else { continue };
            let class = match self[scope].kind {
                ScopeKind::Class(class)
                    if !function.specifiers.is_static && !function.specifiers.is_friend =>
                {
                    Some(class)
                }
                _ => None,
            };
            let is_member = matches!(self[scope].kind, ScopeKind::Class(_));
            let position = self.position_of(decl.span).filter(|_| !is_member);
            let header = Header::of(decl, self.scope_at(scope, position));
            let overload = Overload::new(Text::new(decl, function), header, class);
            let id = self.add(Overload { specializations: specializations.clone(), position, ..overload });
            let may_repeat = |sema: &Self, other: OverloadId| {
                !sema[other].text.is_defined() || !sema[id].text.is_defined()
            };
            match overloads
                .iter()
                .position(|&other| !is_member && may_repeat(self, other) && self.same_function(other, id))
            {
                Some(at) if self[id].text.is_defined() => {
                    (self[id].first, self[id].position) =
                        (self[overloads[at]].first, self[overloads[at]].position);
                    self[id].header.earlier = self[overloads[at]].header.written;
                    overloads[at] = id;
                }
                Some(_) => {}
                None => overloads.push(id),
            }
        }
        overloads
    }

    /// The one whose text this is.
    pub fn overload_of(&self, overloads: &[OverloadId], function: &ast::Function) -> Option<OverloadId> {
        overloads.iter().copied().find(|&id| std::ptr::eq(self[id].text.signature, &function.signature))
    }

    /// Whether any instance of it has been lowered.
    pub fn is_used(&self, overload: OverloadId) -> bool {
        let mut instances = self[overload].instances.values();
        instances
            .any(|each| matches!(*each, Substituted::Gives(id) if self[id].progress != Progress::Declared))
    }

    fn same_function(&mut self, a: OverloadId, b: OverloadId) -> bool {
        let shape = |overload: &Overload| {
            let concept = |p: &ast::TemplateParam| p.concept.as_ref().map(|path| path.last.name);
            let kinds: Vec<_> = overload
                .header
                .written
                .iter()
                .map(|p| (std::mem::discriminant(&p.kind), p.is_pack, concept(p)))
                .collect();
            let Signature { params, is_const, is_variadic, requires, .. } = overload.text.signature;
            (kinds, params.len(), *is_const, *is_variadic, requires.len(), overload.header.requires.is_some())
        };
        shape(&self[a]) == shape(&self[b]) && {
            let (a, b) = (self.pattern(a), self.pattern(b));
            same_types(&a, &b)
        }
    }

    /// Its parameters, with placeholders for those of the template.
    fn pattern(&mut self, overload: OverloadId) -> Rc<[Parameter]> {
        if let Some(pattern) = &self[overload].pattern {
            return pattern.clone();
        }
        let Overload { header, text, .. } = self[overload];
        let (scope, cuts) = (self.pattern_scope(header), self.cuts());
        let invented = header.written.len()..header.count();
        let invented: Vec<_> =
            invented.map(|at| Arg::Type(self.intern(Kind::Placeholder(at as u32)))).collect();
        let pattern = self.elsewhere(scope, text.name_span, |sema| {
            sema.resolve_parameters(&text.signature.params, &invented)
        });
        let pattern: Rc<[Parameter]> = pattern.unwrap_or_default().into();
        self.release_scope(scope);
        self[overload].pattern = (self.cuts() == cuts).then(|| pattern.clone());
        pattern
    }

    /// `invented` has what each `auto` stands for.
    pub fn resolve_parameters(&mut self, written: &'a [Param], invented: &[Arg]) -> Vec<Parameter> {
        let mut invented = invented.iter();
        let mut parameters = Vec::with_capacity(written.len());
        for (at, param) in written.iter().enumerate() {
            let auto = has_auto(&param.ty).then(|| invented.next()).flatten();
            let resolve = |sema: &mut Self, auto: Option<&Arg>, is_open_pack| {
                let auto = auto.and_then(|arg| if let Arg::Type(ty) = arg { Some(*ty) } else { None });
                let ty = sema.resolve_with_auto(&param.ty, auto);
                let decays = matches!(sema.kind(ty), Kind::Array(..) | Kind::Function(..));
                Parameter { ty: if decays { sema.decayed(ty) } else { ty }, written: at, is_open_pack }
            };
            if let Some(Arg::Pack(autos)) = auto {
                parameters.extend(autos.iter().map(|auto| resolve(self, Some(auto), false)));
            } else if param.is_pack && auto.is_none() {
                let packs = self.packs_of_type(&param.ty);
                let element = |at| self.at_element(&packs, at, |sema| resolve(sema, None, packs.is_open(at)));
                parameters.extend((0..packs.length).map(element));
            } else {
                parameters.push(resolve(self, auto, param.is_pack));
            }
        }
        parameters
    }
}

fn same_types(a: &[Parameter], b: &[Parameter]) -> bool {
    a.iter().map(|parameter| parameter.ty.plain()).eq(b.iter().map(|parameter| parameter.ty.plain()))
}
