//! The launches, and the kernels, that are in the source but did not get as far as the analysis.
//!
//! A launch whose figures are known only at run time has been read: there is no more to know of it. These
//! are the others, so that a kernel does not pass for checked under a launch that nobody looked at.

use ir::{Function, FunctionId, Op, Value};
use rustc_hash::FxHashSet;
use source::{Gap, Skipped, Span, UnreadLaunch};
use syntax::{ItemId, Name, ProblemKind};

use super::calls::CallGraph;
use super::sites::Purpose;
use crate::context::Sema;

impl Sema<'_> {
    pub(super) fn skip_launch(&mut self, kernel: FunctionId, span: Span, why: UnreadLaunch) {
        let Function { name, span: name_span, .. } = &self.program.functions[kernel];
        let gap = Gap::in_kernel(name, *name_span, span, Skipped::Launch(why));
        if !self.host.unread.iter().any(|other| (&other.owner, &other.reason) == (&gap.owner, &gap.reason)) {
            self.host.unread.push(gap);
        }
    }

    /// After folding: what a fold that was cut short did not reach, and the kernels that a launch through
    /// an unknown pointer may mean.
    pub(super) fn note_unreached_launches(&mut self, kernels: &[FunctionId], graph: &CallGraph) {
        let cut = std::mem::take(&mut self.host.cut_short);
        let behind: FxHashSet<_> = cut.into_iter().flat_map(|root| self.program.reachable(root)).collect();
        for &kernel in kernels {
            let mut callers = graph.naming.get(&kernel).into_iter().flatten();
            let Some(&first) = callers.clone().next() else { continue };
            if let Some(&caller) = callers.find(|caller| behind.contains(caller)) {
                self.skip_launch(kernel, self.program.functions[caller].span, UnreadLaunch::WorkLimit);
            } else if let Some(span) = self.host.blind_launch
                && (!self.host.launches.contains_key(&kernel) || self.stores_address(first, kernel))
            {
                self.skip_launch(kernel, span, UnreadLaunch::Pointer);
            }
        }
    }

    /// Whether a function puts a kernel's address somewhere other than in a local variable or table.
    fn stores_address(&self, function: FunctionId, kernel: FunctionId) -> bool {
        let function = &self.program.functions[function];
        let is_kernel =
            |&value: &Value| matches!(function[value].op, Op::FunctionAddress(id) if id == kernel);
        let is_local = |address| {
            function.variable_at(address).is_some_and(|id| self.program.variables[id].owner.is_some())
        };
        function.insts.values().any(|inst| {
            matches!(&inst.op, Op::Store { address, values, .. } if values.iter().any(is_kernel) && !is_local(*address))
        })
    }

    /// Hands the gaps of the front end to the program, once the kernels are in it.
    pub(super) fn report_gaps(&mut self) {
        self.note_unlowered_launches();
        let program = &self.program;
        let analysed: FxHashSet<Span> =
            program.kernels.iter().map(|kernel| program.functions[kernel.function].span).collect();
        let is_analysed =
            |gap: &Gap| matches!(gap.owner, source::Owner::Kernel { span, .. } if analysed.contains(&span));
        self.program.gaps.extend(std::mem::take(&mut self.host.unread).into_iter().filter(is_analysed));
        self.program.gaps.extend(self.unit.gaps());
        self.note_lost_kernels(&analysed);
    }

    /// Each `<<<` in host code that did not become a site. A template that nothing uses launches nothing.
    fn note_unlowered_launches(&mut self) {
        let unit = self.unit;
        let sites = self.host.sites.iter().filter(|site| matches!(site.purpose, Purpose::Launch(_)));
        let mut sites: Vec<Span> = sites.map(|site| site.span).collect();
        sites.sort_unstable();
        sites.dedup();
        let is_lowered = |launch: Span| {
            let before =
                &sites[..sites.partition_point(|site| (site.file, site.start) < (launch.file, launch.end))];
            // The launches that one use of a macro gives all lie within that use.
            before.iter().rev().take(8).any(|site| site.file == launch.file && launch.start < site.end)
        };
        let problems = unit.problems();
        let is_compiled = |&id: &ItemId| {
            let item = unit.item(id);
            let is_misread =
                || problems.iter().any(|p| p.kind == ProblemKind::Syntax && item.span.contains(p.span));
            item.has_launch
                && !item.is_kernel
                && !(item.is_device && item.has_body)
                && (!unit.holds_template(id) || is_misread())
        };
        let launches = unit.items().filter(is_compiled).flat_map(|id| unit.launches_in(id));
        for (span, names) in launches.filter(|(span, _)| !is_lowered(*span)) {
            let kernels =
                names.into_iter().map(|name| self.kernels_named(name)).find(|found| !found.is_empty());
            for kernel in kernels.unwrap_or_default() {
                self.skip_launch(kernel, span, UnreadLaunch::HostCode);
            }
        }
    }

    fn kernels_named(&self, name: Name) -> Vec<FunctionId> {
        let all = self.program.kernels.iter().map(|kernel| kernel.function);
        all.filter(|&id| self.program.functions[id].name == name.as_str()).collect()
    }

    /// The last net: a definition with `__global__` that came to nothing, whatever the cause. A header's
    /// template is left to the files that instantiate it, or else to the header's own analysis.
    fn note_lost_kernels(&mut self, analysed: &FxHashSet<Span>) {
        let unit = self.unit;
        for id in unit.items().filter(|&id| unit.item(id).is_kernel && unit.item(id).has_body) {
            let item = unit.item(id);
            let Some(name) = item.names.first().filter(|name| !analysed.contains(&name.span)) else {
                continue;
            };
            if !unit.holds_template(id) && !analysed.iter().any(|&span| item.span.contains(span)) {
                let gap = Gap::in_kernel(name.name.as_str(), name.span, name.span, Skipped::Definition);
                self.program.gaps.push(gap);
            }
        }
    }
}

/// Whether a value of a folded function follows from a loop's counter: a register that starts as a constant,
/// and is then made from itself and constants alone.
pub fn follows_counter(function: &Function, value: Value) -> bool {
    let is_counter = |register| {
        let mut sets = Vec::new();
        function.walk(&function.body, &mut |_, inst| match inst.op {
            Op::Set(set, value) if set == register => sets.push(value),
            _ => {}
        });
        let is_step = |&value: &Value| {
            matches!(function[value].op, Op::Binary(_, from, by)
                if matches!(function[from].op, Op::Get(read) if read == register) && function.constant(by).is_some())
        };
        sets.iter().any(is_step)
            && sets.iter().all(|value| is_step(value) || function.constant(*value).is_some())
    };
    /// No formula of a block's size is longer.
    const OPERATIONS: usize = 32;
    let (mut pending, mut found) = (vec![value], false);
    for _ in 0..OPERATIONS {
        let Some(value) = pending.pop() else { return found };
        match &function[value].op {
            &Op::Get(register) if is_counter(register) => found = true,
            Op::Const(_) | Op::Address(_) => {}
            op @ (Op::Convert(_) | Op::Binary(..) | Op::Element { .. } | Op::Load { .. }) => {
                op.for_each_operand(|operand| pending.push(operand));
            }
            _ => return false,
        }
    }
    false
}
