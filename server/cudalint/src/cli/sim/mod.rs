//! `cudalint sim`: runs a file's launches, or one kernel, on the CPU.
//!
//! The options become a request to `ide::simulate`, which does the work. What is here is the terminal's part:
//! reading and writing buffers as files, showing progress, and printing the result.

mod files;
mod progress;
mod report;

use std::path::PathBuf;

use ide::simulate::{Input, Request, launched_or_all, simulate_file, simulate_kernels};
use ide::{Analysed, Instance};
use lint::words;
use sim::{Extent, Limits, Sample};

use super::common::{Common, TextOrJson};
use super::{Outcome, Status};
use crate::output::{self, terminal};
use progress::Progress;

#[derive(clap::Args)]
pub struct Args {
    /// The file with the kernels
    file: PathBuf,
    /// Run one kernel alone, as `name` or `name<float, 32>` [default: all the file's launches, in order]
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    #[command(flatten)]
    setup: Setup,
    /// Write each buffer's final bytes to DIR/NAME.bin
    #[arg(long, value_name = "DIR")]
    dump: Option<PathBuf>,
    /// Dump NAME.npy instead
    #[arg(long, requires = "dump")]
    npy: bool,
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
    #[command(flatten)]
    common: Common,
}

/// The options that an editor can give too.
#[derive(clap::Parser)]
#[command(about = None, long_about = None)]
struct Setup {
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
    /// The length of each buffer that has no file [default: the host's, or as far as the kernel reaches]
    #[arg(long, value_name = "N")]
    elements: Option<u64>,
    /// Element `i` of each buffer that has no `--arg`, as a CUDA expression [default: 0]
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    fill: Option<String>,
    /// Run only this many blocks of each launch: the first ones, the last, and some between
    #[arg(long, value_name = "BLOCKS", value_parser = clap::value_parser!(u64).range(1..))]
    sample: Option<u64>,
    /// Run every block of every launch, however long it takes [default with `--dump` or `--grid`; else a large program is sampled]
    #[arg(long, conflicts_with = "sample")]
    whole: bool,
    /// Take a block for endless once its warps have run this many instructions
    #[arg(long, value_name = "N", default_value_t = Limits::default().block_steps)]
    max_steps: u64,
    /// The most memory for buffers, variables and frames
    #[arg(long, value_name = "MiB", default_value_t = Limits::default().memory_bytes >> 20)]
    max_memory: u64,
}

/// From options such as `--block 32x8 --arg n=100`, on one line.
pub fn request_from(options: &str) -> Result<Request, String> {
    let words = shlex::split(&format!("sim {options}")).ok_or("the options have an open quote")?;
    let setup = <Setup as clap::Parser>::try_parse_from(words).map_err(|error| {
        error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: ").to_owned()
    })?;
    request(&setup, false).map_err(|error| error.to_string())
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
    let request = request(&args.setup, args.dump.is_some())?;
    let analysed = args.common.workspace().analyse(&args.file)?;
    let progress = Progress::new()?;
    let show = |instance: &Instance, done, all| {
        progress.show(instance, done, all);
        true
    };
    let series = match choose(&analysed, &args)? {
        Some(instances) => simulate_kernels(&analysed, &instances, &request, &show),
        None => simulate_file(&analysed, &request, &show),
    }?;
    drop(progress);

    match args.format {
        TextOrJson::Text => {
            terminal::print(&(report::printed(&series) + &report::text(&analysed.sources, &series)))?
        }
        TextOrJson::Json => {
            anstream::eprint!("{}", report::printed(&series));
            terminal::print(&format!("{:#}\n", report::json(&analysed.sources, &series)))?;
        }
    }
    if let Some((span, why)) = series.failure() {
        return Err(format!("{}: {why}", output::place(&analysed.sources, span)).into());
    }
    if let Some(folder) = args.dump.as_ref().filter(|_| series.simulations().all(|run| run.stop.is_none())) {
        files::dump(folder, &series.buffers(request.limits.memory_bytes)?, args.npy)?;
    }
    Ok(if series.has_findings() { Status::Findings } else { Status::Clean })
}

fn request(args: &Setup, dumps: bool) -> Outcome<Request> {
    let usual = Request::patient().limits;
    let limits = Limits {
        extent: match args.sample {
            Some(blocks) => Extent::Sample(Sample::of(blocks)),
            None if args.whole || dumps || args.grid.is_some() => Extent::Whole,
            None => usual.extent,
        },
        block_steps: args.max_steps,
        memory_bytes: args.max_memory.saturating_mul(1 << 20),
        ..usual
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
        limits,
    })
}

/// The kernels that are to run alone. With none, the file's launches run in order.
fn choose<'a>(analysed: &'a Analysed, args: &Args) -> Outcome<Option<Vec<&'a Instance>>> {
    let name = args.kernel.as_deref();
    let Setup { grid, block, cluster, shared, .. } = args.setup;
    let has_shape = grid.or(block).or(cluster).is_some() || shared.is_some();
    let all: Vec<&Instance> =
        analysed.units[0].instances.iter().filter(|instance| instance.kernel.is_some()).collect();
    let is_named = |instance: &&Instance| {
        name.is_none_or(|name| instance.function().name == name || instance.has_title(name))
    };
    let named: Vec<&Instance> = all.iter().copied().filter(is_named).collect();
    let chosen = launched_or_all(&named);
    let titles = |list: &[&Instance]| {
        words::list(&Vec::from_iter(list.iter().map(|instance| format!("`{}`", instance.title()))), "or")
    };
    let file = output::shown(&analysed.file.path);
    match chosen[..] {
        _ if all.is_empty() => Err(format!("{file} has no kernel").into()),
        [] => {
            Err(format!("{file} has no kernel `{}`; choose {}", name.unwrap_or_default(), titles(&all))
                .into())
        }
        [_, _, ..] if has_shape => {
            Err(format!("{file} has several kernels; pass `--kernel` with {}", titles(&named)).into())
        }
        _ if name.is_some() || has_shape => Ok(Some(chosen)),
        _ if all.len() > 1
            && all.iter().all(|it| it.kernel.as_ref().is_some_and(|kernel| kernel.is_generic)) =>
        {
            Err(format!("{file} has only templates; name an instance with `// cudalint: instantiate(...)`")
                .into())
        }
        _ => Ok(None),
    }
}
