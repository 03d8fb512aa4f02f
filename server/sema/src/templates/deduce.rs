//! Template argument deduction from values: which type of an argument is matched against which pattern.

use syntax::ast;

use super::{Arg, Deduction};
use crate::context::Sema;
use crate::lower::{Form, Val};
use crate::types::{Kind, Length, Ty};

impl<'a> Sema<'a> {
    /// Deduces from one argument of a call.
    pub fn deduce_from(&mut self, pattern: Ty, argument: &Val, deduction: &mut Deduction) -> bool {
        if !deduction.is_open(self.view(), pattern) {
            return true;
        }
        let inner = self.referent(pattern);
        let is_class = [inner, argument.ty].iter().all(|&ty| self.class_of(ty).is_some());
        let is_writable = argument.is_lvalue() && !argument.ty.is_const;
        let actual = match (&argument.form, self.kind(pattern)) {
            (Form::Functions(_), _) => return true,
            (Form::List(items), _) => {
                let (element, length) =
                    match (self.kind(inner), self.class_of(inner).and_then(|class| self.list_element(class)))
                    {
                        (Kind::Array(element, length), _) => (element, length),
                        (_, Some(element)) => (element, Length::Known(items.len() as u64)),
                        _ => return true,
                    };
                let counted = deduction.match_length(length, Length::Known(items.len() as u64));
                return counted
                    && items.iter().all(|item| self.deduce_from(element.plain(), &item.1, deduction));
            }
            (_, Kind::RvalueReference(to))
                if (argument.is_lvalue() || matches!(self.kind(argument.ty), Kind::Function(..)))
                    && to == to.plain()
                    && matches!(self.kind(to), Kind::Placeholder(_)) =>
            {
                self.reference_to(argument.ty)
            }
            // Libraries write a function for each kind of reference, and this spares making the others.
            (_, Kind::Reference(to)) if is_class && !to.is_const && !is_writable => return false,
            (_, Kind::RvalueReference(_)) if is_class && argument.is_lvalue() => return false,
            (_, Kind::Reference(_) | Kind::RvalueReference(_)) => argument.ty,
            _ => self.decayed(argument.ty),
        };
        let pattern = if inner == pattern { pattern.plain() } else { inner };
        deduction.match_type(self.view(), pattern, actual)
            || self.deduce_from_base(pattern, actual, deduction)
    }

    /// An object, or a pointer to one, also stands for each of its bases.
    fn deduce_from_base(&mut self, pattern: Ty, actual: Ty, deduction: &mut Deduction) -> bool {
        let (pattern, actual) = self.pointee(pattern).zip(self.pointee(actual)).unwrap_or((pattern, actual));
        let (Some(pattern), Some(actual)) = (self.class_of(pattern), self.class_of(actual)) else {
            return false;
        };
        self.ancestry(actual)[1..].iter().any(|&base| deduction.match_instance(self.view(), pattern, base))
    }

    /// The type of a variable or a result that is written with `auto`.
    pub fn deduce_auto(&mut self, written: &'a ast::Type, value: &Val) -> Ty {
        if matches!(written.kind, ast::TypeKind::DecltypeAuto) {
            return self.type_with_category(value);
        }
        let placeholder = self.intern(Kind::Placeholder(0));
        let pattern = self.resolve_with_auto(written, Some(placeholder));
        let mut deduction = Deduction::for_auto();
        self.deduce_from(pattern, value, &mut deduction);
        let auto = match deduction.finish()[0] {
            Some(Arg::Type(ty) | Arg::Unknown(ty, _)) => ty,
            _ => self.unsupported_type(value.span, "`auto` for this initialiser"),
        };
        self.resolve_with_auto(written, Some(auto))
    }
}
