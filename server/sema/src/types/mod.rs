//! C++ types, interned.
//!
//! A [`Ty`] is a small number with its qualifiers, so two types are the same exactly if they are equal. A
//! class gets its members and its layout only when something asks for them. A type that is not understood is
//! opaque, and carries the reason. `export` turns these types into the plainer ones of the IR.

mod class;
mod cute;
mod enums;
mod export;
mod layout;
mod number;
mod resolve;
mod spelling;
mod view;

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use ir::Scalar;
use rustc_hash::FxHashMap;

pub use class::Class;
pub use enums::Enum;
pub use layout::{Bits, Field, Layout};
pub use number::Number;
pub use resolve::has_auto;
pub use view::TypeView;

use crate::context::{ClassId, EnumId, ReasonId, ScopeId, Sema};

/// The qualifiers of an array are those of its elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ty {
    index: u32,
    pub is_const: bool,
    pub is_volatile: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Void,
    Null,
    Number(Number),
    Pointer(Ty),
    Reference(Ty),
    RvalueReference(Ty),
    Array(Ty, Length),
    Function(Ty, Parameters),
    /// To a field as its offset, or to a method as its address. The class comes first.
    MemberPointer(Ty, Ty),
    Class(ClassId),
    Enum(EnumId),
    /// A template parameter in a pattern, by its position.
    Placeholder(u32),
    Opaque(ReasonId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Length {
    Known(u64),
    Omitted,
    Placeholder(u32),
    Unknown(ReasonId),
}

/// The parameter types of a function type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Parameters(u32);

/// What is left open somewhere inside a type or a template argument.
#[derive(Clone, Copy, Default)]
pub struct Gaps {
    pub has_placeholder: bool,
    pub unknown: Option<ReasonId>,
}

impl Gaps {
    pub const PLACEHOLDER: Gaps = Gaps { has_placeholder: true, unknown: None };

    pub fn unknown(why: ReasonId) -> Gaps {
        Gaps { has_placeholder: false, unknown: Some(why) }
    }

    pub fn with(self, other: Gaps) -> Gaps {
        Gaps {
            has_placeholder: self.has_placeholder || other.has_placeholder,
            unknown: self.unknown.or(other.unknown),
        }
    }

    pub fn is_none(self) -> bool {
        !self.has_placeholder && self.unknown.is_none()
    }
}

/// In one step, since lists of types are the keys of most tables here.
impl Hash for Ty {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(
            u64::from(self.index) << 2 | u64::from(self.is_const) << 1 | u64::from(self.is_volatile),
        );
    }
}

impl Ty {
    pub const VOID: Ty = Ty::at(0);
    pub const NULL: Ty = Ty::at(1);
    pub const BOOL: Ty = Ty::of(Number::Bool);
    pub const INT: Ty = Ty::of(Number::Int);
    pub const UNSIGNED: Ty = Ty::of(Number::Unsigned);
    pub const LONG: Ty = Ty::of(Number::Long);
    pub const SIZE: Ty = Ty::of(Number::UnsignedLong);

    const fn at(index: u32) -> Ty {
        Ty { index, is_const: false, is_volatile: false }
    }

    pub const fn of(number: Number) -> Ty {
        Ty::at(2 + number as u32)
    }

    pub fn plain(self) -> Ty {
        Ty::at(self.index)
    }

    /// The same for two types exactly if they differ only in their qualifiers.
    pub fn identity(self) -> u64 {
        self.index.into()
    }

    pub fn constant(self) -> Ty {
        Ty { is_const: true, ..self }
    }

    /// With the qualifiers of `other` too.
    pub fn like(self, other: Ty) -> Ty {
        Ty {
            is_const: self.is_const || other.is_const,
            is_volatile: self.is_volatile || other.is_volatile,
            ..self
        }
    }

    pub fn has_qualifiers_of(self, other: Ty) -> bool {
        self.like(other) == self
    }
}

pub struct Types {
    kinds: Vec<(Kind, Gaps)>,
    ids: FxHashMap<Kind, Ty>,
    lists: Vec<Rc<[Ty]>>,
    list_ids: FxHashMap<Rc<[Ty]>, Parameters>,
    /// Classes and enums, by the address of their definition and the scope that holds it.
    defined: FxHashMap<(usize, ScopeId), Ty>,
    /// The alignment that an attribute gives a `typedef`, which is not part of its type.
    pub aligned_aliases: FxHashMap<(syntax::Name, Ty), u32>,
    exported: FxHashMap<Ty, ir::TypeId>,
    names: FxHashMap<Ty, Rc<str>>,
    noted_aliases: rustc_hash::FxHashSet<(source::Span, Ty)>,
}

impl Types {
    pub fn forget_noted_aliases(&mut self) {
        self.noted_aliases.clear();
    }

    pub fn new() -> Types {
        let numbers = Number::ALL.map(|entry| Kind::Number(entry.0));
        Types {
            kinds: [Kind::Void, Kind::Null].iter().chain(&numbers).map(|&k| (k, Gaps::default())).collect(),
            ids: FxHashMap::default(),
            lists: Vec::new(),
            list_ids: FxHashMap::default(),
            defined: FxHashMap::default(),
            aligned_aliases: FxHashMap::default(),
            exported: FxHashMap::default(),
            names: FxHashMap::default(),
            noted_aliases: Default::default(),
        }
    }
}

impl Sema<'_> {
    pub fn kind(&self, ty: Ty) -> Kind {
        match self.types.kinds[ty.index as usize].0 {
            Kind::Array(element, length) => Kind::Array(element.like(ty), length),
            kind => kind,
        }
    }

    pub fn gaps(&self, ty: Ty) -> Gaps {
        self.types.kinds[ty.index as usize].1
    }

    /// For any kind but `void`, `nullptr_t` and the numbers, which have constants.
    pub fn intern(&mut self, kind: Kind) -> Ty {
        let known = match kind {
            Kind::Class(class) => self[class].ty,
            _ => self.types.ids.get(&kind).copied(),
        };
        if let Some(ty) = known {
            return ty;
        }
        let gaps = match kind {
            Kind::Pointer(inner) | Kind::Reference(inner) | Kind::RvalueReference(inner) => self.gaps(inner),
            Kind::Array(_, Length::Placeholder(_)) | Kind::Placeholder(_) => Gaps::PLACEHOLDER,
            Kind::Array(element, Length::Unknown(why)) => self.gaps(element).with(Gaps::unknown(why)),
            Kind::Array(element, _) => self.gaps(element),
            Kind::Function(result, list) => {
                self.parameters(list).iter().fold(self.gaps(result), |gaps, &ty| gaps.with(self.gaps(ty)))
            }
            Kind::Class(class) => self[class].origin.as_ref().map(|o| self.gaps_in(&o.1)).unwrap_or_default(),
            Kind::MemberPointer(class, member) => self.gaps(class).with(self.gaps(member)),
            Kind::Opaque(why) => Gaps::unknown(why),
            Kind::Void | Kind::Null | Kind::Number(_) | Kind::Enum(_) => Gaps::default(),
        };
        let ty = Ty::at(self.types.kinds.len() as u32);
        self.types.kinds.push((kind, gaps));
        match kind {
            Kind::Class(class) => self[class].ty = Some(ty),
            _ => _ = self.types.ids.insert(kind, ty),
        }
        ty
    }

    /// Whether it is part of a pattern, and so stands for something that is not known yet.
    pub fn is_dependent(&self, gaps: Gaps) -> bool {
        gaps.has_placeholder || gaps.unknown == Some(self.dependent)
    }

    pub fn opaque(&mut self, why: ReasonId) -> Ty {
        self.note_unknown(why);
        self.intern(Kind::Opaque(why))
    }

    pub fn pointer_to(&mut self, ty: Ty) -> Ty {
        self.intern(Kind::Pointer(self.referent(ty)))
    }

    pub fn reference_to(&mut self, ty: Ty) -> Ty {
        self.intern(Kind::Reference(self.referent(ty)))
    }

    pub fn rvalue_reference_to(&mut self, ty: Ty) -> Ty {
        if self.is_reference(ty) { ty } else { self.intern(Kind::RvalueReference(ty)) }
    }

    pub fn array_of(&mut self, element: Ty, length: Length) -> Ty {
        self.intern(Kind::Array(element.plain(), length)).like(element)
    }

    pub fn function_type(&mut self, result: Ty, parameters: Rc<[Ty]>) -> Ty {
        let Types { lists, list_ids, .. } = &mut self.types;
        let list = *list_ids.entry(parameters).or_insert_with_key(|list| {
            lists.push(list.clone());
            Parameters(lists.len() as u32 - 1)
        });
        self.intern(Kind::Function(result, list))
    }

    pub fn parameters(&self, list: Parameters) -> Rc<[Ty]> {
        self.types.lists[list.0 as usize].clone()
    }

    pub fn is_reference(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), Kind::Reference(_) | Kind::RvalueReference(_))
    }

    /// Without its reference.
    pub fn referent(&self, ty: Ty) -> Ty {
        match self.kind(ty) {
            Kind::Reference(inner) | Kind::RvalueReference(inner) => inner,
            _ => ty,
        }
    }

    /// What a value of this type is when it is passed by value.
    pub fn decayed(&mut self, ty: Ty) -> Ty {
        match self.kind(ty) {
            Kind::Array(element, _) => self.pointer_to(element),
            Kind::Function(..) => self.pointer_to(ty.plain()),
            _ => ty.plain(),
        }
    }

    pub fn pointee(&self, ty: Ty) -> Option<Ty> {
        match self.kind(ty) {
            Kind::Pointer(pointee) => Some(pointee),
            _ => None,
        }
    }

    pub fn class_of(&self, ty: Ty) -> Option<ClassId> {
        match self.kind(ty) {
            Kind::Class(class) => Some(class),
            _ => None,
        }
    }

    pub fn why_opaque(&self, ty: Ty) -> Option<ReasonId> {
        match self.kind(ty) {
            Kind::Opaque(why) => Some(why),
            _ => None,
        }
    }

    /// An enum gives its underlying type.
    pub fn number(&self, ty: Ty) -> Option<Number> {
        match self.kind(ty) {
            Kind::Number(number) => Some(number),
            Kind::Enum(id) => Some(self[id].underlying),
            _ => None,
        }
    }

    /// Whether it lives in memory, and is passed by its address.
    pub fn is_aggregate(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), Kind::Class(_) | Kind::Array(..))
    }

    /// How a value of this type is passed: an aggregate as its address.
    pub fn scalar(&self, ty: Ty) -> Scalar {
        match self.kind(ty) {
            Kind::Void | Kind::Opaque(_) | Kind::Placeholder(_) => Scalar::Void,
            _ => self.number(ty).map_or(Scalar::Ptr, Number::scalar),
        }
    }
}
