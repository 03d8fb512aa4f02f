use crate::samples::{CLEAN, CONFLICT, LOCAL, NONE, OPAQUE, concise, findings};
use crate::support::Project;

const ALLOW: &str = "// cudalint: allow(bank-conflict)";

#[track_caller]
fn found(code: &str) -> Vec<String> {
    findings(&concise(&Project::new(&[("a.cu", code)]), &[]))
}

#[test]
fn a_comment_covers_its_line_or_the_next_statement() {
    assert_eq!(found(&CONFLICT.replace("[threadIdx.y];", &format!("[threadIdx.y]; {ALLOW}"))), NONE);
    assert_eq!(found(&CONFLICT.replace("    out[", &format!("    {ALLOW} on purpose\n    out["))), NONE);
    let too_early = CONFLICT.replace("    __syncthreads", &format!("    {ALLOW}\n    __syncthreads"));
    assert_eq!(found(&too_early), ["a.cu:4 unused-allow", "a.cu:6 bank-conflict"]);
}

#[test]
fn a_comment_above_a_kernel_covers_that_kernel_only() {
    let code = format!("{ALLOW}\n{CONFLICT}{}", CONFLICT.replace("flip", "flop"));
    assert_eq!(found(&code), ["a.cu:13 bank-conflict"]);
    assert_eq!(found(&code.replace('\n', "\r\n")), ["a.cu:13 bank-conflict"]);
}

#[test]
fn allow_file_covers_its_rules_in_its_file_only() {
    let code = format!("#include \"b.cuh\"\n{CONFLICT}{LOCAL}// cudalint: allow-file(bank-conflict)\n");
    let project = Project::new(&[("a.cu", &code), ("b.cuh", &CONFLICT.replace("flip", "flop"))]);
    assert_eq!(findings(&concise(&project, &[])), ["a.cu:10 local-memory", "b.cuh:5 bank-conflict"]);
}

#[test]
fn an_unused_comment_names_each_idle_rule() {
    let code = format!("// cudalint: allow(local-memory, bank-conflict, shared-race)\n{CONFLICT}");
    let output = concise(&Project::new(&[("a.cu", &code)]), &[]);
    assert_eq!(findings(&output), ["a.cu:1 unused-allow"]);
    assert!(
        output.stdout.contains("`allow(local-memory, shared-race)` silences nothing"),
        "{}",
        output.stdout
    );
}

#[test]
fn a_comment_is_not_called_unused_where_the_finding_may_be_unseen() {
    assert_eq!(found(&format!("{ALLOW}\n{OPAQUE}")), NONE);
    assert_eq!(found(&format!("{ALLOW}\ntemplate <int N> {CLEAN}")), NONE);
    assert_eq!(found(&format!("// cudalint: allow(bank-conflict, unused-allow)\n{CLEAN}")), NONE);
    let project = Project::new(&[("a.cu", &format!("{ALLOW}\n{CONFLICT}"))]);
    assert_eq!(findings(&concise(&project, &["--ignore", "bank-conflict"])), NONE);
}

#[test]
fn a_misspelt_rule_gets_the_nearest_name_in_a_header_too() {
    let header = format!("// cudalint: allow(bank_conflict)\n{CLEAN}");
    let output = concise(&Project::new(&[("a.cu", "#include \"b.cuh\"\n"), ("b.cuh", &header)]), &[]);
    assert_eq!(findings(&output), ["b.cuh:1 unused-allow"]);
    assert!(output.stdout.contains("the nearest is `bank-conflict`"), "{}", output.stdout);
}
