//! `cudalint sim`

mod files;
mod report;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use ide::simulate::{Input, Request, Simulation, best_launch, simulate};
use ide::{Analysed, Instance};
use indicatif::{ProgressBar, ProgressStyle};
use lint::{Level, words};
use sim::Limits;

use super::common::{Common, TextOrJson};
use super::{Outcome, Status};
use crate::output::{self, terminal};

/// A shorter run shows no progress bar.
const PATIENCE: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub struct Args {
    /// The file with the kernel
    file: PathBuf,
    /// The kernel to run, as `name` or `name<float, 32>` [default: the one that the file launches]
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Blocks, as `64` or `8x8` [default: from the launch]
    #[arg(long, value_name = "SHAPE", value_parser = shape)]
    grid: Option<[u32; 3]>,
    /// Threads in a block, as `256` or `32x8` [default: from the launch]
    #[arg(long, value_name = "SHAPE", value_parser = shape)]
    block: Option<[u32; 3]>,
    /// Blocks in a cluster, as `2` or `2x2` [default: from the launch]
    #[arg(long, value_name = "SHAPE", value_parser = shape)]
    cluster: Option<[u32; 3]>,
    /// Dynamic shared memory [default: from the launch]
    #[arg(long, value_name = "BYTES")]
    shared: Option<u64>,
    /// Set a parameter, a field (`p.n`) or a `__constant__` variable: to a number, to an expression for
    /// element `i`, or to a file (`a.npy`, `a.bin`, or `@` and any path)
    #[arg(long = "arg", value_name = "NAME=VALUE", value_parser = assignment)]
    arguments: Vec<(String, String)>,
    /// The length of each buffer that has no file [default: 65536, or as far as the kernel reaches]
    #[arg(long, value_name = "N")]
    elements: Option<u64>,
    /// Element `i` of each buffer that has no `--arg`, as a CUDA expression [default: 0]
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    fill: Option<String>,
    /// Write each buffer's final bytes to DIR/NAME.bin
    #[arg(long, value_name = "DIR")]
    dump: Option<PathBuf>,
    /// Dump NAME.npy instead
    #[arg(long, requires = "dump")]
    npy: bool,
    /// Take a block for endless once its warps have run this many instructions
    #[arg(long, value_name = "N", default_value_t = Limits::default().block_steps)]
    max_steps: u64,
    /// The most memory for buffers, variables and frames
    #[arg(long, value_name = "MiB", default_value_t = Limits::default().memory_bytes >> 20)]
    max_memory: u64,
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
    #[command(flatten)]
    common: Common,
}

pub fn shape(text: &str) -> Result<[u32; 3], String> {
    let sizes = text.split([',', 'x']).map(|size| size.trim().parse().ok().filter(|&size| size > 0));
    match sizes.collect::<Option<Vec<u32>>>().as_deref() {
        Some(&[x]) => Ok([x, 1, 1]),
        Some(&[x, y]) => Ok([x, y, 1]),
        Some(&[x, y, z]) => Ok([x, y, z]),
        _ => Err("expected one to three sizes above 0, as in `256` or `32x8`".into()),
    }
}

fn assignment(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

pub fn run(args: Args) -> Outcome {
    if args.common.arch.len() > 1 {
        return Err("`sim` runs on one architecture at a time".into());
    }
    let request = request(&args)?;
    let analysed = args.common.workspace().analyse(&args.file)?;
    let instance = choose(&analysed, args.kernel.as_deref())?;
    let run = with_progress(&analysed, instance, &request)?;

    match args.format {
        TextOrJson::Text => {
            terminal::print(&(report::printed(&run) + &report::text(&analysed.sources, instance, &run)))?
        }
        TextOrJson::Json => {
            anstream::eprint!("{}", report::printed(&run));
            terminal::print(&format!("{:#}\n", report::json(&analysed.sources, instance, &run)))?;
        }
    }
    if run.is_stop_a_finding {
        return Ok(Status::Findings);
    } else if let Some((span, why)) = &run.stop {
        return Err(format!("{}: the run stopped: {why}", output::place(&analysed.sources, *span)).into());
    }
    if let Some(folder) = &args.dump {
        files::dump(folder, &run.buffers, args.npy)?;
    }
    Ok(if run.diagnostics.iter().any(|found| found.level >= Level::Warning) {
        Status::Findings
    } else {
        Status::Clean
    })
}

fn request(args: &Args) -> Outcome<Request> {
    let limits = Limits {
        block_steps: args.max_steps,
        memory_bytes: args.max_memory.saturating_mul(1 << 20),
        ..Limits::default()
    };
    let mut inputs = Vec::new();
    for (name, value) in &args.arguments {
        let is_data = [".npy", ".bin"].iter().any(|ending| value.ends_with(ending));
        let input = match value.strip_prefix('@').or(is_data.then_some(value)) {
            Some(path) => Input::Data(
                files::read(path.as_ref(), limits.memory_bytes)
                    .map_err(|cause| format!("cannot read {path}: {cause}"))?,
            ),
            None => Input::Expression(value.clone()),
        };
        inputs.push((name.clone(), input));
    }
    Ok(Request {
        grid: args.grid,
        block: args.block,
        cluster: args.cluster,
        dynamic_shared: args.shared,
        inputs,
        elements: args.elements,
        fill: args.fill.clone(),
        assumes_arguments: false,
        limits,
    })
}

fn choose<'a>(analysed: &'a Analysed, name: Option<&str>) -> Outcome<&'a Instance> {
    let all: Vec<&Instance> =
        analysed.units[0].instances.iter().filter(|instance| instance.kernel.is_some()).collect();
    let squeezed = |text: &str| text.replace(' ', "");
    let is_named = |instance: &&Instance| {
        name.is_none_or(|name| {
            instance.function().name == name || squeezed(&instance.title()) == squeezed(name)
        })
    };
    let named: Vec<&Instance> = all.iter().copied().filter(is_named).collect();
    let launched: Vec<&Instance> =
        named.iter().copied().filter(|instance| best_launch(instance).is_some()).collect();
    let titles = |list: &[&Instance]| {
        words::list(&Vec::from_iter(list.iter().map(|instance| format!("`{}`", instance.title()))), "or")
    };
    let file = output::shown(&analysed.file.path);
    match (&named[..], &launched[..]) {
        ([one], _) | (_, [one]) => Ok(one),
        _ if all.is_empty() => Err(format!("{file} has no kernel").into()),
        ([], _) => {
            Err(format!("{file} has no kernel `{}`; choose {}", name.unwrap_or_default(), titles(&all))
                .into())
        }
        _ => Err(format!("{file} has several kernels; pass `--kernel` with {}", titles(&named)).into()),
    }
}

fn with_progress(analysed: &Analysed, instance: &Instance, request: &Request) -> Outcome<Simulation> {
    let bar = ProgressBar::no_length()
        .with_style(ProgressStyle::with_template("simulating {wide_bar} {percent}%, {eta} left")?);
    let started = Instant::now();
    let progress = |done, all| {
        if started.elapsed() > PATIENCE {
            bar.set_length(all);
            bar.set_position(done);
        }
        true
    };
    let run = simulate(analysed, instance, best_launch(instance), request, &progress);
    bar.finish_and_clear();
    Ok(run?)
}
