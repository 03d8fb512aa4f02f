//! Types into a large file, and holds the server's latency against an nvcc compile.
//!
//!     [CUTLASS=PATH/include] cargo bench -p cudalint --bench typing [-- EDITS]
//!
//! With `CUTLASS` it also types into CuTe files. It needs nvcc on `PATH`, and reads the server's memory from Linux's `/proc`.

#[path = "../../tests/it/lsp/client.rs"]
mod client;
mod cute;
mod project;

use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Instant;

use client::{Client, range_of};
use project::{CURSOR, HOST_CURSOR, MAIN};
use serde_json::{Value, json};

const EDITS: usize = 10_000;
const HOST_EDITS: usize = 300;
const COMPILES: usize = 10;

/// The targets: the p95 as a share of a compile, and memory at the end over that after a tenth.
const MOST_LATENCY: f64 = 1.0 / 20.0;
const MOST_GROWTH: f64 = 1.1;

fn main() -> ExitCode {
    let edits = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(EDITS).max(COMPILES);
    let folder = tempfile::tempdir().unwrap();
    let text = project::write(folder.path());
    let mut client = Client::start(folder.path(), json!({"capabilities": {}}));
    let (opening, found) = timed(|| client.open(MAIN, &text));
    assert!(found.iter().all(|found| found["code"] == "bank-conflict") && !found.is_empty(), "{found:#?}");

    let access = range_of(&text, "tile[threadIdx.x]")["start"].take();
    let mut keys = keystrokes(range_of(&text, CURSOR)["start"].take(), |round| {
        format!("sum *= {round}.5f; sum += left[threadIdx.y][(threadIdx.x + 1) % TILE];")
    });
    let (mut typing, mut hovers, mut compiles, mut memory) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    // Compiles take turns with typing, so that both meet the same load.
    for _ in 0..COMPILES {
        compiles.push(compile(folder.path()));
        for (range, key) in keys.by_ref().take(edits / COMPILES) {
            let (latency, now) = timed(|| client.edit(MAIN, range, &key));
            assert!(now.len() >= found.len(), "typing in one kernel lost the findings of others");
            typing.push(latency);
            let (latency, hover) = timed(|| client.hover(MAIN, &access));
            assert!(hover.contains("32-way"), "{hover}");
            hovers.push(latency);
        }
        memory.push(resident_mib(client.server.id()));
    }
    // An edit to host code has all the host's code lowered again.
    let keys =
        keystrokes(range_of(&text, HOST_CURSOR)["start"].take(), |round| format!("int more = n + {round};"));
    let mut host: Vec<_> =
        keys.take(HOST_EDITS).map(|(range, key)| timed(|| client.edit(MAIN, range, &key)).0).collect();

    let (nvcc, p95) = (percentile(&mut compiles, 50), percentile(&mut typing, 95));
    let (early, late) = (memory[0], memory[COMPILES - 1]);
    println!("{} lines, {} edits", text.lines().count(), typing.len());
    println!("nvcc -cubin, 1 kernel  median {nvcc:7.1} ms");
    println!("open to diagnostics           {opening:7.1} ms");
    for (name, times) in
        [("edit to diagnostics", &mut typing), ("the same in host code", &mut host), ("hover", &mut hovers)]
    {
        let (median, p95) = (percentile(times, 50), percentile(times, 95));
        println!("{name:22} median {median:7.1} ms, p95 {p95:.1} ms = 1/{:.0} of nvcc", nvcc / p95);
    }
    println!("memory                 {early:.0} MiB after a tenth of the edits, {late:.0} MiB after all");
    let is_met = p95.max(percentile(&mut host, 95)) <= nvcc * MOST_LATENCY && late <= early * MOST_GROWTH;
    drop(client);
    let is_met_in_cute = std::env::var_os("CUTLASS").is_none_or(|include| cute::run(include.as_ref()));
    ExitCode::from(u8::from(!(is_met && is_met_in_cute)))
}

/// Types a statement a character at a time and deletes it, again and again, never the same twice.
fn keystrokes(start: Value, statement: fn(u32) -> String) -> impl Iterator<Item = (Value, String)> {
    let (line, column) = (start["line"].as_u64().unwrap(), start["character"].as_u64().unwrap());
    let at = move |typed: usize| json!({"line": line, "character": column + typed as u64});
    (0..).flat_map(move |round| {
        let statement = statement(round);
        let keys = statement
            .char_indices()
            .map(|(typed, key)| (json!({"start": at(typed), "end": at(typed)}), key.into()));
        keys.chain([(json!({"start": at(0), "end": at(statement.len())}), String::new())]).collect::<Vec<_>>()
    })
}

fn compile(folder: &Path) -> f64 {
    std::fs::write(folder.join("one.cu"), "__global__ void one(float *out) { out[threadIdx.x] = 1; }\n")
        .unwrap();
    let mut nvcc = Command::new("nvcc");
    let (time, status) =
        timed(|| nvcc.current_dir(folder).args(["-arch=sm_90", "-cubin", "one.cu"]).status());
    assert!(status.expect("nvcc is not on PATH").success());
    time
}

/// In milliseconds.
fn timed<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let start = Instant::now();
    let result = work();
    (start.elapsed().as_secs_f64() * 1e3, result)
}

fn percentile(times: &mut [f64], percent: usize) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() * percent / 100]
}

fn resident_mib(process: u32) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    line.trim().trim_end_matches(" kB").parse::<f64>().unwrap() / 1024.0
}
