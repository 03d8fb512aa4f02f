use ir::{Argument, Launch};

use crate::support::lower;

const KERNEL: &str = "__global__ void k(float* data, int n) { data[threadIdx.x] = n; }\n";

fn launches(host: &str) -> Vec<Launch> {
    lower(&format!("{KERNEL}{host}")).program.kernels.remove(0).launches
}

fn blocks(host: &str) -> Vec<Option<[u32; 3]>> {
    launches(host).iter().map(Launch::block_shape).collect()
}

#[test]
fn follows_variables_macros_and_helpers() {
    let host = "#define TILE 16
        int divide_up(int a, int b) { return (a + b - 1) / b; }
        void run(float* p) {
            int n = 100; dim3 b; b.x = TILE; b.y = TILE / 2;
            k<<<divide_up(n, b.x), b, n * sizeof(int)>>>(p, n);
        }";
    let launch = &launches(host)[0];
    assert_eq!((launch.grid_shape(), launch.block_shape()), (Some([7, 1, 1]), Some([16, 8, 1])));
    assert_eq!((launch.dynamic_shared, launch.is_conditional), (Some(400), false));
    assert_eq!(launch.arguments[1], Argument::Bits(100));
}

#[test]
fn follows_a_wrapper_from_each_caller() {
    let host = "void wrap(float* p, int threads) { k<<<1, threads>>>(p, 0); }
        struct Solver { float* p; void step() { wrap(p, 32); } };
        int main() { wrap(0, 64); }";
    assert_eq!(blocks(host), [Some([32, 1, 1]), Some([64, 1, 1])]);
}

#[test]
fn follows_a_variadic_helper_that_takes_the_kernel() {
    let host =
        "struct Shape { dim3 grid, block; Shape(const dim3& g, const dim3& b) : grid(g), block(b) {} };
        template <class K, class... A> void go(K kernel, const Shape& s, A&&... a) {
            kernel<<<s.grid, s.block>>>(std::forward<A>(a)...);
        }
        void run(float* p) { go(k, Shape(2, {8, 4}), p, 3); }";
    let launch = &launches(host)[0];
    assert_eq!((launch.block_shape(), &launch.arguments[1]), (Some([8, 4, 1]), &Argument::Bits(3)));
}

#[test]
fn follows_the_runtime_calls() {
    let host = "void a(float* p) {
            int n = 5; void* args[] = {&p, &n};
            cudaLaunchKernel((void*)k, dim3(1), dim3(96), args, 8, 0);
        }
        void b(float* p) {
            cudaLaunchConfig_t c = {}; c.gridDim = 1; c.blockDim = dim3(2, 3);
            cudaLaunchKernelEx(&c, k, p, 6);
        }";
    let found = launches(host);
    assert_eq!((found[0].block[0], found[0].dynamic_shared), (Some(96), Some(8)));
    assert_eq!(found[0].arguments[1], Argument::Bits(5));
    assert_eq!((found[1].block_shape(), &found[1].arguments[1]), (Some([2, 3, 1]), &Argument::Bits(6)));
}

#[test]
fn a_figure_that_may_change_is_not_known() {
    for change in [
        "parse(&t);",
        "parse(t);",
        "std::cin >> t;",
        "if (argc > 1) t = 64;",
        "while (t < argc) t *= 2;",
        "t = setting++;",
        "apply([&] { t = 1; });",
    ] {
        let host =
            format!("int setting = 128; int main(int argc) {{ int t = 32; {change} k<<<1, t>>>(0, 0); }}");
        assert_eq!(blocks(&host), [None], "{change}");
    }
}

#[test]
fn a_figure_that_is_only_read_stays_known() {
    for read in ["printf(\"%d\", t);", "std::cout << t;", "show(t);"] {
        let host = format!("void show(const int&); int main() {{ int t = 32; {read} k<<<1, t>>>(0, 0); }}");
        assert_eq!(blocks(&host), [Some([32, 1, 1])], "{read}");
    }
}

#[test]
fn a_launch_behind_an_open_condition_says_so() {
    let host = "void run(int n) { k<<<1, 1>>>(0, 0); if (n > 9) k<<<1, 2>>>(0, 0);
        if (n) return; k<<<1, 3>>>(0, 0); }";
    assert_eq!(
        launches(host).iter().map(|launch| launch.is_conditional).collect::<Vec<_>>(),
        [false, true, true]
    );
}

#[test]
fn a_pointer_keeps_the_name_and_type_that_the_host_gave_it() {
    let lowered =
        lower(&format!("{KERNEL} void run(char* bytes) {{ k<<<1, 1>>>((float*)(bytes + 8) + 1, 0); }}"));
    let Argument::Buffer { name, element, offset } = &lowered.program.kernels[0].launches[0].arguments[0]
    else {
        panic!()
    };
    assert_eq!(
        (name.as_str(), lowered.program.types[element.unwrap()].name.as_str(), *offset),
        ("bytes", "char", 12)
    );
}

#[test]
fn host_memory_is_told_from_device_memory() {
    let host = "int main() { float h[4], *d; cudaMalloc(&d, 16); k<<<1, 1>>>(h, 0); k<<<1, 1>>>(d, 0); }";
    let found = launches(host);
    assert!(matches!(found[0].arguments[0], Argument::Address(_)));
    assert!(matches!(&found[1].arguments[0], Argument::Buffer { name, .. } if name == "d"));
}

#[test]
fn notes_where_the_host_touches_a_device_variable() {
    let code = "__device__ int a, *b; __managed__ int c; struct S { int x; }; __constant__ S s;
        void set() { a = 1; c = 1; cudaMemcpyToSymbol(b, &c, sizeof(b));
            cudaMemcpyToSymbol(s, &c, 4); upload(s); }
        int unmarked() { return s.x; } __global__ void k() { a = unmarked(); }";
    let program = lower(code).program;
    assert_eq!(
        program.host_accesses.iter().map(|access| &program.variables[access.0].name).collect::<Vec<_>>(),
        ["a"]
    );
}

#[test]
fn a_constant_that_nothing_uses_is_still_declared() {
    let program = lower("__constant__ float spare[4]; __global__ void k() {}").program;
    assert!(program.variables.values().any(|variable| variable.name == "spare"));
}

#[test]
fn an_opt_in_covers_each_kernel_that_it_may_name() {
    let raises = |kernel: &str| {
        let code = format!(
            "{KERNEL} __global__ void other() {{}}
            void run(void* any) {{
                cudaFuncSetAttribute({kernel}, cudaFuncAttributeMaxDynamicSharedMemorySize, 99000);
            }}"
        );
        lower(&code).program.kernels.iter().map(|kernel| kernel.shared_opt_in.is_some()).collect::<Vec<_>>()
    };
    assert_eq!(raises("k"), [true, false]);
    assert_eq!(raises("any"), [true, true]);
}

#[test]
fn a_branch_on_a_figure_fixes_it() {
    let host = "void run(int t) {
        dim3 block(t);
        switch (t) { case 64: k<<<1, block, t * 4>>>(0, 0); break; case 1: case 2: k<<<1, block>>>(0, 1); }
        if (t == 32) k<<<1, t>>>(0, 2); else k<<<1, t>>>(0, 3);
    }";
    assert_eq!(blocks(host), [Some([64, 1, 1]), None, Some([32, 1, 1]), None]);
    assert_eq!(launches(host)[0].dynamic_shared, Some(256));
}

#[test]
fn a_pointer_launches_each_kernel_that_it_is_given() {
    for choice in [
        "void (*f)(float*, int);
        for (int i = 0; i < n; i++) {
            switch (i) { case 0: f = k; break; case 1: f = &other; }
            f<<<1, 48>>>(0, 0);
        }",
        "void (*all[])(float*, int) = {k, other}; all[n]<<<1, 48>>>(0, 0);",
        "(n ? k : other)<<<1, 48>>>(0, 0);",
    ] {
        let program = lower(&format!(
            "{KERNEL} __global__ void other(float*, int) {{}} void run(int n) {{ {choice} }}"
        ))
        .program;
        let launches = program.kernels.iter().flat_map(|kernel| &kernel.launches);
        let found: Vec<_> = launches.map(|launch| (launch.block[0], launch.is_conditional)).collect();
        assert_eq!(found, [(Some(48), true); 2], "{choice}");
    }
}

#[test]
fn follows_a_returned_configuration_that_points_into_itself() {
    let host = "struct Config { cudaLaunchConfig_t launch; cudaLaunchAttribute attributes[2]; };
        Config configure(dim3 cluster) {
            Config made;
            auto& attributes = made.attributes;
            attributes[0].id = cudaLaunchAttributeClusterDimension;
            attributes[0].val.clusterDim = {cluster.x, cluster.y, cluster.z};
            made.launch.gridDim = dim3(8, 2), made.launch.blockDim = 128, made.launch.dynamicSmemBytes = 0;
            made.launch.attrs = attributes, made.launch.numAttrs = 1;
            return made;
        }
        void run(float* p) { Config config = configure(dim3(4, 2)); cudaLaunchKernelEx(&config.launch, k, p, 3); }";
    assert_eq!(launches(host)[0].cluster, Some([4, 2, 1]));
}

#[test]
fn a_launch_through_an_unknown_pointer_does_not_mean_the_kernels_of_a_local_table() {
    let program = lower(&format!(
        "{KERNEL}void relay(void (*kernel)(float*, int), float* p) {{ kernel<<<1, 32>>>(p, 0); }}
        void run(float* p, int kind) {{ void (*table[])(float*, int) = {{k, k}}; table[kind]<<<1, 64>>>(p, 0); }}"
    ))
    .program;
    assert_eq!((program.kernels[0].launches.len(), &program.gaps[..]), (1, &[][..]));
}
