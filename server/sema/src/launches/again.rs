//! Lowers edited functions in a [`Sema`] that has lowered the file before: see the module `kept`.
//!
//! What it made earlier has the places of earlier texts. Those hold only up to the first byte that any edit
//! has touched, so a kernel that reaches older code beyond that byte is refused, and is lowered afresh.

use ir::{Function, FunctionId, Op, Program, Variable};
use rustc_hash::FxHashSet;
use source::{Shift, Span};
use syntax::ItemId;

use crate::Redone;
use crate::context::Sema;
use crate::overloads::{Text, as_function};

impl Sema<'_> {
    /// As [`Sema::lower_edit`], with a program of its own. `unmoved` is that first byte.
    pub fn lower_again(
        &mut self,
        edited: Vec<ItemId>,
        before: &Program,
        shift: Shift,
        unmoved: u32,
    ) -> Option<(Program, Redone)> {
        let plan = self.plan_edit(edited, before, shift)?;
        let known = &mut self.program;
        let (functions, variables, aliases) =
            (known.functions.len(), known.variables.len(), known.aliases.len());
        (known.kernels, known.uncalled, known.gaps) = Default::default();
        (self.budget, self.problems) = Default::default();
        self.types.forget_noted_aliases();
        for &id in &plan.items {
            self.read_anew(id)?;
        }
        for kernel in &plan.redone {
            self.lower_kernel(*self.instance_of.get(&kernel.function)?);
        }
        let orphans = self.read_uncalled_anew(&plan.settled);
        let redone = self.finish_edit(plan, before, shift)?;
        let spans = &redone.code;

        let is_unmoved = |span: Span| span.file != shift.old.file || span.end <= unmoved;
        let is_true = |span: Span, is_new: bool| {
            is_unmoved(span) || is_new && spans.iter().chain(&orphans).any(|it| it.contains(span))
        };
        let program = &self.program;
        let is_sound = |&id: &FunctionId| {
            let function = &program.functions[id];
            let mut used = function.insts.values().filter_map(|inst| match inst.op {
                Op::Address(variable) => Some(variable),
                _ => None,
            });
            is_true(function.extent, index(id) >= functions)
                && used.all(|id| is_true(program.variables[id].span, index(id) >= variables))
        };
        let mut uncalled = program.uncalled.clone();
        // The others are not among the edited, and their earlier analyses stay.
        uncalled.retain(is_sound);
        let roots = program.kernels.iter().map(|kernel| kernel.function).chain(uncalled.iter().copied());
        let reached: FxHashSet<FunctionId> = roots.flat_map(|root| program.reachable(root)).collect();
        reached.iter().all(is_sound).then_some(())?;

        let is_redone = |span: Span| spans.iter().any(|it| it.contains(span));
        let named = program.aliases.iter().enumerate();
        let named = named.filter(|&(at, alias)| {
            if at < aliases {
                is_unmoved(alias.span) && !is_redone(alias.span)
            } else {
                is_true(alias.span, true)
            }
        });
        let aliases = named.map(|(_, alias)| alias.clone()).collect();
        Some((Program { uncalled, aliases, ..part_of(program, &reached) }, redone))
    }

    /// The helpers that the edit has left with no caller are analysed on their own. Gives their extents.
    fn read_uncalled_anew(&mut self, settled: &FxHashSet<Span>) -> Vec<Span> {
        let (unit, program) = (self.unit, &self.program);
        let called = program.kernels.iter().flat_map(|kernel| program.reachable(kernel.function));
        let called: FxHashSet<Span> = called.map(|id| program.functions[id].extent).collect();
        let is_orphan = |&id: &ItemId| {
            let &syntax::Item { is_device, has_body, span, .. } = unit.item(id);
            is_device
                && has_body
                && span.file == unit.files[0]
                && !settled.contains(&span)
                && !called.contains(&span)
        };
        unit.items()
            .filter(is_orphan)
            .filter_map(|id| self.read_anew(id).map(|()| unit.item(id).span))
            .collect()
    }

    /// Gives a function the text that its item has now, and forgets what was lowered of it. None if it is not
    /// the only function of its name that has a body.
    fn read_anew(&mut self, item: ItemId) -> Option<()> {
        let mut is_done = true;
        self.in_item(item, |sema, decl| {
            let Some(function) = as_function(decl).filter(|it| Text::new(decl, it).is_defined()) else {
                is_done &= !sema.unit.item(item).has_body;
                return;
            };
            let mut defined = sema.overloads_of(function).to_vec();
            defined.retain(|&id| sema[id].text.is_defined() && sema[id].text.extent.file == decl.span.file);
            match defined[..] {
                [only] if !decl.templates.last().is_some_and(Vec::is_empty) => {
                    sema.note_position(decl, item);
                    sema.redefine(only, Text::new(decl, function));
                }
                _ => is_done = false,
            }
        });
        is_done.then_some(())
    }
}

fn index<T>(id: ir::Idx<T>) -> usize {
    id.into_raw().into_u32() as usize
}

/// A copy in which the other functions and their variables are blank, so that every handle keeps its meaning.
fn part_of(program: &Program, reached: &FxHashSet<FunctionId>) -> Program {
    let function = |(id, it): (FunctionId, &Function)| {
        if reached.contains(&id) { it.clone() } else { Function::default() }
    };
    let variable = |it: &Variable| match it.owner.is_none_or(|owner| reached.contains(&owner)) {
        true => it.clone(),
        false => Variable { name: String::new(), span: Span::default(), initial: None, ..*it },
    };
    Program {
        types: program.types.clone(),
        variables: program.variables.values().map(variable).collect(),
        functions: program.functions.iter().map(function).collect(),
        kernels: program.kernels.clone(),
        ..Program::default()
    }
}
