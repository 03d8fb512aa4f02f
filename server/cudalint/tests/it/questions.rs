//! The answers to questions that people have asked about local memory, as they are shown.

use crate::support::{cudalint, root};

#[test]
fn each_question_gets_its_answer() {
    let mut names: Vec<String> = (std::fs::read_dir(root().join("tests/corpus/storage")).unwrap())
        .filter_map(|entry| {
            Some(entry.ok()?.file_name().to_str()?.strip_prefix("question_")?.replace(".cu", ""))
        })
        .collect();
    names.sort();
    assert!(!names.is_empty());
    for name in names {
        let path = format!("tests/corpus/storage/question_{name}.cu");
        let explained = cudalint(&["explain", &path, "--format", "json"]).json();
        let places = explained["kernels"][0]["variables"].as_array().unwrap().iter().map(|variable| {
            let [name, storage, reason] =
                ["name", "storage", "reason"].map(|key| variable[key].as_str().unwrap());
            format!("{name}: {storage}: {reason}\n")
        });
        let answer = format!("{}\n{}", places.collect::<String>(), cudalint(&["check", &path]).stdout);
        insta::assert_snapshot!(name, answer);
    }
}
