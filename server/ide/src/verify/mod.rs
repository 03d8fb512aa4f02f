//! Holds each claim of the analysis against a run of the simulator.
//!
//! Each launch is run once, which makes a [`Trial`]. What the analysis says of that kernel's costs, hazards
//! and storage becomes a list of claims, and each is confirmed, contradicted, or not exercised by this run. A
//! contradiction is a fault of cudalint's, not of the kernel.

mod judge;

use ir::Launch;
use source::Span;

use self::judge::Judge;
use crate::simulate::{Request, Simulation, simulate};
use crate::{Analysed, Instance};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Confirmed,
    Contradicted,
    NotExercised,
}

impl Verdict {
    pub const ALL: [Verdict; 3] = [Verdict::Confirmed, Verdict::Contradicted, Verdict::NotExercised];

    pub fn name(self) -> &'static str {
        match self {
            Verdict::Confirmed => "confirmed",
            Verdict::Contradicted => "contradicted",
            Verdict::NotExercised => "not exercised",
        }
    }

    pub fn of(holds: bool) -> Verdict {
        if holds { Verdict::Confirmed } else { Verdict::Contradicted }
    }
}

#[derive(Clone, Debug)]
pub struct Claim {
    /// `results`, `access`, `hazard` or `storage`.
    pub kind: &'static str,
    pub span: Span,
    pub claimed: String,
    pub observed: String,
    pub verdict: Verdict,
}

/// One kernel instance, held against one witness.
#[derive(Clone, Debug)]
pub struct Trial {
    pub kernel: String,
    pub span: Span,
    /// What it was held against: a launch, as `<<<2, 256>>>`. Empty if nothing ran.
    pub witness: String,
    pub claims: Vec<Claim>,
    /// Why it did not run, or not to its end.
    pub obstacle: Option<String>,
}

impl Trial {
    pub fn new(instance: &Instance) -> Trial {
        let span = instance.now(instance.function().span);
        Trial { kernel: instance.title(), span, witness: String::new(), claims: Vec::new(), obstacle: None }
    }
}

/// One trial for each launch of each kernel, and one for a kernel that has none.
pub fn verify(analysed: &Analysed, request: &Request) -> Vec<Trial> {
    let mut trials = Vec::new();
    for instance in analysed.kernels() {
        let launches = instance.kernel.as_ref().map_or(&[][..], |kernel| &kernel.launches);
        if launches.is_empty() {
            trials
                .push(Trial { obstacle: Some("the file does not launch it".into()), ..Trial::new(instance) });
        }
        trials.extend(launches.iter().map(|launch| trial(analysed, instance, launch, request)));
    }
    trials
}

fn trial(analysed: &Analysed, instance: &Instance, launch: &Launch, request: &Request) -> Trial {
    let run = match simulate(analysed, instance, Some(launch), request, &|_, _| true) {
        Ok(run) => run,
        Err(obstacle) => return Trial { obstacle: Some(obstacle), ..Trial::new(instance) },
    };
    let judge = Judge { analysed, instance, run: &run };
    let facts = &instance.facts;
    let mut claims = Vec::new();
    if run.stop.is_none() {
        let counted =
            analysis::access::analyse_launch(&instance.subject(), &facts.storage, &as_run(launch, &run));
        claims.extend(counted.accesses.iter().filter_map(|access| judge.total(access)));
    }
    claims.extend(facts.accesses.accesses.iter().filter_map(|access| judge.degree(access)));
    claims.extend(judge.unlisted());
    claims.extend(facts.hazards.iter().map(|hazard| judge.hazard(hazard)));
    claims.extend(facts.storage.variables.iter().filter_map(|placement| judge.placement(placement)));
    claims.push(judge.results());
    claims.sort_by_key(|claim| claim.span);
    let obstacle = run
        .stop
        .as_ref()
        .map(|(span, why)| format!("stopped at line {}: {why}", analysed.sources.position(*span).line));
    Trial { witness: run.setup.brackets(), claims, obstacle, ..Trial::new(instance) }
}

/// The launch, with what the run assumed in place of what the file leaves open.
fn as_run(launch: &Launch, run: &Simulation) -> Launch {
    let (made, launch) = (&run.setup.launch, run.setup.chosen.as_ref().unwrap_or(launch));
    let argument = |pair: (&ir::Argument, &sim::Argument)| match pair {
        (ir::Argument::Unknown, &sim::Argument::Scalar(bits)) if !run.setup.is_buffer(bits) => {
            ir::Argument::Bits(bits)
        }
        (given, _) => given.clone(),
    };
    Launch {
        grid: made.grid.map(Some),
        block: made.block.map(Some),
        dynamic_shared: Some(made.dynamic_shared),
        arguments: launch.arguments.iter().zip(&made.arguments).map(argument).collect(),
        ..launch.clone()
    }
}
