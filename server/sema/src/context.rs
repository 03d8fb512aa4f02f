//! The state of one translation unit while it is lowered.

use std::ops::{Index, IndexMut};

use ir::{FunctionId, Program};
use rustc_hash::FxHashMap;
use source::Span;
use syntax::{Problem, ProblemKind, Unit};

use crate::launches::Host;
use crate::limits;
use crate::lower::{Body, Var};
use crate::names::{Namespaces, Scope};
use crate::overloads::{Instance, Overload};
use crate::templates::{Expansion, Template};
use crate::types::{Class, Enum, Types};
use crate::unknown::{Known, Reason};

/// Something that lives in one of the [`Tables`].
pub trait Entry<'a> {
    type Id;
    fn add_to(self, tables: &mut Tables<'a>) -> Self::Id;
}

macro_rules! tables {
    ($($field:ident: $id:ident -> $entry:ty,)*) => {
        #[derive(Default)]
        pub struct Tables<'a> { $($field: Vec<$entry>,)* }
        $(
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
            pub struct $id(u32);

            impl<'a> Entry<'a> for $entry {
                type Id = $id;
                fn add_to(self, tables: &mut Tables<'a>) -> $id {
                    tables.$field.push(self);
                    $id(tables.$field.len() as u32 - 1)
                }
            }

            impl<'a> Index<$id> for Sema<'a> {
                type Output = $entry;
                fn index(&self, id: $id) -> &$entry {
                    &self.tables.$field[id.0 as usize]
                }
            }

            impl<'a> IndexMut<$id> for Sema<'a> {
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
    pub program: Program,
    pub problems: Vec<Problem>,
    pub types: Types,
    pub namespaces: Namespaces,
    pub host: Host,
    pub reason_ids: FxHashMap<String, ReasonId>,
    pub instance_of: FxHashMap<FunctionId, InstanceId>,
    /// The results of `constexpr` calls.
    pub evaluated: FxHashMap<(FunctionId, Vec<u64>), Option<u64>>,
    pub memo: opt::Memo,
    /// Where names are looked up.
    pub scope: ScopeId,
    pub expansion: Expansion,
    /// Where instructions go.
    pub body: Body,
    pub bodies_started: u32,
    /// Counts what is surely not valid C++, which rules a template out if it is met in a signature.
    pub errors: u32,
    /// Expressions lowered so far.
    pub steps: usize,
    depth: usize,
    tables: Tables<'a>,
}

impl<'a> Sema<'a> {
    pub fn new(unit: &'a Unit) -> Sema<'a> {
        let mut sema = Sema {
            unit,
            program: Program::default(),
            problems: Vec::new(),
            types: Types::new(),
            namespaces: Namespaces::default(),
            host: Host::default(),
            reason_ids: FxHashMap::default(),
            instance_of: FxHashMap::default(),
            evaluated: FxHashMap::default(),
            memo: opt::Memo::default(),
            scope: ScopeId::GLOBAL,
            expansion: Expansion::default(),
            body: Body::default(),
            bodies_started: 0,
            errors: 0,
            steps: 0,
            depth: 0,
            tables: Tables::default(),
        };
        sema.open_global_namespace();
        sema
    }

    pub fn add<T: Entry<'a>>(&mut self, entry: T) -> T::Id {
        entry.add_to(&mut self.tables)
    }

    /// Looks names up in another scope for a while.
    pub fn within<T>(&mut self, scope: ScopeId, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (std::mem::replace(&mut self.scope, scope), std::mem::take(&mut self.expansion));
        let result = work(self);
        (self.scope, self.expansion) = outer;
        result
    }

    /// Turns to another declaration. Errors in it are not those of the code that needed it.
    pub fn elsewhere<T>(
        &mut self,
        scope: ScopeId,
        span: Span,
        work: impl FnOnce(&mut Self) -> T,
    ) -> Known<T> {
        let errors = self.errors;
        let result = self.deeper(span, |sema| sema.within(scope, work));
        self.errors = errors;
        result
    }

    /// Guards work that may come back to itself without end.
    pub fn deeper<T>(&mut self, span: Span, work: impl FnOnce(&mut Self) -> T) -> Known<T> {
        self.spend_step(span)?;
        if self.depth >= limits::DEPTH {
            // A recursion that branches would come here again and again.
            self.steps += limits::STEPS / 256;
            return Err(self.limit(span, "instantiation depth", limits::DEPTH));
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        Ok(result)
    }

    pub fn spend_step(&mut self, span: Span) -> Known<()> {
        self.steps += 1;
        if self.steps > limits::STEPS { Err(self.limit(span, "lowering", limits::STEPS)) } else { Ok(()) }
    }

    /// Reports, once, that a limit was reached.
    pub fn limit(&mut self, span: Span, name: &str, limit: usize) -> ReasonId {
        let message = format!("the {name} limit of {limit} was reached");
        if !self.reason_ids.contains_key(&message) {
            let span = span.or(self.body.builder.span).or(Span::new(self.unit.files[0], 0, 0));
            self.problems.push(Problem { span, message: message.clone(), kind: ProblemKind::Limit });
        }
        self.unsupported("limit", span, message)
    }
}
