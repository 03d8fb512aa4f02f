//! Which files `--fix` reads before it trusts a fix, and which it writes.

use crate::support::{Project, command, run};

const KERNEL: &str = "__global__ void k(float *io) {
    __shared__ float tile[32][32];
    tile[threadIdx.y][threadIdx.x] = io[threadIdx.y * 32 + threadIdx.x];
    __syncthreads();
    io[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x % 32][threadIdx.y];
}
";
const LAUNCH: &str = "void run(float *io) { k<<<1, dim3(32, 32)>>>(io); }\n";

fn whole() -> String {
    format!("{KERNEL}{LAUNCH}")
}

fn is_padded(project: &Project, name: &str) -> bool {
    String::from_utf8_lossy(&project.read(name)).contains("[32][32 + 1]")
}

#[test]
fn every_includer_counts_though_one_file_is_named() {
    let (near, far) =
        (format!("#include \"../include/k.cuh\"\n{LAUNCH}"), format!("#include \"all.h\"\n{LAUNCH}"));
    let files = [("include/k.cuh", KERNEL), ("include/all.h", "#include \"k.cuh\"\n"), ("src/a.cu", &near)];
    for (shape, is_safe) in [("dim3(32, 32)", true), ("1024", false)] {
        let project = Project::new(&files);
        project.write("tests/b.cu", far.replace("dim3(32, 32)", shape));
        project.run(&["check", "--fix", "src/a.cu"]);
        assert_eq!(is_padded(&project, "include/k.cuh"), is_safe, "{shape}");
    }
}

#[test]
fn a_launch_through_a_prototype_counts() {
    let elsewhere = format!("#include \"k.h\"\n{}", LAUNCH.replace("dim3(32, 32)", "1024"));
    let project = Project::new(&[
        ("a.cu", &whole()),
        ("k.h", "__global__ void k(float *);\n"),
        ("app/b.cu", &elsewhere),
    ]);
    let output = project.run(&["check", "--fix", "a.cu"]);
    assert!(!is_padded(&project, "a.cu"));
    assert!(output.stderr.contains("a launch on line 2 of b.cu was not analysed"), "{}", output.stderr);
}

#[test]
fn many_kernels_of_one_file_are_all_fixed() {
    let text: String =
        (0..5).map(|n| whole().replace(" k", &format!(" k{n}")).replace("run", &format!("run{n}"))).collect();
    let project = Project::new(&[("a.cu", &text)]);
    let output = project.run(&["check", "--fix"]);
    assert_eq!((output.status, output.stderr.matches("fixed").count()), (0, 5), "{}", output.stderr);
    assert_eq!(project.read("a.cu"), text.replace("[32][32]", "[32][32 + 1]").as_bytes());
}

#[test]
fn a_file_outside_the_project_is_left() {
    let includer = format!("#include \"../vendor/k.cuh\"\n{LAUNCH}");
    let project =
        Project::new(&[("vendor/k.cuh", KERNEL), ("vendor/whole.cu", &whole()), ("mine/a.cu", &includer)]);
    #[cfg(unix)]
    std::os::unix::fs::symlink("../vendor/whole.cu", project.path().join("mine/link.cu")).unwrap();
    let output = run(&mut command(&project.path().join("mine"), &["check", "--fix"]));
    assert!(output.stderr.contains("k.cuh is not fixed: it is outside the project"), "{}", output.stderr);
    assert_eq!(output.status, 1);
    assert!(!is_padded(&project, "vendor/k.cuh") && !is_padded(&project, "vendor/whole.cu"));
}

#[test]
fn a_read_only_file_is_left_and_only_what_is_written_is_reported() {
    let project = Project::new(&[("a.cu", &whole()), ("b.cu", &whole())]);
    let mut permissions = project.path().join("a.cu").metadata().unwrap().permissions();
    permissions.set_readonly(true);
    std::fs::set_permissions(project.path().join("a.cu"), permissions).unwrap();
    let output = project.run(&["check", "--fix"]);
    assert!(output.stderr.contains("a.cu is not fixed: it is read-only"), "{}", output.stderr);
    assert!(
        output.stderr.contains("fixed: b.cu") && !output.stderr.contains("fixed: a.cu"),
        "{}",
        output.stderr
    );
    assert_eq!((output.status, is_padded(&project, "a.cu"), is_padded(&project, "b.cu")), (1, false, true));
}

#[cfg(unix)]
#[test]
fn owner_mode_and_links_stay_and_nothing_else_is_left() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
    let project = Project::new(&[("a.cu", &whole()), ("b.cu", &whole())]);
    let path = |name: &str| project.path().join(name);
    std::fs::hard_link(path("a.cu"), path("twin.txt")).unwrap();
    std::fs::set_permissions(path("b.cu"), PermissionsExt::from_mode(0o640)).unwrap();
    // Only root can give a file away.
    _ = chown(path("b.cu"), Some(1234), Some(1234));
    let attributes = || path("b.cu").metadata().map(|it| (it.uid(), it.gid(), it.mode())).unwrap();
    let before = attributes();
    assert_eq!(project.run(&["check", "--fix"]).status, 0);
    assert!(["a.cu", "twin.txt", "b.cu"].iter().all(|name| is_padded(&project, name)));
    assert_eq!((attributes(), super::entries(project.path()).len()), (before, 3));
}
