use serde_json::json;

use crate::samples::{CLEAN, CONFLICT, LOCAL, NONE, assert_refused, concise, findings};
use crate::support::{Output, Project, command, run};

fn accepted(files: &[(&str, &str)]) -> Project {
    let project = Project::new(files);
    let output = project.run(&["check", "--write-baseline", "known.json"]);
    assert_eq!(output.status, 0, "{}", output.stderr);
    project
}

fn gate(project: &Project) -> Output {
    concise(project, &["--baseline", "known.json"])
}

#[test]
fn only_a_new_finding_fails() {
    let project = accepted(&[("a.cu", CONFLICT)]);
    let output = gate(&project);
    assert_eq!(output.status, 0);
    assert_eq!(output.stderr, "note: the baseline hides 1 finding\n");

    project.write("b.cu", LOCAL);
    let output = gate(&project);
    assert_eq!(output.status, 1);
    assert_eq!(findings(&output), ["b.cu:2 local-memory"]);
}

#[test]
fn the_file_is_readable_and_has_no_line_numbers() {
    let project = accepted(&[("src/a.cu", CONFLICT)]);
    let stored: serde_json::Value = serde_json::from_slice(&project.read("known.json")).unwrap();
    let entry = json!({
        "file": "src/a.cu", "function": "flip", "rule": "bank-conflict",
        "code": "tile[threadIdx.x][threadIdx.y]", "count": 1, "times": [32.0],
    });
    assert_eq!(stored, json!({"version": 1, "findings": [entry]}));
}

#[test]
fn it_survives_moved_lines_new_layout_and_windows_line_ends() {
    let project = accepted(&[("a.cu", &format!("{CONFLICT}{LOCAL}"))]);
    let before = project.read("known.json");
    let edited = format!("\u{feff}// A new comment\n\n{LOCAL}{CLEAN}{CONFLICT}")
        .replace("    ", "\t")
        .replace("tile[threadIdx.x][", "tile[ threadIdx.x ]\n[");
    project.write("a.cu", edited.replace('\n', "\r\n"));
    project
        .write("known.json", format!("\u{feff}{}", String::from_utf8_lossy(&before).replace('\n', "\r\n")));
    assert_eq!(findings(&gate(&project)), NONE);

    project.run(&["check", "--write-baseline", "known.json"]);
    assert_eq!(project.read("known.json"), before);
}

#[test]
fn it_does_not_depend_on_the_current_folder() {
    let project = Project::new(&[("src/a.cu", CONFLICT), ("ci/.keep", "")]);
    let inside =
        |folder: &str, arguments: &[&str]| run(&mut command(&project.path().join(folder), arguments));
    assert_eq!(inside("src", &["check", "--write-baseline", "../ci/known.json"]).status, 0);
    assert_eq!(inside("", &["check", "--baseline", "ci/known.json"]).status, 0);
    assert_eq!(inside("ci", &["check", "..", "--baseline", "known.json"]).status, 0);

    let clone = Project::new(&[("src/a.cu", CONFLICT)]);
    clone.write("ci/known.json", project.read("ci/known.json"));
    assert_eq!(clone.run(&["check", "--baseline", "ci/known.json"]).status, 0);
}

#[test]
fn a_new_copy_of_an_old_finding_fails() {
    let project = accepted(&[("a.cu", CONFLICT)]);
    project.write("a.cu", format!("{}{CONFLICT}", CONFLICT.replace("flip", "pasted")));
    assert_eq!(findings(&gate(&project)), ["a.cu:5 bank-conflict"]);

    let again = "__syncthreads();\n    out[1024 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];\n}\n";
    project.write("a.cu", CONFLICT.replacen("}\n", again, 1));
    let output = project.run(&["check", "--baseline", "known.json"]);
    assert_eq!(output.status, 1);
    assert!(output.stdout.contains("the baseline has fewer of these"), "{}", output.stdout);
}

#[test]
fn it_counts_fixed_findings_only_where_the_run_looked() {
    let project = accepted(&[("a.cu", CONFLICT), ("b.cu", LOCAL)]);
    for part in [&["b.cu"][..], &["--select", "local-memory"]] {
        let output = concise(&project, &[part, &["--baseline", "known.json"]].concat());
        assert_eq!(output.stderr, "note: the baseline hides 1 finding\n");
    }
    project.write("a.cu", CLEAN);
    let output = gate(&project);
    assert_eq!(output.status, 0);
    assert!(output.stderr.contains("lists 1 that this run did not find"), "{}", output.stderr);
}

#[test]
fn a_missing_or_corrupt_file_is_an_error() {
    let project = Project::new(&[("a.cu", CLEAN)]);
    assert_refused(&gate(&project), &["cannot read the baseline known.json"]);
    for text in ["", "{\"version\": 1, \"findings\": [{\"fi", "<<<<<<< HEAD", "{\"version\": 1}", "[]"] {
        project.write("known.json", text);
        assert_refused(&gate(&project), &["known.json is not a valid baseline", "line 1"]);
    }
    assert_eq!(project.run(&["check", "--write-baseline", "known.json"]).status, 0);
    assert_eq!(gate(&project).status, 0);
}

#[test]
fn a_later_format_is_neither_read_nor_overwritten() {
    let later = r#"{"version": 2, "entries": {}}"#;
    let project = Project::new(&[("a.cu", CLEAN), ("known.json", later)]);
    assert_refused(&gate(&project), &["format 2", "upgrade"]);
    assert_refused(&project.run(&["check", "--write-baseline", "known.json"]), &["format 2"]);
    assert_eq!(project.read("known.json"), later.as_bytes());
}

#[test]
fn a_failed_write_loses_nothing() {
    let project = accepted(&[("a.cu", CONFLICT), ("b.cu", LOCAL)]);
    let before = project.read("known.json");
    let write = |arguments: &[&str]| project.run(&[&["check", "--write-baseline"], arguments].concat());
    assert_refused(&write(&["known.json", "a.cu", "gone.cu"]), &["gone.cu", "was not written"]);
    assert_refused(&write(&["a.cu", "b.cu"]), &["looks like source code"]);
    assert_refused(&write(&["nowhere/known.json"]), &["nowhere/known.json", "folder does not exist"]);
    assert_refused(&write(&["."]), &["not a regular file"]);
    assert_eq!(project.read("known.json"), before);
    assert_eq!(project.read("a.cu"), CONFLICT.as_bytes());
    assert_eq!(std::fs::read_dir(project.path()).unwrap().count(), 3);
}

#[cfg(unix)]
#[test]
fn a_rewrite_keeps_links_and_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let project = accepted(&[("a.cu", CLEAN)]);
    let mode = |name: &str| project.path().join(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(mode("known.json"), mode("a.cu"));
    std::fs::set_permissions(project.path().join("known.json"), PermissionsExt::from_mode(0o640)).unwrap();
    symlink("known.json", project.path().join("link.json")).unwrap();
    project.write("a.cu", CONFLICT);
    assert_eq!(project.run(&["check", "--write-baseline", "link.json"]).status, 0);
    assert_eq!((gate(&project).status, mode("known.json")), (0, 0o640));
}

#[test]
fn a_file_past_a_limit_does_not_keep_the_others_from_a_baseline() {
    let nested = format!("#define F(x) x\nint a = {}1{};\n{CLEAN}", "F(".repeat(300), ")".repeat(300));
    let project = Project::new(&[("a.cu", CONFLICT), ("b.cu", &nested)]);
    let output = project.run(&["check", "--write-baseline", "known.json"]);
    assert_eq!(output.status, 2);
    assert!(
        output.stderr.contains("limit") && output.stderr.contains("wrote 1 finding"),
        "{}",
        output.stderr
    );
    assert_eq!(concise(&project, &["--baseline", "known.json", "a.cu"]).status, 0);
}

#[test]
fn it_counts_findings_as_check_does_and_names_their_places() {
    let code = "// cudalint: block(32)
        __global__ void k(float *out) {
            __shared__ float s[1024];
            s[threadIdx.x * 32] = out[threadIdx.x];
            __syncthreads();
            out[threadIdx.x] = s[(threadIdx.x ^ 1) * 32];
        }";
    let project = Project::new(&[("a.cu", code)]);
    let checked = concise(&project, &[]).stdout;
    let written = project.run(&["check", "--write-baseline", "known.json"]).stderr;
    assert_eq!(written.lines().next(), checked.lines().last());
    assert!(written.ends_with("wrote 1 finding at 2 places to known.json\n"), "{written}");
    assert_eq!(gate(&project).stderr, "note: the baseline hides 1 finding at 2 places\n");
}
