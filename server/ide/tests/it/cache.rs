//! A kept instance must give what a fresh analysis gives.

use std::path::Path;
use std::sync::Arc;

use ide::{Analysed, Reuse, Workspace};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::{analyse, on_large_stack};

const CODE: &str = "\
struct Cell { float value; float rest[1]; };
__constant__ int steps[2] = {1, 1};
__shared__ float first[1];
__shared__ float second[1024];
constexpr int PITCH = 32;
__device__ float read(const float *from, int at) {
    return from[at * PITCH];
}
__global__ void column(float *out) {
    __shared__ float tile[32 * 33];
    for (int i = threadIdx.x; i < 32 * 33; i += 32) tile[i] = out[i];
    __syncthreads();
    auto twice = [&](int at) { return 2 * read(tile, at); };
    out[threadIdx.x] = twice(threadIdx.x);
}
template <int N> __global__ void ramp(Cell *cells, int n) {
    float values[N];
    for (int i = 0; i < n; ++i) values[i] = cells[i].value;
    first[0] = second[threadIdx.x * 2];
    cells[threadIdx.x * 8].value = values[n / 2] + first[0] + steps[threadIdx.x % 2];
}
void launch(float *out, Cell *cells) {
    column<<<1, 32>>>(out);
    ramp<40><<<1, 64>>>(cells, 7);
    ramp<48><<<1, 64>>>(cells, 7);
}
";

fn edited(workspace: &Workspace, code: &str) -> Analysed {
    let path = Path::new("/snippet/test.cu");
    workspace.sources.set_buffer(path, code.to_owned());
    on_large_stack(|| workspace.analyse(path)).unwrap()
}

/// The titles of the instances that were not analysed again.
fn kept(before: &Analysed, after: &Analysed) -> Vec<String> {
    let is_kept = |new: &&ide::Instance| before.instances().any(|old| Arc::ptr_eq(&old.facts, &new.facts));
    let mut titles: Vec<String> = after.instances().filter(is_kept).map(ide::Instance::title).collect();
    titles.sort();
    titles
}

#[test]
fn an_edit_costs_only_the_instances_that_read_it() {
    let all = ["column", "ramp<40>", "ramp<48>"];
    let cases: [(&str, &str, &[&str]); 7] = [
        ("struct Cell", "// A new first line.\nstruct Cell", &all),
        ("constexpr", "__global__ void earlier(Cell *c) { c->value = 1; }\nconstexpr", &all),
        ("PITCH = 32", "PITCH = 33", &all[1..]),
        ("from[at", "from[1 + at", &all[1..]),
        ("rest[1]", "rest[3]", &all[..1]),
        ("{1, 1}", "{1, 2}", &all[..1]),
        ("<48><<<1, 64", "<48><<<1, 32", &all[..2]),
    ];
    for (old, new, expected) in cases {
        let workspace = Workspace::default().reusing(Reuse::Everything);
        let before = edited(&workspace, CODE);
        assert_eq!(kept(&before, &edited(&workspace, &CODE.replacen(old, new, 1))), expected, "{new}");
    }
}

#[test]
fn typing_leaves_only_a_few_versions_behind() {
    let workspace = Workspace::default().reusing(Reuse::Everything);
    let version = |number: u32| format!("__global__ void k(int *out) {{ *out = {number}; }}");
    let programs: Vec<_> = (0..20)
        .map(|number| Arc::downgrade(&edited(&workspace, &version(number)).units[0].program))
        .collect();
    assert_eq!(programs.iter().filter(|program| program.strong_count() > 0).count(), 3);
}

#[test]
fn a_folder_run_shares_the_kernels_of_headers_and_one_file_keeps_nothing() {
    let code = "#include \"shared.cuh\"\n__global__ void own(int *out) { *out = 1; }";
    for (reuse, expected) in [(Reuse::Included, &["shared"][..]), (Reuse::Nothing, &[])] {
        let workspace = Workspace::default().reusing(reuse);
        workspace.sources.set_buffer(
            Path::new("/snippet/shared.cuh"),
            "__global__ void shared(int *out) { *out = 2; }".into(),
        );
        let [_, second, third] = [code; 3].map(|code| edited(&workspace, code));
        assert_eq!(kept(&second, &third), expected);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_edits_give_the_findings_of_a_fresh_analysis(edits in prop::collection::vec((0..CODE.len(), 0..4u8), 4)) {
        let workspace = Workspace::default().reusing(Reuse::Everything);
        let mut code = CODE.to_owned();
        edited(&workspace, &code);
        for (at, kind) in edits {
            let next = |is_wanted: fn(char) -> bool| code[at..].find(is_wanted).map_or(0, |ahead| at + ahead);
            match kind {
                0 => code.insert_str(next(|c| c == '\n'), "\n// A comment.\n"),
                1 => code.insert_str(next(|c| c == ' '), "   "),
                2 => code.insert(next(|c| c.is_ascii_digit()), '1'),
                _ => code.insert(at, '('),
            }
            let (cached, fresh) = (edited(&workspace, &code).check(), analyse(&code).check());
            prop_assert_eq!(cached.diagnostics, fresh.diagnostics);
            prop_assert_eq!(format!("{:?}", cached.kernels), format!("{:?}", fresh.kernels));
        }
    }
}
