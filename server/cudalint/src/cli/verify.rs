//! `cudalint verify`

use std::path::PathBuf;

use ide::simulate::Request;
use ide::verify::{Trial, Verdict, verify};
use lint::words;
use serde_json::{Value, json};
use source::Sources;

use super::common::{Common, TextOrJson};
use super::nvcc::Nvcc;
use super::{Outcome, Status, fail, walk};
use crate::output::terminal::{self, BOLD, DIM, GREEN, RED, inert, paint};
use crate::output::{json, place};

#[derive(clap::Args)]
pub struct Args {
    /// Files and folders [default: the current folder]
    paths: Vec<PathBuf>,
    /// Also compile with the `nvcc` on the PATH, and compare stack frames, spills and shared memory
    #[arg(long)]
    nvcc: bool,
    /// List only the claims that are contradicted
    #[arg(short, long)]
    quiet: bool,
    /// Give a launch up once its warps have run this many instructions
    #[arg(long, value_name = "N", default_value_t = Request::quick().limits.total_steps)]
    max_steps: u64,
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
    #[command(flatten)]
    common: Common,
}

pub fn run(mut args: Args) -> Outcome {
    args.common.all_instances |= args.nvcc;
    let workspace = args.common.workspace();
    let mut request = Request::quick();
    (request.limits.block_steps, request.limits.total_steps) = (args.max_steps, args.max_steps);
    let nvcc = args.nvcc.then(Nvcc::find).transpose()?;
    let visited = walk::each_file(&workspace, &args.paths, |analysed| {
        let mut trials = verify(analysed, &request);
        trials.extend(nvcc.iter().flat_map(|nvcc| nvcc.trials(analysed)));
        trials
    })?;
    let mut trials: Vec<Trial> = visited.results.into_iter().flatten().collect();
    for trial in &mut trials {
        // File ids depend on which thread was first; paths do not.
        trial.claims.sort_by_cached_key(|claim| workspace.sources.file(claim.span.file).path.clone());
    }

    terminal::print(&match args.format {
        TextOrJson::Text => text(&workspace.sources, &trials, args.quiet),
        TextOrJson::Json => format!("{:#}\n", as_json(&workspace.sources, &trials)),
    })?;
    let failed = visited.errors.iter().map(|error| fail(error)).max();
    Ok(match failed {
        Some(failed) => failed,
        None if count(&trials, Verdict::Contradicted) > 0 => Status::Findings,
        None if trials.is_empty() => fail("no kernel was found"),
        None if trials.iter().all(|trial| trial.witness.is_empty()) => fail("no kernel could be run"),
        None => Status::Clean,
    })
}

fn count(trials: &[Trial], verdict: Verdict) -> u64 {
    trials.iter().flat_map(|trial| &trial.claims).filter(|claim| claim.verdict == verdict).count() as u64
}

fn text(sources: &Sources, trials: &[Trial], is_quiet: bool) -> String {
    let mut text = String::new();
    for trial in trials {
        let shown: Vec<_> =
            trial.claims.iter().filter(|claim| !is_quiet || claim.verdict == Verdict::Contradicted).collect();
        if is_quiet && shown.is_empty() {
            continue;
        }
        let title = format!("{} {}", trial.kernel, trial.witness);
        text += &format!("{}: {}\n", inert(&place(sources, trial.span)), paint(BOLD, title.trim_end()));
        text.extend(trial.obstacle.as_ref().map(|obstacle| format!("  {}\n", inert(obstacle))));
        for claim in shown {
            let (style, observed) = match claim.verdict {
                Verdict::Confirmed => (GREEN, String::new()),
                Verdict::Contradicted => (RED, format!("; observed: {}", claim.observed)),
                Verdict::NotExercised => (DIM, String::new()),
            };
            let (verdict, line) =
                (paint(style, &format!("{:<13}", claim.verdict.name())), sources.position(claim.span).line);
            text += &format!("  {verdict} {line:>5}  {}{}\n", inert(&claim.claimed), inert(&observed));
        }
        text += "\n";
    }
    let verdicts =
        Verdict::ALL.map(|verdict| format!("{} {}", words::number(count(trials, verdict)), verdict.name()));
    let whole = trials.iter().filter(|trial| trial.obstacle.is_none()).count() as u64;
    text + &format!(
        "Claims: {}. {} of {} ran to the end.\n",
        verdicts.join(", "),
        words::number(whole),
        words::count(trials.len() as u64, "trial")
    )
}

fn as_json(sources: &Sources, trials: &[Trial]) -> Value {
    let kernels = trials.iter().map(|trial| {
        let claims = trial.claims.iter().map(|claim| {
            let fields = json!({"kind": claim.kind, "verdict": claim.verdict.name(), "claimed": claim.claimed, "observed": claim.observed});
            json::at(sources, claim.span, fields)
        });
        let mut kernel = json::at(sources, trial.span, json!({"name": trial.kernel, "witness": trial.witness, "obstacle": trial.obstacle}));
        kernel["claims"] = claims.collect();
        kernel
    });
    let summary: Value = Verdict::ALL
        .into_iter()
        .map(|verdict| (verdict.name().replace(' ', "_"), count(trials, verdict)))
        .collect();
    json!({"version": json::VERSION, "kernels": kernels.collect::<Value>(), "summary": summary})
}
