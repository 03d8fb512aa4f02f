//! tests/output/ holds SARIF against its schema; these tests hold what each format says.

use serde_json::{Value, json};

use crate::samples::{CONFLICT, LOCAL, OPAQUE, RACE};
use crate::support::{Project, command, run};

fn sarif(project: &Project, arguments: &[&str]) -> Value {
    project.run(&[&["check", "--format", "sarif"], arguments].concat()).json()["runs"][0].take()
}

#[test]
fn sarif_gives_the_rule_the_place_and_the_causes() {
    let code = LOCAL.replace("    double kept", "/*😀*/ double kept");
    let run = sarif(&Project::new(&[("my kernels/größe #1.cu", &code)]), &[]);
    let result = &run["results"][0];
    let rule = &run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize];
    assert_eq!((&result["ruleId"], &rule["id"]), (&json!("local-memory"), &json!("local-memory")));
    assert!(rule["help"]["markdown"].as_str().unwrap().contains("## Instead"));
    assert_eq!(run["columnKind"], "unicodeCodePoints");
    assert_eq!(
        result["locations"][0],
        json!({
            "physicalLocation": {
                "artifactLocation": {"uri": "my%20kernels/gr%C3%B6%C3%9Fe%20%231.cu", "uriBaseId": "%SRCROOT%"},
                "region": {"startLine": 2, "startColumn": 14, "endLine": 2, "endColumn": 18},
            },
            "logicalLocations": [{"name": "pick", "kind": "function"}],
        })
    );
    assert_eq!(result["relatedLocations"][0]["physicalLocation"]["region"]["startLine"], 4);
}

#[test]
fn sarif_has_what_github_reads() {
    let result = sarif(&Project::new(&[("a.cu", LOCAL)]), &[])["results"][0].take();
    let text = result["message"]["text"].as_str().unwrap();
    for related in result["relatedLocations"].as_array().unwrap() {
        assert!(text.contains(&format!("]({})", related["id"])), "{text}");
    }
    let hash = result["partialFingerprints"]["primaryLocationLineHash"].as_str().unwrap();
    assert!(hash.ends_with(":1") && result["partialFingerprints"]["cudalint/v1"].is_string(), "{result}");
}

#[test]
fn sarif_tells_what_was_not_checked() {
    let project = Project::new(&[("a.cu", OPAQUE)]);
    let invocation = sarif(&project, &[])["invocations"][0].take();
    assert_eq!(invocation["executionSuccessful"], true);
    let text = invocation["toolExecutionNotifications"][0]["message"]["text"].as_str().unwrap();
    assert!(text.starts_with("`foreign` was understood in part"), "{text}");

    let invocation = sarif(&project, &["gone.cu"])["invocations"][0].take();
    assert_eq!(invocation["executionSuccessful"], false);
    assert_eq!(invocation["toolExecutionNotifications"][0]["level"], "error");
}

#[test]
fn fingerprints_differ_between_copies_and_stay_when_lines_move() {
    let again = "__syncthreads();\n    out[1024 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];\n}\n";
    let code = CONFLICT.replacen("}\n", again, 1);
    let prints = |code: &str| -> Vec<Value> {
        let results = sarif(&Project::new(&[("a.cu", code)]), &[])["results"].take();
        results.as_array().unwrap().iter().map(|result| result["partialFingerprints"].clone()).collect()
    };
    let before = prints(&code);
    assert_ne!(before[0], before[1]);
    assert_eq!(before, prints(&format!("\n\n{code}").replace('\n', "\r\n")));
}

#[test]
fn paths_are_from_the_top_of_the_checkout() {
    let project = Project::new(&[(".git/HEAD", ""), ("gpu/a.cu", CONFLICT)]);
    let inside = |format| run(&mut command(&project.path().join("gpu"), &["check", "--format", format]));
    assert_eq!(inside("gitlab").json()[0]["location"]["path"], "gpu/a.cu");
    assert!(inside("github").stdout.contains(",file=gpu/a.cu,"));
    assert!(inside("sarif").stdout.contains(r#""uri": "gpu/a.cu""#));
}

#[test]
fn github_commands_are_escaped_and_on_one_line_each() {
    let project = Project::new(&[("50%, a.cu", CONFLICT), ("b.cu", RACE), ("c.cu", OPAQUE)]);
    let output = project.run(&["check", "--format", "github"]);
    let lines: Vec<&str> = output.stdout.lines().collect();
    let head =
        "::warning title=cudalint (bank-conflict),file=50%25%2C a.cu,line=5,endLine=5,col=43,endColumn=73::";
    assert!(lines[0].starts_with(&format!("{head}50%25, a.cu:5:43: ")), "{}", lines[0]);
    assert!(lines[0].contains("%0Ahelp: "), "{}", lines[0]);
    assert!(lines[1].starts_with("::error title=cudalint (shared-race),file=b.cu,"), "{}", lines[1]);
    assert!(lines[2].starts_with("::notice title=cudalint,file=c.cu,line=1,"), "{}", lines[2]);
    assert_eq!((lines.len(), output.status), (4, 1));
}

#[test]
fn gitlab_has_the_required_fields_and_the_log_has_the_totals() {
    let output = Project::new(&[("a.cu", CONFLICT), ("b.cu", RACE)]).run(&["check", "--format", "gitlab"]);
    let report = output.json();
    assert_eq!(report[0]["check_name"], "bank-conflict");
    assert_eq!(report[0]["location"], json!({"path": "a.cu", "lines": {"begin": 5, "end": 5}}));
    assert!(report[0]["description"].as_str().unwrap().contains("32-way"));
    assert_eq!(report[0]["fingerprint"].as_str().unwrap().len(), 32);
    assert_eq!((&report[0]["severity"], &report[1]["severity"]), (&json!("major"), &json!("critical")));
    assert!(output.stderr.contains("2 kernels: 2 understood fully"), "{}", output.stderr);
}

#[cfg(unix)]
#[test]
fn the_action_annotates_writes_sarif_and_fails_on_new_findings() {
    let project = Project::new(&[("old code/a.cu", CONFLICT), ("b.cu", LOCAL), ("skipped.cu", RACE)]);
    project.run(&["check", "old code", "--write-baseline", "known file.json"]);
    let action = |args: &str| {
        run(std::process::Command::new("bash")
            .arg(crate::support::root().join(".github/action.sh"))
            .current_dir(project.path())
            .env("CUDALINT", env!("CARGO_BIN_EXE_cudalint"))
            .envs([("PATHS", "old code\nb.cu\n"), ("BASELINE", "known file.json")])
            .envs([("SARIF_FILE", "out.sarif"), ("ARGS", args)]))
    };
    let output = action("");
    assert_eq!((output.status, output.stdout.matches("::warning").count()), (1, 1), "{}", output.stderr);
    let log: Value = serde_json::from_slice(&project.read("out.sarif")).unwrap();
    assert_eq!(log["runs"][0]["results"][0]["ruleId"], "local-memory");
    assert_eq!(action("--arch sm_80\n--fail-on error").status, 0);
}
