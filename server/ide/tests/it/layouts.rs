//! CuTe's layouts in names, in hover and in advice. Most tests use a small library that lies where CuTe would.

use std::path::Path;
use std::sync::atomic::AtomicBool;

use ide::Workspace;
use ide::editor::{Analysis, View};
use lint::Diagnostic;
use proptest::prelude::*;

use crate::support::{analyse, on, on_large_stack};

const LIBRARY: &str = "
namespace cute {
template <auto v> struct C { __host__ __device__ constexpr operator int() const { return v; } };
template <class A, class B> struct tuple { A a; B b; };
template <class Shape, class Stride> struct Layout {
    Shape shape; Stride stride;
    __device__ int operator()(int i, int j) const { return i * stride.a + j * stride.b; }
};
template <int B, int M, int S> struct Swizzle {};
template <class Outer, class Offset, class Inner> struct ComposedLayout;
template <int B, int M, int S, class Inner> struct ComposedLayout<Swizzle<B, M, S>, C<0>, Inner> {
    __device__ int operator()(int i, int j) const { int at = Inner{}(i, j); return at ^ (at >> S & ((1 << B) - 1) << M); }
};
template <class P> struct smem_ptr {};
template <class P> struct gmem_ptr {};
template <class P> struct ViewEngine;
template <template <class> class In, class T> struct ViewEngine<In<T*>> { T* data; };
template <class T, int n> struct ArrayEngine { T data[n]; };
template <class Engine, class L> struct Tensor {
    Engine engine; L layout;
    __device__ auto& operator()(int i, int j) { return engine.data[layout(i, j)]; }
};
template <class From, class To> __device__ void copy(From& from, To& to, int i, int j) { to(i, j) = from(i, j); }
template <class A> __device__ float gemm(A& a, int i, int j) { return a(i, j); }
template <int rows, int columns, int pitch> using Rows = Layout<tuple<C<rows>, C<columns>>, tuple<C<pitch>, C<1>>>;
template <int B, int M, int S, class L> using Swizzled = ComposedLayout<Swizzle<B, M, S>, C<0>, L>;
template <class T, class L> using Shared = Tensor<ViewEngine<smem_ptr<T*>>, L>;
template <class T, class L> using Global = Tensor<ViewEngine<gmem_ptr<T*>>, L>;
template <class L, class T> __device__ Shared<T, L> make_tensor(T* first) { return {{first}}; }
template <class L> __device__ Global<float, L> make_tensor(void* first) { return {{(float*)first}}; }
template <class T> __device__ T partition_S(T whole, int at) { whole.engine.data += at; return whole; }
template <class T> __device__ T partition_A(T whole, int at) { whole.engine.data += at; return whole; }
template <class T> __device__ T local_partition(T whole, int at) { whole.engine.data += at; return whole; }
}";

const TRANSPOSE: &str = r#"#include "cute/config.hpp"
using namespace cute;
using Tile = Rows<32, 32, 32>;
template <class L> __global__ void flip(float* data, int pitch) {
    __shared__ float store[2048];
    Shared<float, L> tile{{store}};
    Global<float, Layout<tuple<int, C<32>>, tuple<int, C<1>>>> matrix;
    matrix.engine.data = data, matrix.layout.shape.a = 32, matrix.layout.stride.a = pitch;
    Tensor<ArrayEngine<float, 2>, Rows<1, 2, 2>> kept;
    copy(matrix, tile, threadIdx.y, threadIdx.x);
    __syncthreads();
    kept(0, 1) = tile(threadIdx.x, threadIdx.y);
    matrix(threadIdx.y, threadIdx.x) = kept(0, 1);
}
void run(float* data) { flip<Tile><<<1, dim3(32, 32)>>>(data, 64); }"#;

struct Opened {
    code: String,
    view: View,
}

impl Opened {
    fn new(code: &str) -> Opened {
        let workspace = Workspace::new(on("sm_90a"));
        workspace.sources.set_buffer(Path::new("/snippet/cute/config.hpp"), LIBRARY.to_owned());
        Opened::at(&workspace, Path::new("/snippet/test.cu"), code)
    }

    /// A file of the corpus, with CUTLASS's own headers.
    fn recorded(name: &str) -> Opened {
        let path = source::normalize(
            &Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/corpus/cute").join(name),
        );
        Opened::at(&Workspace::new(on("sm_90a")), &path, &std::fs::read_to_string(&path).unwrap())
    }

    fn at(workspace: &Workspace, path: &Path, code: &str) -> Opened {
        let file = workspace.sources.set_buffer(path, code.to_owned());
        let analysis =
            on_large_stack(|| Analysis::new(workspace, &file, &Default::default(), &AtomicBool::new(false)))
                .unwrap();
        assert!(
            analysis.checked.kernels.iter().all(|kernel| kernel.gaps.is_empty()),
            "{:#?}",
            analysis.checked.kernels
        );
        Opened { code: code.to_owned(), view: View::new(file, vec![analysis.into()]) }
    }

    /// The hover at the start of `part` starts with the first of `phrases`, and has the others in order.
    #[track_caller]
    fn says(&self, part: &str, phrases: &[&str]) {
        let at = self.code.find(part).unwrap() as u32;
        let hover = on_large_stack(|| self.view.hover(at)).map(|hover| hover.markdown).unwrap_or_default();
        let rest = phrases.iter().try_fold(&*hover, |rest, phrase| Some(rest.split_once(phrase)?.1));
        assert!(hover.starts_with(phrases[0]) && rest.is_some(), "{hover}");
    }

    fn conflicts(&self) -> Vec<&Diagnostic> {
        let all = self.view.findings().into_iter().map(|finding| finding.diagnostic);
        all.filter(|found| found.rule == "bank-conflict").collect()
    }
}

#[test]
fn hover_on_a_tensor_gives_its_shape_its_strides_and_its_storage() {
    let file = Opened::new(TRANSPOSE);
    file.says(
        "tile{{",
        &[
            "**Tensor in shared memory** · `float` · `(_32,_32):(_32,_1)`",
            "shape   _32  _32",
            "stride  _32  _1",
            "1,024 elements",
            "are in `store`",
        ],
    );
    file.says(
        "matrix, tile",
        &["**Tensor in global memory** · `float` · `(32,_32):(64,_1)`", "only at run time"],
    );
    file.says("kept;", &["**Tensor in registers** · `float` · `(_1,_2):(_2,_1)`"]);
    file.says("Tile =", &["**Layout** · `(_32,_32):(_32,_1)`"]);
}

#[test]
fn hover_on_a_layout_in_host_code_describes_it() {
    let host = "{ Swizzled<3, 2, 5, Tile> staged; flip<decltype(staged)>";
    let file = Opened::new(&TRANSPOSE.replace("{ flip<Tile>", host));
    for part in ["staged;", "staged)"] {
        file.says(part, &["**Layout** · `Sw<3,2,5> o (_32,_32):(_32,_1)`", "XORs bits 7-9", "into bits 2-4"]);
    }
}

#[test]
fn a_number_on_which_launches_differ_stays_open() {
    let file = Opened::new(&format!(
        "{TRANSPOSE}\nvoid other(float* data) {{ flip<Tile><<<1, dim3(32, 32)>>>(data, 96); }}"
    ));
    file.says("matrix;", &["**Tensor in global memory** · `float` · `(32,_32):(?,_1)`"]);
}

#[test]
fn hover_on_a_copy_draws_its_lanes_on_the_banks() {
    let file =
        Opened::new(&TRANSPOSE.replace("tile, threadIdx.y, threadIdx.x", "tile, threadIdx.x, threadIdx.y"));
    file.says(
        "copy(",
        &[
            "**32-way bank conflict** · shared store to `tile`",
            "Swizzle<5,0,5>",
            "lanes  0-15  [0] [0]",
            "global load",
        ],
    );
}

#[test]
fn an_instance_is_named_by_its_layout() {
    let file = Opened::new(&format!(
        "{TRANSPOSE}\nvoid other(float* data) {{ flip<Swizzled<5, 0, 5, Tile>><<<1, dim3(32, 32)>>>(data, 64); }}"
    ));
    let [found] = file.conflicts()[..] else { panic!("{:#?}", file.conflicts()) };
    assert!(found.notes.contains(&"shown for `flip<(_32,_32):(_32,_1)>`".into()), "{found:#?}");
    file.says("tile(threadIdx.x", &["**32-way", "`flip<Sw<5,0,5> o (_32,_32):(_32,_1)>`: No bank conflict"]);
}

#[test]
fn a_long_name_is_abridged_for_readers_and_whole_for_scripts() {
    let long = format!("{}int{}", "Wrapped<float, ".repeat(12), ">".repeat(12));
    let code = format!(
        "template <class A, class B> struct Wrapped {{}};
        template <class T> __global__ void k(int* out) {{ *out = 1; }}
        template __global__ void k<{long}>(int*);"
    );
    let explained = &analyse(&code).explain(None)[0];
    assert_eq!(explained.template_args, format!("<{long}>"));
    assert!(
        explained.title.len() <= ir::READABLE_NAME
            && explained.title.starts_with("k<Wrapped<float, Wrapped<")
    );
}

#[test]
fn a_conflict_names_the_swizzle_and_the_padding_that_cure_it() {
    let file = Opened::new(TRANSPOSE);
    assert_eq!(
        file.conflicts()[0].help,
        [
            "swizzle the layout of `tile` with `composition(Swizzle<5,0,5>{}, layout)`",
            "or pad the stride from 32 to 33 elements in the layout of `tile`, as `(_32,_32):(_33,_1)`; \
             that takes 128 bytes more"
        ]
    );
    let file = Opened::new(&TRANSPOSE.replace("flip<Tile>", "flip<Swizzled<2, 0, 5, Tile>>"));
    assert_eq!(
        file.conflicts()[0].help[0],
        "use `Swizzle<5,0,5>` in place of `Swizzle<2,0,5>` in the layout of `tile`"
    );
}

#[test]
fn an_operand_of_gemm_gets_its_swizzle_on_the_pointer() {
    let file = Opened::new(&TRANSPOSE.replace("tile(threadIdx.x", "gemm(tile, threadIdx.x"));
    let advice =
        "make `tile` from `make_smem_ptr(pointer, Swizzle<5,2,5>{})`, and align the tile to 4,096 bytes";
    assert!(file.conflicts()[0].help[0].starts_with(advice), "{:#?}", file.conflicts());
}

#[test]
fn advice_names_an_access_that_it_could_not_be_tried_on() {
    let file = Opened::new(
        &TRANSPOSE.replace("= kept(0, 1)", "= kept(0, 1) + tile(0, (int)data[threadIdx.x + 4096])"),
    );
    let note = "the advice was tried on every access to `tile` but that on line 13, and leaves no conflict";
    assert!(file.conflicts()[0].notes.contains(&note.into()), "{:#?}", file.conflicts());
}

#[test]
fn a_tile_of_ldmatrix_gets_its_swizzle_as_a_formula() {
    let code = r#"
        __global__ void k(const uint4* in, unsigned* out) {
            __shared__ alignas(128) __half tile[16][64];
            for (int i = threadIdx.x; i < 128; i += 32) {
                int row = i / 8, col = i % 8 * 8;
                *(uint4*)&tile[row][col] = in[i];
            }
            __syncthreads();
            unsigned a, b, c, d;
            int row = threadIdx.x % 16, col = threadIdx.x / 16 * 8;
            asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                : "=r"(a), "=r"(b), "=r"(c), "=r"(d) : "r"((unsigned)__cvta_generic_to_shared(&tile[row][col])));
            out[threadIdx.x] = a + b + c + d;
        }
        void run(const uint4* in, unsigned* out) { k<<<1, 32>>>(in, out); }"#;
    assert_eq!(
        Opened::new(code).conflicts()[0].help,
        [
            "in every access to `tile`, take column `col ^ ((row & 7) << 3)` of each row of 64 elements",
            "or pad each row of `tile` from 64 to 72 elements, which takes 256 bytes more"
        ]
    );
    for cured in [code.replace("[col]", "[col ^ ((row & 7) << 3)]"), code.replace("[64]", "[72]")] {
        assert!(Opened::new(&cured).conflicts().is_empty());
    }
}

#[test]
fn a_finding_in_a_library_s_own_kernel_is_on_the_line_that_launches_it() {
    let library = "template <int step> __global__ void spread(float* out) { out[threadIdx.x * step] = 0; }
        template <int step> struct Adapter {
            void prepare() { cudaFuncSetAttribute(spread<step>, cudaFuncAttributeMaxDynamicSharedMemorySize, 0); }
            void run(float* out) { spread<step><<<1, 64>>>(out); } };";
    let code = "#include \"cutlass/cutlass.h\"
        void f(float* out) { Adapter<1>().run(out); Adapter<32> wide; wide.prepare(); wide.run(out); }";
    let workspace = Workspace::new(on("sm_90a"));
    workspace.sources.set_buffer(Path::new("/snippet/cutlass/cutlass.h"), library.to_owned());
    let file = workspace.sources.set_buffer(Path::new("/snippet/test.cu"), code.to_owned());
    let checked = on_large_stack(|| workspace.analyse(&file.path).unwrap().check());
    let [found] = &checked.diagnostics[..] else { panic!("{:#?}", checked.diagnostics) };
    assert_eq!((found.rule, found.span.file), ("uncoalesced-access", file.id));
    assert!(code[found.span.start as usize..].starts_with("wide.run"), "{found:#?}");
    assert!(
        found.related.iter().any(|it| it.message.contains("the library's kernel `spread`")),
        "{found:#?}"
    );
}

#[test]
fn a_swizzle_cures_the_narrow_reads_that_the_compiler_merges_only_without_it() {
    let code = r#"#include "cute/config.hpp"
        using namespace cute;
        __global__ void k(const float* in, float* out) {
            __shared__ float store[1024];
            Shared<float, Rows<32, 32, 32>> tile{{store}};
            for (int i = 0; i < 32; ++i) tile(i, threadIdx.x) = in[i * 32 + threadIdx.x];
            __syncthreads();
            for (int i = 0; i < 32; ++i) out[i * 32 + threadIdx.x] = tile(threadIdx.x, i);
        }
        void run(const float* in, float* out) { k<<<1, 32>>>(in, out); }"#;
    let file = Opened::new(code);
    let found = file.conflicts()[0];
    assert!(found.notes.iter().any(|note| note.contains("one access of 16 bytes")), "{found:#?}");
    assert!(found.help[0].contains("Swizzle<5,0,5>") && found.help[1].contains("32 to 36"), "{found:#?}");
    for layout in ["Swizzled<5, 0, 5, Rows<32, 32, 32>>", "Rows<32, 32, 36>"] {
        let cured = code.replace("Rows<32, 32, 32>", layout).replace("1024", "1152");
        assert!(Opened::new(&cured).conflicts().is_empty(), "{layout}");
    }
}

/// Stages rows of `sA` and reads its columns. Then it uses that memory for `sC`, which is written and read by
/// the lanes that `of_c` names.
fn with_epilogue(a: &str, c: &str, start_of_c: &str, of_c: &str) -> String {
    format!(
        r#"#include "cute/config.hpp"
        using namespace cute;
        __global__ void k(float* out, int stage) {{
            extern __shared__ float pool[];
            int lane = threadIdx.x;
            auto sA = make_tensor<{a}>(pool);
            for (int i = 0; i < 64; ++i) sA(i, lane) = out[i * 32 + lane];
            __syncthreads();
            float sum = sA(lane, 0) + sA(lane + 32, 5);
            __syncthreads();
            auto sC = make_tensor<{c}>(&sA(0, 0) + {start_of_c});
            for (int i = 0; i < 32; ++i) sC({of_c}) = sum + i;
            __syncthreads();
            for (int i = 0; i < 32; ++i) out[i * 32 + lane] = sC(i, lane);
        }}
        void run(float* out, int stage) {{ k<<<1, 32, 16384>>>(out, stage); }}"#
    )
}

#[test]
fn a_tensor_that_uses_the_memory_again_does_not_weaken_the_advice() {
    let swizzled = "Swizzled<5, 0, 5, Rows<32, 32, 32>>";
    for start in ["0", "stage % 2 * 1024"] {
        for c in [swizzled, "Rows<32, 32, 33>"] {
            let file = Opened::new(&with_epilogue("Rows<64, 32, 32>", c, start, "lane, i"));
            let [found, ..] = file.conflicts()[..] else { panic!("{c} at {start}") };
            let advice = "swizzle the layout of `sA` with `composition(Swizzle<5,0,5>{}, layout)`";
            assert_eq!(found.help[0], advice, "{c} at {start}");
            let cured = with_epilogue("Swizzled<5, 0, 5, Rows<64, 32, 32>>", c, start, "lane, i");
            assert!(Opened::new(&cured).conflicts().is_empty());
        }
    }
}

#[test]
fn such_a_tensor_gets_advice_of_its_own() {
    for start in ["0", "stage % 2 * 1024"] {
        for a in ["Swizzled<5, 0, 5, Rows<64, 32, 32>>", "Rows<64, 32, 33>"] {
            let file = Opened::new(&with_epilogue(a, "Rows<32, 32, 32>", start, "lane, i"));
            let [found] = file.conflicts()[..] else { panic!("{:#?}", file.conflicts()) };
            let advice = "swizzle the layout of `sC` with `composition(Swizzle<5,0,5>{}, layout)`";
            assert_eq!(found.help[0], advice, "{a} at {start}");
            assert_eq!(found.cause.as_ref().unwrap().title, "the layout of `sC`");
            file.says("sC(lane", &["**", "store to `sC`"]);
        }
    }
}

#[test]
fn advice_says_what_stays_where_nothing_cures_all() {
    let reading = |reads: &str| {
        Opened::new(&format!(
            r#"#include "cute/config.hpp"
            using namespace cute;
            __global__ void k(float* out) {{
                __shared__ float store[4096];
                auto tile = make_tensor<Rows<1, 4096, 4096>>(store);
                for (int i = threadIdx.x; i < 4096; i += 32) tile(0, i) = out[i];
                __syncthreads();
                {reads}
            }}
            void run(float* out) {{ k<<<1, 32>>>(out); }}"#
        ))
    };
    // Lanes differ in bits 5 to 9, and then in bits 7 to 11. A swizzle brings down only five of those.
    let file = reading(
        "out[threadIdx.x] = tile(0, threadIdx.x * 32);\nout[32 + threadIdx.x] = tile(0, threadIdx.x * 128);",
    );
    let found = file.conflicts()[0];
    assert!(found.notes.iter().any(|note| note.ends_with("nothing was found that cures all")), "{found:#?}");
    assert!(
        found.help[0].ends_with("Swizzle<5,0,6>{}, layout)`; a 2-way conflict stays on lines 8 and 9"),
        "{found:#?}"
    );

    // Only a swizzle that moves single elements would part these lanes, and a vector forbids that.
    let file = reading(
        "out[threadIdx.x] = tile(0, threadIdx.x * 4);\n((float4*)out)[32 + threadIdx.x] = (float4&)tile(0, threadIdx.x * 4);",
    );
    let found = file.conflicts()[0];
    assert!(found.notes.iter().any(|note| note.starts_with("no swizzle or padding of `tile`")), "{found:#?}");
}

#[test]
fn an_uncoalesced_copy_gets_advice_on_the_layouts_that_partition_it() {
    let help = |mine: &str, access: &str| {
        let file = Opened::new(&format!(
            r#"#include "cute/config.hpp"
            using namespace cute;
            template <class A, class B> __device__ void load(A& from, B& to) {{ copy(from, to, 0, 0); }}
            __global__ void k(float* in, float* out) {{
                Global<float, Rows<32, 64, 64>> whole{{{{in}}}};
                auto mine = {mine};
                Tensor<ArrayEngine<float, 1>, Rows<1, 1, 1>> kept;
                {access};
                out[threadIdx.x] = kept(0, 0);
            }}
            void run(float* in, float* out) {{ k<<<1, 32>>>(in, out); }}"#
        ));
        let mut all = file.view.findings().into_iter().map(|finding| finding.diagnostic);
        all.find(|found| found.rule == "uncoalesced-access").unwrap().help[0].clone()
    };
    for access in ["copy(mine, kept, 0, 0)", "load(mine, kept)", "kept(0, 0) = mine(0, 0)"] {
        assert_eq!(
            help("partition_S(whole, threadIdx.x * 64)", access),
            "let the tiled copy's thread layout run along the mode of `in` whose stride is 1, and let its value \
             layout take only as much of that mode as its atom moves at once, at best 4 elements"
        );
    }
    let copy = "copy(mine, kept, 0, 0)";
    assert!(help("partition_A(whole, threadIdx.x * 64)", copy).starts_with("the tiled MMA's partition"));
    assert!(help("local_partition(whole, threadIdx.x * 64)", copy).contains("layout of `local_partition`"));
    assert!(help("whole; mine.engine.data += threadIdx.x * 64", copy).starts_with("use a tiled copy"));
    assert!(help("whole", "kept(0, 0) = mine(threadIdx.x, 0)").contains("`threadIdx.x`"));
}

#[test]
fn a_buffer_with_no_type_is_named_by_its_tensor() {
    let file = Opened::new(
        r#"#include "cute/config.hpp"
        using namespace cute;
        __global__ void k(void* out) {
            auto whole = make_tensor<Rows<32, 64, 64>>(out);
            auto mine = partition_S(whole, threadIdx.x * 64);
            mine(0, 0) = 1;
        }
        void run(void* out) { k<<<1, 32>>>(out); }"#,
    );
    let found = file.view.findings()[0].diagnostic;
    assert!(found.message.contains("write to `whole`") && found.help[0].contains("of `whole`"), "{found:#?}");
}

/// Stores a tile row by row, and reads it with `down` lanes to a column.
fn staged(element: &str, columns: u32, down: u32, layout: &str) -> String {
    format!(
        r#"#include "cute/config.hpp"
        using namespace cute;
        __global__ void k({element}* out) {{
            __shared__ {element} store[32 * {columns} + 4096];
            Shared<{element}, {layout}> tile{{{{store}}}};
            int at = threadIdx.x;
            tile(at / {columns}, at % {columns}) = out[at];
            __syncthreads();
            out[at] = tile(at % {down}, at / {down} % {columns});
        }}
        void run({element}* out) {{ k<<<1, 256>>>(out); }}"#
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: prop::test_runner::RngSeed::Fixed(14), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn advice_that_promises_no_conflict_keeps_its_word(
        element in prop::sample::select(vec!["short", "float", "double"]),
        columns in prop::sample::select(vec![32_u32, 64, 96, 128]),
        down in prop::sample::select(vec![8_u32, 16, 32]),
    ) {
        let rows = |pitch: &str| format!("Rows<32, {columns}, {pitch}>");
        let dense = rows(&columns.to_string());
        let file = Opened::new(&staged(element, columns, down, &dense));
        let found = file.conflicts()[0];
        prop_assert!(found.notes.iter().any(|note| note.ends_with("leaves no conflict")), "{found:#?}");
        for help in &found.help {
            let between = |start, end| Some(help.split_once(start)?.1.split_once(end)?.0);
            let swizzled = between("Swizzle<", ">").map(|numbers| format!("Swizzled<{numbers}, {dense}>"));
            let layout = swizzled.or_else(|| between(" to ", " ").map(rows)).unwrap();
            prop_assert!(Opened::new(&staged(element, columns, down, &layout)).conflicts().is_empty(), "{help}");
        }
    }
}

#[test]
#[ignore = "needs CUTLASS"]
fn with_cutlass_hover_speaks_of_tensors_layouts_and_copies() {
    let file = Opened::recorded("gemm_ldmatrix_row_major.cu");
    let tile = "`((_8,_8),(_64,_1)):((_64,_512),(_1,_0))`";
    file.says("SharedLayout =", &["**Layout**", tile]);
    file.says(
        "Mma =",
        &["**Type** · `TiledMMA<MMA_Atom<SM80_16x8x16_F32F16F16F32_TN>, (_2,_2,_1):(_1,_2,_0)"],
    );
    file.says("sA =", &["**Tensor in shared memory** · `half_t`", tile, "are in `storeA`"]);
    file.says("gA =", &["**Tensor in global memory** · `const half_t` · `(_64,_64,2):(128,_1,_64)`"]);
    file.says("sums =", &["**Tensor in registers** · `float`", "32 elements", "128 bytes a thread"]);
    file.says("copy(loader", &["**No bank conflict** · shared store to `sA`", "lanes  0-15", "Coalesced"]);
    file.says("copy(readA", &["**8-way bank conflict** · `ldmatrix` from `sA`", "Swizzle<3,3,3>", "[0] [0]"]);
}

#[test]
#[ignore = "needs CUTLASS"]
fn with_cutlass_hover_tells_the_operands_of_a_product_apart() {
    let file = Opened::recorded("simt_gemm_staging_dense.cu");
    file.says(
        "gemm(myA",
        &["**No bank conflict** · shared load from `sA`", "lanes", "load from `sB`", "lanes"],
    );
    file.says("staged,", &["**Layout** · `(_64,_8):(_1,_64)`"]);
}

#[test]
#[ignore = "needs CUTLASS"]
fn with_cutlass_hover_knows_the_swizzles_of_the_hardware() {
    let file = Opened::recorded("tma_row_sums_sw128.cu");
    file.says(
        "tile =",
        &["**Tensor in shared memory** · `float` · `Sw<3,4,3> o ", "7-9 of the address in bytes"],
    );
    file.says("copy(load", &["**Tensor copy (TMA)** · into shared memory"]);
    file.says("wait(&storage", &["**What this wait orders**"]);
    file.says("source =", &["**Tensor of computed values**", "(_1@1,_1@0)"]);
}
