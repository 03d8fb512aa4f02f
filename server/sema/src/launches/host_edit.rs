//! Lowers a file after an edit in host code, without the kernels that it has left as they were.
//!
//! All the host's code is lowered, and all launches are read, as for the whole file. A kernel's code cannot have
//! changed, so its analysis stays if it has the same instances with the same launches. Only the others are lowered.

use ir::{Argument, Function, FunctionId, FunctionKind, Kernel, Launch, Op, Program};
use rustc_hash::{FxHashMap, FxHashSet};
use source::{Shift, Span};
use syntax::ItemId;
use syntax::ast::TemplateParamKind;

use super::edit::shift_launch;
use super::elsewhere::without_ids;
use super::kernels::Unreadable;
use crate::Redone;
use crate::context::{InstanceId, Sema};
use crate::templates::Arg;
use crate::types::{Kind, Ty, has_auto};

/// The instances from before the edit that may stay, by the place of their name and by their arguments.
pub type EarlierKernels = FxHashMap<(Span, String), EarlierKernel>;

pub struct EarlierKernel {
    /// Among the kernels of the earlier program.
    index: usize,
    /// In instructions.
    pub size: usize,
    /// The extents of the functions that it reaches, in today's text.
    reach: Vec<Span>,
}

impl Sema<'_> {
    /// Whether these items, and all that name them however indirectly, are functions of the host's.
    pub fn is_only_for_host(&self, edited: &[ItemId]) -> bool {
        let unit = self.unit;
        let (mut pending, mut seen) = (edited.to_vec(), FxHashSet::from_iter(edited.iter().copied()));
        while let Some(id) = pending.pop() {
            let item = unit.item(id);
            let users = item.names.first().map(|it| unit.mentions(it.name)).unwrap_or_default();
            // An operator's name is no identifier, so not even its own item mentions it.
            if item.is_kernel || item.is_device || !users.contains(&id) || !self.is_function(id) {
                return false;
            }
            pending.extend(users.into_iter().filter(|&user| seen.insert(user)));
        }
        !edited.is_empty()
    }

    pub fn lower_host_edit(
        &mut self,
        edited: &[ItemId],
        before: &Program,
        shift: Shift,
        budget: usize,
    ) -> Redone {
        self.host.earlier = earlier_kernels(before, shift);
        let chosen = self.launched_instances(budget);
        let staying = self.staying_kernels(&chosen, before, shift);
        let stays = |at: &usize| staying[*at].is_some();
        self.lower_kernels((0..chosen.len()).filter(|at| !stays(at)).map(|at| chosen[at]).collect());

        let kept: FxHashSet<usize> = staying.iter().flatten().copied().collect();
        let reached =
            self.host.earlier.values().filter(|it| kept.contains(&it.index)).flat_map(|it| &it.reach);
        let settled: FxHashSet<Span> = reached.copied().chain(only_for_constants(before, shift)).collect();
        self.lower_uncalled(settled.clone());

        // Gaps are told of all kernels, so those that stay stand in the program for that while.
        let lowered = self.program.kernels.len();
        for (instance, index) in chosen.iter().zip(&staying).filter_map(|(it, &index)| it.ok().zip(index)) {
            let function = self.function_of(instance);
            self.program.kernels.push(Kernel { function, ..before.kernels[index].clone() });
        }
        self.report_gaps();
        self.program.kernels.truncate(lowered);

        let earlier = before.functions.values().map(|function| shift.now(function.extent));
        let mut code: Vec<Span> = earlier.filter(|it| !it.is_builtin() && !settled.contains(it)).collect();
        code.extend(edited.iter().map(|&id| self.unit.item(id).span));
        code.sort_unstable();
        code.dedup();
        Redone { code, kernels: staying, has_host_code: true }
    }

    /// For each instance, the earlier one that it equals. The instances of one kernel stay or go together.
    fn staying_kernels(
        &mut self,
        chosen: &[Result<InstanceId, Unreadable>],
        before: &Program,
        shift: Shift,
    ) -> Vec<Option<usize>> {
        let on_host = self.program.functions.values().filter(|function| function.kind == FunctionKind::Host);
        let on_host: FxHashSet<Span> = on_host.map(|function| function.extent).collect();
        let same = |instance: &Result<_, _>| self.same_kernel(instance.ok()?, &on_host, before, shift);
        let same: Vec<Option<usize>> = chosen.iter().map(same).collect();

        let name_of = |index: usize| shift.now(before.functions[before.kernels[index].function].span);
        let found: FxHashSet<usize> = same.iter().flatten().copied().collect();
        let mut changed: FxHashSet<Span> =
            (0..before.kernels.len()).filter(|index| !found.contains(index)).map(name_of).collect();
        for instance in chosen.iter().zip(&same).filter_map(|(it, same)| it.ok().filter(|_| same.is_none())) {
            changed.insert(self.definition_of(instance).0.name_span);
        }
        same.into_iter().map(|index| index.filter(|&index| !changed.contains(&name_of(index)))).collect()
    }

    fn same_kernel(
        &mut self,
        instance: InstanceId,
        on_host: &FxHashSet<Span>,
        before: &Program,
        shift: Shift,
    ) -> Option<usize> {
        let function = self.function_of(instance);
        let earlier = self.earlier_kernel(instance)?;
        let old = &before.kernels[earlier.index];
        let launches = self.host.launches.get(&function).map_or(&[][..], Vec::as_slice);
        let is_same = |(new, old)| {
            comparable(&self.program, new, Shift::default())
                .is_some_and(|new| Some(new) == comparable(before, old, shift))
        };
        let stays = launches.len() == old.launches.len()
            && launches.iter().zip(&old.launches).all(is_same)
            && self.shared_opt_in(function) == old.shared_opt_in.map(|span| shift.now(span))
            // A function with no specifier is the device's only once a kernel that calls it is lowered.
            && !earlier.reach.iter().any(|extent| on_host.contains(extent));
        stays.then_some(earlier.index)
    }

    /// Instances are known again by how their arguments are spelled, which tells only numbers apart for sure.
    pub(super) fn earlier_kernel(&self, instance: InstanceId) -> Option<&EarlierKernel> {
        let function = &self.program.functions[self[instance].function?];
        let earlier = self.host.earlier.get(&(function.span, function.template_args.clone()))?;
        let is_plain = |arg: &Arg| match *arg {
            Arg::Type(ty) | Arg::Value(ty, _) => self.is_made_of_number(ty),
            _ => false,
        };
        let takes_any_number = self[self[instance].overload]
            .header
            .written
            .iter()
            .any(|parameter| matches!(&parameter.kind, TemplateParamKind::Value(ty) if has_auto(ty)));
        let is_abridged = function.template_args.contains("...");
        (Arg::flatten(&self[instance].args).iter().all(is_plain) && !takes_any_number && !is_abridged)
            .then_some(earlier)
    }

    fn is_made_of_number(&self, ty: Ty) -> bool {
        matches!(self.kind(self.pointee(ty).unwrap_or(ty)), Kind::Number(_))
    }
}

fn earlier_kernels(before: &Program, shift: Shift) -> EarlierKernels {
    // Such code has a say in which other kernels there are, or depends on which functions there are.
    let reaches_out = |function: &Function| {
        let is_open =
            |op: &Op| matches!(op, Op::Launch { .. } | Op::CallIndirect { .. } | Op::FunctionAddress(_));
        function.insts.values().any(|inst| is_open(&inst.op))
    };
    let earlier = |(index, kernel): (usize, &Kernel)| {
        let functions =
            Vec::from_iter(before.reachable(kernel.function).into_iter().map(|id| &before.functions[id]));
        let reach: Vec<Span> =
            functions.iter().map(|it| shift.now(it.extent)).filter(|it| !it.is_builtin()).collect();
        let may_stay = !functions.iter().copied().any(reaches_out)
            && !reach.iter().any(|extent| extent.contains(shift.new));
        let size = functions.iter().map(|function| function.insts.len()).sum();
        let Function { span, template_args, .. } = &before.functions[kernel.function];
        may_stay.then(|| ((shift.now(*span), template_args.clone()), EarlierKernel { index, size, reach }))
    };
    before.kernels.iter().enumerate().filter_map(earlier).collect()
}

/// The extents of the device functions that were lowered although no code calls them. A template among them has
/// its use in a kernel that may not be lowered now, and must not pass for unused.
fn only_for_constants(before: &Program, shift: Shift) -> Vec<Span> {
    let mut called: FxHashSet<FunctionId> = before.uncalled.iter().copied().collect();
    for inst in before.functions.values().flat_map(|function| function.insts.values()) {
        if let Op::Call { callee, .. } | Op::FunctionAddress(callee) = inst.op {
            called.insert(callee);
        }
    }
    let is_unused = |(id, function): &(FunctionId, &Function)| {
        function.kind == FunctionKind::Device && !function.extent.is_builtin() && !called.contains(id)
    };
    let unused = before.functions.iter().filter(is_unused).map(|(id, _)| id);
    unused.flat_map(|id| before.reachable(id)).map(|id| shift.now(before.functions[id].extent)).collect()
}

type NameAndSize<'p> = (&'p str, Option<u64>);

/// A launch in a form that holds in any program: with the names and sizes of the types that it points to, and not
/// their handles. None if it has other handles too.
fn comparable<'p>(
    program: &'p Program,
    launch: &Launch,
    shift: Shift,
) -> Option<(Launch, Vec<NameAndSize<'p>>)> {
    let (mut launch, mut elements, mut has_address) = (launch.clone(), Vec::new(), false);
    for argument in &mut launch.arguments {
        argument.for_each_scalar(&mut |scalar| match *scalar {
            Argument::Buffer { element: Some(ty), .. } => {
                elements.push((&*program.types[ty].name, program.types[ty].size))
            }
            Argument::Address(_) => has_address = true,
            _ => {}
        });
    }
    shift_launch(&mut launch, shift);
    (!has_address && launch.uploads.is_empty()).then(|| (without_ids(launch), elements))
}
