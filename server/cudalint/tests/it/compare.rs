//! `cudalint compare`

use std::process::Command;

use crate::samples::assert_refused;
use crate::support::{Output, Project};

fn transpose(pitch: &str) -> String {
    format!(
        "__global__ void transpose(float *m) {{
            __shared__ float tile[32][{pitch}];
            tile[threadIdx.y][threadIdx.x] = m[threadIdx.y * 32 + threadIdx.x];
            __syncthreads();
            m[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
        }}
        void run(float *m) {{ transpose<<<1, dim3(32, 32)>>>(m); }}\n"
    )
}

const STRIDED: &str = "template <int Step> __global__ void copy(float *m) { m[threadIdx.x * Step] = 0; }";

fn verdicts(output: &Output) -> Vec<String> {
    let kernels = output.json()["kernels"].as_array().unwrap().clone();
    let name = |kernel: &serde_json::Value| {
        kernel[if kernel["new"].is_null() { "old" } else { "new" }]["name"].clone()
    };
    kernels.iter().map(|kernel| format!("{} {}", name(kernel), kernel["verdict"]).replace('"', "")).collect()
}

fn git(project: &Project, arguments: &[&str]) {
    let author = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"];
    let done = Command::new("git").current_dir(project.path()).args(author).args(arguments).output().unwrap();
    assert!(done.status.success(), "{done:?}");
}

#[test]
fn padding_is_no_regression_and_its_removal_is() {
    let project = Project::new(&[("plain.cu", &transpose("32")), ("padded.cu", &transpose("33"))]);
    let better = project.run(&["compare", "plain.cu", "padded.cu", "--fail-on-regression"]);
    assert_eq!(better.status, 0, "{}", better.stderr);
    assert!(better.stdout.contains("16.50x the ideal -> 1.00x the ideal: better"), "{}", better.stdout);
    assert!(better.stdout.contains("4,096 bytes -> 4,224 bytes: worse"), "{}", better.stdout);
    assert_eq!(
        project.run(&["compare", "plain.cu", "padded.cu", "--fail-on-regression=shared,local"]).status,
        1
    );
    assert_eq!(project.run(&["compare", "--fail-on-regression", "padded.cu", "plain.cu"]).status, 1);
    assert_eq!(project.run(&["compare", "padded.cu", "plain.cu"]).status, 0);
}

#[test]
fn folders_pair_kernels_by_file_and_then_by_name() {
    let (plain, padded) = (transpose("32"), transpose("33"));
    let project = Project::new(&[
        ("old/a.cu", &plain),
        ("old/b.cu", &padded),
        ("old/c.cu", "__global__ void moved() {} __global__ void gone() {}"),
        ("new/a.cu", &plain),
        ("new/b.cu", &padded),
        ("new/d.cu", "__global__ void moved() {} __global__ void fresh() {}"),
    ]);
    let output = project.run(&["compare", "old", "new", "--format", "json"]);
    let expected =
        ["fresh added", "gone removed", "transpose unchanged", "transpose unchanged", "moved unchanged"];
    assert_eq!(verdicts(&output), expected);
}

#[test]
fn one_file_is_compared_under_two_sets_of_macros_or_arguments() {
    let project = Project::new(&[("a.cu", &transpose("PITCH")), ("b.cu", STRIDED)]);
    let macros = project.run(&["compare", "a.cu", "--old-define", "PITCH=32", "--new-define", "PITCH=33"]);
    assert!(macros.stdout.contains("1.00x the ideal: better"), "{}{}", macros.stdout, macros.stderr);
    let arguments = project.run(&["compare", "b.cu", "--old-kernel", "copy<1>", "--new-kernel", "copy<8>"]);
    assert!(arguments.stdout.starts_with("copy<1> -> copy<8> at b.cu:1: worse"), "{}", arguments.stdout);
    assert_eq!(project.run(&["compare", "a.cu"]).status, 2);
    assert!(
        project.run(&["compare", "b.cu", "--new-kernel", "nothing"]).stderr.contains("no kernel `nothing`")
    );
}

#[test]
fn revisions_are_read_without_a_checkout() {
    let code = format!("#include \"pitch.h\"\r\n{}", transpose("PITCH"));
    let project = Project::new(&[
        ("src/a.cu", &code),
        ("src/pitch.h", "\u{feff}#define PITCH 33\r\n"),
        ("src/gone.cu", "__global__ void gone() {}"),
    ]);
    for arguments in [&["init"][..], &["add", "."], &["commit", "-m", "First"], &["rm", "src/gone.cu"]] {
        git(&project, arguments);
    }
    project.write("src/pitch.h", "#define PITCH 32\n");
    project.write("src/fresh.cu", "__global__ void fresh() {}");
    let compare =
        |sides: &[&str]| verdicts(&project.run(&[&["compare", "--format", "json"], sides].concat()));
    let expected = ["transpose mixed", "fresh added", "gone removed"];
    assert_eq!(compare(&["HEAD"]), expected);
    assert_eq!(compare(&["HEAD:src/a.cu", "src/a.cu"]), ["transpose mixed"]);

    git(&project, &["add", "."]);
    git(&project, &["commit", "-m", "Second"]);
    project.write("src/pitch.h", "#error half typed");
    assert_eq!(compare(&["HEAD~1", "HEAD"]), expected);
    assert_eq!(compare(&["HEAD~1..HEAD"]), expected);
    assert_eq!(compare(&["HEAD~1..", "src/a.cu"]), ["transpose mixed"]);
    assert_eq!(compare(&["HEAD~1...HEAD"]), expected);
    assert_eq!(compare(&["HEAD...HEAD~1", "src/a.cu"]), ["transpose unchanged"]);
    assert_refused(&project.run(&["compare", "HEAD..nowhere"]), &["no file, folder or git range"]);
    assert_eq!(project.read("src/pitch.h"), b"#error half typed");
    let unknown = project.run(&["compare", "nowhere", "src"]);
    assert!(
        unknown.status == 2 && unknown.stderr.contains("no file, folder or git revision"),
        "{}",
        unknown.stderr
    );
}

#[test]
fn a_kernel_that_is_no_longer_understood_is_not_called_better() {
    let hidden = transpose("32").replace("tile[threadIdx.x][threadIdx.y]", "tile[mystery()][threadIdx.y]");
    let project = Project::new(&[("a.cu", &transpose("32")), ("b.cu", &hidden)]);
    let output = project.run(&["compare", "a.cu", "b.cu", "--fail-on-regression"]);
    assert_eq!(output.status, 1);
    assert!(output.stdout.contains("of unknown cost: different"), "{}", output.stdout);
    assert!(output.stdout.contains("understood only in part"), "{}", output.stdout);
}

#[test]
fn a_half_typed_kernel_is_better_in_nothing_and_passes_no_gate() {
    let whole = transpose("32");
    let half = whole.split_once("] = tile").unwrap().0;
    let project = Project::new(&[("a.cu", &whole), ("b.cu", half)]);
    let output = project.run(&["compare", "a.cu", "b.cu", "--fail-on-regression=wavefronts"]);
    assert_eq!(output.status, 1, "{}{}", output.stdout, output.stderr);
    assert!(output.stdout.contains(": different") && !output.stdout.contains("better"), "{}", output.stdout);
}

#[test]
fn a_conflict_under_a_branch_on_data_counts() {
    let code = |pitch: u32, condition: &str| {
        format!(
            "__global__ void k(const int *flags, float *out) {{
                __shared__ float s[32][{pitch}];
                int x = threadIdx.x;
                float sum = 0;
                for (int i = 0; i < 32; ++i) s[i][x] = out[i * 32 + x];
                __syncthreads();
                if ({condition}) for (int i = 0; i < 1024; ++i) sum = sum * sum + s[x][i & 31];
                out[x] = sum;
            }}
            void run(int *flags, float *out) {{ k<<<1, 32>>>(flags, out); }}"
        )
    };
    let project = Project::new(&[
        ("padded.cu", &code(33, "flags[x] > 0")),
        ("sometimes.cu", &code(32, "flags[x] > 0")),
        ("always.cu", &code(32, "true")),
    ]);
    for (old, new, verdict, status) in [
        ("padded.cu", "sometimes.cu", "worse", 1),
        ("sometimes.cu", "padded.cu", "better", 0),
        ("always.cu", "sometimes.cu", "different", 0),
    ] {
        let output = project.run(&["compare", old, new, "--fail-on-regression=wavefronts"]);
        let line = output.stdout.lines().find(|line| line.contains("wavefronts")).unwrap_or_default();
        assert!(line.ends_with(verdict) && output.status == status, "{old} {new}: {}", output.stdout);
    }
}

#[cfg(unix)]
#[test]
fn names_stay_text_in_markdown() {
    let project = Project::new(&[("a.cu", &transpose("33")), ("<b>|`x.cu", &transpose("32"))]);
    let output = project.run(&["compare", "a.cu", "<b>|`x.cu", "--format", "markdown"]);
    assert!(
        output.stdout.contains("| `transpose` at `<b>\\|'x.cu:1` | shared wavefronts"),
        "{}",
        output.stdout
    );
    assert!(output.stdout.contains("**worse**"));
}
