//! Inline PTX and the libraries over it. The kernels check their own results with `assert`.

use std::fmt::Write;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::Value;

use crate::support::{Project, cudalint};

const FIXTURES: &str = "server/cudalint/tests/fixtures/instructions";

/// The findings other than costs.
fn hazards(output: &Value) -> Vec<&Value> {
    let is_cost = |rule: &Value| {
        ["bank-conflict", "uncoalesced-access", "low-occupancy"].iter().any(|cost| rule == cost)
    };
    output["diagnostics"].as_array().unwrap().iter().filter(|found| !is_cost(&found["rule"])).collect()
}

#[track_caller]
fn is_understood(path: &str, arch: &str) {
    let output = cudalint(&["check", path, "--arch", arch, "--format", "json"]).json();
    assert_eq!(hazards(&output), Vec::<&Value>::new(), "{path}");
    assert_eq!(output["summary"]["complete"], 1, "{path}: {}", output["partial_kernels"]);
}

#[track_caller]
fn runs(name: &str, arch: &str) {
    let path = format!("{FIXTURES}/{name}.cu");
    let output = cudalint(&["sim", &path, "--arch", arch, "--fill", "i", "--format", "json"]).json();
    assert_eq!((&output["stopped"], hazards(&output)), (&Value::Null, Vec::new()), "{name}");
}

#[test]
fn libraries_and_inline_forms_run_and_are_understood() {
    for name in ["block_pipeline_roles", "mbarrier_primitives", "inline_forms"] {
        runs(name, "sm_90a");
        is_understood(&format!("{FIXTURES}/{name}.cu"), "sm_90a");
    }
}

/// The analysis does not follow barriers past an `assert` on what the tile has exchanged.
#[test]
fn tiles_wider_than_a_warp_exchange_values() {
    runs("wide_tiles", "sm_90");
}

#[test]
fn barriers_latches_and_semaphores_of_atomics_order_their_threads() {
    runs("barriers_of_atomics", "sm_90");
}

#[test]
fn a_pipeline_copies_at_once_where_there_is_no_cp_async() {
    runs("block_pipeline_roles", "sm_75");
    let dump =
        |arch| cudalint(&["dump", &format!("{FIXTURES}/block_pipeline_roles.cu"), "--arch", arch]).stdout;
    assert!(dump("sm_80").contains("CopyAsync") && !dump("sm_75").contains("CopyAsync"));
}

#[test]
fn tensor_memory_is_analysed_and_not_run() {
    let path = format!("{FIXTURES}/tensor_memory.cu");
    is_understood(&path, "sm_100a");
    let output = cudalint(&["sim", &path, "--arch", "sm_100a", "--arg", "form=0", "--format", "json"]).json();
    assert!(output["stopped"].to_string().contains("tensor memory"), "{}", output["stopped"]);
}

#[test]
fn wmma_gets_the_bank_costs_that_the_gpu_counted() {
    let check = |name| {
        cudalint(&["check", &format!("tests/fresh/instructions/{name}.cu"), "--format", "concise"]).stdout
    };
    let dense = check("wmma_tiles_dense");
    let expected = [
        ":25:13: warning[bank-conflict]: 8-way",
        ":26:13: warning[bank-conflict]: 8-way",
        ":29:9: warning[bank-conflict]: 4-way",
    ];
    assert!(expected.iter().all(|finding| dense.contains(finding)), "{dense}");
    assert!(!check("wmma_tiles_padded").contains("warning["));
}

fn kernel_with(ptx: &str) -> String {
    format!(
        "__global__ void k(unsigned* out) {{ __shared__ unsigned long long bar; unsigned v = out[0];
            asm volatile(\"{ptx}\" : \"+r\"(v) : \"l\"(&bar)); out[0] = v; }}"
    )
}

#[test]
fn a_loop_that_only_spins_on_an_mbarrier_is_a_wait() {
    let test = "{ .reg .pred p; A: mbarrier.try_wait.parity.b64 p, [%1], %0;";
    for (rest, is_wait) in
        [("@!p bra A; }", true), ("@p bra B; bra A; B: }", true), ("add.u32 %0, %0, 1; @!p bra A; }", false)]
    {
        let dump =
            Project::new(&[("a.cu", &kernel_with(&format!("{test} {rest}")))]).run(&["dump", "a.cu"]).stdout;
        assert_eq!(
            (dump.contains("Mbarrier(Wait)"), dump.contains("Mbarrier(Test)")),
            (is_wait, !is_wait),
            "{dump}"
        );
    }
}

#[test]
fn a_branch_into_a_loop_is_said_not_to_be_followed() {
    let ptx = "{ .reg .pred p; bra B; A: add.u32 %0, %0, 1; B: setp.lt.u32 p, %0, 9; @p bra A; }";
    let output = Project::new(&[("a.cu", &kernel_with(ptx))]).run(&["check", "a.cu", "--statistics"]);
    assert!((output.stdout + &output.stderr).contains("branches into a loop"));
}

/// Each step has a label, changes the value, and then goes to this label if a bit of the value is set.
type Steps = Vec<(usize, u32)>;

/// A branch back costs one unit of fuel, so every program ends.
fn interpret(steps: &Steps, mut value: u32) -> u32 {
    let (mut at, mut fuel) = (0, 6);
    while let Some(&(target, bit)) = steps.get(at) {
        value = value.wrapping_mul(77).wrapping_add(at as u32 + 1);
        fuel -= i32::from(target <= at);
        at = if value >> bit & 1 == 1 && (target > at || fuel > 0) { target } else { at + 1 };
    }
    value
}

fn as_ptx(steps: &Steps) -> String {
    let mut text = "{ .reg .pred p, q; .reg .b32 bit, fuel; mov.u32 fuel, 6; ".to_owned();
    for (at, &(target, bit)) in steps.iter().enumerate() {
        let spend = if target <= at {
            "sub.s32 fuel, fuel, 1; setp.gt.s32 q, fuel, 0; and.pred p, p, q;"
        } else {
            ""
        };
        write!(text, "L{at}: mad.lo.u32 %0, %0, 77, {}; and.b32 bit, %0, {}; ", at + 1, 1 << bit).unwrap();
        write!(text, "setp.ne.u32 p, bit, 0; {spend} @p bra L{target}; ").unwrap();
    }
    format!("{text} L{}: }}", steps.len())
}

/// Whether no branch goes past the head of a loop, or of a run of loops that overlap.
fn enters_loops_at_heads(steps: &Steps) -> bool {
    let end_of = |head: usize| {
        (head..steps.len()).fold(head, |end, at| {
            if (head..end.max(head + 1)).contains(&steps[at].0) && steps[at].0 <= at { at + 1 } else { end }
        })
    };
    steps.iter().enumerate().all(|(at, &(target, _))| (at + 1..target).all(|head| end_of(head) <= target))
}

#[test]
fn branches_compute_what_an_interpreter_does() {
    let mut runner = TestRunner::deterministic();
    let programs =
        prop::collection::vec((0..=5usize, 0..8u32), 5).prop_filter("irreducible", enters_loops_at_heads);
    let mut body = String::new();
    for _ in 0..25 {
        let steps = programs.new_tree(&mut runner).unwrap().current();
        let expected = (0..32).fold(0, |all: u32, lane| all.wrapping_add(interpret(&steps, lane)));
        writeln!(body, "v = threadIdx.x; asm(\"{}\" : \"+r\"(v));", as_ptx(&steps)).unwrap();
        writeln!(body, "assert(__reduce_add_sync(~0u, v) == {expected}u);").unwrap();
    }
    let project = Project::new(&[("a.cu", &format!("__global__ void k() {{ unsigned v;\n{body}}}"))]);
    assert_eq!(
        project.run(&["sim", "a.cu", "--block", "32", "--format", "json"]).json()["stopped"],
        Value::Null
    );
}

#[test]
fn half_typed_instructions_harm_nothing() {
    let instructions = [
        "{ .reg .pred p; A: mbarrier.try_wait.parity.b64 p, [%1], %0; @p bra B; bra A; B: }",
        "cp.async.bulk.tensor.2d.shared::cluster.global.multicast::cluster [%1], [%1, {%0, %0}], [%1], %0;",
        "mma.sp.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0, %0}, {%0, %0}, {%0, %0}, {%0, %0}, %0, 0;",
        "wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {%0, %0}, %1, %1, 1, 1, 1, 0, 0;",
        "wmma.load.a.sync.aligned.col.m8n8k32.s4 {%0}, [%1], %0; tcgen05.ld {%0}, [%0];",
    ];
    let cuts = instructions.iter().flat_map(|whole| (0..whole.len()).step_by(3).map(move |at| (whole, at)));
    let damaged = cuts
        .flat_map(|(whole, at)| [whole[..at].to_owned(), format!("{}{}", &whole[..at], &whole[at + 1..])]);
    let kernels =
        damaged.enumerate().map(|(number, ptx)| kernel_with(&ptx).replace(" k(", &format!(" k{number}(")));
    let kernels = Vec::from_iter(kernels);
    let output = Project::new(&[("a.cu", &kernels.join("\n"))]).run(&["check", "a.cu", "--format", "json"]);
    assert_eq!(output.json()["errors"], serde_json::json!([]));
    assert_eq!(output.json()["summary"]["kernels"], kernels.len());
}
