//! Which kernel instances exist, and how the host launches them.
//!
//! Only host functions that can reach a launch are lowered. Each outermost one is folded, and the
//! operands of the launches that are left in it are read off.

mod calls;
mod elsewhere;
mod facts;
mod kernels;
mod paths;
mod roots;
mod sites;

use std::collections::VecDeque;

use ir::{FunctionId, Launch};
use rustc_hash::{FxHashMap, FxHashSet};
use source::Span;
use syntax::Name;

use crate::context::{InstanceId, OverloadId, Sema};

#[derive(Default)]
pub struct Host {
    /// Kernels, and all that may lead to a launch when it is named.
    launchers: FxHashSet<Name>,
    /// Host functions that are still to be lowered.
    roots: VecDeque<InstanceId>,
    sites: Vec<sites::Site>,
    /// The instances of each kernel that something names.
    instances: FxHashMap<OverloadId, Vec<InstanceId>>,
    launches: FxHashMap<FunctionId, Vec<Launch>>,
    /// `cudaFuncSetAttribute` calls. None is a kernel that could not be told.
    opt_ins: Vec<(Option<FunctionId>, Span)>,
    /// What `Op::Launch` names when the kernel is given by a pointer.
    any_kernel: Option<FunctionId>,
}

impl Sema<'_> {
    /// `budget` is in instructions, for the instances of each kernel template.
    pub fn lower_unit(&mut self, budget: usize) {
        self.find_launchers();
        let kernels = self.declared_kernels();
        self.lower_host_code();
        let chosen: Vec<_> =
            kernels.into_iter().flat_map(|kernel| self.choose_instances(kernel, budget)).collect();
        let functions: Vec<_> =
            chosen.iter().filter_map(|kernel| Some(self.function_of(kernel.ok()?))).collect();
        self.read_launches(&functions);
        for kernel in chosen {
            match kernel {
                Ok(instance) => self.lower_kernel(instance),
                Err(unreadable) => self.unreadable_kernel(unreadable),
            }
        }
        self.lower_uncalled();
    }
}
