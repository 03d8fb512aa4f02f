//! `cudalint banks`: how one index into a shared array falls on the banks.
//!
//! The index is worked out for each thread of a block, `gpu` prices the request of each warp, and the worst
//! warp is drawn. With `--batch` the addresses come ready-made, and only the prices are printed.

mod batch;

use std::path::PathBuf;

use gpu::banks::{Banks, Cost, Kind};
use gpu::{Arch, Request};
use ide::LaneMap;
use ide::simulate::expression::Expression;
use ir::Scalar;
use lint::words;
use serde_json::json;

use super::common::TextOrJson;
use super::{Outcome, Status};
use crate::output::terminal::{self, DIM, GREEN, YELLOW, inert, paint};

#[derive(clap::Args)]
pub struct Args {
    /// An index into a shared array, over `tid`, `lane`, `warp` and `threadIdx`
    #[arg(required_unless_present = "batch", conflicts_with = "batch", allow_hyphen_values = true)]
    expr: Option<String>,
    /// The array's element type
    #[arg(long = "type", value_name = "TYPE", default_value = "float")]
    ty: String,
    /// Threads in a block, as `256` or `32x8`
    #[arg(long, value_name = "SHAPE", default_value = "32", value_parser = super::sim::shape)]
    block: [u32; 3],
    #[arg(long, value_enum, default_value_t)]
    op: Operation,
    /// Any architecture from sm_10 on, or a GPU such as `H100`
    #[arg(long, value_name = "TARGET", default_value = "sm_90", value_parser = Arch::parse)]
    arch: &'static Arch,
    /// Kepler's mode, as `cudaDeviceSetSharedMemConfig` sets it
    #[arg(long, value_name = "BYTES", default_value = "4", value_parser = ["4", "8"])]
    bank_size: String,
    /// Define a name for the index to use
    #[arg(short = 'D', long = "define", value_name = "NAME=VALUE")]
    defines: Vec<String>,
    /// Answer each line of {"op", "width", "addresses"} in this file, or in standard input for `-`
    #[arg(long, value_name = "FILE")]
    batch: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
}

#[derive(Clone, Copy, Default, clap::ValueEnum, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
enum Operation {
    #[default]
    Load,
    Store,
    Atomic,
    /// `atomicAdd(p, 1)` with its result unused
    Increment,
    Ldmatrix,
    Stmatrix,
}

impl Operation {
    fn kind(self, arch: &Arch) -> Kind {
        match self {
            Operation::Load => Kind::Load,
            Operation::Store => Kind::Store,
            Operation::Increment => Kind::of_count(arch),
            Operation::Atomic => Kind::Atomic,
            Operation::Ldmatrix | Operation::Stmatrix => Kind::Matrix,
        }
    }
}

/// One warp's request.
struct Warp {
    addresses: [u64; 32],
    mask: u32,
    width: u32,
}

impl Warp {
    /// None is a lane that takes no part.
    fn new(lanes: &[Option<u64>], width: u32) -> Result<Warp, String> {
        if !(width.is_power_of_two() && width <= 16) || lanes.len() > 32 {
            return Err("expected a width of 1, 2, 4, 8 or 16 bytes, and at most 32 addresses".into());
        }
        let mut warp = Warp { addresses: [0; 32], mask: 0, width };
        for (lane, address) in
            lanes.iter().enumerate().filter_map(|(lane, address)| Some((lane, (*address)?)))
        {
            if address % u64::from(width) != 0 {
                return Err(format!(
                    "lane {lane} has the address {address}, which is not a multiple of {width}"
                ));
            }
            warp.addresses[lane] = address;
            warp.mask |= 1 << lane;
        }
        Ok(warp)
    }

    fn request(&self) -> Request<'_> {
        Request { width: self.width, addresses: &self.addresses, mask: self.mask }
    }
}

pub fn run(args: Args) -> Outcome {
    let banks = match (args.arch.banks, &*args.bank_size) {
        (Banks::Kepler4, "8") => Banks::Kepler8,
        (_, "8") => return Err(format!("only sm_30 to sm_37 have 8-byte banks, not {}", args.arch).into()),
        (banks, _) => banks,
    };
    let text = match (&args.batch, &args.expr) {
        (Some(path), _) => batch::answer(path, args.arch, banks)?,
        (None, index) => describe(index.as_deref().unwrap_or_default(), &args, banks)?,
    };
    terminal::print(&text)?;
    Ok(Status::Clean)
}

/// Draws the warp that fares worst.
fn describe(index: &str, args: &Args, banks: Banks) -> Outcome<String> {
    let (kind, warps) = (args.op.kind(args.arch), warps(index, args)?);
    let costs: Vec<Cost> = warps.iter().map(|warp| banks.cost(kind, warp.request())).collect();
    let worst = (0..warps.len()).rev().max_by_key(|&warp| costs[warp].conflicts).unwrap_or(0);
    let (warp, Cost { wavefronts, conflicts, degree, .. }) = (&warps[worst], costs[worst]);
    if args.format == TextOrJson::Json {
        let lanes = gpu::lanes(warp.mask).map(
            |lane| json!({"address": warp.addresses[lane], "bank": banks.bank_of(warp.addresses[lane])}),
        );
        let answer = json!({
            "version": crate::output::json::VERSION, "warp": worst, "width": warp.width, "wavefronts": wavefronts,
            "conflicts": conflicts, "ways": degree, "lanes": lanes.collect::<Vec<_>>(),
        });
        return Ok(format!("{answer:#}\n"));
    }

    let cost = words::count(wavefronts.into(), "wavefront");
    let verdict = match conflicts {
        0 => format!("{}: {cost}", paint(GREEN, "no bank conflict")),
        _ => format!(
            "{}: {cost} instead of {}",
            paint(YELLOW, &format!("{degree}-way bank conflict")),
            wavefronts - conflicts
        ),
    };
    let which = if warps.len() > 1 { format!(", warp {worst} of {}", warps.len()) } else { String::new() };
    let heading = format!(
        "{} s[{index}] on {} ({} banks of {} bytes){which}",
        args.ty,
        args.arch,
        banks.count(),
        banks.bank_bytes()
    );
    let map = LaneMap::new(banks, kind, warp.request());
    Ok(format!("{}\n{verdict}\n\n{}\n{}\n", inert(&heading), map.text(), paint(DIM, &map.legend())))
}

/// A type that is wider than its alignment is read in pieces, which all fare as the first does.
fn warps(index: &str, args: &Args) -> Outcome<Vec<Warp>> {
    let threads = sim::volume(args.block);
    if threads > args.arch.max_threads_per_block.into() {
        return Err(format!(
            "a block has at most {} threads on {}",
            args.arch.max_threads_per_block, args.arch
        )
        .into());
    }
    let measure = |operator| {
        Expression::new(&format!("{operator}({})", args.ty))
            .value(Scalar::U64)
            .map_err(|_| format!("unknown type `{}`", args.ty))
    };
    let (size, align) = (measure("sizeof")?, measure("alignof")?);
    let width = if args.op.kind(args.arch) == Kind::Matrix { 16 } else { align.min(16) as u32 };
    let indexes =
        Expression { text: index, defines: &args.defines, block: args.block }.values(Scalar::I32, threads)?;
    if let Some(tid) = indexes.iter().position(|&index| (index as i64) < 0) {
        return Err(format!("the index is {} where `tid` is {tid}", indexes[tid] as i64).into());
    }
    let addresses: Vec<_> = indexes.into_iter().map(|index| Some(index.wrapping_mul(size))).collect();
    Ok(addresses.chunks(32).map(|lanes| Warp::new(lanes, width)).collect::<Result<_, _>>()?)
}
