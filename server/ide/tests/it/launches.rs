//! What host code tells of a launch.

use crate::support::check;

const FILL: &str = "__global__ void fill(float *out) {
    __shared__ float tile[64];
    tile[threadIdx.x] = 1;";

#[test]
fn a_global_that_nothing_writes_is_a_figure() {
    for setting in ["int threads = 128;", "static dim3 threads(128);"] {
        check(&format!(
            "{FILL}
            //< out-of-bounds
            }}
            {setting}
            void run(float *out) {{ fill<<<1, threads>>>(out); }}"
        ));
    }
}

#[test]
fn a_global_that_may_be_written_is_not() {
    let writers = [
        "void tune() { threads = 64; }",
        "void tune() { scanf(\"%d\", &threads); }",
        "template <int N> void tune() { threads = N; }",
        "struct Tuner { void tune() { threads /= 2; } };",
        "int *knob = &threads;",
        "extern int threads;",
    ];
    for writer in writers {
        check(&format!(
            "{FILL} }} int threads = 128; {writer} void run(float *out) {{ fill<<<1, threads>>>(out); }}"
        ));
    }
}

const CLEAR: &str = "__global__ void clear(float *out) { out[threadIdx.x] = 0; }";

#[test]
fn memory_from_the_host_s_heap_is_not_for_kernels() {
    check(&format!(
        "{CLEAR}
        void run(int n) {{
            float *first = (float *)malloc(n * sizeof(float)), *second = new float[n], *device;
            cudaMalloc(&device, n * sizeof(float));
            clear<<<1, n>>>(first + 1);
            //< address-space: the host's memory in `first`
            clear<<<2, n>>>(second);
            //< address-space: the host's memory in `second`
            clear<<<3, n>>>(device);
        }}"
    ));
}

#[test]
fn unless_it_may_have_been_made_reachable() {
    let preambles = [
        "float *p = (float *)malloc(128); cudaHostRegister(p, 128, 0);",
        "float *p = (float *)malloc(128); cudaMalloc(&p, 128);",
        "float *p = (float *)malloc(128); upload(p);",
        "float *p = (new Unified)->data;",
    ];
    for preamble in preambles {
        check(&format!(
            "{CLEAR}
            struct Managed {{ void *operator new(size_t); }};
            struct Unified : Managed {{ float data[32]; }};
            void run() {{ {preamble} clear<<<1, 32>>>(p); }}"
        ));
    }
}

#[test]
fn a_macro_of_a_missing_header_needs_no_semicolon() {
    check(&format!(
        "{FILL}
        //< out-of-bounds
        }}
        void run(float *out) {{
            CHECK_POINTER(out)
            int threads = 128;
            UNROLL_HINT
            for (int i = 0; i < 2; ++i) fill<<<1, threads>>>(out);
        }}"
    ));
}

#[test]
fn a_launch_keeps_its_figures_on_the_way_through_other_code() {
    let launches = [
        "time_it([&] { fill<<<1, block>>>(out); }, 10);",
        "measure([=] { fill<<<1, block>>>(out); });",
        "hipLaunchKernelGGL((fill), dim3(1), block, 0, 0, out);",
    ];
    for launch in launches {
        check(&format!(
            "{FILL}
            //< out-of-bounds
            }}
            void measure(const std::function<void()> &work) {{ work(); }}
            void run(float *out) {{ dim3 block(128); {launch} }}"
        ));
    }
}

#[test]
fn vectors_tell_a_kernel_s_template_arguments() {
    check(
        "template <class T, class U> __global__ void k(T *to, const U *from) { to[hipThreadIdx_x] = *from; }
        void run(thrust::device_vector<double> &to, thrust::device_vector<int> &from) {
            k<<<1, 32>>>(to.data().get(), thrust::raw_pointer_cast(&from[0]));
        }",
    );
}

#[test]
fn a_c_library_changes_only_what_it_is_pointed_to() {
    let with = |call: &str, expected: &str| {
        check(&format!(
            "{FILL}
            {expected}
            }}
            void run(float *out) {{ int threads = 128; {call}; fill<<<1, threads>>>(out); }}"
        ));
    };
    for call in ["cublasSscal(handle, threads, 0, out, 1)", "MPI_Send(out, threads, MPI_FLOAT, 0, 0, 0)"] {
        with(call, "//< out-of-bounds");
    }
    for call in ["cublasGetVersion(handle, &threads)", "tune(threads)", "cublas_tune(threads)"] {
        with(call, "");
    }
}
