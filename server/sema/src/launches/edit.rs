//! Lowers only what an edit in one device function can have changed. The host's code is as it was,
//! so the launches are those of the program from before.

use ir::{Argument, Function, FunctionId, Kernel, Launch, Program};
use rustc_hash::FxHashSet;
use source::{Shift, Span};
use syntax::ItemId;

use super::elsewhere::without_ids;
use crate::Redone;
use crate::context::Sema;

/// What an edit calls for.
pub(super) struct Plan<'p> {
    pub items: Vec<ItemId>,
    spans: Vec<Span>,
    /// The kernels among those items, as they were.
    pub redone: Vec<&'p Kernel>,
    /// As in [`Redone`].
    kernels: Vec<Option<usize>>,
    /// The extents of the functions whose analyses stay.
    pub settled: FxHashSet<Span>,
}

impl Sema<'_> {
    /// None if the whole unit has to be lowered.
    pub fn lower_edit(
        &mut self,
        edited: Vec<ItemId>,
        before: &Program,
        shift: Shift,
        budget: usize,
    ) -> Option<Redone> {
        let plan = self.plan_edit(edited, before, shift)?;
        self.lower_kernels_among(&plan.items, budget);
        self.finish_edit(plan, before, shift)
    }

    pub(super) fn plan_edit<'p>(
        &self,
        edited: Vec<ItemId>,
        before: &'p Program,
        shift: Shift,
    ) -> Option<Plan<'p>> {
        let items = self.dependents(edited)?;
        let spans: Vec<Span> = items.iter().map(|&id| self.unit.item(id).span).collect();
        let is_redone =
            |id: FunctionId| spans.iter().any(|span| span.contains(shift.now(before.functions[id].span)));
        let (redone, kept): (Vec<_>, Vec<_>) =
            before.kernels.iter().partition(|kernel| is_redone(kernel.function));

        let reached = kept.iter().flat_map(|kernel| before.reachable(kernel.function));
        let settled = reached.chain(before.uncalled.iter().copied().filter(|&id| !is_redone(id)));
        let settled: FxHashSet<Span> = settled.map(|id| shift.now(before.functions[id].extent)).collect();
        // A function can be called without being named: by a range-based `for`, for one.
        if !items.is_empty() && settled.iter().any(|extent| extent.contains(shift.new)) {
            return None;
        }
        let kernels = before
            .kernels
            .iter()
            .enumerate()
            .map(|(at, it)| (!is_redone(it.function)).then_some(at))
            .collect();
        Some(Plan { items, spans, redone, kernels, settled })
    }

    /// Gives the kernels that were lowered their launches, and lowers what they do not call.
    pub(super) fn finish_edit(&mut self, plan: Plan, before: &Program, shift: Shift) -> Option<Redone> {
        let Plan { spans, redone, kernels, settled, .. } = plan;
        if self.program.kernels.len() != redone.len() {
            return None;
        }
        let title = |function: &Function| (function.name.clone(), function.template_args.clone());
        for (new, old) in self.program.kernels.iter_mut().zip(redone) {
            let mut arguments = old.launches.iter().flat_map(|launch| &launch.arguments);
            if title(&self.program.functions[new.function]) != title(&before.functions[old.function])
                || old.launches.iter().any(|launch| !launch.uploads.is_empty())
                || arguments.any(|argument| matches!(argument, Argument::Address(_)))
            {
                return None;
            }
            new.launches = old.launches.iter().cloned().map(without_ids).collect();
            new.launches.iter_mut().for_each(|launch| shift_launch(launch, shift));
            new.shared_opt_in = old.shared_opt_in.map(|span| shift.now(span));
        }
        self.lower_uncalled(settled);
        Some(Redone { code: spans, kernels, has_host_code: false })
    }

    /// The edited items and those that name them, up to the kernels, in order. None if one of them is
    /// anything but a kernel or a device function that is called by its name.
    fn dependents(&self, edited: Vec<ItemId>) -> Option<Vec<ItemId>> {
        let unit = self.unit;
        let (mut pending, mut found) = (edited.clone(), FxHashSet::from_iter(edited));
        while let Some(id) = pending.pop() {
            let item = unit.item(id);
            let name = item.names.first()?.name;
            let mut users = unit.mentions(name);
            // An operator's name is no identifier, so not even its own item mentions it.
            let is_called_by_name = item.owner.is_none() && users.contains(&id);
            if item.is_kernel {
                // Its other declarations, and its explicit instantiations.
                users.retain(|&user| unit.item(user).is_kernel);
            } else if !(item.is_device && is_called_by_name && self.is_function(id)) {
                return None;
            }
            pending.extend(users.into_iter().filter(|&user| found.insert(user)));
        }
        let mut items = Vec::from_iter(found);
        items.sort_unstable();
        Some(items)
    }

    pub(super) fn is_function(&self, id: ItemId) -> bool {
        self.unit.declarations(id).iter().all(|decl| crate::overloads::as_function(decl).is_some())
    }

    /// Host code is lowered only as far as it names the instances of templates.
    fn lower_kernels_among(&mut self, items: &[ItemId], budget: usize) {
        let unit = self.unit;
        let is_template = |&id: &ItemId| unit.declarations(id).iter().any(|decl| !decl.templates.is_empty());
        let kernels = items.iter().copied().filter(|&id| unit.item(id).is_kernel);
        self.host.seeks_instances_only = true;
        self.spread_launchers(kernels.clone().filter(is_template).collect());
        let declared = self.declared_kernels(kernels);
        self.lower_launchers(Vec::new(), &[]);
        let chosen = self.choose_all(declared, budget);
        self.lower_kernels(chosen);
    }
}

pub(super) fn shift_launch(launch: &mut Launch, shift: Shift) {
    let calls = launch.buffers.iter_mut().flat_map(|buffer| buffer.made.iter_mut().chain(&mut buffer.freed));
    calls.chain([&mut launch.span]).for_each(|span| *span = shift.now(*span));
}
