//! Runs a kernel on the simulator: once as it is written, for its results and hazards, and once as
//! it is compiled, for its costs.

mod data;
pub mod expression;
mod findings;
mod setup;

use std::collections::BTreeSet;

use analysis::storage::Place;
use ir::VariableId;
use lint::{Diagnostic, words};
use sim::{Cost, Costs, Hazard, Hazards, Limits, Outcome, Reason, Site};
use source::Span;

use crate::{Analysed, Instance};
pub use data::{Array, Input};
pub use setup::{DEFAULT_ELEMENTS, Setup, best_launch};

/// What is given here wins over what the file says.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub grid: Option<[u32; 3]>,
    pub block: Option<[u32; 3]>,
    pub dynamic_shared: Option<u64>,
    /// By the name of a parameter, of a field of one (`p.n`), or of a `__device__` or `__constant__` variable.
    pub inputs: Vec<(String, Input)>,
    /// The length of each buffer that has no data. None lets them grow as far as the kernel reaches.
    pub elements: Option<u64>,
    /// Element `i` of those buffers, as a CUDA expression; else 0.
    pub fill: Option<String>,
    /// Whether a scalar argument with no value is assumed; else it is an error.
    pub assumes_arguments: bool,
    pub limits: Limits,
}

impl Request {
    /// For a user who gives nothing and waits: a few seconds of work at the most.
    pub fn quick() -> Request {
        let limits = Limits { block_steps: 10_000_000, total_steps: 10_000_000, memory_bytes: 64 << 20 };
        Request { fill: Some("i % 61 + 1".into()), assumes_arguments: true, limits, ..Request::default() }
    }
}

/// Its spans are those of today's text, but for those of `hazards`.
pub struct Simulation {
    pub setup: Setup,
    /// The final contents of the buffers, by name.
    pub buffers: Vec<(String, Array)>,
    /// A buffer in which the compiled kernel left other bytes.
    pub differing: Option<String>,
    pub printed: String,
    /// Those that ran to their end.
    pub blocks: u64,
    /// In source order. Local memory is listed only for variables that stay in the frame.
    pub costs: Vec<(Site, Cost)>,
    /// The variables that the compiled kernel reached in memory, before ptxas promotes any.
    pub in_memory: BTreeSet<VariableId>,
    /// Harmless races too.
    pub hazards: Vec<Hazard>,
    pub diagnostics: Vec<Diagnostic>,
    /// Where and why the run ended early.
    pub stop: Option<(Span, String)>,
}

/// `launch` is one of the kernel's; see [`best_launch`]. `progress` is given the work done and all
/// the work, and ends the run by giving false. The error says what is missing or wrong in the request.
pub fn simulate(
    analysed: &Analysed,
    instance: &Instance,
    launch: Option<&ir::Launch>,
    request: &Request,
    progress: &dyn Fn(u64, u64) -> bool,
) -> Result<Simulation, String> {
    let (program, limits) = (&*instance.program, &request.limits);
    let mut setup = Setup::new(instance, launch, request)?;
    let blocks = sim::volume(setup.launch.grid);
    let work = blocks.saturating_mul(2);
    let (written, hazards) = loop {
        let mut hazards = Hazards::new(setup.launch.block);
        let outcome = sim::run(program, instance.function(), &setup.launch, limits, &mut hazards, &|done| {
            progress(done, work)
        });
        match outcome.stop.as_ref().map(|stop| &stop.reason) {
            Some(&Reason::ShortBuffer { buffer, bytes }) if setup.grow(buffer, bytes, request)? => {}
            _ => break (outcome, hazards.found().to_vec()),
        }
    };

    let mut costs = Costs::new(instance.target.arch);
    let as_far = |done: u64| done < written.blocks && progress(blocks.saturating_add(done), work);
    let compiled = match written.blocks {
        0 => Outcome::default(),
        _ => sim::run(program, &instance.compiled.optimised, &setup.launch, limits, &mut costs, &as_far),
    };
    let stop = written
        .stop
        .or(compiled.stop)
        .map(|stop| (instance.now(stop.span), in_words(&stop.reason, &setup, limits)));

    let is_promoted = |variable| {
        instance.facts.storage.of(variable).is_some_and(|placement| placement.place == Place::Register)
    };
    let kept = costs.sites.into_iter().filter(|(site, _)| !site.local.is_some_and(is_promoted));
    let mut sites: Vec<_> =
        kept.map(|(site, cost)| (Site { span: instance.now(site.span), ..site }, cost)).collect();
    sites.sort_by_key(|&(site, _)| site);
    let differing = written.buffers.iter().zip(&compiled.buffers).position(|(one, other)| one != other);
    Ok(Simulation {
        differing: differing.map(|buffer| setup.buffer_name(buffer).to_owned()),
        buffers: setup.named(written.buffers),
        printed: written.printed,
        blocks: written.blocks,
        costs: sites,
        in_memory: costs.variables.into_iter().collect(),
        diagnostics: findings::diagnostics(analysed, instance, &setup, &hazards),
        hazards,
        stop,
        setup,
    })
}

fn in_words(reason: &Reason, setup: &Setup, limits: &Limits) -> String {
    match reason {
        Reason::Unknown(why) => why.clone(),
        Reason::Trap(message) if message.is_empty() => "the kernel trapped".into(),
        Reason::Trap(message) => message.clone(),
        Reason::DivisionByZero => "an integer is divided by zero".into(),
        Reason::BadPointer(0..0x1_0000_0000) => "a null pointer is followed".into(),
        Reason::BadPointer(pointer) => {
            format!("the pointer {pointer:#x} points to nothing that the GPU can reach")
        }
        Reason::ShortBuffer { buffer, bytes } => format!(
            "`{}` would need {}, which is over the memory limit of {}",
            setup.buffer_name(*buffer),
            words::bytes(*bytes),
            words::bytes(limits.memory_bytes)
        ),
        Reason::BlockSteps => {
            format!(
                "a block has not ended after the limit of {}; this may be an endless loop",
                words::count(limits.block_steps, "step")
            )
        }
        Reason::TotalSteps => {
            format!("the launch takes more than the limit of {}", words::count(limits.total_steps, "step"))
        }
        Reason::Memory => {
            format!("the kernel needs more than the memory limit of {}", words::bytes(limits.memory_bytes))
        }
        Reason::CallDepth => {
            format!("calls nest deeper than the limit of {}", words::number(sim::MAX_CALL_DEPTH.into()))
        }
        Reason::Cancelled => "cancelled".into(),
    }
}
