//! `verify --nvcc`: holds the storage figures against those of the installed compiler.
//!
//! Each file is compiled with the flags that it was analysed with, and [`report`] reads what `ptxas -v`
//! prints. Each kernel instance is then matched to its entry by name and template arguments, and every
//! prediction for it becomes a claim that is confirmed or contradicted.

mod report;

use std::path::Path;
use std::process::Command;

use analysis::storage::{Certainty, FramePartKind};
use ide::verify::{Claim, Trial, Verdict};
use ide::{Analysed, Instance, Unit};
use lint::words;

use report::Entry;

pub struct Nvcc {
    /// `nvcc 13.0.88`
    name: String,
}

impl Nvcc {
    pub fn find() -> Result<Nvcc, String> {
        let output = Command::new("nvcc").arg("--version").output();
        let output = output.map_err(|error| {
            format!("`--nvcc` needs a CUDA toolkit, and `nvcc` cannot be run from the PATH: {error}")
        })?;
        let banner = String::from_utf8_lossy(&output.stdout);
        let version = banner.split_once(", V").and_then(|(_, rest)| rest.split_whitespace().next());
        Ok(Nvcc { name: format!("nvcc {}", version.unwrap_or("of unknown version")) })
    }

    /// One trial for each kernel instance and architecture.
    pub fn trials(&self, analysed: &Analysed) -> Vec<Trial> {
        let mut trials = Vec::new();
        for unit in &analysed.units {
            let kernels: Vec<_> =
                unit.instances.iter().filter(|instance| instance.kernel.is_some()).collect();
            if kernels.is_empty() {
                continue;
            }
            let entries = compile(analysed, unit);
            let witness = format!("{} -arch={}", self.name, unit.target.arch);
            trials.extend(kernels.into_iter().map(|instance| {
                match entries.as_ref().map_err(String::clone).and_then(|entries| entry_of(instance, entries))
                {
                    Ok(entry) => Trial {
                        witness: witness.clone(),
                        claims: claims(instance, entry),
                        ..Trial::new(instance)
                    },
                    Err(obstacle) => Trial { obstacle: Some(obstacle), ..Trial::new(instance) },
                }
            }));
        }
        trials
    }
}

fn compile(analysed: &Analysed, unit: &Unit) -> Result<Vec<Entry>, String> {
    let (target, options) = (unit.target, &unit.options);
    let path = options.includer.as_deref().unwrap_or(&analysed.file.path);
    let folder =
        tempfile::tempdir().map_err(|error| format!("cannot make a folder for nvcc's output: {error}"))?;
    let mut command = Command::new("nvcc");
    command.args(["-x", "cu", "-cubin", "-w", "-Xptxas", "-v"]).arg(format!("-arch={}", target.arch));
    command.args((options.standard == 2020).then_some("-std=c++20"));
    command.args(target.debug.then_some("-G")).args(target.fast_math.then_some("--use_fast_math"));
    command.args(target.max_registers.map(|registers| format!("-maxrregcount={registers}")));
    command.args(options.include_dirs.iter().flat_map(|folder| [Path::new("-I"), folder]));
    command.args(options.forced_includes.iter().flat_map(|header| [Path::new("-include"), header]));
    command.args(options.undefines.iter().flat_map(|name| ["-U", name]));
    command.args(options.defines.iter().flat_map(|define| ["-D", define]));
    command.arg("-o").arg(folder.path().join("out.cubin")).arg(path);
    let output = command.output().map_err(|error| format!("cannot run nvcc: {error}"))?;
    let log = String::from_utf8_lossy(&output.stderr);
    if output.status.success() {
        return Ok(report::entries(&log));
    }
    let complaint = log.lines().find(|line| line.contains("error") || line.contains("fatal"));
    Err(format!("nvcc does not compile the file: {}", complaint.unwrap_or(log.trim())))
}

fn entry_of<'a>(instance: &Instance, entries: &'a [Entry]) -> Result<&'a Entry, String> {
    let function = instance.function();
    let named: Vec<_> = entries.iter().filter(|entry| entry.name == function.name).collect();
    let arguments = report::canonical(&function.template_args);
    let exact: Vec<_> = named.iter().copied().filter(|entry| entry.template_args == arguments).collect();
    match if exact.is_empty() { &named[..] } else { &exact[..] } {
        [] => Err("nvcc does not compile this kernel".into()),
        [first, rest @ ..] if rest.iter().all(|other| other.usage == first.usage) => Ok(first),
        several => Err(format!(
            "it could be any of {} of this name that nvcc compiles",
            words::count(several.len() as u64, "kernel")
        )),
    }
}

fn claims(instance: &Instance, entry: &Entry) -> Vec<Claim> {
    let (storage, usage) = (&instance.facts.storage, entry.usage);
    let span = instance.now(instance.function().span);
    let claim = |kind, claimed, observed, verdict| Claim { kind, span, claimed, observed, verdict };
    let bytes =
        |kind, what: &str, predicted: Option<u64>, real: u64, holds: &dyn Fn(u64) -> bool| match predicted {
            Some(predicted) => {
                let claimed = format!("{what}: {}", words::bytes(predicted));
                claim(kind, claimed, words::bytes(real), Verdict::of(holds(predicted)))
            }
            None => claim(
                kind,
                format!("{what}: unknown (ptxas: {})", words::bytes(real)),
                words::bytes(real),
                Verdict::NotExercised,
            ),
        };
    let registers = &storage.registers;
    let spills = registers.spill_bytes > 0;
    let has = |is_it: fn(FramePartKind) -> bool| storage.frame.parts.iter().any(|part| is_it(part.kind));
    let recurses = has(|kind| matches!(kind, FramePartKind::Recursion(_)));
    let stack_bytes = usage.stack_bytes.saturating_add(if recurses { usage.callee_bytes } else { 0 });
    // Of spills and of the registers that a callee saves, only the presence is claimed.
    let is_estimate = spills || recurses || has(|kind| matches!(kind, FramePartKind::Indirect(_)));
    let is_frame_right = |predicted| predicted == stack_bytes || is_estimate && stack_bytes > 0;
    let hedge = if registers.certainty == Certainty::Likely { "probably " } else { "" };
    let estimate = format!(
        "{hedge}{}, with about {} registers (ptxas: {})",
        if spills { "spills" } else { "no spills" },
        registers.needed.min(registers.cap),
        usage.registers
    );
    let spilled = format!("{} of spill stores", words::bytes(usage.spill_bytes));
    vec![
        bytes("stack", "stack frame", storage.frame.bytes, stack_bytes, &is_frame_right),
        bytes("shared", "static shared memory", storage.shared.bytes, usage.shared_bytes, &|predicted| {
            predicted == usage.shared_bytes
        }),
        claim("spills", estimate, spilled, Verdict::of(spills == (usage.spill_bytes > 0))),
    ]
}
