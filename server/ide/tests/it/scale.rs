//! Long files, many instances, and code that never ends.

use crate::support::{analyse, check};

const TRANSPOSE: &str = "
__global__ void transposeN(float *out) {
    __shared__ float tile[32][32];
    tile[threadIdx.y][threadIdx.x] = out[threadIdx.x];
    __syncthreads();
    out[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
    //< bank-conflict: 32-way
}
void runN(float *out) { transposeN<<<1, dim3(32, 32)>>>(out); }
";

fn transposes(count: usize) -> String {
    (0..count).map(|number| TRANSPOSE.replace('N', &number.to_string())).collect()
}

#[test]
fn a_long_file_has_the_findings_of_its_parts() {
    check(&transposes(80));
}

fn instances(count: usize, statements: usize) -> (usize, usize) {
    let body = "out[threadIdx.x] += N;".repeat(statements);
    let launches: String = (0..count).map(|n| format!("add<{n}><<<1, 32>>>(out);")).collect();
    let code = format!(
        "template <int N> __global__ void add(int *out) {{ {body} }} void f(int *out) {{ {launches} }}"
    );
    let kernel = analyse(&code).check().kernels.remove(0);
    (kernel.instances, kernel.left_out)
}

#[test]
fn every_instance_of_a_small_kernel_is_analysed() {
    assert_eq!(instances(40, 1), (40, 0));
}

#[test]
fn the_instances_that_are_left_out_are_counted() {
    let (analysed, left_out) = instances(40, 200);
    assert!(analysed > 0 && left_out > 0);
    assert_eq!(analysed + left_out, 40);
}

#[test]
fn constant_expressions_that_never_end_leave_the_short_ones_their_value() {
    let endless: String =
        (0..6).map(|n| format!("constexpr int v{n} = spin({n}); out[{n}] = v{n};")).collect();
    let analysed = analyse(&format!(
        "constexpr __device__ int spin(int n) {{ for (;;) ++n; return n; }}
        constexpr __device__ int twice(int n) {{ int m = 0; while (n--) m += 2; return m; }}
        __global__ void first(int *out) {{ {endless} }}
        __global__ void second(int *out) {{ __shared__ int s[twice(16)]; s[threadIdx.x] = 1; *out = s[0]; }}"
    ));
    let kernels = analysed.check().kernels;
    assert!(kernels[1].gaps.is_empty(), "{kernels:#?}");
}

#[test]
fn a_class_that_holds_itself_is_not_understood() {
    for types in [
        "struct S { S s[2]; int x = 1; };",
        "struct S { int x; struct { S s; }; };",
        "struct S; struct Base { S s; }; struct S : Base { int x; };",
        "struct S { S *s = new S{}, *x = new S{}; };",
    ] {
        let kernel = "__global__ void k(S *out) { S a = {1, 2}, b = {}, c = a; b = c; *out = b; }";
        let checked = analyse(&format!("{types} {kernel}")).check();
        assert!(checked.diagnostics.is_empty() && !checked.kernels[0].gaps.is_empty(), "{types}");
    }
}
