//! `index-overflow`, its fix, the sizes from which offsets wrap, and the ranges in the settings.

use std::path::Path;

use ide::Workspace;

use crate::bounds::check;
use crate::editor::assert_says;
use crate::fixes::fixes;
use crate::support::{analyse, on_large_stack};

#[test]
fn a_product_wraps_at_the_launchs_constants() {
    check(
        "__global__ void rows(float *p, int width) {
            int row = blockIdx.x;
            float *line = p + row * width;
            //                ^ index-overflow: `row * width` does not fit `int`: it is 2,499,950,000 for
            for (int c = threadIdx.x; c < width; c += blockDim.x) line[c] = 0;
        }
        __global__ void late(float *p, int width) {
            int row = blockIdx.x;
            size_t start = row * width;
            //             ^ index-overflow
            p[start + threadIdx.x] = 0;
        }
        __global__ void flat(char *p, size_t n) {
            size_t i = blockIdx.x * blockDim.x + threadIdx.x;
            //         ^ index-overflow: does not fit `unsigned`
            if (i < n) p[i] = 0;
        }
        __global__ void narrowed(char *p, size_t n) {
            int i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
            //< index-overflow: does not fit `int`
            p[i] = 0;
        }
        __global__ void columns(float *p, int width, int height) {
            float sum = 0;
            for (int y = 0; y < height; y++) sum += p[y * width + threadIdx.x];
            //                                        ^ index-overflow
            p[threadIdx.x] = sum;
        }
        __global__ void strides(char *p, long long n) {
            for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) p[i] = 0;
            //< index-overflow
        }
        __global__ void below(float *p) { p[threadIdx.x - 1] = 0; }
        //                                  ^ index-overflow: it is -1 for thread (0,0,0)
        void run(float *p, char *c) {
            rows<<<50000, 256>>>(p, 50000);
            late<<<50000, 256>>>(p, 50000);
            flat<<<20000000, 256>>>(c, 5120000000ull);
            narrowed<<<12000000, 256>>>(c, 3072000000ull);
            columns<<<1, 256>>>(p, 50000, 100000);
            strides<<<1024, 256>>>(c, 3000000000ll);
            below<<<1, 32>>>(p + 1);
        }",
    );
}

#[test]
fn wraps_that_are_meant_or_reach_no_address_are_left() {
    check(
        "__global__ void hash(int *table, unsigned n) {
            unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
            atomicAdd(&table[i * 2654435761u % n], 1);
            atomicAdd(&table[(i * 1664525u + 1013904223u) >> 22], 1);
            atomicAdd(&table[(i * 40503u * 65599u) & 1023], 1);
        }
        __global__ void value(int *p, int n) { int i = blockIdx.x * 256 + threadIdx.x; p[i] = i * n; }
        __global__ void undone(float *p, int back, unsigned minus) {
            int left = threadIdx.x - 1;
            p[left] = 0;
            if (threadIdx.x - 1 < 30u) p[threadIdx.x - 1] = 1;
            if (threadIdx.x > 0) p[threadIdx.x + back] = p[threadIdx.x + minus];
        }
        __global__ void fits(float *p, int width) { p[blockIdx.x * width + threadIdx.x] = 0; }
        __global__ void guarded(float *p, int width) {
            int row = blockIdx.x, start = row * width;
            if (row < 100) p[start] = 0;
        }
        __global__ void open(float *p, int width) { int row = blockIdx.x; p[row * width] = 0; }
        void run(int *t, float *p, int width) {
            hash<<<65536, 256>>>(t, 1024);
            value<<<65536, 256>>>(t, 65536);
            undone<<<1, 32>>>(p + 1, -1, -1);
            fits<<<60000, 256>>>(p, 60000);
            guarded<<<60000, 1>>>(p, 60000);
            open<<<60000, 1>>>(p, width);
        }",
    );
}

/// The body of a kernel after its fix, and why that needs review.
fn widened(body: &str) -> (String, Option<String>) {
    let head = "__global__ void k(char *p, int w, int h) { int r = blockIdx.x, t = threadIdx.x; ";
    let tail = " }\nvoid run(char *p) { k<<<70000, 32>>>(p, 70000, 2); }";
    let (fix, text) = fixes(&format!("{head}{body}{tail}")).into_iter().next().expect("no fix");
    (text.strip_prefix(head).unwrap().strip_suffix(tail).unwrap().to_owned(), fix.doubt)
}

#[test]
fn widening_is_safe_only_for_a_signed_index() {
    assert_eq!(widened("p[r * w + t] = 0;"), ("p[(long long)r * w + t] = 0;".into(), None));
    assert_eq!(
        widened("p[t + (r * h + 1) * w] = 0;"),
        ("p[t + ((long long)r * h + 1) * w] = 0;".into(), None)
    );
    for (wrong, right, doubt) in [
        ("p[blockIdx.x * w + t] = 0;", "p[(long long)blockIdx.x * w + t] = 0;", "unsigned"),
        (
            "size_t at = r * w; p[at + t] = 0;",
            "size_t at = (long long)r * w; p[at + t] = 0;",
            "not only an index",
        ),
        (
            "const int row = r * w; int at = row + t; p[at] = 0;",
            "const long long row = (long long)r * w; long long at = row + t; p[at] = 0;",
            "a new type",
        ),
    ] {
        let (text, why) = widened(wrong);
        assert_eq!(text, right);
        assert!(why.unwrap().contains(doubt), "{wrong}");
    }
}

#[test]
fn a_variable_is_not_widened_where_its_width_matters() {
    let titles = |more: &str| {
        let code = format!(
            "__global__ void k(char *p, int w) {{ int at = blockIdx.x * w, r = 0; p[at] = 0; {more} }}
            void run(char *p) {{ k<<<70000, 1>>>(p, 70000); }}"
        );
        Vec::from_iter(fixes(&code).into_iter().map(|it| it.0.title))
    };
    assert_eq!(titles("if (at < w) p[at / 2] = r;").len(), 1);
    for more in [
        r#"asm("add.s32 %0, %1, 1;" : "=r"(w) : "r"(at));"#,
        r#"printf("%d", at % 7);"#,
        r#"printf("%d", r);"#,
        "\n#ifdef DEBUG\np[0] = min(at, w);\n#endif\n",
    ] {
        assert_eq!(titles(more), [""; 0], "{more}");
    }
}

const ROWS: &str = "__global__ void scale(float *p, int rows, int width) {
    int row = blockIdx.x;
    if (row >= rows) return;
    float *line = p + row * width;
    for (int c = threadIdx.x; c < width; c += blockDim.x) line[c] = 0;
}
";

#[test]
fn explain_and_hover_say_from_what_size_an_offset_wraps() {
    let offsets = |code: &str| -> Vec<String> {
        let analysed = analyse(code);
        analysed.explain(None).into_iter().flat_map(|it| it.offsets).map(|(_, words)| words).collect()
    };
    assert_eq!(offsets(ROWS), ["wraps as `int` once `rows` and `width` both reach 46,342"]);
    // What is left is the loop's own step.
    let widened = ROWS.replace("row * width", "(size_t)row * width");
    assert_eq!(offsets(&widened), ["wraps as `int` once `width` reaches 2,147,483,393"]);
    assert_eq!(
        offsets("__global__ void k(float *p) { p[blockIdx.x * 4096 + threadIdx.x] = 0; }"),
        ["wraps as `unsigned` once `gridDim.x` reaches 1,048,577"]
    );
    assert_says(ROWS, "* width;", &["**A 32-bit offset**", "`row * width`", "46,342"]);
    assert_says(ROWS, "line[c]", &["**", "`row * width`", "46,342"]);
}

#[test]
fn the_hosts_numbers_name_the_size() {
    let code = format!("{ROWS}void run(float *p, int tokens) {{ scale<<<tokens, 256>>>(p, tokens, 4096); }}");
    assert_says(&code, "* width;", &["**A 32-bit offset**", "`tokens` reaches 524,289"]);
}

/// The messages of the findings, and then of the gaps.
fn under(ranges: &str, code: &str) -> Result<Vec<String>, String> {
    let settings = Path::new("/snippet/cudalint.toml");
    let mut workspace = Workspace::default();
    workspace.settings_file = Some(settings.to_owned());
    workspace.sources.set_buffer(settings, format!("[[kernel]]\nname = \"*\"\nranges = {{ {ranges} }}\n"));
    let path = Path::new("/snippet/test.cu");
    workspace.sources.set_buffer(path, code.to_owned());
    let analysed = on_large_stack(|| workspace.analyse(path)).map_err(|error| error.to_string())?;
    let checked = analysed.check();
    let gaps =
        checked.kernels.iter().flat_map(|kernel| &kernel.gaps).map(|gap| lint::describe_gap(gap).message);
    Ok(checked.diagnostics.iter().map(|found| found.message.clone()).chain(gaps).collect())
}

#[test]
fn stated_ranges_gate_a_kernel_with_no_launch() {
    assert_eq!(under("rows = [1, 65536], width = 32768", ROWS), Ok(vec![]));
    let found = under("rows = [1, 65537], width = 32768", ROWS).unwrap();
    assert!(found[0].ends_with("when `rows` is 65,537 and `width` is 32,768"), "{found:?}");
    let unguarded = ROWS.replace("if (row >= rows) return;", "");
    assert!(under("\"gridDim.x\" = 65537, width = 32768", &unguarded).unwrap()[0].contains("does not fit"));
    let flat = "__global__ void k(char *p, long n) { long i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) p[i] = 0; }";
    assert_eq!(under("n = 4294967296", flat), Ok(vec![]));
    assert_eq!(under("n = 4294967297", flat).unwrap().len(), 1);
    assert!(under("rows = [9, 1]", ROWS).unwrap_err().contains("least value first"));
    assert!(under("rows = \"many\"", ROWS).unwrap_err().contains("such as [1, 4096]"));
}

#[test]
fn ranges_that_check_nothing_are_a_gap() {
    let gap = |ranges: &str, code: &str| under(ranges, code).unwrap().concat();
    assert!(gap("rows = 65537, widht = 32768", ROWS).contains("depend on `width`"));
    let unguarded = ROWS.replace("if (row >= rows) return;", "");
    assert!(gap("rows = 65537, width = 32768", &unguarded).contains("depend on `gridDim.x`"));
    let asserted = ROWS.replace("int row =", "assert(width <= 4096); int row =");
    assert!(gap("rows = 65537, width = 32768", &asserted).contains("rule out the upper ends"));
}

#[test]
fn stated_ranges_reach_the_grid_through_the_host() {
    let code = ROWS.replace("if (row >= rows) return;", "")
        + "void run(float *p, int batch, int length) { int n = batch * length; scale<<<n, 256>>>(p, n, 4096); }";
    for (ranges, findings) in [
        ("rows = 524288", 0),
        ("rows = 524289", 1),
        ("batch = 128, length = 4096", 0),
        ("batch = 129, length = 4096", 1),
    ] {
        assert_eq!(under(ranges, &code).unwrap().len(), findings, "{ranges}");
    }
}
