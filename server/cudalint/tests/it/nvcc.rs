//! `verify --nvcc`, against a script that prints what ptxas once did.
#![cfg(unix)]

use std::os::unix::fs::PermissionsExt;

use crate::support::{Output, Project, command, run};

const CODE: &str = "namespace demo {
template <typename T, unsigned N> __global__ void pick(T *io, int k) {
    T own[N];
    for (int i = 0; i < N; ++i) own[i] = io[i * 32];
    io[threadIdx.x] = own[k];
}
template __global__ void pick<double, 5>(double *, int);
template __global__ void pick<double, 7>(double *, int);
}
";

fn verify(script: Option<&str>) -> Output {
    let project = Project::new(&[("a.cu", CODE)]);
    if let Some(script) = script {
        let version =
            "[ \"$1\" = --version ] && echo 'Cuda compilation tools, release 13.0, V13.0.88' && exit";
        project.write("bin/nvcc", format!("#!/bin/sh\n{version}\n{script}\n"));
        std::fs::set_permissions(project.path().join("bin/nvcc"), PermissionsExt::from_mode(0o755)).unwrap();
    }
    run(command(project.path(), &["verify", "--nvcc", "a.cu"]).env("PATH", project.path().join("bin")))
}

fn reporting(frames: [(u32, u32); 2]) -> String {
    let entry = |(length, bytes)| {
        format!(
            "echo \"ptxas info    : Compiling entry function '_ZN4demo4pickIdLj{length}EEEvPT_i' for 'sm_90'
    {bytes} bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Used 24 registers, used 0 barriers, {bytes} bytes cumulative stack size\" >&2\n"
        )
    };
    frames.map(entry).concat()
}

#[test]
fn each_instance_is_held_against_its_own_figures() {
    let output = verify(Some(&reporting([(7, 56), (5, 40)])));
    assert_eq!(output.status, 0, "{}{}", output.stdout, output.stderr);
    assert!(
        output.stdout.contains("nvcc 13.0.88") && output.stdout.contains("6 confirmed"),
        "{}",
        output.stdout
    );

    let output = verify(Some(&reporting([(7, 0), (5, 40)])));
    assert_eq!(output.status, 1);
    assert!(output.stdout.contains("stack frame: 56 bytes; observed: 0 bytes"), "{}", output.stdout);
}

#[test]
fn a_file_that_nvcc_rejects_gives_its_error() {
    let output = verify(Some("echo 'a.cu(1): error: no good' >&2; exit 1"));
    assert_eq!(output.status, 2);
    assert!(output.stdout.contains("a.cu(1): error: no good"), "{}", output.stdout);
}

#[test]
fn without_a_toolkit_it_says_so() {
    let output = verify(None);
    assert_eq!(output.status, 2);
    assert!(output.stderr.contains("needs a CUDA toolkit"), "{}", output.stderr);
}
