//! The simulator's scores on the kernels for asynchronous hardware.

use std::path::Path;

use serde_json::Value;

use super::{BUFFERS, Mark, each, hold, is_reported, simulated};
use crate::support::cudalint;

/// Where a case is labelled `arguable`, each of these names its bug.
const ARGUABLE: [&str; 3] = ["async-race", "barrier-misuse", "shared-race"];

fn marks(path: &Path, truth: &Value) -> Vec<Mark> {
    let command = ["sim", path.to_str().unwrap(), "--format", "json", "--arch", "sm_90a"];
    let output = cudalint(&[&command[..], &BUFFERS].concat());
    if output.status > 1 {
        return vec![("runs".into(), false)];
    }
    let output = output.json();
    let rules = match truth["planted"].as_str() {
        None => {
            let is_silent = each(&output["diagnostics"]).next().is_none() && output["complete"] == true;
            return [simulated(path, truth), vec![("no_false".into(), is_silent)]].concat();
        }
        Some(_) if truth["arguable"] == true => &ARGUABLE[..],
        Some("misaligned") => &["misaligned-access"],
        Some(rule) => &[rule],
    };
    vec![("found".into(), is_reported(&output, rules, &truth["planted_lines"]))]
}

#[test]
fn pipelines_run_as_on_the_gpu() {
    hold("corpus/async", "sim", marks);
}

#[test]
fn each_instruction_runs_as_on_the_gpu() {
    hold("fresh/instructions", "sim", marks);
}

#[test]
fn bugs_in_pipelines_are_found_by_the_simulator() {
    hold("corpus/async-hazards", "sim", marks);
}
