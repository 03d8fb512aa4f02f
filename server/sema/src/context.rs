//! The state of one translation unit while it is lowered.

use std::ops::{Index, IndexMut};

use ir::{FunctionId, Program};
use rustc_hash::{FxHashMap, FxHashSet};
use source::{FileId, Sources, Span};
use syntax::{Problem, Unit, ast};

use crate::audit::Audit;
use crate::budget::Budget;
use crate::launches::Host;
use crate::libraries::library_files;
use crate::lower::{Body, Var};
use crate::names::{Scope, Scopes};
use crate::overloads::{Choices, Instance, Overload};
use crate::table::Table;
use crate::templates::{Arg, Substitution, Template};
use crate::types::{Class, Enum, Types};
use crate::unknown::{Known, Reason, Words};

/// Something that lives in one of the [`Tables`].
pub trait Entry<'a> {
    type Id;
    fn add_to(self, tables: &mut Tables<'a>) -> Self::Id;
}

macro_rules! tables {
    ($($field:ident: $id:ident -> $entry:ty,)*) => {
        #[derive(Default)]
        pub struct Tables<'a> { $($field: Table<$entry>,)* }
        $(
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
            pub struct $id(u32);

            impl<'a> Entry<'a> for $entry {
                type Id = $id;
                fn add_to(self, tables: &mut Tables<'a>) -> $id {
                    $id(tables.$field.push(self) as u32)
                }
            }

            impl<'a> Index<$id> for Sema<'a> {
                type Output = $entry;
                #[inline]
                fn index(&self, id: $id) -> &$entry {
                    &self.tables.$field[id.0 as usize]
                }
            }

            impl<'a> IndexMut<$id> for Sema<'a> {
                #[inline]
                fn index_mut(&mut self, id: $id) -> &mut $entry {
                    &mut self.tables.$field[id.0 as usize]
                }
            }
        )*
    };
}

tables! {
    scopes: ScopeId -> Scope,
    classes: ClassId -> Class<'a>,
    enums: EnumId -> Enum,
    templates: TemplateId -> Template<'a>,
    overloads: OverloadId -> Overload<'a>,
    instances: InstanceId -> Instance<'a>,
    vars: VarId -> Var<'a>,
    reasons: ReasonId -> Reason,
}

impl ScopeId {
    pub const GLOBAL: ScopeId = ScopeId(0);
}

pub struct Sema<'a> {
    pub unit: &'a Unit,
    /// What it was before each edit: see the module `kept`.
    pub earlier_units: Vec<&'a Unit>,
    pub program: Program,
    pub problems: Vec<Problem>,
    pub types: Types,
    pub scopes: Scopes,
    pub choices: Choices,
    pub library_files: FxHashSet<FileId>,
    pub host: Host,
    pub reason_ids: FxHashMap<Words, ReasonId>,
    /// The reason for what a template's pattern leaves open until its arguments are known.
    pub dependent: ReasonId,
    /// The constant that stands for each struct that is a template argument.
    pub argument_objects: FxHashMap<Arg, VarId>,
    /// Those of functions that are read only for their types, by place, alignment and whether they are `const`.
    /// No code uses them, so all instances of a function share them.
    pub unused_variables: FxHashMap<(Span, u32, bool), ir::VariableId>,
    pub instance_of: FxHashMap<FunctionId, InstanceId>,
    /// The results of `constexpr` calls.
    pub evaluated: FxHashMap<(FunctionId, Vec<u64>), Option<u64>>,
    pub memo: opt::Memo,
    /// Where names are looked up.
    pub scope: ScopeId,
    pub substitution: Substitution,
    /// Where instructions go.
    pub body: Body,
    pub bodies_started: u32,
    pub budget: Budget,
    pub audit: Option<Audit>,
    tables: Tables<'a>,
}

impl<'a> Sema<'a> {
    pub fn new(sources: &Sources, unit: &'a Unit) -> Sema<'a> {
        let mut sema = Sema {
            unit,
            earlier_units: Vec::new(),
            program: Program::default(),
            problems: Vec::new(),
            types: Types::new(),
            scopes: Scopes::default(),
            choices: Choices::default(),
            library_files: library_files(sources, &unit.files),
            host: Host::default(),
            reason_ids: FxHashMap::default(),
            dependent: ReasonId::default(),
            argument_objects: FxHashMap::default(),
            unused_variables: FxHashMap::default(),
            instance_of: FxHashMap::default(),
            evaluated: FxHashMap::default(),
            memo: opt::Memo::default(),
            scope: ScopeId::GLOBAL,
            substitution: Substitution::default(),
            body: Body::default(),
            bodies_started: 0,
            budget: Budget::default(),
            audit: None,
            tables: Tables::default(),
        };
        sema.dependent = sema.generic("...", Span::default());
        sema.open_global_namespace();
        sema
    }

    pub fn add<T: Entry<'a>>(&mut self, entry: T) -> T::Id {
        entry.add_to(&mut self.tables)
    }

    /// Code is parsed by the unit that it came from, since no later one can tell what is declared before it.
    fn unit_that(&self, holds: impl Fn(&Unit) -> bool) -> &'a Unit {
        let earlier = self.earlier_units.iter().rfind(|unit| holds(unit));
        earlier.filter(|_| !holds(self.unit)).unwrap_or(&self.unit)
    }

    pub fn read_body(&self, body: &'a ast::Body) -> &'a ast::FunctionBody {
        self.unit_that(|unit| unit.holds_function(body)).body(body)
    }

    /// None if the class is only declared.
    pub fn read_members(&self, class: &'a ast::Class) -> Option<&'a ast::Members> {
        class.body.as_ref().map(|body| self.unit_that(|unit| unit.holds_class(body)).members(body))
    }

    pub fn written_members(&self, class: &'a ast::Class) -> &'a [ast::Decl] {
        self.read_members(class).map_or(&[], |members| &members.decls)
    }

    /// Looks names up in another scope for a while.
    pub fn within<T>(&mut self, scope: ScopeId, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.scope, scope);
        let result = work(self);
        self.scope = outer;
        result
    }

    /// Turns to another declaration, which is no part of the substitution that needed it.
    pub fn elsewhere<T>(
        &mut self,
        scope: ScopeId,
        span: Span,
        work: impl FnOnce(&mut Self) -> T,
    ) -> Known<T> {
        self.outside_substitution(|sema| sema.deeper(span, |sema| sema.within(scope, work)))
    }
}
