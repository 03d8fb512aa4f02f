//! Types as the IR and its users see them.

use std::rc::Rc;

use ir::{Constant, Scalar, TypeId, TypeKind, eval};

use super::{Kind, Length, Ty};
use crate::context::{ClassId, ReasonId, Sema};
use crate::templates::Arg;

/// Keeps the names of nested templates from doubling at each level.
const LONGEST_ARGUMENT_LIST: usize = 400;

impl Sema<'_> {
    pub fn export(&mut self, ty: Ty) -> TypeId {
        let ty = ty.plain();
        if let Some(&id) = self.types.exported.get(&ty) {
            return id;
        }
        let name = self.type_name(ty).to_string();
        let size = self.size_of(ty).ok();
        let exported = ir::Type { name, size, align: self.align_of(ty), kind: TypeKind::Opaque };
        // A record may point to itself, so it is listed before its parts are.
        let id = self.program.types.alloc(exported);
        self.types.exported.insert(ty, id);
        let kind = self.deeper(Default::default(), |sema| match sema.kind(ty) {
            Kind::Pointer(inner) | Kind::Reference(inner) | Kind::RvalueReference(inner) => {
                let is_object = !matches!(sema.kind(inner), Kind::Void | Kind::Function(..));
                TypeKind::Pointer(is_object.then(|| sema.export(inner)))
            }
            Kind::Null | Kind::MemberPointer(..) => TypeKind::Pointer(None),
            Kind::Array(element, length) => TypeKind::Array {
                element: sema.export(element),
                length: if let Length::Known(length) = length { Some(length) } else { None },
            },
            Kind::Class(class) if size.is_some() => sema.export_record(class),
            Kind::Number(_) | Kind::Enum(_) => TypeKind::Scalar(sema.scalar(ty)),
            _ => TypeKind::Opaque,
        });
        self.program.types[id].kind = kind.unwrap_or(TypeKind::Opaque);
        id
    }

    fn export_record(&mut self, class: ClassId) -> TypeKind {
        let layout = self.layout(class);
        let mut fields = Vec::new();
        let first_base = layout.fields.first().filter(|field| field.is_base);
        let inherits_table =
            first_base.and_then(|base| self.element_layout(base.ty)).is_some_and(|l| l.is_polymorphic);
        if layout.is_polymorphic && !inherits_table {
            let pointer = self.pointer_to(Ty::VOID);
            fields.push(ir::Field { name: "__vptr".into(), offset: 0, ty: self.export(pointer) });
        }
        let mut end = 0;
        for field in &layout.fields {
            let (Ok(offset), Ok(size)) = (field.offset, self.size_of(field.ty)) else { continue };
            let is_empty_base = field.is_base && self.element_layout(field.ty).is_some_and(|l| l.is_empty);
            if is_empty_base || field.bits.is_some() && offset + size <= end {
                continue;
            }
            end = offset + size;
            let name = field.name.map(|name| name.to_string()).unwrap_or_default();
            fields.push(ir::Field { name, offset, ty: self.export(field.ty) });
        }
        TypeKind::Record { fields, is_union: layout.is_union }
    }

    pub fn type_name(&mut self, ty: Ty) -> Rc<str> {
        if let Some(name) = self.types.names.get(&ty) {
            return name.clone();
        }
        let name: Rc<str> = self.spell(ty).into();
        self.types.names.insert(ty, name.clone());
        name
    }

    fn spell(&mut self, ty: Ty) -> String {
        let qualifiers = [("const ", ty.is_const), ("volatile ", ty.is_volatile)];
        let qualifiers: String = qualifiers.iter().filter(|q| q.1).map(|q| q.0).collect();
        let name = match self.kind(ty) {
            Kind::Pointer(inner) => {
                return format!("{}* {qualifiers}", self.type_name(inner)).trim_end().into();
            }
            Kind::Reference(inner) => return format!("{}&", self.type_name(inner)),
            Kind::RvalueReference(inner) => return format!("{}&&", self.type_name(inner)),
            Kind::Array(..) => return self.spell_array(ty),
            Kind::Function(result, parameters) => {
                let names: Vec<_> =
                    self.parameters(parameters).iter().map(|&ty| self.type_name(ty)).collect();
                format!("{}({})", self.type_name(result), names.join(", "))
            }
            Kind::MemberPointer(class, member) => {
                format!("{} {}::*", self.type_name(member), self.type_name(class))
            }
            Kind::Void => "void".into(),
            Kind::Null => "nullptr_t".into(),
            Kind::Number(number) => number.name().into(),
            Kind::Class(class) => {
                let args = self[class].origin.clone().map(|origin| self.spell_args(&origin.1));
                let name = Some(self[class].name.as_str()).filter(|name| !name.is_empty());
                format!("{}{}", name.unwrap_or("(unnamed)"), args.unwrap_or_default())
            }
            Kind::Enum(id) => self[id].name.map_or("(unnamed)", |name| name.as_str()).into(),
            Kind::Placeholder(_) => "auto".into(),
            Kind::Opaque(why) => self.subject(why).into(),
        };
        qualifiers + &name
    }

    /// The name that a reason speaks of, which is how users know the unknown thing.
    fn subject(&self, why: ReasonId) -> &str {
        self[why].text.split('`').nth(1).unwrap_or("?")
    }

    fn spell_array(&mut self, mut ty: Ty) -> String {
        let mut lengths = String::new();
        while let Kind::Array(element, length) = self.kind(ty) {
            lengths += &match length {
                Length::Known(length) => format!("[{length}]"),
                Length::Omitted => "[]".into(),
                _ => "[?]".into(),
            };
            ty = element;
        }
        format!("{}{lengths}", self.type_name(ty))
    }

    /// `<32, float>`
    pub fn spell_args(&mut self, args: &[Arg]) -> String {
        let names: Vec<_> = Arg::flatten(args).iter().map(|arg| self.spell_arg(arg)).collect();
        let list = names.join(", ");
        if list.len() > LONGEST_ARGUMENT_LIST { "<...>".into() } else { format!("<{list}>") }
    }

    fn spell_arg(&mut self, arg: &Arg) -> String {
        match *arg {
            Arg::Type(ty) => self.type_name(ty).to_string(),
            Arg::Value(ty, Constant::Bits(scalar, bits)) => self.spell_bits(ty, scalar, bits),
            Arg::Value(_, Constant::Address(variable, _)) => self.program.variables[variable].name.clone(),
            Arg::Value(_, Constant::Function(function)) => {
                let function = &self.program.functions[function];
                format!("{}{}", function.name, function.template_args)
            }
            Arg::Template(template) => self[template].name.to_string(),
            Arg::Unknown(_, why) => self.subject(why).into(),
            _ => "?".into(),
        }
    }

    fn spell_bits(&self, ty: Ty, scalar: Scalar, bits: u64) -> String {
        if let Kind::Enum(id) = self.kind(ty)
            && let Some((name, _)) = self[id].values.iter().find(|value| value.1 == bits)
        {
            return name.to_string();
        }
        match scalar {
            Scalar::Bool => (bits != 0).to_string(),
            Scalar::Ptr if bits == 0 => "nullptr".into(),
            _ if scalar.is_float() => format!("{:?}", eval::to_f64(scalar, bits)),
            _ if scalar.is_signed() => (bits as i64).to_string(),
            _ => bits.to_string(),
        }
    }
}
