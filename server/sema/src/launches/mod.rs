//! Which kernel instances exist, and how the host launches them.
//!
//! Only host functions that can reach a launch are lowered. Each outermost one is folded, and the
//! operands of the launches, allocations and copies that are left in it are read off.

mod again;
mod arguments;
mod calls;
mod conditions;
mod edit;
mod elsewhere;
mod facts;
mod flow;
mod host_edit;
mod kernels;
mod numbers;
mod pointers;
mod python;
mod roots;
mod run;
mod runtime;
mod sites;
mod unread;

use std::collections::VecDeque;

use ir::{FunctionId, Launch};
use rustc_hash::{FxHashMap, FxHashSet};
use source::{Gap, Span};
use syntax::Name;

use crate::context::{InstanceId, OverloadId, Sema};
use kernels::Unreadable;

#[derive(Default)]
pub struct Host {
    /// Kernels, and all that may lead to a launch when it is named.
    launchers: FxHashSet<Name>,
    /// Whether the launches of kernels that are not among those can be passed over.
    seeks_instances_only: bool,
    /// Host functions that are still to be lowered.
    roots: VecDeque<InstanceId>,
    sites: Vec<sites::Site>,
    /// The factors that stand beside a `sizeof`.
    counts: FxHashSet<runtime::Factor>,
    /// The variables that it sets to such a product, and so to a number of bytes.
    sizes: FxHashSet<runtime::Factor>,
    /// The instances of each kernel that something names.
    instances: FxHashMap<OverloadId, Vec<InstanceId>>,
    launches: FxHashMap<FunctionId, Vec<Launch>>,
    /// `cudaFuncSetAttribute` calls. None is a kernel that could not be told.
    opt_ins: Vec<(Option<FunctionId>, Span)>,
    /// What `Op::Launch` names when the kernel is given by a pointer.
    any_kernel: Option<FunctionId>,
    /// The launches that were not read.
    unread: Vec<Gap>,
    /// The host functions whose folding met the work limit.
    cut_short: Vec<FunctionId>,
    /// A launch through a pointer that could not be followed to any kernel.
    blind_launch: Option<Span>,
    /// Empty but after an edit in host code.
    earlier: host_edit::EarlierKernels,
}

impl Sema<'_> {
    /// `budget` is in instructions, for the instances of each kernel template.
    pub fn lower_unit(&mut self, budget: usize) {
        let chosen = self.launched_instances(budget);
        self.lower_kernels(chosen);
        self.lower_uncalled(FxHashSet::default());
        self.report_gaps();
    }

    /// Lowers the host's code, chooses the instances of each kernel, and reads their launches.
    fn launched_instances(&mut self, budget: usize) -> Vec<Result<InstanceId, Unreadable>> {
        self.find_launchers();
        let kernels = self.declared_kernels(self.unit.items());
        self.lower_host_code();
        let chosen = self.choose_all(kernels, budget);
        let functions: Vec<_> =
            chosen.iter().filter_map(|kernel| Some(self.function_of(kernel.ok()?))).collect();
        self.read_launches(&functions);
        chosen
    }

    fn choose_all(
        &mut self,
        kernels: Vec<Result<OverloadId, Unreadable>>,
        budget: usize,
    ) -> Vec<Result<InstanceId, Unreadable>> {
        kernels.into_iter().flat_map(|kernel| self.choose_instances(kernel, budget)).collect()
    }

    fn lower_kernels(&mut self, chosen: Vec<Result<InstanceId, Unreadable>>) {
        for kernel in chosen {
            match kernel {
                Ok(instance) => self.lower_kernel(instance),
                Err(unreadable) => self.unreadable_kernel(unreadable),
            }
        }
    }
}
