//! Reads the figures and arguments of each launch, and the steps around it, off the folded host code.

mod settings;

use ir::{
    Action, Argument, Destination, FunctionId, HostRun, Launch, Member, Op, OpenLaunch, Scalar, Slot, Upload,
    Value,
};
use rustc_hash::{FxHashMap, FxHashSet};
use source::{Span, UnreadLaunch};
use syntax::Name;

use super::arguments::Reader;
use super::calls::CallGraph;
use super::conditions::Conditions;
use super::flow::{Flow, Reached};
use super::numbers::Numbers;
use super::pointers::possible_functions;
use super::run::Run;
use super::sites::{FIGURES, Passed, Purpose, split_site};
use super::unread::follows_counter;
use crate::context::Sema;

/// One kernel keeps this many launches that differ in their constants, and beyond them those with a new
/// block or shared size. It also keeps this many that differ only in their place, buffers or open numbers.
const LAUNCHES: usize = 64;

/// What the host code has told so far.
#[derive(Default)]
struct Found {
    launches: FxHashMap<FunctionId, Kept>,
    opt_ins: Vec<(Option<FunctionId>, Span)>,
    tensor_maps: Vec<(Span, Vec<Member>)>,
    runs: Vec<HostRun>,
    skipped: Vec<(FunctionId, Span, UnreadLaunch)>,
    blind_launch: Option<Span>,
}

#[derive(Default)]
struct Kept {
    launches: Vec<Launch>,
    constants: FxHashSet<Launch>,
}

impl Kept {
    /// False if a launch that differs from all others has to be left out.
    fn add(&mut self, launch: Launch) -> bool {
        let constants = launch.constants();
        if self.constants.contains(&constants) {
            let has_room = self.launches.len() < self.constants.len() + LAUNCHES;
            self.launches.extend((has_room && !self.launches.contains(&launch)).then_some(launch));
            return true;
        }
        let is_new_shape =
            |known: &Launch| (known.block, known.dynamic_shared) != (launch.block, launch.dynamic_shared);
        let has_room = self.constants.len() < LAUNCHES || self.launches.iter().all(is_new_shape);
        if has_room {
            self.constants.insert(constants);
            self.launches.push(launch);
        }
        has_room
    }
}

/// A function to fold.
struct Root {
    function: FunctionId,
    /// Whether it is called from code that was not folded with it.
    has_caller: bool,
}

impl Sema<'_> {
    pub(super) fn read_launches(&mut self, kernels: &[FunctionId]) {
        if self.host.sites.iter().all(|site| !site.purpose.uses_gpu()) {
            return;
        }
        let graph = self.call_graph(kernels);
        let mut found = self.read_all(kernels, &graph);
        let mut launches = found.launches.values().flat_map(|kept| &kept.launches);
        let is_settled =
            launches.all(|launch| launch.block_shape().is_some() && launch.open_numbers().is_empty());
        let unwritten =
            if is_settled { Vec::new() } else { self.unwritten_variables(graph.launching.iter().copied()) };
        if !unwritten.is_empty() {
            // Only for folding: device code that reads one is still wrong.
            unwritten.iter().for_each(|&variable| self.program.variables[variable].is_const = true);
            found = self.read_all(kernels, &graph);
            unwritten.iter().for_each(|&variable| self.program.variables[variable].is_const = false);
        }
        self.host.launches =
            found.launches.into_iter().map(|(kernel, kept)| (kernel, kept.launches)).collect();
        (self.host.opt_ins, self.host.blind_launch) = (found.opt_ins, found.blind_launch);
        (self.program.tensor_maps, self.program.host_runs) = (found.tensor_maps, found.runs);
        found.skipped.into_iter().for_each(|(kernel, span, why)| self.skip_launch(kernel, span, why));
        self.note_unreached_launches(kernels, &graph);
    }

    fn read_all(&mut self, kernels: &[FunctionId], graph: &CallGraph) -> Found {
        let (mut found, mut folded) = (Found::default(), FxHashSet::default());
        self.host.cut_short.clear();
        for &function in &graph.roots {
            self.read_from(Root { function, has_caller: false }, graph, &mut folded, &mut found);
        }
        // What no root reaches may still be reached from another file.
        for kernel in kernels {
            let is_missed = !found.launches.contains_key(kernel);
            for &function in graph.naming.get(kernel).into_iter().flatten().filter(|_| is_missed) {
                self.read_from(Root { function, has_caller: true }, graph, &mut folded, &mut found);
            }
        }
        found
    }

    fn read_from(
        &mut self,
        root: Root,
        graph: &CallGraph,
        folded: &mut FxHashSet<FunctionId>,
        found: &mut Found,
    ) {
        let mut pending = vec![root];
        while let Some(root) = pending.pop() {
            if graph.launching.contains(&root.function)
                && folded.insert(root.function)
                && self.complete(root.function)
            {
                let code = opt::fold(&self.program, &mut self.memo, root.function);
                self.host.cut_short.extend((!code.is_whole).then_some(root.function));
                let callees = self.read_run(&root, &code, found);
                pending.extend(callees.into_iter().map(|function| Root { function, has_caller: true }));
            }
        }
    }

    /// Gives the functions that are called and were not folded in.
    fn read_run(&self, root: &Root, folded: &opt::Folded, found: &mut Found) -> Vec<FunctionId> {
        let (program, function, mut users) = (&self.program, &folded.function, FxHashMap::default());
        let mut may_write = |callee, variable| {
            users.entry(variable).or_insert_with(|| self.users_of(variable)).include(callee)
        };
        let mut flow = Flow::new(program, &self.host.sites, function, &mut may_write);
        flow.reached.iter_mut().for_each(|reached| reached.is_conditional |= root.has_caller);
        let sites = flow.reached.iter().filter_map(|reached| {
            let (number, kernel, operands) = split_site(function, reached.inst)?;
            let site = self.host.sites.get(number)?;
            Some(Passing { span: site.span, purpose: &site.purpose, kernel, operands, reached })
        });
        let inputs = sites.clone().filter(|site| matches!(site.purpose, Purpose::Input));
        // A lambda's parameters and captures come from code that was read.
        let is_outermost = !root.has_caller && function.name != "operator()";
        let inputs = inputs.flat_map(|site| site.operands).copied().collect();
        let numbers = Numbers::new(program, &flow, &folded.held, inputs, is_outermost);
        let (mut run, mut uploads) = (Run::new(program, &flow, numbers, self.habits()), Vec::new());
        for site in sites {
            match site.purpose {
                Purpose::Launch(passed) => self.read_site(&site, passed, &uploads, &mut run, found),
                Purpose::OptIn => found.opt_ins.push((site.sure_kernel(function), site.span)),
                Purpose::Upload(..) => uploads.push(site),
                Purpose::TensorMap(passed) => {
                    let span = function[site.reached.inst].span;
                    let made =
                        object(&mut Reader::new(&mut run), &site, passed).map(|(_, members)| (span, members));
                    found
                        .tensor_maps
                        .extend(made.filter(|made| !span.is_builtin() && !found.tensor_maps.contains(made)));
                }
                purpose => run.read_site(site.reached, purpose, site.operands),
            }
        }
        found
            .runs
            .extend((!run.steps.is_empty()).then_some(HostRun { function: root.function, steps: run.steps }));
        let calls = flow.reached.iter().map(|reached| &function[reached.inst].op);
        calls.filter_map(|op| if let Op::Call { callee, .. } = op { Some(*callee) } else { None }).collect()
    }

    fn read_site(
        &self,
        site: &Passing,
        passed: &[Passed],
        uploads: &[Passing],
        run: &mut Run,
        found: &mut Found,
    ) {
        let function = run.flow.function;
        let (pointer, is_sure) = (&function[site.kernel], site.sure_kernel(function).is_some());
        let kernels = possible_functions(&self.program, function, site.kernel);
        if kernels.is_empty()
            && pointer.ty == Scalar::Ptr
            && !matches!(pointer.op, Op::Unknown(..) | Op::Undefined)
        {
            found.blind_launch.get_or_insert(site.span);
        }
        for kernel in kernels {
            let Some(mut launch) = self.read_launch(site, passed, kernel, uploads, run) else { continue };
            let conditions = Conditions::on(site.reached.way, run.flow, &mut run.numbers);
            (launch.open.conditions, launch.open.has_unread_condition) = conditions.of_launch(&launch);
            // Which kernel a pointer holds may depend on the sizes.
            launch.open.has_unread_condition |= !is_sure;
            launch.is_conditional |= !is_sure;
            if self.is_in_library(launch.span) {
                // Its instruction has the place of the user's call.
                launch.span = function[site.reached.inst].span.or(launch.span);
            } else if is_sure && pointer.span.file != launch.span.file {
                // The line of a launch helper in a header says less than the line that hands it the kernel.
                launch.span = pointer.span.or(launch.span);
            }
            let (span, mut open_axes) = (launch.span, (0..3).filter(|&axis| launch.block[axis].is_none()));
            if open_axes.any(|axis| follows_counter(function, site.operands[3 + axis])) {
                found.skipped.push((kernel, span, UnreadLaunch::Loop));
            }
            if !run.is_full() {
                run.add_step(
                    site.reached,
                    Action::Launch { kernel, launch: Box::new(launch.clone()) },
                    &conditions,
                    false,
                );
            }
            if !found.launches.entry(kernel).or_default().add(launch) {
                found.skipped.push((kernel, span, UnreadLaunch::TooMany));
            }
        }
    }

    fn read_launch(
        &self,
        site: &Passing,
        passed: &[Passed],
        kernel: FunctionId,
        uploads: &[Passing],
        run: &mut Run,
    ) -> Option<Launch> {
        let (figures, mut values) = site.operands.split_first_chunk::<FIGURES>()?;
        let instance = &self[*self.instance_of.get(&kernel)?];
        let written = &self[instance.overload].text.signature.params;
        let (flow, reached, mut reader) = (run.flow, site.reached, Reader::new(run));
        let mut figure = |at: usize, slot| reader.number(reached, figures[at], slot).map(|bits| bits as u32);
        let grid = [0, 1, 2].map(|axis| figure(axis, Some(Slot::Grid(axis))));
        let block = [0, 1, 2].map(|axis| figure(3 + axis, Some(Slot::Block(axis))));
        let [x, y, z, is_cooperative] = [7, 8, 9, 10].map(|at| figure(at, None));
        let dynamic_shared = reader.number(reached, figures[6], Some(Slot::DynamicShared));
        let arguments = instance.parameters.iter().enumerate().map(|(at, parameter)| {
            let name = written[parameter.written].name.map_or("", |ident| ident.name.as_str());
            passed.get(at).map_or(Argument::Unknown, |passed| {
                reader.argument(reached, &mut values, passed, Some(at), name)
            })
        });
        let arguments = arguments.collect();
        let uploads =
            uploads.iter().rev().filter_map(|upload| read_upload(&mut reader, flow, upload)).collect();
        let (buffers, figures) = reader.finish(reached);
        let mut pointers = site.operands.iter().filter(|&&value| flow.function[value].ty == Scalar::Ptr);
        let has_moving_pointer = pointers.any(|&pointer| flow.moves(reached, pointer));
        Some(Launch {
            span: site.span,
            grid,
            block,
            dynamic_shared,
            cluster: x.zip(y).zip(z).map(|((x, y), z)| [x, y, z]),
            allows_large_cluster: !self
                .unit
                .mentions(Name::new("cudaFuncAttributeNonPortableClusterSizeAllowed"))
                .is_empty(),
            is_cooperative: is_cooperative.is_some_and(|flag| flag != 0),
            arguments,
            uploads,
            is_conditional: reached.is_conditional,
            buffers,
            open: OpenLaunch { figures, has_moving_pointer, ..OpenLaunch::default() },
        })
    }
}

/// A site as the folded code passes it.
#[derive(Clone, Copy)]
struct Passing<'f> {
    span: Span,
    purpose: &'f Purpose,
    /// The kernel's address.
    kernel: Value,
    operands: &'f [Value],
    reached: &'f Reached,
}

impl Passing<'_> {
    fn sure_kernel(&self, function: &ir::Function) -> Option<FunctionId> {
        if let Op::FunctionAddress(kernel) = function[self.kernel].op { Some(kernel) } else { None }
    }
}

/// None if the launch cannot reach it: through its arguments, a later upload or a variable.
fn read_upload(reader: &mut Reader, flow: &Flow, upload: &Passing) -> Option<Upload> {
    let Purpose::Upload(ty, passed) = upload.purpose else { return None };
    let pointer = *upload.operands.first()?;
    let variable = opt::constant_address(flow.function, pointer);
    (variable.is_some() || reader.has_met(upload.reached, pointer)).then_some(())?;
    let (destination, members) = object(reader, upload, passed)?;
    let (to, offset) = match destination {
        Argument::Buffer { name, offset, .. } => (Destination::Buffer(name), offset),
        _ => variable.map(|(variable, offset)| (Destination::Variable(variable), offset))?,
    };
    Some(Upload { to, offset, ty: *ty, members })
}

/// The place and the members of the object that a site notes.
fn object(reader: &mut Reader, site: &Passing, passed: &[Passed; 2]) -> Option<(Argument, Vec<Member>)> {
    let mut operands = site.operands;
    match passed.each_ref().map(|passed| reader.argument(site.reached, &mut operands, passed, None, "")) {
        [place, Argument::Fields(members)] => Some((place, members)),
        _ => None,
    }
}
