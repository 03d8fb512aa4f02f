//! Hover, hints, lenses and actions. `@` marks the cursor.

use std::path::Path;
use std::sync::atomic::AtomicBool;

use ide::Workspace;
use ide::editor::{ActionKind, Analysis, View};
use insta::assert_snapshot;
use source::Span;

use crate::support::on_large_stack;

fn view_of(name: &str, code: &str) -> View {
    let workspace = Workspace::default();
    let file = workspace.sources.set_buffer(&Path::new("/snippet").join(name), code.replacen('@', "", 1));
    let analysis =
        on_large_stack(|| Analysis::new(&workspace, &file, &Default::default(), &AtomicBool::new(false)))
            .unwrap();
    View::new(file, vec![analysis.into()])
}

fn cursor(code: &str) -> u32 {
    code.find('@').unwrap() as u32
}

fn hover(code: &str) -> String {
    view_of("test.cu", code).hover(cursor(code)).map(|hover| hover.markdown).unwrap_or_default()
}

/// With the cursor at the start of `part`.
fn hover_on(code: &str, part: &str) -> String {
    hover(&code.replacen(part, &format!("@{part}"), 1))
}

/// The hover on `part` starts with the first of `phrases`, and has the others in order.
#[track_caller]
pub fn assert_says(code: &str, part: &str, phrases: &[&str]) {
    let hover = hover_on(code, part);
    let rest = phrases.iter().try_fold(&*hover, |rest, phrase| Some(rest.split_once(phrase)?.1));
    assert!(hover.starts_with(phrases[0]) && rest.is_some(), "{hover}");
}

fn headline(code: &str, part: &str) -> String {
    hover_on(code, part).lines().next().unwrap_or("").to_owned()
}

/// The lines that have hints, with each in angle quotes.
fn hinted(code: &str) -> String {
    let view = view_of("test.cu", code);
    let mut text = code.to_owned();
    for hint in view.hints(Span::new(view.file.id, 0, code.len() as u32)).iter().rev() {
        text.insert_str(hint.after.end as usize, &format!("«{}»", hint.label));
    }
    text.lines().filter(|line| line.contains('«')).map(str::trim).collect::<Vec<_>>().join("\n")
}

fn summaries(code: &str) -> Vec<String> {
    view_of("test.cu", code).summaries().into_iter().map(|kernel| kernel.summary).collect()
}

/// The text after the first action of a kind.
fn after(kind: ActionKind, name: &str, code: &str) -> Option<String> {
    let view = view_of(name, code);
    let at = Span::new(view.file.id, cursor(code), cursor(code));
    let actions = on_large_stack(|| view.actions(at, &AtomicBool::new(false)));
    ide::apply_edits(&view.file.text, &actions.iter().find(|action| action.kind == kind)?.edits)
}

const MIXED: &str = "\
// cudalint: block(32)
__global__ void mixed(float *out, const float4 *in, size_t *where, int n) {
    __shared__ float pairs[64];
    __shared__ float4 wide[64];
    float ramp[100];
    float small[2] = {out[0], out[1]};
    int lane = threadIdx.x;
    for (int i = 0; i < n; ++i) ramp[i] = out[i];
    pairs[2 * lane] = ramp[n / 2];
    wide[2 * lane] = in[lane];
    __syncthreads();
    const float *either = n > 3 ? pairs : out;
    where[lane] = (size_t)ramp;
    out[lane * 32] = either[0] + wide[0].x + small[0] * small[1];
}";

const TEMPLATE: &str = "\
template <int PITCH> __global__ void column(float *out) {
    __shared__ float tile[32 * PITCH];
    tile[threadIdx.x * PITCH] = out[threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = tile[0];
}
void launch(float *out) {
    column<33><<<1, 32>>>(out);
    column<32><<<1, 32>>>(out);
    column<35><<<1, 32>>>(out);
}";

#[test]
fn a_variable_says_where_it_lives_at_its_declaration_and_at_its_uses() {
    assert_says(
        MIXED,
        "ramp[100]",
        &["**Local memory** · 400 bytes a thread", "To avoid it", "`ramp[n / 2]` on line 9", "argument `n`"],
    );
    assert!(hover_on(MIXED, "ramp[100]").starts_with(&hover_on(MIXED, "ramp[n / 2]")));
    assert_eq!(hover_on(MIXED, "[100]"), hover_on(MIXED, "ramp[100]"));
    assert_eq!(headline(MIXED, "lane] = in"), "**Register** · 4 bytes a thread");
    assert_eq!(headline(MIXED, "small[1]"), "**Registers** · 8 bytes a thread");
    assert_eq!(headline(MIXED, "pairs[64]"), "**Shared memory** · 256 bytes a block");
    assert_eq!(hover_on(MIXED, "for ("), "");
}

#[test]
fn a_name_means_the_variable_that_is_in_scope() {
    let code = "struct S { int a; };
        __global__ void k(S *out, int n) {
            int a[100];
            for (int i = 0; i < n; ++i) a[i] = i;
            { int a = n; out[0].a = a + 1; }
            out[1].a = [&] { return a[n]; }(); // a comment
        }";
    assert!(headline(code, "a + 1").starts_with("**Register**"));
    assert!(headline(code, "a[n]").starts_with("**Local memory**"));
    assert_eq!(hover_on(code, "a comment"), "");
}

#[test]
fn a_pointer_says_what_it_can_point_to() {
    assert_says(
        MIXED,
        "either =",
        &["**Points into global or shared memory**", "`pairs` (shared)", "`out` (global)"],
    );
}

#[test]
fn an_address_as_a_number_says_what_the_number_means() {
    assert_says(MIXED, "size_t)ramp", &["**An address as a number**", "`ramp`", "each thread has to itself"]);
}

#[test]
fn a_shared_access_maps_lanes_to_banks() {
    let map = "\
lanes  0-15  [0]  2   4   6   8  10  12  14  16  18  20  22  24  26  28  30
lanes 16-31  [0]  2   4   6   8  10  12  14  16  18  20  22  24  26  28  30";
    assert_says(MIXED, "pairs[2", &["**2-way bank conflict** · shared store, 4 bytes a lane", map]);
    let row = "lanes  0-15  [0]  8  16  24  [0]  8  16  24 |  0   8";
    assert_says(
        MIXED,
        "wide[2",
        &["**2-way bank conflict** · shared store, 16 bytes a lane", row, "8 lanes are served at a time"],
    );
}

#[test]
fn a_global_access_counts_sectors() {
    assert_says(
        MIXED,
        "out[lane * 32]",
        &["**32 sectors", "global store, 4 bytes a lane", "`threadIdx.x`", "128 bytes apart"],
    );
    assert_eq!(headline(MIXED, "where[lane]"), "**Coalesced** · global store, 8 bytes a lane");
}

#[test]
fn a_kernel_gives_its_budgets_and_says_where_its_block_shape_is_from() {
    let parts = [
        "**Kernel** `mixed` on sm_90",
        "**Local:** 400 bytes",
        "**Shared:** 1,280 bytes",
        "**Occupancy:** 50%",
        "directive on line 1",
    ];
    assert_says(MIXED, "mixed", &parts);
    assert_eq!(hover_on(TEMPLATE, "column<33>"), hover_on(TEMPLATE, "column("));
}

#[test]
fn instances_say_where_they_differ() {
    let parts = [
        "**32-way bank conflict**",
        "That is in `column<32>`",
        "- `column<33>` and `column<35>`: No bank conflict",
    ];
    assert_says(TEMPLATE, "tile[threadIdx", &parts);
    assert!(!hover_on(TEMPLATE, "out[threadIdx").contains("Elsewhere"));
}

#[test]
fn a_kernel_that_is_understood_in_part_never_looks_clean() {
    let code = "#include \"absent.h\"\n__global__ void partial(float *out) { helper(out); }";
    let parts = [
        "**Kernel** `partial` on sm_90 · understood only in part",
        "line 2: `helper`",
        "`absent.h` could not be found",
    ];
    assert_says(code, "partial", &parts);
    assert!(summaries(code)[0].starts_with("understood only in part"));
    assert_eq!(view_of("test.cu", code).notices().len(), 1);
}

#[test]
fn source_text_in_a_hover_stays_text() {
    let code = "__global__ void k(float *out, int n) {
        float a[100];
        for (int i = 0; i < n; ++i) a[i] = out[i];
        out[0] = @a[n /* `[x](y) <b> */];
    }";
    let markdown = hover(code);
    let outside_code: String = markdown.split('`').step_by(2).collect();
    assert!(markdown.contains("<b>") && !outside_code.contains(['<', '[']), "{markdown}");
}

#[test]
fn hints_are_on_arrays_and_costly_accesses_only() {
    assert_snapshot!(hinted(MIXED), @r"
    __shared__ float pairs[64]«256 B»;
    __shared__ float4 wide[64]«1 KiB»;
    float ramp[100]«local 400 B»;
    float small[2]«registers» = {out[0], out[1]};
    pairs[2 * lane]«2-way» = ramp[n / 2];
    wide[2 * lane]«2-way» = in[lane];
    out[lane * 32]«32 sectors» = either[0] + wide[0].x + small[0] * small[1];
    ");
    assert_snapshot!(hinted(TEMPLATE), @r"
    __shared__ float tile[32 * PITCH]«up to 4,480 B»;
    tile[threadIdx.x * PITCH]«up to 32-way» = out[threadIdx.x];
    ");
}

#[test]
fn a_summary_covers_all_instances() {
    assert_eq!(
        summaries(TEMPLATE),
        ["1 warning · up to 4,480 B shared · 50% occupancy · block 32 · 3 instances"]
    );
    assert!(summaries(TEMPLATE.split("void launch").next().unwrap())[0].ends_with("not instantiated"));
}

#[test]
fn an_allow_comment_silences_the_finding_wherever_it_has_to_go() {
    let line = "tile[threadIdx.x * PITCH] = out[threadIdx.x];";
    for rest in ["", " // why", " /* why */", " // cudalint: allow(unknown-cost)"] {
        for line_end in ["\n", "\r\n"] {
            let code = TEMPLATE.replace(line, &format!("@{line}{rest}")).replace('\n', line_end);
            let allowed = after(ActionKind::Allow, "test.cu", &code).unwrap();
            assert!(view_of("test.cu", &allowed).findings().is_empty(), "{allowed}");
            assert_eq!(allowed.matches(line_end).count(), allowed.matches('\n').count());
        }
    }
}

#[test]
fn no_comment_is_offered_outside_a_python_string() {
    let code = "code = '__global__ void k(float *out) { @out[threadIdx.x * 32] = 1; }'\n";
    assert_eq!(view_of("test.py", code).findings().len(), 1);
    assert_eq!(after(ActionKind::Allow, "test.py", code), None);
}

#[test]
fn an_assumed_block_shape_can_be_pinned() {
    let code = "template <typename T>\n__global__ void @k(T *out) { out[threadIdx.y * 32 + threadIdx.x] = 1; }\n\
        template __global__ void k(float *);";
    assert!(summaries(code)[0].ends_with("(assumed)"));
    let pinned = after(ActionKind::PinBlock, "test.cu", code).unwrap();
    assert_eq!(summaries(&pinned)[0], summaries(code)[0].replace(" (assumed)", ""));
    assert_eq!(
        after(ActionKind::PinBlock, "test.cu", &pinned.replacen("k(", "@k(", 2).replacen('@', "", 1)),
        None
    );
}

#[test]
fn nothing_fails_at_any_place_of_a_file_that_is_cut_short() {
    for length in (0..MIXED.len()).step_by(37) {
        let view = view_of("test.cu", &MIXED[..length]);
        for offset in 0..=length as u32 {
            assert!(view.hover(offset).is_none_or(|hover| hover.span.end <= length as u32));
        }
        assert!(view.outline().iter().all(|kernel| kernel.extent.contains(kernel.span)));
    }
}

#[test]
fn advice_says_which_finding_it_is_for() {
    let code = "// cudalint: block(64)
        __global__ void k(float *out) {
            __shared__ float s[128];
            int t = threadIdx.x;
            s[t] = 1;
            __syncthreads();
            out[t] = s[t * 2];
        }";
    assert_says(
        code,
        "s[t * 2]",
        &["**2-way bank conflict**", "**uninitialized-shared:**", "**bank-conflict:**"],
    );
    assert!(!hover_on(code, "t * 2").contains("To avoid it"));
}

#[test]
fn a_hover_explains_its_terms_and_a_wide_access_of_narrow_elements() {
    let code = "// cudalint: block(32)
        __global__ void k(float *out) {
            __shared__ __align__(16) float s[1024];
            for (int i = threadIdx.x; i < 1024; i += 32) s[i] = out[i];
            __syncthreads();
            for (int i = 0; i < 4; ++i) out[threadIdx.x] += s[threadIdx.x * 32 + i];
        }";
    let parts = [
        "**8-way",
        "16 bytes a lane (4 elements in one instruction)",
        "wavefronts (passes through the banks)",
    ];
    assert_says(code, "s[threadIdx.x * 32", &parts);
}

#[test]
fn a_backtick_in_ptx_stays_in_its_code() {
    let hover = hover("__global__ void @k(float *o) { asm(\"<b>`[l](y) x;\"); o[0] = 1; }");
    let outside_code: String = hover.split('`').step_by(2).collect();
    assert!(hover.contains("<b>") && !outside_code.contains(['<', '[']), "{hover}");
}

#[test]
fn a_fault_comes_before_the_cost_of_its_access() {
    let code = "// cudalint: block(64)
        __global__ void k(float *out) {
            __shared__ float s[64];
            s[threadIdx.x] = 1;
            out[threadIdx.x] = s[threadIdx.x ^ 32];
        }";
    assert_says(
        code,
        "s[threadIdx.x ^",
        &["**Error** · race on `s`", "**To avoid it:**", "**No bank conflict**"],
    );
}

#[test]
fn a_brief_hover_on_a_name_within_a_costly_access_starts_with_the_cure() {
    let code = "// cudalint: block(32)
        __global__ void k(float *out) {
            int row = threadIdx.x;
            out[@row * 64] = 1;
        }";
    let hover = view_of("test.cu", code).brief_hover(cursor(code)).unwrap().markdown;
    assert!(hover.starts_with("**To avoid it:**") && hover.contains("**Register**"), "{hover}");
}

#[test]
fn a_gap_is_said_once_with_the_missing_header_and_the_setting_that_mends_it() {
    let code = "#include \"scales.h\"
        __global__ void @k(float *out) {
            #if SCALED
            out[0] *= 2;
            #endif
            out[1] = 1;
            #if SCALED
            out[1] *= 2;
            #endif
        }";
    let hover = hover(code);
    assert_eq!(hover.matches("or the macro with the `define` setting").count(), 1, "{hover}");
    assert!(hover.contains("`scales.h` could not be found") && !hover.contains("`-I`"), "{hover}");
}
