//! Small programs with known findings, for the tests of everything around the analysis.

use crate::support::{Output, Project};

/// A `bank-conflict` on line 5.
pub const CONFLICT: &str = "\
__global__ void flip(float *out) {
    __shared__ float tile[32][32];
    tile[threadIdx.y][threadIdx.x] = threadIdx.x;
    __syncthreads();
    out[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}
void launch_flip(float *out) { flip<<<1, dim3(32, 32)>>>(out); }
";

/// A `local-memory` of 128 bytes on line 2.
pub const LOCAL: &str = "\
__global__ void pick(double *out, int n) {
    double kept[16];
    for (int i = 0; i < 16; ++i) kept[i] = out[i * 32 + threadIdx.x];
    out[threadIdx.x] = kept[n];
}
void launch_pick(double *out, int n) { pick<<<1, 32>>>(out, n); }
";

/// A `shared-race`, which is an error.
pub const RACE: &str = "\
__global__ void reverse(float *data) {
    __shared__ float staged[64];
    staged[threadIdx.x] = data[threadIdx.x];
    data[threadIdx.x] = staged[63 - threadIdx.x];
}
void launch_reverse(float *data) { reverse<<<1, 64>>>(data); }
";

pub const CLEAN: &str = "__global__ void twice(float *data) { data[threadIdx.x] *= 2.0f; }\n";

/// Understood in part.
pub const OPAQUE: &str = "__global__ void foreign(float *data) { library::transform(data); }\n";

pub const NONE: [&str; 0] = [];

pub fn concise(project: &Project, arguments: &[&str]) -> Output {
    project.run(&[&["check", "--format", "concise"], arguments].concat())
}

/// Checks that a run could not do its job, and that it says each of `parts`.
#[track_caller]
pub fn assert_refused(output: &Output, parts: &[&str]) {
    assert_eq!(output.status, 2, "{}{}", output.stdout, output.stderr);
    for part in parts {
        assert!(output.stderr.contains(part), "no `{part}` in: {}", output.stderr);
    }
}

/// `a.cu:5 bank-conflict` for each finding of `--format concise`.
#[track_caller]
pub fn findings(output: &Output) -> Vec<String> {
    let finding = |line: &str| {
        let (place, rest) = line.split_once(": ")?;
        let rule = rest.split_once('[')?.1.split_once(']')?.0;
        Some(format!("{} {rule}", place.rsplit_once(':')?.0))
    };
    assert!(output.stdout.contains(" in "), "no summary: {}", output.stderr);
    output.stdout.lines().filter_map(finding).collect()
}
