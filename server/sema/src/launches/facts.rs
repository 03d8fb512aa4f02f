//! Reads the figures and arguments of each launch off the folded host code.

mod settings;

use ir::{Argument, Constant, Datum, Function, FunctionId, Launch, Op, Scalar, Space, TypeKind, Value};
use rustc_hash::FxHashSet;
use source::UnreadLaunch;

use super::calls::CallGraph;
use super::paths::{self, Reached};
use super::sites::{Passed, Purpose};
use super::unread::follows_counter;
use crate::context::Sema;

/// One kernel keeps at most this many launches, and beyond them those with a new block or shared size.
const LAUNCHES: usize = 64;

impl Sema<'_> {
    pub(super) fn read_launches(&mut self, kernels: &[FunctionId]) {
        if self.host.sites.is_empty() {
            return;
        }
        let graph = self.call_graph(kernels);
        self.read_all(kernels, &graph);
        if self.host.launches.values().flatten().all(|launch| launch.block_shape().is_some()) {
            return;
        }
        let unwritten = self.unwritten_variables(graph.launching.iter().copied());
        if !unwritten.is_empty() {
            self.host.launches.clear();
            self.host.unread.clear();
            // Only for folding: device code that reads one is still wrong.
            unwritten.iter().for_each(|&variable| self.program.variables[variable].is_const = true);
            self.read_all(kernels, &graph);
            unwritten.iter().for_each(|&variable| self.program.variables[variable].is_const = false);
        }
    }

    fn read_all(&mut self, kernels: &[FunctionId], graph: &CallGraph) {
        let mut folded = FxHashSet::default();
        for &root in &graph.roots {
            self.read_from(root, false, graph, &mut folded);
        }
        // What no root reaches may still be reached from another file.
        for kernel in kernels {
            let is_missed = !self.host.launches.contains_key(kernel);
            for &function in graph.naming.get(kernel).into_iter().flatten().filter(|_| is_missed) {
                self.read_from(function, true, graph, &mut folded);
            }
        }
        self.note_unreached_launches(kernels, graph);
    }

    fn read_from(
        &mut self,
        root: FunctionId,
        is_conditional: bool,
        graph: &CallGraph,
        folded: &mut FxHashSet<FunctionId>,
    ) {
        let mut pending = vec![(root, is_conditional)];
        while let Some((root, is_conditional)) = pending.pop() {
            if !graph.launching.contains(&root) || !folded.insert(root) || !self.complete(root) {
                continue;
            }
            let opt::Folded { function, is_whole } = opt::fold(&self.program, &mut self.memo, root);
            self.host.cut_short.extend((!is_whole).then_some(root));
            for mut reached in paths::launches_and_calls(&function) {
                reached.is_conditional |= is_conditional;
                match &function[reached.inst].op {
                    Op::Call { callee, .. } => pending.push((*callee, true)),
                    Op::Launch { operands, .. } => _ = self.read_site(&function, operands, &reached),
                    _ => {}
                }
            }
        }
    }

    fn read_site(&mut self, function: &Function, operands: &[Value], reached: &Reached) -> Option<()> {
        let (operands, &[pointer, number]) = operands.split_last_chunk()?;
        let number = function.constant(number)? as usize;
        let site = self.host.sites.get(number)?;
        let sure = if let Op::FunctionAddress(kernel) = function[pointer].op { Some(kernel) } else { None };
        if matches!(site.purpose, Purpose::OptIn) {
            self.host.opt_ins.push((sure, site.span));
            return Some(());
        }
        let kernels = paths::possible_functions(&self.program, function, pointer);
        if kernels.is_empty()
            && function[pointer].ty == Scalar::Ptr
            && !matches!(function[pointer].op, Op::Unknown(..) | Op::Undefined)
        {
            self.host.blind_launch.get_or_insert(site.span);
        }
        for kernel in kernels {
            let Some(mut launch) = self.read_launch(number, kernel, function, operands, reached) else {
                continue;
            };
            launch.is_conditional |= sure.is_none();
            // The line of a launch helper in a header says less than the line that hands it the kernel.
            if sure.is_some() && function[pointer].span.file != launch.span.file {
                launch.span = function[pointer].span.or(launch.span);
            }
            let mut open_axes = (0..3).filter(|&axis| launch.block[axis].is_none());
            if open_axes.any(|axis| follows_counter(function, operands[3 + axis])) {
                self.skip_launch(kernel, launch.span, UnreadLaunch::Loop);
            }
            let launches = self.host.launches.entry(kernel).or_default();
            let is_new_shape =
                |known: &Launch| (known.block, known.dynamic_shared) != (launch.block, launch.dynamic_shared);
            if launches.iter().any(|known| differs_only_in_names(known, &launch)) {
                // Each place stays, while there is room, for the rules that point at launches.
                launches.extend((launches.len() < LAUNCHES && !launches.contains(&launch)).then_some(launch));
            } else if launches.len() < LAUNCHES || launches.iter().all(is_new_shape) {
                launches.push(launch);
            } else {
                self.skip_launch(kernel, launch.span, UnreadLaunch::TooMany);
            }
        }
        Some(())
    }

    fn read_launch(
        &self,
        site: usize,
        kernel: FunctionId,
        function: &Function,
        operands: &[Value],
        reached: &Reached,
    ) -> Option<Launch> {
        let site = &self.host.sites[site];
        let Purpose::Launch(passed) = &site.purpose else { return None };
        let (figures, values) = operands.split_first_chunk::<7>()?;
        let instance = &self[*self.instance_of.get(&kernel)?];
        let written = &self[instance.overload].text.signature.params;
        let mut reader = Reader { program: &self.program, function, reached, values, buffers: Vec::new() };
        let arguments = instance.parameters.iter().enumerate().map(|(at, parameter)| {
            let name = written[parameter.written].name.map_or("", |ident| ident.name.as_str());
            passed.get(at).map_or(Argument::Unknown, |passed| reader.argument(passed, name))
        });
        let figure = |at: usize| reached.known(function, figures[at]).map(|bits| bits as u32);
        Some(Launch {
            span: site.span,
            grid: [0, 1, 2].map(figure),
            block: [3, 4, 5].map(figure),
            dynamic_shared: reached.known(function, figures[6]),
            arguments: arguments.collect(),
            is_conditional: reached.is_conditional,
        })
    }
}

fn differs_only_in_names(a: &Launch, b: &Launch) -> bool {
    let is_alike = |pair: (&Argument, &Argument)| match pair {
        (Argument::Buffer { offset: a, .. }, Argument::Buffer { offset: b, .. }) => a == b,
        (a, b) => a == b,
    };
    (a.grid, a.block, a.dynamic_shared) == (b.grid, b.block, b.dynamic_shared)
        && a.arguments.iter().zip(&b.arguments).all(is_alike)
}

struct Reader<'r> {
    program: &'r ir::Program,
    function: &'r Function,
    reached: &'r Reached,
    /// The operands that are still to be read.
    values: &'r [Value],
    /// One name for each pointer, so that two arguments have the same only if they share a buffer.
    buffers: Vec<(Value, String)>,
}

impl Reader<'_> {
    fn argument(&mut self, passed: &Passed, parameter: &str) -> Argument {
        let count = if let Passed::Fields(offsets) = passed { offsets.len() } else { 1 };
        let Some((values, rest)) = self.values.split_at_checked(count) else { return Argument::Unknown };
        self.values = rest;
        let function = self.function;
        match passed {
            Passed::Fields(offsets) => {
                let known = |(&offset, &value)| {
                    Some(Datum {
                        offset,
                        value: Constant::Bits(function[value].ty, function.constant(value)?),
                    })
                };
                Argument::Fields(offsets.iter().zip(values).filter_map(known).collect())
            }
            Passed::Scalar(variable) => match self.reached.known(function, values[0]) {
                Some(bits) => Argument::Bits(bits),
                None if function[values[0]].ty == Scalar::Ptr => {
                    self.pointer(values[0], variable.clone().unwrap_or((parameter.into(), None)))
                }
                None => Argument::Unknown,
            },
        }
    }

    /// `cudaHostRegister` lets kernels use a variable of the host. Which one it was handed is not followed.
    fn may_be_mapped(&self, variable: ir::VariableId) -> bool {
        matches!(self.program.variables[variable].space, Space::Host | Space::Local)
            && self.program.functions.values().any(|function| function.name == "cudaHostRegister")
    }

    fn pointer(&mut self, mut base: Value, mut variable: (String, Option<ir::TypeId>)) -> Argument {
        let mut offset = Some(0i64);
        while let Op::Element { base: inner, index, stride } = self.function[base].op {
            let step = self.function.constant(index).map(|index| (index as i64).wrapping_mul(stride));
            (base, offset) = (inner, offset.zip(step).map(|(offset, step)| offset.wrapping_add(step)));
        }
        match self.function[base].op {
            Op::Address(variable) if self.may_be_mapped(variable) => return Argument::Unknown,
            Op::Address(variable) => return Argument::Address(variable),
            Op::FunctionAddress(_) | Op::Const(_) => return Argument::Unknown,
            Op::Argument(at) => {
                let parameter = self.function.parameters.get(at as usize);
                if let Some((id, ty)) =
                    parameter.and_then(|parameter| Some((parameter.variable?, parameter.ty)))
                    && let TypeKind::Pointer(element) = self.program.types[ty].kind
                {
                    variable = (self.program.variables[id].name.clone(), element);
                }
            }
            _ => {}
        }
        let (mut name, element) = variable;
        match self.buffers.iter().find(|buffer| buffer.0 == base) {
            Some(buffer) => name = buffer.1.clone(),
            None => {
                while name.is_empty() || self.buffers.iter().any(|buffer| buffer.1 == name) {
                    name.push('_');
                }
                self.buffers.push((base, name.clone()));
            }
        }
        offset.map_or(Argument::Unknown, |offset| Argument::Buffer { name, element, offset })
    }
}
