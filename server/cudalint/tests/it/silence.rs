//! What the front end does not read is checked after all, or else counted and named.

use serde_json::Value;

use crate::samples::{CLEAN, CONFLICT, concise, findings};
use crate::support::{Project, command, run};

fn check(files: &[(&str, &str)]) -> Value {
    Project::new(files).run(&["check", "--format", "json"]).json()
}

/// `kernel: category` for each reason of a kernel, and `file: category` for each of a file.
fn gaps(report: &Value) -> Vec<String> {
    let list = |value: &Value| value.as_array().unwrap().clone();
    let line = |owner: &Value, gap: &Value| {
        format!("{}: {}", owner.as_str().unwrap(), gap["category"].as_str().unwrap())
    };
    let of_kernels = list(&report["partial_kernels"]).into_iter().flat_map(|kernel| {
        list(&kernel["reasons"]).iter().map(|gap| line(&kernel["name"], gap)).collect::<Vec<_>>()
    });
    of_kernels.chain(list(&report["skipped"]).iter().map(|gap| line(&gap["file"], gap))).collect()
}

#[track_caller]
fn assert_gaps(code: &str, expected: &[&str]) {
    assert_eq!(gaps(&check(&[("a.cu", code)])), expected, "{code}");
}

fn rules(report: &Value) -> Vec<&str> {
    report["diagnostics"].as_array().unwrap().iter().map(|found| found["rule"].as_str().unwrap()).collect()
}

const SWITCHED: &str = "__global__ void k(float *o) {\n o[0] = 1;\n#if FAST\n o[1] = 2;\n#endif\n}\n";

#[test]
fn a_branch_that_a_missing_header_may_select_counts_against_the_kernels_that_run_it() {
    let callee = "__device__ void f(float *o) {\n#ifdef FAST\n o[1] = 2;\n#endif\n}\n__global__ void k(float *o) { f(o); }";
    let versions =
        "#if FAST\n__device__ int f() { return 32; }\n#else\n__device__ int f() { return 1; }\n#endif
        __global__ void k(float *o) { o[0] = f(); }";
    let whole = "#if FAST\n__global__ void __launch_bounds__(32) k(float *o) { o[0] = 1; }\n#endif";
    let either = "#if FAST\n__global__ void k() {}\n#else\n__global__ void k() {}\n#endif";
    for code in [SWITCHED, callee, versions, whole, either] {
        assert_gaps(&format!("#include \"settings.h\"\n{CLEAN}{code}"), &["k: macro of a missing header"]);
    }
    let library = format!("#include <fast/gemm.h>\n{}", SWITCHED.replace("FAST", "FAST_HAS_TMA"));
    assert_gaps(&library, &["k: macro of a missing header"]);
}

#[test]
fn ordinary_switches_are_no_gaps() {
    for before in [
        "",
        "#include <cuda_fp16.h>\n#include \"stdio.h\"\n",
        "#include <opencv2/core.hpp>\n",
        "#define FAST 0\n#include \"gone.h\"\n",
    ] {
        assert_gaps(&format!("{before}{SWITCHED}"), &[]);
    }
    assert_gaps(&format!("{SWITCHED}#include \"later.h\""), &[]);
    for condition in ["0", "defined(_MSC_VER)", "__CUDA_ARCH__ < 600"] {
        assert_gaps(&format!("#include \"gone.h\"\n{}", SWITCHED.replace("FAST", condition)), &[]);
    }
    let guarded = format!("#ifndef K_H\n#define K_H\n{CLEAN}#endif");
    let report =
        check(&[("a.cu", "#include \"gone.h\"\n#include \"k.h\"\n#include \"k.h\""), ("k.h", &guarded)]);
    assert!(gaps(&report).is_empty() && report["notes"] == serde_json::json!([]), "{report}");
}

#[test]
fn a_kernel_that_an_if_empties_or_leaves_out_is_named() {
    let stub =
        "__global__ void k(float *o) {\n#if __CUDA_ARCH__ >= 1000\n o[0] = 1;\n#else\n __trap();\n#endif\n}";
    assert_gaps(stub, &["k: left out by #if"]);
    let other = "#if MODEL == 2\n__global__ void k() {}\n#endif\n";
    assert_gaps(other, &["k: left out by #if"]);
    for quiet in [
        "#if 0\n__global__ void k() {}\n#endif",
        "#ifdef OLD\n__global__ void k();\n#endif",
        "#ifdef OLD\n__global__ void k() {}\n#else\n__global__ void k() {}\n#endif",
    ] {
        assert_gaps(quiet, &[]);
    }
    let output =
        concise(&Project::new(&[("a.cu", &format!("{other}{CLEAN}"))]), &["--min-understood", "100"]);
    assert!(
        output.status == 0 && output.stderr.contains("a.cu:2:17: an `#if` leaves out the kernel `k`"),
        "{}",
        output.stderr
    );
}

const TEMPLATE: &str = "template <int N> __global__ void k(float *o) {
    __shared__ float s[1024];
    s[threadIdx.x * N] = 1;
    __syncthreads();
    o[threadIdx.x] = s[threadIdx.x * N];
}";

#[test]
fn a_template_in_a_header_counts_though_nothing_instantiates_it() {
    for name in ["k.cuh", "k.hpp", "k.tcc"] {
        for include in [format!("#include \"{name}\"\n"), String::new()] {
            let report = check(&[(name, TEMPLATE), ("a.cu", &format!("{include}{CLEAN}"))]);
            assert_eq!(gaps(&report), ["k: template with no instance"], "{name} {include}");
        }
    }
    let user = "#include \"k.cuh\"\nvoid go(float *o) { k<1><<<1, 32>>>(o); }";
    let report = check(&[("k.cuh", TEMPLATE), ("a.cu", "#include \"k.cuh\""), ("b.cu", user)]);
    assert!(gaps(&report).is_empty() && report["summary"]["kernels"] == 1, "{report}");
}

#[test]
fn a_kernel_does_not_vanish_with_the_macro_that_declares_it() {
    let code = CONFLICT.replace("__global__", "#include <lib/macros.h>\nLIB_GLOBAL");
    assert_eq!(rules(&check(&[("a.h", &code)])), ["bank-conflict"]);
    assert_gaps(
        "DEFINE_KERNEL(scale, float *o) { o[threadIdx.x] = 1; }",
        &["a.cu: macro of a missing header"],
    );
}

#[test]
fn instances_come_from_the_settings_and_the_command_line() {
    let project = Project::new(&[("k.cuh", TEMPLATE)]);
    assert!(
        findings(&concise(&project, &["--instantiate", "k<32>"])).contains(&"k.cuh:3 bank-conflict".into())
    );
    assert!(project.run(&["check"]).stdout.contains("`// cudalint: instantiate(...)`"));
    assert_eq!(concise(&project, &["--instantiate", "k"]).status, 2);
    project.write("cudalint.toml", "instantiate = [\"k<1>\"]\nmin-understood = 100");
    assert_eq!(concise(&project, &[]).status, 0);
    for path in [".", "k.cuh"] {
        let mistyped = project.run(&["check", path, "--instantiate", "q<32>"]);
        assert_eq!(
            (mistyped.status, mistyped.stderr.matches("no kernel template to make `q<32>`").count()),
            (2, 1)
        );
    }

    let explained = project.run(&["explain", "k.cuh", "--kernel", "k<2>", "--format", "json"]).json();
    assert!(
        explained["kernels"][0]["template_args"] == "<2>" && explained["kernels"][1].is_null(),
        "{explained}"
    );
    assert!(project.run(&["explain", "k.cuh", "--kernel", "q"]).stderr.contains("no kernel `q`; it has `k`"));
}

#[test]
fn python_that_is_not_read_is_never_clean() {
    for code in [
        "import triton\n@triton.autotune(configs=[])\n@triton.jit\ndef add(x): pass",
        "from numba import cuda\n@cuda.jit('void(f4[:])')\ndef add(x): pass",
        "from numba.cuda import jit\n@jit\ndef add(x): pass",
        "add = cupy.ElementwiseKernel('T x', 'T y', 'y = x', 'add')",
    ] {
        assert_eq!(gaps(&check(&[("a.py", code)])), ["a.py: kernels that are not CUDA C++"], "{code}");
        assert_eq!(concise(&Project::new(&[("a.py", code)]), &["a.py", "--min-understood", "100"]).status, 1);
    }
    assert!(gaps(&check(&[("a.py", "# @triton.jit\n@numba.jit\ndef add(x): pass")])).is_empty());
    let pieces = "out.write('__global__ void k(float *o)')\nout.write('{ o[0] = 1; }')";
    assert_eq!(gaps(&check(&[("a.py", pieces)])), ["a.py: Python string in pieces"]);
    let unfinished = "out.write('__global__ void k(float *o) {')\nout.write('o[0] = 1; }')";
    assert_eq!(gaps(&check(&[("a.py", unfinished)])), ["k: syntax error"]);
}

const SMALL_TILE: &str = "__global__ void k(float *o) {
    __shared__ float s[256]; s[threadIdx.x] = o[threadIdx.x]; __syncthreads(); o[threadIdx.x] = s[threadIdx.x ^ 1];
}\n";

#[test]
fn each_block_of_a_loop_is_checked() {
    for host in [
        "for (int b = 32; b <= 512; b *= 2) k<<<1, b>>>(o);",
        "int sizes[] = {64, 512}; for (int i = 0; i < 2; i++) for (int r = 0; r < 1000; r++) k<<<1, sizes[i]>>>(o);",
    ] {
        let report = check(&[("a.cu", &format!("{SMALL_TILE}void go(float *o) {{ {host} }}"))]);
        assert!(rules(&report).contains(&"out-of-bounds") && gaps(&report).is_empty(), "{host}: {report}");
    }
}

#[test]
fn a_launch_that_was_not_read_counts_against_its_kernel() {
    for host in [
        "void go(float *o, int n) { for (int b = 32; b <= n; b *= 2) k<<<1, b>>>(o); }",
        "void go(float *o) { k<<<1, 32>>>(o); k<<<1, 512 @>>>(o); }",
        "void (*chosen)(float *); void pick() { chosen = k; } void go(float *o) { chosen<<<1, 512>>>(o); }",
    ] {
        assert_gaps(&format!("{SMALL_TILE}{host}"), &["k: launch not read"]);
        assert_gaps(&format!("// cudalint: block(64)\n{SMALL_TILE}{host}"), &[]);
    }
    for host in [
        "void go(float *o, int n) { k<<<1, n>>>(o); }",
        "void go(float *o) { if (false) k<<<1, 512>>>(o); }",
        "#define GO(f) f<<<1, 32>>>(o)\nvoid go(float *o) { GO(k); auto f = k; f<<<1, 64>>>(o); }",
    ] {
        assert_gaps(&format!("{SMALL_TILE}{host}"), &[]);
    }
}

#[test]
fn what_the_search_passes_over_is_named_unless_it_is_excluded() {
    let project = Project::new(&[
        ("a.cu", CLEAN),
        (".gitignore", "generated/"),
        ("generated/deep/b.cu", CONFLICT),
        (".old/c.cu", CONFLICT),
        ("d.cu.in", CONFLICT),
    ]);
    let noted = || {
        let notes = project.run(&["check", "--format", "json"]).json()["notes"].take();
        notes.as_array().unwrap().iter().map(|note| note["file"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(noted(), [".old/c.cu", "generated/deep/b.cu", "d.cu.in"]);
    assert_eq!(concise(&project, &["--min-understood", "100"]).status, 0);
    project.write("cudalint.toml", "exclude = [\"generated/\", \"*.in\"]");
    assert_eq!(noted(), [".old/c.cu"]);
}

#[test]
fn cutlass_is_found_in_a_python_environment_or_one_line_says_how_to_get_it() {
    let code = format!("#include <cute/made_up.hpp>\n{}", CONFLICT.replace("[32][32]", "[32][PITCH]"));
    let project = Project::new(&[("a.cu", &code)]);
    let environment = Project::new(&[(
        "lib/python3.12/site-packages/cutlass_library/source/include/cute/made_up.hpp",
        "#define PITCH 32",
    )]);
    assert_eq!(concise(&project, &[]).stderr.matches("pip install nvidia-cutlass").count(), 1);
    let output = run(
        command(project.path(), &["check", "--format", "concise"]).env("VIRTUAL_ENV", environment.path())
    );
    assert_eq!(findings(&output), ["a.cu:6 bank-conflict"]);
}

#[test]
fn a_function_that_is_not_seen_may_have_raised_a_kernels_limit() {
    let kernel = "__global__ void k(float *o) { extern __shared__ float s[]; s[threadIdx.x] = 1; o[threadIdx.x] = s[threadIdx.x]; }";
    for (call, is_error) in [("raise_limit((void *)k, 65536)", false), ("cudaFuncSetCacheConfig(k, 0)", true)]
    {
        let report =
            check(&[("a.cu", &format!("{kernel} void go(float *o) {{ {call}; k<<<1, 256, 65536>>>(o); }}"))]);
        assert_eq!(rules(&report).contains(&"shared-limit"), is_error, "{call}");
    }
}
