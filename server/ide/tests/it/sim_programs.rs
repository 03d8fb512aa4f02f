//! The simulator with no options: what it takes from the host code, and what it assumes.

use ide::simulate::{Input, Request, Series, simulate_file};
use sim::{Extent, Limits, Sample};

use crate::support::{analyse, on_large_stack};

pub fn with<T: Send>(code: &str, request: &Request, look: impl FnOnce(&Series) -> T + Send) -> T {
    let analysed = analyse(code);
    on_large_stack(|| look(&simulate_file(&analysed, request, &|_, _, _| true).unwrap()))
}

pub fn outcome(code: &str) -> String {
    with(code, &Request::patient(), |series| series.outcome())
}

/// The title and the notes of each place that launches, then the hazards, the doubts and the outcome.
fn story(code: &str, request: &Request) -> String {
    with(code, request, |series| {
        let sections = series.sections().into_iter().flat_map(|it| [vec![it.title()], it.notes()].concat());
        let found = |kind: &str, all: Vec<&lint::Diagnostic>| {
            Vec::from_iter(all.iter().map(|it| format!("{kind} {}: {}", it.rule, it.message)))
        };
        let lines = sections.chain(found("hazard", series.hazards())).chain(found("doubt", series.doubts()));
        Vec::from_iter(lines.chain(series.failure().map(|it| it.1)).chain([series.outcome()])).join("\n")
    })
}

/// The story has these phrases in order, and ends with the last.
#[track_caller]
fn tells_under(request: &Request, code: &str, phrases: &[&str]) {
    let story = story(code, request);
    let rest = phrases.iter().try_fold(&*story, |rest, phrase| Some(rest.split_once(phrase)?.1));
    assert!(rest == Some(""), "{story}");
}

#[track_caller]
fn tells(code: &str, phrases: &[&str]) {
    tells_under(&Request::patient(), code, phrases);
}

const CLEAN: &str = "saw no hazard";
const ONE_DOUBT: &str = "saw 1 hazard that may come only from what it assumed";

#[test]
fn an_assumed_block_fits_the_arrays() {
    let transpose = "__global__ void k(float* out, const float* in) {
        __shared__ float tile[32][33];
        tile[threadIdx.y][threadIdx.x] = in[threadIdx.y * 32 + threadIdx.x];
        __syncthreads();
        out[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y]; }";
    tells(transpose, &["k<<<1, 32x32>>>", "assuming a block of 32x32 threads", CLEAN]);
    let reverse = "__global__ void k(int* io) {
        __shared__ int s[96]; s[threadIdx.x] = io[threadIdx.x]; __syncthreads(); io[threadIdx.x] = s[95 - threadIdx.x]; }";
    tells(reverse, &["k<<<1, 96>>>", CLEAN]);
    tells("__global__ void k(int* io) { io[blockIdx.x] += 1; }", &["k<<<1, 1>>>", CLEAN]);
}

#[test]
fn a_hazard_under_every_shape_is_the_kernels_own() {
    let unordered = "__global__ void k(int* io) {
        __shared__ int s[1024]; s[threadIdx.x] = io[threadIdx.x]; io[threadIdx.x] = s[blockDim.x - 1 - threadIdx.x]; }";
    tells(unordered, &["hazard shared-race", "saw 1 hazard"]);
}

#[test]
fn a_hazard_of_an_assumed_number_is_shown_once_and_fails_nothing() {
    let strided = "__global__ void k(int* io, int stride) {
        __shared__ int s[128];
        s[threadIdx.x * stride] = 1;
        __syncthreads();
        io[threadIdx.x] = s[threadIdx.x * stride]; }
        void f(int* io) { k<<<1, 32>>>(io, unseen()); }";
    tells(strided, &["doubt out-of-bounds", "may come only from assuming ", ONE_DOUBT]);
    assert!(with(strided, &Request::patient(), |series| !series.has_findings() && series.failure().is_none()));
    tells(&strided.replace("unseen()", "8"), &["hazard out-of-bounds", "saw 2 hazards"]);
}

#[test]
fn a_hazard_of_assumed_data_is_in_doubt_until_the_data_is_given() {
    let scatter = "__global__ void k(int* out, const int* to) { out[to[threadIdx.x]] = threadIdx.x; }
        void f(int* out, int* to) { k<<<1, 64>>>(out, to); }";
    tells(scatter, &["assuming zeros in `to`", "doubt global-race", ONE_DOUBT]);
    let filled = |fill: &str| Request { fill: Some(fill.into()), ..Request::patient() };
    tells_under(&filled("i"), scatter, &[CLEAN]);
    tells_under(&filled("i / 2"), scatter, &["hazard global-race", "saw 1 hazard"]);
}

#[test]
fn data_that_only_passes_through_a_pipeline_casts_no_doubt_on_its_race() {
    let ring = include_str!("../../../../tests/corpus/async-hazards/stage_released_before_reading.cu");
    tells(ring, &["hazard async-race", "saw 1 hazard"]);
}

#[test]
fn a_stop_names_the_assumption_that_may_cause_it() {
    let code =
        |body| format!("__global__ void k(int* io) {{ {body} }} void f(int* io) {{ k<<<1, 1>>>(io); }}");
    let unknown = "cannot tell whether there is a hazard";
    tells(
        &code("*io = 5 / (io[1] * io[0] * (io[0] - 1));"),
        &["divided by zero; this may come only from assuming zeros in `io`\n", unknown],
    );
    tells(&code("*io = io[1] / threadIdx.x;"), &["divided by zero\n", unknown]);
    // Other filler gets past this one.
    tells(&code("*io = 5 / io[1];"), &["assuming `i % 61 + 1` in `io`", CLEAN]);
}

#[test]
fn a_large_grid_is_sampled_with_its_last_block() {
    let code = "__global__ void k(int* io) { __shared__ int s[4]; s[blockIdx.x == gridDim.x - 1 ? *io + 4 : 0] = 1; }
        void f(int* io) { k<<<dim3(2000000000, 9), 1>>>(io); }";
    let request = |extent| Request {
        fill: Some("0".into()),
        limits: Limits { extent, ..Limits::default() },
        ..Request::default()
    };
    tells_under(
        &request(Extent::Sample(Sample::of(6))),
        code,
        &["of block (1999999999,8,0)", "ran 6 of 18,000,000,000 blocks and saw 1 hazard"],
    );
    tells_under(&request(Extent::Work(20_000)), code, &["of 18,000,000,000 blocks and saw 1 hazard"]);
    let sound = code.replace("+ 4", "+ 3");
    tells_under(
        &request(Extent::Work(20_000)),
        &sound,
        &["saw no hazard in that sample, but cannot tell for the rest"],
    );
    assert!(!with(&sound, &request(Extent::Work(20_000)), |series| series.is_complete()));
}

const ADD: &str = "__global__ void add(int* io, int n) { int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) io[i] += i; }";

/// The first integers of a buffer after all launches.
fn left_in(name: &str, code: &str) -> Vec<i32> {
    let buffers = with(code, &Request::patient(), |series| series.buffers(1 << 20).unwrap());
    let (_, array) = buffers.iter().find(|buffer| buffer.0 == name).unwrap();
    array.bytes.chunks(4).take(4).map(|bytes| i32::from_le_bytes(bytes.try_into().unwrap())).collect()
}

#[test]
fn buffers_have_the_sizes_that_the_host_gives_them() {
    let code = |n| {
        format!("{ADD} int main() {{ int* d; cudaMalloc(&d, 100 * sizeof(int)); add<<<1, 128>>>(d, {n}); }}")
    };
    tells(&code(100), &[CLEAN]);
    tells(
        &code(101),
        &["hazard out-of-bounds: thread (100,0,0) ", "`io[100]`, outside the 400 bytes", "saw 1 hazard"],
    );
}

#[test]
fn open_numbers_meet_the_conditions_and_follow_an_argument() {
    let code = format!(
        "{ADD} void f(int n) {{ int* d; cudaMalloc(&d, n * 4); if (n >= 5000) add<<<(n + 255) / 256, 256>>>(d, n); }}"
    );
    tells(&code, &["add<<<20, 256>>>", "assuming `n` = 5000", CLEAN]);
    let inputs = vec![("n".into(), Input::Expression("10000".into()))];
    tells_under(&Request { inputs, ..Request::patient() }, &code, &["add<<<40, 256>>>", CLEAN]);
    let with_default = "int main(int argc, char** argv) { int n = 700; if (argc > 1) n = atoi(argv[1]);
        int* d; cudaMalloc(&d, n * 4); add<<<(n + 255) / 256, 256>>>(d, n); }";
    tells(&format!("{ADD} {with_default}"), &["add<<<3, 256>>>", CLEAN]);
}

#[test]
fn launches_copies_and_memsets_happen_in_order() {
    let code = format!(
        "{ADD} __global__ void twice(int* out, const int* in) {{ out[threadIdx.x] = 2 * in[threadIdx.x]; }}
        int main() {{ int *a, *b, *c; cudaMalloc(&a, 16); cudaMalloc(&b, 16); cudaMalloc(&c, 16);
            cudaMemset(a, 0, 16); add<<<1, 4>>>(a, 4); add<<<1, 4>>>(a, 3);
            cudaMemcpy(b, a, 16, cudaMemcpyDeviceToDevice); cudaMemset(b + 1, 0, 4); twice<<<1, 4>>>(c, b); }}"
    );
    assert_eq!((left_in("a", &code), left_in("c", &code)), (vec![0, 2, 4, 3], vec![0, 0, 8, 6]));
    tells(&code, &["ran 3 launches, with 3 blocks, and saw no hazard"]);
}

#[test]
fn what_an_earlier_launch_wrote_is_not_in_doubt() {
    let code = "__global__ void plan(int* to) { to[threadIdx.x] = threadIdx.x / 2; }
        __global__ void scatter(int* out, const int* to) { out[to[threadIdx.x]] = threadIdx.x; }
        int main() { int *to, *out; cudaMalloc(&to, 256); cudaMalloc(&out, 256); plan<<<1, 64>>>(to); scatter<<<1, 64>>>(out, to); }";
    tells(code, &["hazard global-race", "saw 1 hazard"]);
    tells(&code.replace(" / 2", ""), &[CLEAN]);
}

#[test]
fn launches_in_opposite_branches_do_not_see_each_other() {
    let code = format!(
        "{ADD} void f(bool one) {{ int* a; cudaMalloc(&a, 16); cudaMemset(a, 0, 16); if (one) add<<<1, 4>>>(a, 4); else add<<<1, 4>>>(a, 2); }}"
    );
    assert_eq!((left_in("io", &code), left_in("io.2", &code)), (vec![0, 1, 2, 3], vec![0, 1, 0, 0]));
}

#[test]
fn pointers_that_the_host_stores_in_a_buffer_lead_to_their_buffers() {
    let code = "struct List { int tag; int* items; };
        __global__ void k(List* list) { list->items[threadIdx.x] = 7; }
        int main() { List* list; cudaMallocManaged(&list, sizeof(List)); cudaMalloc(&list->items, 16); k<<<1, 4>>>(list); }";
    assert_eq!(left_in("list[0].items", code), [7; 4]);
    tells(code, &[CLEAN]);
}

#[test]
fn memory_that_the_gpu_cannot_reach_is_a_hazard() {
    let code = |made: &str| format!("{ADD} int main() {{ int* d; {made} add<<<1, 4>>>(d, 4); }}");
    tells(&code("d = (int*)malloc(16);"), &["hazard address-space", "the host's memory", "saw 1 hazard"]);
    tells(&code("cudaMalloc(&d, 16); cudaFree(d);"), &["hazard invalid-copy", "has freed", "saw 1 hazard"]);
    tells(&code("cudaMallocHost(&d, 16);"), &[CLEAN]);
}

#[test]
fn a_refused_launch_does_not_keep_the_next_from_running() {
    let code = format!("{ADD} void f(int* d) {{ add<<<1, 2048>>>(d, 4); add<<<2, 4>>>(d, 4); }}");
    tells(
        &code,
        &[
            "a GPU refuses this launch",
            "ran 1 of 2 launches, with 2 blocks, and cannot tell whether there is a hazard",
        ],
    );
}

#[test]
fn an_exchange_may_set_a_word_first_but_a_sum_may_not() {
    let code = |statement: &str| {
        format!(
            "__global__ void k(int* out) {{ __shared__ int flag; {statement} }}
            void run(int* out) {{ k<<<1, 1>>>(out); }}"
        )
    };
    tells(&code("atomicExch(&flag, 0); *out = flag;"), &[CLEAN]);
    tells(&code("atomicAdd(&flag, 1); *out = flag;"), &["uninitialized-shared", "saw 1 hazard"]);
}

#[test]
fn what_one_trip_of_a_host_loop_leaves_is_in_doubt() {
    let code = |last: &str| {
        format!(
            "__global__ void number(int* at, int first) {{ at[first + threadIdx.x] = first + threadIdx.x; }}
            __global__ void scatter(const int* at, int* out) {{ out[at[threadIdx.x]] = threadIdx.x; }}
            void run(int parts) {{
                int *at, *out;
                cudaMalloc(&at, 512); cudaMalloc(&out, 512); cudaMemset(at, 0, 512);
                for (int part = 0; part < parts; part++) number<<<1, 32>>>(at, part * 32);
                {last}
            }}"
        )
    };
    tells(&code(""), &["saw no hazard in the first trip of the host's loop"]);
    tells(&code("scatter<<<1, 128>>>(at, out);"), &[ONE_DOUBT]);
}

#[test]
fn a_tensor_has_the_size_of_each_type_that_it_is_dispatched_on() {
    let code = "#include <torch/extension.h>
        template <class T> __global__ void k(T* y, long n) { if (threadIdx.x < n) y[n - 1 - threadIdx.x] = 1; }
        void run(torch::Tensor y) {
            long n = y.numel();
            AT_DISPATCH_FLOATING_TYPES(y.scalar_type(), \"k\", [&] { k<<<1, 32>>>(y.data_ptr<scalar_t>(), n); });
        }";
    tells(code, &["k<float>", "k<double>", CLEAN]);
}
