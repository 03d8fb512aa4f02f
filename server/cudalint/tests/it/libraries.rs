//! Code that is written on a template library, here a small one that lies where CuTe would.

use crate::support::Project;

const LIBRARY: &str = "
namespace cute {
template <auto v> struct C { __host__ __device__ constexpr operator decltype(v)() const { return v; } };
template <class... T> struct tuple {};
template <class Shape, class Stride> struct Layout {};
template <class L> struct Tensor { float* first; };
template <auto a, auto b> __device__ constexpr C<a * b> operator*(C<a>, C<b>) { return {}; }
template <auto n> __device__ constexpr C<n> after_barrier(int) { __syncthreads(); return {}; }
template <class Shape, class Stride> __device__ float& at(Tensor<Layout<Shape, Stride>> const& tensor, int i) {
    return tensor.first[i * (Stride{} * C<1>{})];
}
template <class L> __device__ void fill(Tensor<L> const& tensor, float value) { at(tensor, threadIdx.x) = value; }
__device__ float* swizzled(float* element) {
    unsigned long address = (unsigned long)element;
    return (float*)(address ^ (address >> 5 & 124));
}
}";

fn check(body: &str) -> serde_json::Value {
    let kernel = format!(
        "#include <cute/config.hpp>
using namespace cute;
__global__ void k(float* out) {{
    __shared__ alignas(4096) float tile[1024];
{body}
}}
void run(float* out) {{ k<<<1, 32>>>(out); }}"
    );
    let project = Project::new(&[("include/cute/config.hpp", LIBRARY), ("k.cu", &kernel)]);
    project.run(&["check", "k.cu", "-Iinclude", "--format", "json"]).json()
}

#[test]
fn a_finding_lands_on_the_line_that_calls_the_library() {
    let output = check(
        "fill(Tensor<Layout<C<32>, C<32>>>{tile}, 1.0f);
        after_barrier<1>(0);
        out[threadIdx.x] = tile[0];",
    );
    let [found] = &output["diagnostics"].as_array().unwrap()[..] else { panic!("{output}") };
    assert_eq!(
        (&found["rule"], &found["file"], &found["line"]),
        (&"bank-conflict".into(), &"k.cu".into(), &5.into())
    );
    assert_eq!(output["summary"]["complete"], 1);
}

#[test]
fn a_swizzled_pointer_stays_in_its_array() {
    let output = check(
        "*swizzled(&tile[threadIdx.x * 32]) = 1.0f;
        __syncthreads();
        out[threadIdx.x] = tile[0];",
    );
    assert_eq!(output["diagnostics"], serde_json::json!([]));
    assert_eq!(output["summary"]["complete"], 1);
}

#[test]
fn a_layout_is_named_as_cute_prints_it() {
    let output = check("missing(Layout<tuple<C<8>, int>, tuple<C<1>, C<8>>>{}.member);");
    assert!(output["partial_kernels"].to_string().contains("`(_8,int):(_1,_8)` has no member"), "{output}");
}

#[test]
fn an_instance_is_chosen_by_the_name_that_it_is_shown_with() {
    let code = "#include <cute/config.hpp>
        using namespace cute;
        template <class L> __global__ void k(float* out) { fill(Tensor<L>{out}, 1.0f); }
        void run(float* out) { k<Layout<C<32>, C<1>>><<<1, 32>>>(out); k<Layout<C<32>, C<2>>><<<1, 32>>>(out); }";
    // A submodule, in a folder of no usual name.
    let files =
        [("deps/nv/.git", "gitdir: elsewhere"), ("deps/nv/include/cute/config.hpp", LIBRARY), ("k.cu", code)];
    let project = Project::new(&files);
    for command in ["explain", "sim"] {
        let output = project.run(&[command, "k.cu", "--kernel", "k<_32:_2>"]);
        assert_eq!((output.status, &*output.stderr), (0, ""));
        assert!(
            output.stdout.contains("k<_32:_2>") && !output.stdout.contains("_32:_1"),
            "{}",
            output.stdout
        );
    }
}

#[test]
fn each_missing_library_gets_one_line_that_says_how_to_get_it() {
    let code = "#include <cute/made_up.hpp>\n#include <cutlass/made_up.h>\n#include \"kittens.cuh\"\n__global__ void k() {}";
    let stderr = Project::new(&[("a.cu", code), ("b.cu", code)]).run(&["check"]).stderr;
    for library in ["CUTLASS's", "ThunderKittens'"] {
        assert_eq!(stderr.matches(&format!("{library} headers were not found; run ")).count(), 1, "{stderr}");
    }
}

#[test]
fn a_copy_of_a_library_counts_only_as_far_as_the_project_uses_it() {
    let kernels = "template <class T> __global__ void used(T* out) { *out = missing(); }
        template <class T> __global__ void idle(T* out) { *out = T::made(); }";
    let own = "#include <cutlass/cutlass.h>\nvoid run(int* out) { used<<<1, 32>>>(out); }";
    let example = "__global__ void example(int* out) { *out = 1; }";
    // Where the headers are, another file, the copy, and whether that file is the project's own.
    for (top, other, copy, is_own) in [
        ("3rd/cutlass", "3rd/cutlass/examples/a.cu", "3rd/cutlass", false),
        ("deps/nv", "deps/nv/tools/util/include/cutlass/a.cu", "deps/nv", false),
        ("csrc", "csrc/a.cu", "csrc/include/cutlass", true),
    ] {
        let (header, include) = (format!("{top}/include/cutlass/cutlass.h"), format!("-I{top}/include"));
        let project = Project::new(&[(&header, kernels), (other, example), ("k.cu", own)]);
        let check =
            |paths: &[&str]| project.run(&[&["check", &include, "--format", "json"], paths].concat()).json();

        let output = check(&["."]);
        assert_eq!(output["summary"]["kernels"], 1 + u64::from(is_own), "{output}");
        assert_eq!(output["partial_kernels"][0]["name"], "used");
        let [note] = &output["notes"].as_array().unwrap()[..] else { panic!("{output}") };
        assert!(note["message"].as_str().unwrap().starts_with(&format!("`{copy}` is a copy of CUTLASS")));

        let output = check(&[".", copy]);
        assert_eq!((&output["summary"]["kernels"], &output["notes"]), (&3.into(), &serde_json::json!([])));
        let output = check(&[&format!("{copy}/{}", if is_own { "." } else { "include" })]);
        assert_eq!(output["summary"]["kernels"], 2, "{output}");
    }
}
