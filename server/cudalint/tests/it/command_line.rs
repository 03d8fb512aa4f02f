use std::fs::File;

use crate::samples::{CLEAN, CONFLICT, LOCAL, RACE, assert_refused, concise, findings};
use crate::support::{Project, command, cudalint, run};

#[test]
fn the_status_tells_clean_from_findings() {
    let project = Project::new(&[("clean.cu", CLEAN), ("my kernels/a b.cu", CONFLICT)]);
    assert_eq!(project.run(&["clean.cu"]).status, 0);
    let output = concise(&project, &["my kernels"]);
    assert_eq!(output.status, 1);
    assert_eq!(findings(&output), ["my kernels/a b.cu:5 bank-conflict"]);
}

#[test]
fn a_path_that_cannot_be_read_is_named_and_the_rest_is_checked() {
    let project = Project::new(&[("a.cu", CONFLICT), ("binary.cu", "\0\0\0")]);
    let output = concise(&project, &["gone.cu", "binary.cu", "a.cu"]);
    assert_refused(&output, &["gone.cu", "binary.cu: holds NUL bytes"]);
    assert_eq!(findings(&output), ["a.cu:5 bank-conflict"]);
    assert!(output.stdout.ends_with("Errors kept some code from being checked.\n"), "{}", output.stdout);
}

#[cfg(unix)]
#[test]
fn a_search_skips_pipes_and_loops_and_names_a_broken_link() {
    let project = Project::new(&[("a.cu", CONFLICT)]);
    let script = "mkfifo pipe.cu && ln -s . loop && ln -s gone broken.cu";
    assert_eq!(
        run(std::process::Command::new("sh").args(["-c", script]).current_dir(project.path())).status,
        0
    );
    let output = concise(&project, &[]);
    assert_refused(&output, &["broken.cu"]);
    assert_eq!(findings(&output), ["a.cu:5 bank-conflict"]);
}

#[test]
fn a_bad_flag_is_named() {
    for (arguments, expected) in [
        (&["check", "--frmat", "json"][..], "--format"),
        (&["check", "--format", "xml"], "xml"),
        (&["check", "--select", "bank-conflicts"], "the nearest is `bank-conflict`"),
        (&["check", "--fail-on", "warn"], "the nearest is `warning`"),
        (&["check", "--min-understood", "most"], "expected a percentage"),
        (&["check", "--arch", "sm_91"], "sm_91"),
        (&["check", "--baseline", "a", "--write-baseline", "b"], "cannot be used with"),
        (&["check", "--statistics", "--format", "sarif"], "--statistics"),
        (&["chek"], "check"),
        (&["rule", "local-memroy"], "the nearest is `local-memory`"),
        (&["completions", "cmd"], "bash"),
    ] {
        assert_refused(&Project::new(&[]).run(arguments), &[expected]);
    }
}

#[test]
fn standard_input_takes_the_headers_and_settings_of_its_name() {
    let project = Project::new(&[
        ("typed.txt", &format!("#include \"b.cuh\"\n{CONFLICT}{RACE}")),
        ("src/a.cu", CLEAN),
        ("src/b.cuh", LOCAL),
        ("src/cudalint.toml", "rules.shared-race = 'off'"),
    ]);
    let piped = |more: &[&str]| {
        let mut command = command(project.path(), &[&["check", "-", "--format", "concise"], more].concat());
        findings(&run(command.stdin(File::open(project.path().join("typed.txt")).unwrap())))
    };
    assert_eq!(
        piped(&["--stdin-filename", "src/a.cu"]),
        ["src/a.cu:6 bank-conflict", "src/b.cuh:2 local-memory"]
    );
    assert!(piped(&[]).contains(&"stdin.cu:6 bank-conflict".to_owned()));
}

#[test]
fn control_characters_in_the_source_never_reach_the_terminal() {
    let comment = "/* \u{1b}]0;title\u{7} \u{1b}[2J \u{8} \u{9b}2J \u{202e} */";
    let code = CONFLICT.replace("= tile[threadIdx.x]", &format!("= tile[threadIdx.x {comment}]"));
    let project = Project::new(&[("a.cu", &code)]);
    for format in ["text", "concise", "github"] {
        // With colours on, nothing is stripped on the way out.
        let output = run(command(project.path(), &["check", "--format", format])
            .env("CLICOLOR_FORCE", "1")
            .env_remove("NO_COLOR"));
        assert!(output.stdout.contains("bank-conflict"), "{}", output.stderr);
        for sequence in ["\u{1b}]", "\u{7}", "\u{1b}[2J", "\u{8}", "\u{9b}", "\u{202e}"] {
            assert!(!output.stdout.contains(sequence), "{format}: {sequence:?}");
        }
    }
}

#[test]
fn a_headers_finding_stands_once() {
    let includer = "#include \"../shared/tile.cuh\"\n";
    let project = Project::new(&[("x/a.cu", includer), ("y/b.cu", includer), ("shared/tile.cuh", CONFLICT)]);
    for paths in [&[][..], &["x/a.cu", "y/b.cu", "shared/tile.cuh", "./x"]] {
        let output = concise(&project, paths);
        assert_eq!(findings(&output), ["shared/tile.cuh:5 bank-conflict"]);
        assert!(output.stdout.contains("1 kernel:"), "{}", output.stdout);
    }
}

#[test]
fn the_order_depends_on_neither_the_arguments_nor_the_threads() {
    let names = ["d.cu", "a.cu", "c.cu", "b.cu"];
    let code = format!("{CONFLICT}{LOCAL}");
    let project = Project::new(&names.map(|name| (name, code.as_str())));
    let json = |paths: &[&str], threads: &str| {
        let mut command = command(project.path(), &[&["check", "--format", "json"], paths].concat());
        run(command.env("RAYON_NUM_THREADS", threads)).stdout
    };
    assert_eq!(json(&names, "4"), json(&[], "1"));
    let found = findings(&concise(&project, &names));
    assert_eq!(found[..3], ["a.cu:5 bank-conflict", "a.cu:9 local-memory", "b.cu:5 bank-conflict"]);
}

#[test]
fn a_folder_is_searched_for_cuda_less_what_git_ignores() {
    let project = Project::new(&[
        (".gitignore", "build/\n"),
        ("build/a.cu", CONFLICT),
        ("alone.cuh", CONFLICT),
        ("kernel.cpp", LOCAL),
        ("host.cpp", "int main() {}"),
        ("notes.txt", CONFLICT),
    ]);
    let output = concise(&project, &[]);
    assert_eq!(findings(&output), ["alone.cuh:5 bank-conflict", "kernel.cpp:2 local-memory"]);
    assert!(output.stdout.contains("in 2 files"), "{}", output.stdout);
    assert_eq!(findings(&concise(&project, &["build"])), ["build/a.cu:5 bank-conflict"]);
}

#[test]
fn each_shell_gets_the_commands_and_the_options() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let output = cudalint(&["completions", shell]);
        assert!(output.stdout.contains("explain") && output.stdout.contains("write-baseline"), "{shell}");
    }
}

#[cfg(unix)]
#[test]
fn bash_completes_a_rules_name() {
    let project = Project::new(&[("cudalint.bash", &cudalint(&["completions", "bash"]).stdout)]);
    let script = "source cudalint.bash; COMP_WORDS=(cudalint check --ignore bank); COMP_CWORD=3
        _cudalint cudalint bank --ignore; echo ${COMPREPLY[@]}";
    let output = run(std::process::Command::new("bash").args(["-c", script]).current_dir(project.path()));
    assert_eq!(output.stdout, "bank-conflict\n");
}

#[cfg(unix)]
#[test]
fn only_a_regular_file_is_an_ignore_file_and_the_nearest_wins() {
    let project = Project::new(&[
        (".gitignore", "*_gen.cu\r\n"),
        ("kept/.gitignore", "!a_gen.cu"),
        ("kept/a_gen.cu", CONFLICT),
        ("odd/b_gen.cu", CONFLICT),
        ("odd/c.cu", CONFLICT),
    ]);
    std::os::unix::fs::symlink("/dev/zero", project.path().join("odd/.gitignore")).unwrap();
    assert_eq!(
        findings(&concise(&project, &[])),
        ["kept/a_gen.cu:5 bank-conflict", "odd/c.cu:5 bank-conflict"]
    );
}

#[test]
fn kernels_that_are_understood_in_part_for_one_reason_share_a_note() {
    let twin = |name| crate::samples::OPAQUE.replace("foreign", name);
    let code =
        "__global__ void odd(float *p) { other(p); }\n".to_owned() + &["a", "b", "c"].map(twin).concat();
    let output = Project::new(&[("a.cu", &code)]).run(&["check"]).stdout;
    let notes =
        Vec::from_iter(output.lines().filter_map(|line| line.strip_prefix("note: ")?.split(':').next()));
    assert_eq!(notes, ["`a` and 2 more kernels were understood in part", "`odd` was understood in part"]);
}
