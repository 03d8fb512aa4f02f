//! What the tensors of an access were made from, as the user's code tells it.
//!
//! CuTe code makes a tensor from a pointer and a layout, and derives others from it by tiling and partitioning.
//! Addresses no longer show that, but advice must name the layout or the partition that the user can change.

use ir::{Op, Program, Space, TensorData, VariableId};
use source::Span;

use crate::Subject;

/// How many variables are searched from one access.
const MOST_ANCESTORS: usize = 64;

/// The call that gave each thread its part of a tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Partition {
    /// `partition_S` or `partition_D`.
    TiledCopy,
    /// `partition_A`, `partition_B` or `partition_C`.
    TiledMma,
    /// `local_partition`.
    ThreadLayout,
}

pub struct Lineage<'a> {
    program: &'a Program,
    /// Where the user's code names a variable.
    mentions: Vec<(Span, VariableId)>,
    /// Where it calls a library's function.
    calls: Vec<(Span, &'a str)>,
}

impl<'a> Lineage<'a> {
    pub fn new(subject: &Subject<'a>) -> Lineage<'a> {
        let (program, inlined) = (subject.program, &subject.compiled.notes.inlined);
        let functions = inlined.iter().map(|&id| &program.functions[id]).filter(|it| !it.span.is_builtin());
        let (mut mentions, mut calls) = (Vec::new(), Vec::new());
        for inst in functions.flat_map(|function| function.insts.values()) {
            match inst.op {
                Op::Address(id) => mentions.push((inst.span, id)),
                Op::Call { callee, .. } if program.functions[callee].span.is_builtin() => {
                    calls.push((inst.span, &*program.functions[callee].name))
                }
                _ => {}
            }
        }
        Lineage { program, mentions, calls }
    }

    /// The variables that an access and the `calls` around it name, then those that their declarations name,
    /// and so on. Only the declarations that `leads_on` picks are read.
    pub fn ancestors(
        &self,
        access: Span,
        calls: &[Span],
        leads_on: impl Fn(VariableId) -> bool,
    ) -> Vec<VariableId> {
        let mut spans: Vec<Span> = [access].into_iter().chain(calls.iter().copied()).collect();
        let (mut found, mut next) = (Vec::new(), 0);
        while let Some(&span) = spans.get(next).filter(|_| found.len() < MOST_ANCESTORS) {
            next += 1;
            for &(_, id) in self.mentions.iter().filter(|mention| span.contains(mention.0)) {
                if !found.contains(&id) {
                    found.push(id);
                    spans.extend(leads_on(id).then_some(self.program.variables[id].declaration));
                }
            }
        }
        found
    }

    /// The named tensors in a space that an access leads back to, and that have a layout of their own. The
    /// nearest comes first.
    pub fn roots(&self, access: Span, calls: &[Span], space: Space) -> Vec<VariableId> {
        let is_root = |id: VariableId| {
            let Some(variable) = Some(&self.program.variables[id]).filter(|it| !it.name.is_empty()) else {
                return false;
            };
            self.has_call(variable.declaration, &["make_tensor"])
                && !self.has_call(variable.declaration, &["layout"])
                && self.partition_in(variable.declaration).is_none()
        };
        let mut found = self.ancestors(access, calls, |id| self.views(id, space) && !is_root(id));
        found.retain(|&id| self.views(id, space) && is_root(id));
        found
    }

    /// The tensors in a space that an access leads back to, the nearest first.
    pub fn tensors(&self, access: Span, calls: &[Span], space: Space) -> Vec<VariableId> {
        let mut found = self.ancestors(access, calls, |id| self.views(id, space));
        found.retain(|&id| self.views(id, space));
        found
    }

    /// The call that made a tensor, if it is one thread's part of another.
    pub fn partition_of(&self, tensor: VariableId) -> Option<Partition> {
        let variable = &self.program.variables[tensor];
        self.partition_in(if variable.name.is_empty() { variable.span } else { variable.declaration })
    }

    fn partition_in(&self, span: Span) -> Option<Partition> {
        self.calls_in(span).find_map(|name| match name {
            "partition_S" | "partition_D" => Some(Partition::TiledCopy),
            "partition_A" | "partition_B" | "partition_C" => Some(Partition::TiledMma),
            "local_partition" => Some(Partition::ThreadLayout),
            _ => None,
        })
    }

    pub fn has_call(&self, span: Span, names: &[&str]) -> bool {
        self.calls_in(span).any(|name| names.contains(&name))
    }

    fn calls_in(&self, span: Span) -> impl Iterator<Item = &str> {
        self.calls.iter().filter(move |call| span.contains(call.0)).map(|call| call.1)
    }

    /// Whether a variable is a tensor whose elements may be in this space.
    fn views(&self, id: VariableId, space: Space) -> bool {
        let tensor = self.program.type_of(id).layout.as_deref().and_then(|layout| layout.tensor.as_ref());
        tensor.is_some_and(
            |it| matches!(it.data, TensorData::Viewed(own) if own.is_none_or(|own| own == space)),
        )
    }
}
