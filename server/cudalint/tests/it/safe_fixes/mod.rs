//! A safe fix leaves a program computing what it did, in every build.

mod generator;
mod rewrites;
mod writes;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use rayon::prelude::*;

use crate::support::{Project, root};

/// What a build of a file does: the bytes that it leaves, and the errors in it.
#[derive(PartialEq)]
struct Behaviour {
    buffers: BTreeMap<OsString, Vec<u8>>,
    errors: BTreeSet<String>,
}

fn behaviour(project: &Project, file: &str, flags: &[&str], only_sim: &[&str]) -> Behaviour {
    let dump = tempfile::tempdir().unwrap();
    let data = ["--fill", "i%251+1", "--dump", dump.path().to_str().unwrap()];
    let simulated = project.run(&[&["sim", file, "--format", "json"], flags, only_sim, &data].concat());
    let checked = project.run(&[&["check", file, "--format", "json"], flags].concat());
    let mut errors = BTreeSet::new();
    for output in [simulated, checked] {
        let found = if output.status < 2 { output.json()["diagnostics"].take() } else { Default::default() };
        let serious = found.as_array().into_iter().flatten().filter(|found| found["severity"] == "error");
        errors.extend(serious.map(|found| found["rule"].to_string()));
        errors.extend((output.status >= 2).then(|| "cannot be run".to_owned()));
    }
    let read = |path: PathBuf| (path.file_name().unwrap().to_owned(), std::fs::read(&path).unwrap());
    Behaviour { buffers: entries(dump.path()).into_iter().map(read).collect(), errors }
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn compiles(project: &Project, flags: &[&str]) -> bool {
    let mut nvcc = Command::new("nvcc");
    nvcc.current_dir(project.path()).args(["-arch=sm_90", "-std=c++17", "-cubin", "-o", "a.cubin", "a.cu"]);
    nvcc.args(flags).output().expect("nvcc is not on PATH").status.success()
}

#[test]
fn the_recorded_cases_take_no_damage() {
    hold("tests/corpus/fixes", 24, &["header_limit_other_file", "plain_transpose", "wmma_pitch"]);
}

#[test]
fn cases_written_apart_take_no_damage() {
    hold("tests/fresh/fixes", 15, &["plain_matvec", "plain_private_histograms", "room_for_only_one_pad"]);
}

/// Some wrong fixes show only as an error of nvcc, so each case that changes is named.
fn hold(folder: &str, count: usize, changed: &[&str]) {
    let corpus = root().join(folder);
    let truth: serde_json::Value =
        serde_json::from_slice(&std::fs::read(corpus.join("truth.json")).unwrap()).unwrap();
    let cases: Vec<_> = truth["cases"].as_object().unwrap().iter().collect();
    assert_eq!(cases.len(), count);
    cases.par_iter().for_each(|(name, truth)| {
        let files = entries(&corpus.join(name));
        let names: Vec<&str> = files.iter().map(|path| path.file_name().unwrap().to_str().unwrap()).collect();
        let [before, after] = [(); 2].map(|()| Project::new(&[]));
        for (name, path) in names.iter().zip(&files) {
            [&before, &after].iter().for_each(|project| project.write(name, std::fs::read(path).unwrap()));
        }
        assert!(after.run(&["check", "--fix", "."]).status < 2, "{name}");
        let is_changed = names.iter().any(|name| before.read(name) != after.read(name));
        assert_eq!(is_changed, changed.contains(&name.as_str()), "{name}");
        if is_changed {
            let file = truth["file"].as_str().unwrap();
            assert!(behaviour(&before, file, &[], &[]) == behaviour(&after, file, &[], &[]), "{name}");
        }
    });
}

/// Fixes the program of each seed, and gives `compare` each build of those that changed, before and after.
fn for_fixed_programs(
    make: fn(u64) -> generator::Program,
    seeds: std::ops::Range<u64>,
    compare: impl Fn(&Project, &Project, &[&str]) -> bool + Sync,
) {
    let is_fixed = |seed: &u64| {
        let program = make(*seed);
        let [before, after] = [(); 2].map(|()| Project::new(&[("a.cu", &program.text)]));
        let output = after.run(&["check", "--fix", "--format", "concise"]);
        let fixed = String::from_utf8(after.read("a.cu")).unwrap();
        let context = format!("seed {seed}\n{fixed}\n{}{}", output.stdout, output.stderr);
        assert!(output.status < 2, "{context}");
        assert!(fixed != program.text || !program.is_plain, "a plain case is not fixed: {context}");
        let builds: &[&[&str]] = if program.text.contains("OTHER") { &[&[], &["-DOTHER"]] } else { &[&[]] };
        for flags in builds.iter().filter(|_| fixed != program.text) {
            assert!(compare(&before, &after, flags), "damage with {flags:?}: {context}");
        }
        fixed != program.text
    };
    let (all, fixed) = (seeds.clone().count(), seeds.into_par_iter().filter(is_fixed).count());
    println!("{fixed} of {all} programs were fixed");
    assert!(fixed * 5 >= all && fixed * 5 <= all * 4);
}

fn computes_the_same(before: &Project, after: &Project, flags: &[&str]) -> bool {
    let [was, is] = [before, after].map(|it| behaviour(it, "a.cu", flags, &["--elements", "4096"]));
    assert!(!was.buffers.is_empty() || !was.errors.is_empty());
    was == is
}

#[test]
fn generated_programs_compute_the_same() {
    for_fixed_programs(generator::program, 0..40, computes_the_same);
}

#[test]
fn generated_programs_with_rewritten_indexes_compute_the_same() {
    for_fixed_programs(rewrites::program, 0..24, computes_the_same);
}

#[test]
#[ignore = "slow"]
fn many_generated_programs_compute_the_same() {
    for_fixed_programs(generator::program, 40..600, computes_the_same);
    for_fixed_programs(rewrites::program, 24..400, computes_the_same);
}

#[test]
#[ignore = "needs nvcc"]
fn generated_programs_still_compile() {
    for make in [generator::program, rewrites::program] {
        for_fixed_programs(make, 0..120, |before, after, flags| {
            compiles(after, flags) || !compiles(before, flags)
        });
    }
}

const ROW_SUMS: &str = "__global__ void k(const float *m, float *out, int d) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int j = 0; j < d; j++) sum += m[i * d + j];
    out[i] = sum;
}
int main() { float *a, *b; cudaMalloc(&a, 1 << 19); cudaMalloc(&b, 1 << 19); k<<<2, 128>>>(a, b, 64); }
";

fn is_fixed_among(code: &str, others: &[(&str, &str)]) -> bool {
    let project = Project::new(&[&[("a.cu", code), ("Makefile", "")], others].concat());
    project.run(&["check", "--fix", "a.cu"]);
    project.read("a.cu") != code.as_bytes()
}

#[test]
fn a_launch_through_a_prototype_counts_in_any_folder() {
    let far =
        "__global__ void k(const float *, float *, int);\nvoid f(float *a) { k<<<2, 128>>>(a + 1, a, 63); }";
    assert!(is_fixed_among(ROW_SUMS, &[]));
    assert!(!is_fixed_among(ROW_SUMS, &[("src/b.cu", far)]));
    assert!(is_fixed_among(ROW_SUMS, &[("other/b.cu", far), ("other/a.cu", ROW_SUMS)]));
}

#[test]
fn a_file_that_meets_a_limit_is_not_fixed_safely() {
    let endless = "template <int N> struct Deep { static const int value = Deep<N + 1>::value; };
__global__ void deep(int *out) { *out = Deep<0>::value; }";
    assert!(!is_fixed_among(&format!("{ROW_SUMS}{endless}"), &[]));
}
