//! Targets and flags, with the macros and limits that nvcc 13.0.88 gives them.

use ide::Workspace;
use ide::project::Build;
use ide::settings::Settings;

use crate::support::{check_with, on, on_large_stack};

/// A project of `a.cu`, `inc/pre.h` and one compile command.
fn with_command<T: Send>(
    command: &str,
    code: &str,
    ask: impl FnOnce(&Workspace, &std::path::Path) -> T + Send,
) -> T {
    let folder = tempfile::tempdir().unwrap();
    let database = format!(r#"[{{"directory": ".", "file": "a.cu", "command": "{command} -c a.cu"}}]"#);
    std::fs::create_dir(folder.path().join("inc")).unwrap();
    for (name, text) in
        [("compile_commands.json", &*database), ("a.cu", code), ("inc/pre.h", "#define PRE 1")]
    {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    on_large_stack(|| ask(&Workspace::default(), &folder.path().join("a.cu")))
}

fn build(command: &str) -> Build {
    with_command(command, "", |workspace, path| {
        let file = workspace.load(path).unwrap();
        workspace.projects.build(&workspace.sources, &file, &Settings::default()).unwrap()
    })
}

/// Whether a condition of the preprocessor holds under a compile command.
fn holds(command: &str, condition: &str) -> bool {
    let code = format!("#if {condition}\n__global__ void k() {{}}\n#endif\n");
    with_command(command, &code, |workspace, path| {
        workspace.analyse(path).unwrap().kernels().next().is_some()
    })
}

#[test]
fn a_suffix_defines_its_macros() {
    let conditions = [
        "__CUDA_ARCH__ == 1000",
        "__CUDA_ARCH_FAMILY_SPECIFIC__ == 1000",
        "__CUDA_ARCH_SPECIFIC__ == 1000",
        "defined(__CUDA_ARCH_FEAT_SM100_ALL)",
        "defined(__CUDA_ARCH_FEAT_SM90_ALL)",
    ];
    let on = |target: &str| conditions.map(|condition| holds(&format!("nvcc -arch={target}"), condition));
    assert_eq!(on("sm_100"), [true, false, false, false, false]);
    assert_eq!(on("sm_100f"), [true, true, false, false, false]);
    assert_eq!(on("sm_100a"), [true, true, true, true, false]);
    assert_eq!(on("sm_90a"), [false, false, false, false, true]);
}

#[test]
fn only_a_specific_target_takes_more_static_shared_memory() {
    let code = |words: u32, mark: &str| {
        format!(
            "__global__ void k(float *o) {{
            {mark}
                __shared__ float s[{words}];
                s[threadIdx.x] = o[0];
                __syncthreads();
                o[threadIdx.x] = s[255 - threadIdx.x];
            }}
            void go(float *o) {{ k<<<1, 256>>>(o); }}"
        )
    };
    let only_limits = |target| Settings { selected: vec!["shared-limit"], ..on(target) };
    for target in ["sm_90a", "sm_100a", "sm_120a"] {
        check_with(only_limits(target), &code(16384, ""));
    }
    for target in ["sm_90", "sm_100f"] {
        check_with(only_limits(target), &code(16384, "//< shared-limit: 49,152"));
    }
    check_with(only_limits("sm_120a"), &code(32768, "//< shared-limit: 101,376"));
}

#[test]
fn each_way_to_name_a_target_is_followed() {
    for (flags, target) in [
        ("nvcc -arch=sm_88", "sm_88"),
        ("nvcc -arch=lto_80", "sm_80"),
        ("nvcc -arch all", "sm_121"),
        ("nvcc -arch=all-major", "sm_120"),
        ("nvcc -arch=sm_90 -arch=sm_80", "sm_80"),
        ("nvcc -gencode code=sm_86,arch=compute_80", "sm_80"),
        ("nvcc -gencode arch=compute_90a,code=sm_90a -gencode arch=compute_90,code=sm_90", "sm_90a"),
        ("clang++ --offload-arch=sm_80,sm_120", "sm_120"),
    ] {
        let build = build(flags);
        assert_eq!(
            (build.architectures[0].to_string(), build.unknown_target),
            (target.into(), None),
            "{flags}"
        );
    }
}

#[test]
fn a_target_that_cannot_be_followed_is_said() {
    for name in ["native", "sm_130"] {
        let problems =
            with_command(&format!("nvcc -arch={name}"), "__global__ void k() {}", |workspace, path| {
                workspace.analyse(path).unwrap().check().problems
            });
        let message = &problems[0].message;
        assert!(message.contains(name) && message.contains("checked for sm_90"), "{message}");
    }
}

#[test]
fn flags_set_macros_as_they_do_for_nvcc() {
    for (flags, condition) in [
        ("-Xcompiler -DX=2,-O2,-D,Y", "X == 2 && Y"),
        ("-Xcompiler='-Wall -DX'", "X"),
        ("-UX -DX=1", "X"),
        ("-DX=1 -UX", "!defined(X)"),
        ("-include pre.h -Iinc", "PRE"),
        ("-G", "__CUDACC_DEBUG__"),
        ("-G -dopt=on", "!defined(__CUDACC_DEBUG__)"),
        ("-rdc=true --extended-lambda", "__CUDACC_RDC__ && __CUDACC_EXTENDED_LAMBDA__"),
        ("-rdc=false", "!defined(__CUDACC_RDC__)"),
        ("-std=c++20 -std=c++17", "__cplusplus == 201703L && !defined(__cpp_concepts)"),
        ("-std=gnu++2a", "__cplusplus == 202002L && __cpp_concepts"),
        ("-std=c++23", "__cplusplus > 202002L"),
        ("-std=c++14", "__cplusplus == 201402L && __cpp_generic_lambdas && !defined(__cpp_if_constexpr)"),
    ] {
        assert!(holds(&format!("nvcc {flags}"), condition), "{flags}");
    }
    assert!(!build("nvcc -G -dopt=on").debug && !build("nvcc -Xcompiler -ffast-math").fast_math);
    assert!(build("nvcc -include cuda_runtime.h").options.forced_includes.is_empty());
}
