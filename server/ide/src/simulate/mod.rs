//! Runs a kernel on the simulator: once as it is written, for its results and hazards, and once as
//! it is compiled, for its costs.

mod data;
mod echoes;
pub mod expression;
mod findings;
mod refusal;
mod setup;

use std::collections::BTreeSet;

use analysis::storage::Place;
use ir::VariableId;
use lint::{Diagnostic, Level, words};
use sim::{Cost, Costs, Hazard, Hazards, Limits, Outcome, Reason, Site, Unwatched};
use source::{Gap, Skipped, Span};

use crate::{Analysed, Instance};
pub use data::{Array, Input};
pub use setup::{DEFAULT_ELEMENTS, Setup, best_launch};

/// What is given here wins over what the file says.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub grid: Option<[u32; 3]>,
    pub block: Option<[u32; 3]>,
    pub cluster: Option<[u32; 3]>,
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
    /// Of the run as written.
    pub steps: u64,
    /// In source order. Local memory is listed only for variables that stay in the frame.
    pub costs: Vec<(Site, Cost)>,
    /// The variables that the compiled kernel reached in memory, before ptxas promotes any.
    pub in_memory: BTreeSet<VariableId>,
    /// Harmless races too.
    pub hazards: Vec<Hazard>,
    pub diagnostics: Vec<Diagnostic>,
    /// Where and why the run ended early.
    pub stop: Option<(Span, String)>,
    /// Whether the stop is a deadlock or the like, which is among the diagnostics.
    pub is_stop_a_finding: bool,
    /// What was not checked.
    pub gaps: Vec<Gap>,
}

impl Simulation {
    /// Completes "it ran 4 blocks and ...". Only a run that checked all can be said to have seen none.
    pub fn verdict(&self) -> String {
        match (self.diagnostics.len() as u64, &self.gaps[..]) {
            (0, []) => "saw no hazard".into(),
            (0, _) => "cannot tell whether there is a hazard".into(),
            (count, _) => format!("saw {}", words::count(count, "hazard")),
        }
    }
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
        let mut hazards =
            Hazards::new(program, instance.function, &instance.compiled.expanded, &setup.launch);
        let outcome = sim::run(program, instance.function(), &setup.launch, limits, &mut hazards, &|done| {
            progress(done, work)
        });
        match outcome.stop.as_ref().map(|stop| &stop.reason) {
            Some(&Reason::ShortBuffer { buffer, bytes }) if setup.grow(buffer, bytes, request)? => {}
            // A block may be waiting for a later one, which on a GPU would be running beside it.
            Some(Reason::Spin) if may_run_at_once(&setup.launch) => setup.launch.is_cooperative = true,
            _ => break (outcome, hazards),
        }
    };

    let gaps = gaps(instance, &hazards, &written, blocks);
    let (hazards, cause) = (hazards.found().to_vec(), written.stop.as_ref().map(|stop| stop.reason.clone()));

    let mut costs = Costs::new(instance.target.arch);
    let as_far = |done: u64| done < written.blocks && progress(blocks.saturating_add(done), work);
    let compiled = match written.blocks {
        0 => Outcome::default(),
        _ => sim::run(program, &instance.compiled.optimised, &setup.launch, limits, &mut costs, &as_far),
    };
    let stop = written.stop.or(compiled.stop).map(|stop| {
        let witness =
            findings::deadlock(analysed, instance, &hazards).filter(|_| cause == Some(Reason::Deadlock));
        (instance.now(stop.span), witness.unwrap_or_else(|| in_words(&stop.reason, &setup, limits)))
    });

    let is_promoted = |variable| {
        instance.facts.storage.of(variable).is_some_and(|placement| placement.place == Place::Register)
    };
    let kept = costs.sites.into_iter().filter(|(site, _)| !site.local.is_some_and(is_promoted));
    let mut sites: Vec<_> =
        kept.map(|(site, cost)| (Site { span: instance.now(site.span), ..site }, cost)).collect();
    sites.sort_by_key(|&(site, _)| site);
    let differing = written.buffers.iter().zip(&compiled.buffers).position(|(one, other)| one != other);
    let diagnostics = findings::diagnostics(analysed, instance, &setup, &hazards);
    Ok(Simulation {
        is_stop_a_finding: matches!(cause, Some(Reason::Deadlock | Reason::Misuse))
            && diagnostics
                .iter()
                .any(|it| it.rule == lint::rules::barrier_misuse::RULE.name && it.level >= Level::Warning),
        gaps,
        differing: differing.map(|buffer| setup.buffer_name(buffer).to_owned()),
        buffers: setup.named(written.buffers),
        printed: written.printed,
        blocks: written.blocks,
        steps: written.steps,
        costs: sites,
        in_memory: costs.variables.into_iter().collect(),
        diagnostics,
        hazards,
        stop,
        setup,
    })
}

fn may_run_at_once(launch: &sim::Launch) -> bool {
    let blocks = sim::volume(launch.grid);
    !launch.is_cooperative
        && blocks > sim::volume(launch.cluster_shape())
        && blocks.saturating_mul(launch.warps_per_block().into()) <= sim::MAX_RESIDENT_WARPS
}

fn gaps(instance: &Instance, hazards: &Hazards, outcome: &Outcome, blocks: u64) -> Vec<Gap> {
    let (kernel, stop) = (instance.function(), outcome.stop.as_ref());
    let unwatched = hazards.unwatched().map(|unwatched| match unwatched {
        Unwatched::Memory { bytes } => (kernel.span, Skipped::RacesPastMemory { bytes }),
        Unwatched::Flags => (kernel.span, Skipped::RacesPastFlags),
    });
    let unfinished = stop.map(|stop| (stop.span, Skipped::BlocksNotRun { count: blocks - outcome.blocks }));
    let gap =
        |(span, reason)| Gap::in_kernel(&kernel.name, kernel.span, span, reason).moved(|it| instance.now(it));
    unfinished.into_iter().chain(unwatched).map(gap).collect()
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
        Reason::NoSuchBlock(rank) => {
            let blocks = words::count(sim::volume(setup.launch.cluster_shape()), "block");
            format!("shared memory is reached in the block of rank {rank}, but the cluster has {blocks}")
        }
        Reason::Deadlock => "threads wait here for ever".into(),
        Reason::Misuse => "a barrier is misused, so what follows is undefined".into(),
        Reason::Spin => "threads wait here in an endless loop, for a value that no thread will write".into(),
        Reason::Residency => format!(
            "all the blocks must run at once, and no GPU holds more than {}",
            words::count(sim::MAX_RESIDENT_WARPS, "warp")
        ),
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
