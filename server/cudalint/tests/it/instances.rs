//! A template with more instances than the work limit allows.

use crate::support::Project;

/// 40 instances, each of several hundred instructions.
pub fn many_instances() -> String {
    let body = "x = x * N + io[threadIdx.x];\n".repeat(40);
    let instance = |n| format!("template __global__ void scale<{n}>(float *);\n");
    format!(
        "template <int N> __global__ void scale(float *io) {{ float x = 0;\n{body} io[threadIdx.x] = x; }}\n"
    ) + &(1..=40).map(instance).collect::<String>()
}

#[test]
fn every_format_says_that_instances_were_left_out() {
    let project = Project::new(&[("a.cu", &many_instances())]);
    let json = project.run(&["check", "--format", "json"]).json();
    let [analysed, left_out] =
        ["analysed", "left_out"].map(|key| json["sampled_kernels"][0][key].as_u64().unwrap());
    assert!(left_out > 0 && analysed + left_out == 40 && json["summary"]["instances_left_out"] == left_out);
    assert!(
        project.run(&["check"]).stdout.contains(&format!("left out {left_out} instances of 1 template;"))
    );
    for command in [&["check", "--format", "sarif"][..], &["report"]] {
        assert!(
            project.run(command).stdout.contains(&format!("in {analysed} of its 40 instances")),
            "{command:?}"
        );
    }
}

#[test]
fn the_flag_the_setting_and_explain_take_them_all() {
    let project = Project::new(&[("a.cu", &many_instances())]);
    let explained = project.run(&["explain", "a.cu", "--format", "json"]).json();
    assert_eq!(explained["kernels"].as_array().unwrap().len(), 40);
    assert!(!project.run(&["check", "--all-instances"]).stdout.contains("left out"));
    project.write("cudalint.toml", "all-instances = true");
    assert!(!project.run(&["check"]).stdout.contains("left out"));
}
