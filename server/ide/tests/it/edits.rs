//! An analysis around an edit must say what one of the whole file would.

use std::path::Path;
use std::sync::atomic::AtomicBool;

use ide::{Analysed, Reuse, Workspace};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::on_large_stack;

const CODE: &str = "\
#if 1
#define ROW 32
struct Cell { float value; __device__ float twice() const { return 2 * value; } };
__device__ Cell operator+(Cell a, Cell b) { return {a.value + b.value}; }
__host__ __device__ int threads() { return 32; }
__device__ float read(const float *from, int at) { return from[at * ROW]; }
__device__ float spare(int n) { float a[40]; for (int i = 0; i < n; ++i) a[i] = i; return a[n / 2]; }
__device__ float *lost() { float here = 1; return &here; }
__global__ void column(float *out) {
    __shared__ float tile[32 * ROW];
    for (int i = threadIdx.x; i < 32 * ROW; i += 32) tile[i] = out[i];
    __syncthreads();
    out[threadIdx.x] = read(tile, threadIdx.x);
}
template <int N> __global__ void ramp(Cell *cells, int n) {
    float values[N];
    for (int i = 0; i < n; ++i) values[i] = (cells[i] + cells[0]).twice();
    cells[threadIdx.x * 8].value = values[n / 2];
}
template __global__ void ramp<64>(Cell *, int);
__global__ void last(int *out) {
    __shared__ int slots[ROW];
    slots[threadIdx.x] = __LINE__;
    out[0] = slots[0] +;
}
template <int N> void run(Cell *cells) { ramp<N><<<1, 64>>>(cells, 7); }
void launch(float *out, Cell *cells) {
    column<<<1, threads()>>>(out);
    run<40>(cells), run<48>(cells);
    last<<<1, 64>>>((int *)out);
}
";

#[track_caller]
fn assert_alike(around: &Analysed, whole: &Analysed) {
    let titles = |analysed: &Analysed| Vec::from_iter(analysed.instances().map(ide::Instance::title));
    assert_eq!(titles(around), titles(whole));
    let [mut around, mut whole] = [around, whole].map(Analysed::check);
    assert_eq!(around.diagnostics, whole.diagnostics);
    assert_eq!(format!("{:?}", around.kernels), format!("{:?}", whole.kernels));
    assert_eq!(around.gaps, whole.gaps);
    around.problems.sort_by_key(|problem| problem.span);
    whole.problems.sort_by_key(|problem| problem.span);
    assert_eq!((around.problems, around.functions), (whole.problems, whole.functions));
}

/// Gives whether the edit could be analysed on its own.
#[track_caller]
fn agrees(edited: &str) -> bool {
    analyse_around(CODE, edited).is_some()
}

#[track_caller]
fn analyse_around(code: &str, edited: &str) -> Option<Analysed> {
    let (workspace, path) = (Workspace::default().reusing(Reuse::Everything), Path::new("/snippet/test.cu"));
    let (around, whole) = on_large_stack(|| {
        workspace.sources.set_buffer(path, code.to_owned());
        let before = workspace.analyse(path).unwrap();
        workspace.sources.set_buffer(path, edited.to_owned());
        (workspace.analyse_edit(&before, &AtomicBool::new(false)), workspace.analyse(path).unwrap())
    });
    around.inspect(|around| assert_alike(around, &whole))
}

#[test]
fn an_edit_in_one_device_function_is_analysed_on_its_own() {
    for (old, new) in [
        ("tile[i] = out[i]", "tile[i] = out[i * 8]"),
        ("__syncthreads();", ""),
        ("from[at * ROW]", "from[at]"),
        ("read(tile, threadIdx.x)", "0"),
        ("read(tile, threadIdx.x)", "spare(out[0])"),
        ("read(tile, threadIdx.x)", "read(tile, "),
        ("values[n / 2]", "values[0] + missing"),
        ("return &here", "return nullptr"),
        ("a[n / 2]", "a[0]"),
        ("slots[0] +;", "slots[0];\n\n"),
        ("__global__ void column", "/* A comment. */ __global__ void column"),
        ("out);\n}\n", "out);\n}\n#endif\n"),
        ("last<<<1, 64", "last<<<1, /* threads */ 64"),
        ("cells[threadIdx.x * 8]", "/* cudalint: allow(uncoalesced-access) */ cells[threadIdx.x * 8]"),
    ] {
        assert!(agrees(&CODE.replacen(old, new, 1)), "{new}");
    }
}

const HOST: &str = "\
__device__ int counter;
constexpr int pitch() { return 32; }
template <int N> constexpr __device__ int half_of() { return N / 2; }
template <class T> __host__ __device__ T twice(T x) { return x + x; }
inline int unmarked() { return counter; }
namespace a { struct Cell { float x; }; }
namespace b { struct Cell { float x, y[7]; }; }
template <int N> __device__ float *lost() { float here[N]; return here; }
template <int N> __global__ void column(float *out) {
    __shared__ float tile[32][pitch()];
    tile[threadIdx.x][0] = *lost<N>();
    out[threadIdx.x] = tile[threadIdx.x][half_of<N>()];
}
template <class C> __global__ void clear(C *cells) { cells[threadIdx.x].x = 0; }
template <class F> __global__ void each(F f) { f(threadIdx.x); }
__global__ void fill(int *out, int n) { out[threadIdx.x * n] = 1; }
__global__ void count(int *out) { *out = unmarked(); }
int threads() { return 32; }
void first(float *out) {
    column<4><<<1, threads()>>>(out);
    column<8><<<1, 16>>>(out);
    clear<<<1, 32>>>((a::Cell *)out);
    each<<<1, 32>>>([=] __device__ (int t) { out[t] = 0; });
}
int main() {
    int *data, host[8];
    cudaMalloc(&data, 128);
    fill<<<1, 32>>>(data, 1);
    count<<<1, 1>>>(data);
    cudaMemcpy(host, data, 32, cudaMemcpyDeviceToHost);
    return unmarked();
}
";

#[test]
fn an_edit_in_host_code_lowers_only_the_kernels_whose_launches_it_changes() {
    // The three others have arguments that are no numbers, or share a function with the host.
    for (old, new, lowered) in [
        ("int *data,", "int more = twice(3), *data,", ""),
        ("host, data, 32", "host, data, 64", ""),
        ("return unmarked();", "return unmarked() + counter;", ""),
        ("(a::Cell", "(b::Cell", ""),
        ("out[t] = 0", "out[t * 16] = 0", ""),
        ("data, 1)", "data, 16)", "fill"),
        ("&data, 128", "&data, 64", "fill"),
        ("fill<<<", "int mo fill<<<", "fill"),
        ("threads() { return 32", "threads() { return 2048", "column<4> column<8>"),
        ("column<8><<<", "column<6><<<", "column<4> column<6>"),
        ("column<8><<<", "in column<8><<<", "column<4>"),
    ] {
        let around = analyse_around(HOST, &HOST.replacen(old, new, 1)).expect(new);
        let program = &around.units[0].program;
        let titles = program.kernels.iter().map(|kernel| program.functions[kernel.function].short_title());
        let titles: Vec<_> = titles.filter(|it| it.starts_with("fill") || it.starts_with("column")).collect();
        assert_eq!(titles.join(" "), lowered, "{new}");
    }
    for (old, new) in [("pitch() { return 32", "pitch() { return 33"), ("return counter", "return 0")] {
        assert!(analyse_around(HOST, &HOST.replacen(old, new, 1)).is_none(), "{new}");
    }
}

#[test]
fn an_edit_that_reaches_further_is_not() {
    for (old, new) in [
        ("return 32;", "return 64;"),
        ("2 * value", "3 * value"),
        ("a.value + b", "a.value - b"),
        ("void column(float", "void column(const float"),
        ("__syncthreads();", "\n#undef ROW\n#define ROW 64\n"),
        ("__syncthreads();", "\n"),
        ("__syncthreads();", "/*"),
        ("__global__ void column", "/* cudalint: block(64) */ __global__ void column"),
    ] {
        assert!(!agrees(&CODE.replacen(old, new, 1)), "{new}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn so_it_is_with_any_edit(at in 0..CODE.len(), removed in 0..12usize, typed in "[ 1;({}a]{0,2}|/\\*\\*/") {
        agrees(&[&CODE[..at], &typed, &CODE[(at + removed).min(CODE.len())..]].concat());
    }

    #[test]
    fn so_it_is_with_any_edit_in_host_code(at in HOST.find("int threads").unwrap()..HOST.len(), removed in 0..12usize, typed in "[ 12;(a]{0,2}") {
        analyse_around(HOST, &[&HOST[..at], &typed, &HOST[(at + removed).min(HOST.len())..]].concat());
    }
}

/// With a library's header in it, the file's first lowering is kept, and serves one edit after another.
fn agrees_when_kept(edits: &[String]) -> bool {
    let (workspace, path) = (Workspace::default().editing(), Path::new("/snippet/test.cu"));
    let library = "template <class F> __device__ auto apply(F f) { return f(threadIdx.x); }";
    workspace.sources.set_buffer(Path::new("/snippet/cute/config.hpp"), library.into());
    let set =
        |code: &str| workspace.sources.set_buffer(path, format!("#include \"cute/config.hpp\"\n{code}"));
    on_large_stack(|| {
        set(CODE);
        let before = workspace.analyse(path).unwrap();
        let agrees = |edited: &&String| {
            set(edited);
            let afresh = Workspace::default();
            afresh.sources.set_buffer(Path::new("/snippet/cute/config.hpp"), library.into());
            afresh.sources.set_buffer(path, workspace.load(path).unwrap().text.to_string());
            let around = workspace.analyse_edit(&before, &AtomicBool::new(false));
            around.inspect(|around| assert_alike(around, &afresh.analyse(path).unwrap())).is_some()
        };
        edits.iter().filter(agrees).count() == edits.len()
    })
}

#[test]
fn a_kept_lowering_serves_one_edit_after_another() {
    let edits = [
        ("values[n / 2]", "values[0] + missing"),
        ("values[n / 2]", "apply([&](int t) { return values[t]; })"),
        ("values[n / 2]", "apply([&](int t) { return values[1]; })"),
        ("tile[i] = out[i]", "tile[i] = out[i * 8]"),
        ("read(tile, threadIdx.x)", "read(tile, "),
        ("from[at * ROW]", "from[at]"),
        ("__syncthreads();", ""),
        ("read(tile, threadIdx.x)", "0"),
        ("a[n / 2]", "a[0]"),
        ("slots[0] +;", "read((float *)slots, threadIdx.x);"),
    ];
    let mut texts = edits.map(|(old, new)| CODE.replacen(old, new, 1));
    assert!(agrees_when_kept(&texts));
    texts.reverse();
    assert!(agrees_when_kept(&texts));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 30, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn so_it_does_with_any_edits(edits in prop::collection::vec((0..CODE.len(), 0..6usize, "[ 1;(a]{0,2}"), 3)) {
        let edited = |(at, removed, typed): (usize, usize, String)| [&CODE[..at], &typed, &CODE[(at + removed).min(CODE.len())..]].concat();
        agrees_when_kept(&Vec::from_iter(edits.into_iter().map(edited)));
    }
}
