//! Sizes, alignments and field offsets, by the Itanium C++ ABI.

use std::rc::Rc;

use source::Span;
use syntax::Name;
use syntax::ast::{self, ClassKey, Decl, DeclKind, Definition, FunctionKind};

use super::{Kind, Length, Ty};
use crate::context::{ClassId, ReasonId, Sema};
use crate::limits;
use crate::unknown::{Known, words};

/// Two empty objects of one class may not share an address. They can meet only near the start of a part.
const REACH_OF_EMPTY_PARTS: u64 = 64;

pub struct Layout<'a> {
    pub size: Known<u64>,
    pub align: u32,
    /// The bases come first.
    pub fields: Vec<Field<'a>>,
    pub is_union: bool,
    pub is_empty: bool,
    /// It starts with the address of a virtual table.
    pub is_polymorphic: bool,
    /// It declares a constructor that is neither `= default` nor `= delete`.
    pub has_constructor: bool,
    /// Whether making one with no arguments does anything.
    pub needs_construction: bool,
    pub needs_destruction: bool,
    /// Where the fields of a derived class may start.
    data_size: u64,
    /// It is as a C struct, whose padding at the end no derived class may use.
    is_plain: bool,
    /// The empty classes among itself and its parts, with their offsets.
    empty_parts: Vec<(Ty, u64)>,
    /// It stands for one that is still being worked out.
    is_pending: bool,
}

#[derive(Clone, Copy)]
pub struct Field<'a> {
    /// None for a base and an anonymous member.
    pub name: Option<Name>,
    pub ty: Ty,
    /// Not known after a field whose size is not.
    pub offset: Known<u64>,
    pub bits: Option<Bits>,
    pub is_base: bool,
    /// An empty base, or an empty member with `[[no_unique_address]]`.
    pub takes_no_room: bool,
    pub is_mutable: bool,
    pub init: Option<&'a ast::Initializer>,
}

/// Where a bit-field lies in a unit of its declared type.
#[derive(Clone, Copy)]
pub struct Bits {
    pub shift: u8,
    pub width: u8,
}

impl<'a> Field<'a> {
    pub fn new(name: Option<Name>, ty: Ty) -> Field<'a> {
        Field {
            name,
            ty,
            offset: Ok(0),
            bits: None,
            is_base: false,
            takes_no_room: false,
            is_mutable: false,
            init: None,
        }
    }
}

/// A layout while its fields are placed.
struct Placer<'a> {
    layout: Layout<'a>,
    /// Of the data, which empty parts are not.
    end_bit: u64,
    least_size: u64,
    max_align: u32,
}

impl<'a> Layout<'a> {
    fn of_size(size: Known<u64>) -> Layout<'a> {
        Layout {
            size,
            align: 1,
            fields: Vec::new(),
            is_union: false,
            is_empty: false,
            is_polymorphic: false,
            has_constructor: false,
            needs_construction: false,
            needs_destruction: false,
            data_size: 0,
            is_plain: true,
            empty_parts: Vec::new(),
            is_pending: false,
        }
    }
}

impl<'a> Placer<'a> {
    fn new() -> Placer<'a> {
        Placer { layout: Layout::of_size(Ok(0)), end_bit: 0, least_size: 0, max_align: u32::MAX }
    }

    fn give_up(&mut self, why: ReasonId) {
        self.layout.size = self.layout.size.and(Err(why));
    }

    /// The first offset that is free for a part with this layout.
    fn free_offset(&mut self, inner: Option<&Layout>, align: u32, may_overlap: bool) -> u64 {
        let after_data = self.end_bit.div_ceil(8).next_multiple_of(align.into());
        let Some(inner) = inner.filter(|_| !self.layout.is_union) else { return after_data };
        let taken = &mut self.layout.empty_parts;
        let shifted = |offset: u64| inner.empty_parts.iter().map(move |&(ty, own)| (ty, own + offset));
        let mut offsets = may_overlap.then_some(0).into_iter().chain((after_data..).step_by(align as usize));
        let offset =
            offsets.find(|&offset| !shifted(offset).any(|part| taken.contains(&part))).unwrap_or(after_data);
        taken.extend(shifted(offset).filter(|part| may_overlap || part.1 < REACH_OF_EMPTY_PARTS));
        self.layout.is_plain &= inner.is_plain;
        offset
    }

    /// A base, or a member with `[[no_unique_address]]`: what follows may use its padding.
    fn place_overlapping(&mut self, field: Field<'a>, inner: &Layout, align: u32) {
        self.layout.is_plain = false;
        if !inner.is_empty {
            return self.place(field, inner.size.and(Ok(inner.data_size)), align, Some(inner));
        }
        let offset = if self.layout.is_union { 0 } else { self.free_offset(Some(inner), align, true) };
        self.least_size = self.least_size.max(offset + inner.size.unwrap_or(1));
        self.layout.align = self.layout.align.max(align);
        self.layout.fields.push(Field { offset: Ok(offset), takes_no_room: true, ..field });
    }

    fn place(&mut self, mut field: Field<'a>, size: Known<u64>, align: u32, inner: Option<&Layout>) {
        let offset = self.free_offset(inner, align, false);
        field.offset = if self.layout.is_union { Ok(0) } else { self.layout.size.and(Ok(offset)) };
        match size {
            Ok(size) => self.extend_to(field.offset.unwrap_or(0).saturating_add(size).saturating_mul(8)),
            Err(why) => self.give_up(why),
        }
        self.layout.align = self.layout.align.max(align);
        self.layout.fields.push(field);
    }

    fn place_bits(&mut self, mut field: Field<'a>, unit: u32, width: u64) {
        let unit_bits = u64::from(unit.max(1)) * 8;
        let width = width.min(unit_bits);
        let mut start = if self.layout.is_union { 0 } else { self.end_bit };
        if width == 0 || start % unit_bits + width > unit_bits {
            start = start.next_multiple_of(unit_bits);
        }
        self.extend_to(start + width);
        if field.name.is_some() {
            field.offset = self.layout.size.and(Ok((start - start % unit_bits) / 8));
            field.bits = Some(Bits { shift: (start % unit_bits) as u8, width: width as u8 });
            self.layout.align = self.layout.align.max(unit.min(self.max_align));
            self.layout.fields.push(field);
        }
    }

    fn extend_to(&mut self, bit: u64) {
        self.end_bit = self.end_bit.max(bit.min(limits::OBJECT_BYTES * 8));
    }

    fn finish(self) -> Layout<'a> {
        let Placer { mut layout, end_bit, least_size, .. } = self;
        let end = end_bit.div_ceil(8).max(least_size);
        let size = end.max(1).next_multiple_of(layout.align.into());
        layout.is_plain &= !layout.has_constructor && !layout.needs_construction && !layout.needs_destruction;
        layout.is_empty = end_bit == 0 && layout.size.is_ok();
        layout.data_size = if layout.is_plain { size } else { end };
        layout.size = layout.size.and(Ok(size));
        layout
    }
}

impl<'a> Sema<'a> {
    pub fn size_of(&mut self, ty: Ty) -> Known<u64> {
        match self.kind(ty) {
            Kind::Void | Kind::Function(..) => Ok(1),
            Kind::Class(class) => self.layout(class).size,
            Kind::Array(element, Length::Known(length)) => {
                let size = self.size_of(element)?.saturating_mul(length);
                if size <= limits::OBJECT_BYTES {
                    return Ok(size);
                }
                Err(self.limit(Span::default(), "object size", limits::OBJECT_BYTES as usize))
            }
            Kind::Array(_, Length::Omitted) => {
                Err(self.unsupported("unknown size", Span::default(), "an array has no length".into()))
            }
            Kind::Array(_, Length::Unknown(why)) | Kind::Opaque(why) => Err(why),
            Kind::Array(_, Length::Placeholder(_)) | Kind::Placeholder(_) => Err(self.dependent),
            _ => Ok(self.scalar(ty).size().into()),
        }
    }

    pub fn align_of(&mut self, ty: Ty) -> u32 {
        match self.kind(ty) {
            Kind::Class(class) => self.layout(class).align,
            Kind::Array(element, _) => self.align_of(element),
            Kind::Function(..) => 1,
            _ => self.scalar(ty).size().max(1),
        }
    }

    /// The largest that `alignas` and its kin ask for, or 1.
    pub fn requested_alignment(&mut self, alignments: &'a [ast::Expr]) -> Known<u32> {
        alignments.iter().try_fold(1, |largest, expr| {
            let align = u32::try_from(self.integer(expr)?).ok().filter(|align| align.is_power_of_two());
            Ok(largest.max(align.unwrap_or(1)))
        })
    }

    /// What the specifiers of a declaration, or the `typedef` that it names, ask for.
    pub fn declared_alignment(&mut self, variable: &'a ast::Variable, mut ty: Ty) -> Known<u32> {
        let mut written = &variable.ty;
        while let (ast::TypeKind::Array(inner, _), Kind::Array(element, _)) = (&written.kind, self.kind(ty)) {
            (written, ty) = (inner, element);
        }
        let of_alias = match &written.kind {
            ast::TypeKind::Named(path) => {
                self.types.aligned_aliases.get(&(path.last.name, ty.plain())).copied()
            }
            _ => None,
        };
        Ok(self.requested_alignment(&variable.specifiers.alignments)?.max(of_alias.unwrap_or(1)))
    }

    /// The layout of a class, or of the class that an array is made of.
    pub fn element_layout(&mut self, ty: Ty) -> Option<Rc<Layout<'a>>> {
        match self.kind(ty) {
            Kind::Class(class) => Some(self.layout(class)),
            Kind::Array(element, _) => self.element_layout(element),
            _ => None,
        }
    }

    pub fn layout(&mut self, class: ClassId) -> Rc<Layout<'a>> {
        if let Some(layout) = self[class].layout.clone() {
            if layout.is_pending {
                self.note_cycle();
            }
            return layout;
        }
        let (name, span, cuts) = (self[class].name, self[class].span, self.cuts());
        let definition = self.definition(class);
        if let (Err(why), true) = (definition, self.cuts() != cuts) {
            return Rc::new(Layout::of_size(Err(why)));
        }
        let laid_out = definition.and_then(|definition| {
            let cycle = self.not_understood("unknown size", span, words!("`{}` needs its own size", name));
            self[class].layout = Some(Rc::new(Layout { is_pending: true, ..Layout::of_size(Err(cycle)) }));
            self.elsewhere(self[class].scope, span, |sema| sema.lay_out(class, definition))
        });
        let layout = Rc::new(laid_out.unwrap_or_else(|why| Layout::of_size(Err(why))));
        self[class].layout = Some(layout.clone());
        layout
    }

    /// For a class that has no definition but its fields: a lambda's.
    pub fn lay_out_fields(&mut self, fields: impl IntoIterator<Item = Field<'a>>) -> Layout<'a> {
        let mut placer = Placer::new();
        for field in fields {
            placer.place(field, self.size_of(field.ty), self.align_of(field.ty), None);
        }
        placer.finish()
    }

    fn lay_out(&mut self, class: ClassId, definition: &'a ast::Class) -> Layout<'a> {
        let members = self.members(class);
        let mut placer = Placer::new();
        placer.layout.is_union = definition.key == ClassKey::Union;
        placer.max_align =
            if definition.specifiers.is_packed { 1 } else { definition.pack.unwrap_or(u32::MAX).max(1) };
        note_special_members(&mut placer.layout, members);
        self.place_bases(&mut placer, class, definition);
        for member in members {
            self.place_member(&mut placer, member);
        }
        for alignments in [&definition.specifiers.alignments[..], self[class].extra_alignments] {
            match self.requested_alignment(alignments) {
                Ok(align) => placer.layout.align = placer.layout.align.max(align),
                Err(why) => placer.give_up(why),
            }
        }
        for at in 0..placer.layout.fields.len() {
            let field = placer.layout.fields[at];
            let inner = self.element_layout(field.ty).filter(|_| !placer.layout.is_union);
            placer.layout.needs_construction |=
                field.init.is_some() || inner.as_ref().is_some_and(|l| l.needs_construction);
            placer.layout.needs_destruction |= inner.is_some_and(|layout| layout.needs_destruction);
        }
        placer.layout.needs_construction |= placer.layout.is_polymorphic;
        let mut layout = placer.finish();
        if layout.is_empty {
            layout.empty_parts.push((self.intern(Kind::Class(class)), 0));
        }
        layout
    }

    /// An object of such a type holds nothing, and nothing happens at its end.
    pub fn is_hollow(&mut self, ty: Ty) -> bool {
        self.class_of(ty)
            .map(|class| self.layout(class))
            .is_some_and(|layout| layout.is_empty && !layout.needs_destruction)
    }

    /// A part that holds the class around it is opaque, so that every walk over fields has an end.
    fn part_type(&mut self, ty: Ty) -> Ty {
        match self.element_layout(ty).filter(|layout| layout.is_pending).map(|layout| layout.size) {
            Some(Err(why)) => self.opaque(why),
            _ => ty,
        }
    }

    fn place_bases(&mut self, placer: &mut Placer<'a>, class: ClassId, definition: &ast::Class) {
        let bases: Vec<_> = self.bases(class).iter().map(|&base| self.part_type(base)).collect();
        let layouts: Vec<_> = bases.iter().map(|&base| self.element_layout(base)).collect();
        let is_polymorphic = |layout: &Option<Rc<Layout>>| layout.as_ref().is_some_and(|l| l.is_polymorphic);
        if definition.bases.iter().any(|base| base.is_virtual) || layouts.iter().skip(1).any(is_polymorphic) {
            let text = "virtual bases, and virtual functions in a second base, are not supported";
            placer.give_up(self.unsupported("unsupported type", definition.span, text.into()));
        }
        if layouts.first().is_some_and(is_polymorphic) {
            placer.layout.is_polymorphic = true;
        } else if placer.layout.is_polymorphic {
            placer.extend_to(64);
            placer.layout.align = 8;
        }
        for (&base, layout) in bases.iter().zip(layouts) {
            let field = Field { is_base: true, ..Field::new(None, base) };
            match layout {
                Some(layout) => placer.place_overlapping(field, &layout, layout.align),
                None => placer.place(field, self.size_of(base), 1, None),
            }
        }
    }

    fn place_member(&mut self, placer: &mut Placer<'a>, member: &'a Decl) {
        match &member.kind {
            DeclKind::Variable(variable) if !variable.specifiers.is_static => {
                self.place_field(placer, variable)
            }
            DeclKind::Class(inner) if inner.is_anonymous => {
                let ty = self.class_type(inner);
                let ty = self.part_type(ty);
                placer.place(
                    Field::new(None, ty),
                    self.size_of(ty),
                    self.align_of(ty).min(placer.max_align),
                    None,
                );
            }
            DeclKind::Error(error) => placer.give_up(self.unreadable(error)),
            _ => {}
        }
    }

    fn place_field(&mut self, placer: &mut Placer<'a>, variable: &'a ast::Variable) {
        let name = Some(variable.name.last.name).filter(|&name| name != "");
        let ty = self.resolve_type(&variable.ty);
        let ty = self.part_type(ty);
        let field = Field {
            is_mutable: variable.specifiers.is_mutable,
            init: variable.init.as_ref(),
            ..Field::new(name, ty)
        };
        let natural = if variable.specifiers.is_packed { 1 } else { self.align_of(ty).min(placer.max_align) };
        let size = match self.kind(ty) {
            Kind::Array(_, Length::Omitted) => Ok(0),
            _ => self.size_of(ty),
        };
        let width = variable.bit_width.as_ref().map(|width| self.integer(width)).transpose();
        placer.layout.is_plain &= !variable.specifiers.may_overlap;
        match (width, self.declared_alignment(variable, ty)) {
            (Ok(Some(width)), _) if self.number(ty).is_some() => {
                placer.place_bits(field, self.scalar(ty).size(), width as u64)
            }
            (Ok(_), Ok(requested)) => match self.element_layout(ty) {
                Some(inner) if variable.specifiers.may_overlap && self.class_of(ty).is_some() => {
                    placer.place_overlapping(field, &inner, natural.max(requested))
                }
                inner => placer.place(field, size, natural.max(requested), inner.as_deref()),
            },
            (Err(why), _) | (_, Err(why)) => placer.place(field, Err(why), natural, None),
        }
    }

    /// A field of the class itself or of an anonymous member, with its offset in the class.
    pub fn field(&mut self, class: ClassId, name: Name) -> Option<Field<'a>> {
        self.layout(class).fields.iter().find_map(|field| match field.name {
            Some(own) => (own == name).then_some(*field),
            None if field.is_base => None,
            None => Some(within(field, self.field(self.class_of(field.ty)?, name)?)),
        })
    }

    /// A direct or indirect base, as if it were a field.
    pub fn base_field(&mut self, class: ClassId, base: ClassId) -> Option<Field<'a>> {
        if class == base {
            return Some(Field::new(None, self.intern(Kind::Class(class))));
        }
        let layout = self.layout(class);
        let direct = layout.fields.iter().take_while(|field| field.is_base).find_map(|field| {
            let direct = self.class_of(field.ty)?;
            self.derives_from(direct, base).then_some((field, direct))
        })?;
        Some(within(direct.0, self.base_field(direct.1, base)?))
    }
}

fn within<'a>(outer: &Field<'a>, inner: Field<'a>) -> Field<'a> {
    Field { offset: outer.offset.and_then(|offset| Ok(offset.saturating_add(inner.offset?))), ..inner }
}

fn note_special_members(layout: &mut Layout, members: &[Decl]) {
    for member in members {
        let DeclKind::Function(function) = &member.kind else { continue };
        let is_provided = matches!(function.definition, Definition::Body(_) | Definition::None);
        layout.is_polymorphic |= function.specifiers.is_virtual;
        if function.kind == FunctionKind::Constructor && is_provided {
            layout.has_constructor = true;
            let parameters = &function.signature.params;
            layout.needs_construction |= parameters.iter().all(|p| p.default.is_some() || p.is_pack);
        }
        layout.needs_destruction |= function.kind == FunctionKind::Destructor && is_provided;
    }
}
