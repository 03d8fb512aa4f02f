//! The types that exist so far, for code that only reads them.

use std::rc::Rc;

use super::{Gaps, Kind, Length, Parameters, Ty};
use crate::context::{ClassId, Sema, TemplateId};
use crate::templates::Arg;

/// It can instantiate nothing, and knows neither where names are looked up nor what is being lowered.
#[derive(Clone, Copy)]
pub struct TypeView<'s, 'a>(&'s Sema<'a>);

impl<'a> Sema<'a> {
    pub fn view(&self) -> TypeView<'_, 'a> {
        TypeView(self)
    }
}

impl<'s> TypeView<'s, '_> {
    pub fn kind(self, ty: Ty) -> Kind {
        self.0.kind(ty)
    }

    pub fn gaps(self, ty: Ty) -> Gaps {
        self.0.gaps(ty)
    }

    pub fn parameters(self, list: Parameters) -> Rc<[Ty]> {
        self.0.parameters(list)
    }

    /// The template of a class, and its arguments.
    pub fn origin(self, class: ClassId) -> Option<(TemplateId, &'s [Arg])> {
        self.0[class].origin.as_ref().map(|(template, args)| (*template, &args[..]))
    }

    pub fn has_open_template(self, class: ClassId) -> bool {
        self.0[class].has_open_template
    }

    /// The template of which a type must be an instance to match this pattern, if there is one.
    pub fn template_to_match(self, pattern: Ty) -> Option<TemplateId> {
        let class = self.0.class_of(pattern).filter(|_| self.gaps(pattern).has_placeholder)?;
        Some(self.origin(class).filter(|_| !self.has_open_template(class))?.0)
    }

    /// Whether a pattern has a template parameter at this position or a later one.
    pub fn has_placeholder_from(self, pattern: Ty, first: usize) -> bool {
        let mut has_one = first == 0 && self.gaps(pattern).has_placeholder;
        if !has_one {
            self.each_placeholder(&Arg::Type(pattern), &mut |at| has_one |= at as usize >= first);
        }
        has_one
    }

    /// Visits the position of each template parameter in a pattern.
    pub fn each_placeholder(self, pattern: &Arg, visit: &mut impl FnMut(u32)) {
        let ty = match pattern {
            Arg::Placeholder(at) => return visit(*at),
            Arg::Pack(all) => return all.iter().for_each(|arg| self.each_placeholder(arg, visit)),
            Arg::Expansion(inner) => return self.each_placeholder(inner, visit),
            Arg::Type(ty) if self.gaps(*ty).has_placeholder => *ty,
            _ => return,
        };
        match self.kind(ty) {
            Kind::Placeholder(at) => visit(at),
            Kind::Pointer(inner) | Kind::Reference(inner) | Kind::RvalueReference(inner) => {
                self.each_placeholder(&Arg::Type(inner), visit)
            }
            Kind::MemberPointer(class, member) => {
                [class, member].into_iter().for_each(|ty| self.each_placeholder(&Arg::Type(ty), visit))
            }
            Kind::Array(element, length) => {
                if let Length::Placeholder(at) = length {
                    visit(at);
                }
                self.each_placeholder(&Arg::Type(element), visit);
            }
            Kind::Function(result, list) => self
                .parameters(list)
                .iter()
                .chain([&result])
                .for_each(|&ty| self.each_placeholder(&Arg::Type(ty), visit)),
            Kind::Class(class) => {
                let args = self.origin(class).map_or(&[][..], |origin| origin.1);
                args.iter().for_each(|arg| self.each_placeholder(arg, visit))
            }
            _ => {}
        }
    }
}
