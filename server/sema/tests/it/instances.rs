use crate::support::{gaps, lower};

const KERNEL: &str = "template <class T, int N = 4> __global__ void k(T* data) { T a[N]; data[0] = a[0]; }\n";

fn instances(code: &str) -> Vec<String> {
    let program = lower(code).program;
    program.kernels.iter().map(|kernel| program.functions[kernel.function].template_args.clone()).collect()
}

#[test]
fn come_from_every_kind_of_use() {
    let uses = [
        ("void run(float* p) { k<<<1, 1>>>(p); }", "<float, 4>"),
        ("template __global__ void k<int, 2>(int*);", "<int, 2>"),
        ("void* address() { return (void*)k<char, 1>; }", "<char, 1>"),
        ("void (*table[])(short*) = {k<short, 3>};", "<short, 3>"),
        ("template <int N> void go() { k<int, 2 * N><<<1, N>>>(0); } void run() { go<8>(); }", "<int, 16>"),
        ("template <class T> void go(T* p) { k<<<1, 1>>>(p); } template void go(double*);", "<double, 4>"),
        (
            "template <class T> struct S { void go(); };
            template <class T> void S<T>::go() { k<T><<<1, 1>>>(0); }
            template struct S<long>;",
            "<long, 4>",
        ),
    ];
    for (host, expected) in uses {
        assert_eq!(instances(&format!("{KERNEL}{host}")), [expected], "{host}");
    }
    assert_eq!(instances(&format!("// cudalint: instantiate(float, 128)\n{KERNEL}")), ["<float, 128>"]);
}

#[test]
fn come_from_pytorch_dispatch_without_its_headers() {
    let host = "void run(at::Tensor x) {
        AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.scalar_type(), \"k\", ([&] {
            k<<<1, 64>>>(x.data_ptr<scalar_t>());
        }));
    }";
    assert_eq!(instances(&format!("{KERNEL}{host}")), ["<float, 4>", "<double, 4>", "<__half, 4>"]);
    assert_eq!(lower(&format!("{KERNEL}{host}")).program.kernels[0].launches[0].block[0], Some(64));
}

#[test]
fn are_capped_with_each_argument_shown() {
    let calls: String = (1..=20).map(|n| format!("k<float, {n}><<<1, 1>>>(0);")).collect();
    let large = format!("template <class T, int N> __global__ void k(T *p) {{ {} }}", "*p += N;".repeat(100));
    let found = instances(&format!("{large} void run() {{ {calls} k<double, 1><<<1, 1>>>(0); }}"));
    assert!(found.len() < 20, "{found:?}");
    assert_eq!(found.last().unwrap(), "<double, 1>");
}

#[test]
fn a_template_with_none_is_generic() {
    let lowered = lower(KERNEL);
    let kernel = &lowered.program.kernels[0];
    assert!(kernel.is_generic && gaps(&lowered, kernel)[0].1.contains("template parameter"));
    assert_eq!(instances(KERNEL), ["<T, 4>"]);
}

#[test]
fn device_functions_that_nothing_calls_are_listed() {
    let code = "__device__ int used() { return 1; } __device__ int spare() { return 2; }
        struct S { __device__ void method() {} }; __global__ void k(int* p) { *p = used(); }";
    let program = lower(code).program;
    assert_eq!(
        program.uncalled.iter().map(|&id| &program.functions[id].name).collect::<Vec<_>>(),
        ["spare", "method"]
    );
}

#[test]
fn a_wrapper_that_nothing_calls_still_tells_what_it_can() {
    let code = format!("{KERNEL} template <class U> void go(U* p) {{ k<U, 16><<<1, 64>>>(p); }}");
    assert_eq!(instances(&code), ["<U, 16>"]);
    assert_eq!(lower(&code).program.kernels[0].launches[0].block[0], Some(64));
}

#[test]
fn each_lambda_has_an_instance() {
    let calls = "each<<<1, 1>>>([=] __device__ { *p = 1; });".repeat(10);
    let code =
        format!("template <class F> __global__ void each(F f) {{ f(); }} void run(int* p) {{ {calls} }}");
    assert_eq!(instances(&code).len(), 10);
}

#[test]
fn a_concept_in_place_of_typename_is_taken_for_it() {
    let code = "template <class T> concept Any = true;
        template <Any T, std::integral U> __global__ void k(T* p, U u) { *p = u; }
        void run(float* p) { k<<<1, 1>>>(p, 'c'); }";
    assert_eq!(instances(code), ["<float, char>"]);
}
