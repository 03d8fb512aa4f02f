//! The toolkit's macros and layouts, and where CUB synchronises, as nvcc 13.0.88 and its headers have them.

use crate::support::{analyse, check, check_with, on};

fn holds(header: &str, condition: &str) -> bool {
    let code = format!("#include <{header}>\n#if {condition}\n__global__ void k() {{}}\n#endif\n");
    analyse(&code).kernels().next().is_some()
}

#[test]
fn a_header_defines_the_macros_that_code_asks_for() {
    for (header, condition) in [
        ("cuda_fp16.h", "defined(__CUDA_FP16_TYPES_EXIST__) && !defined(__CUDA_BF16_TYPES_EXIST__)"),
        ("cuda_fp8.h", "defined(__CUDA_BF16_TYPES_EXIST__) && defined(__CUDA_FP8_TYPES_EXIST__)"),
        ("stdio.h", "!defined(__CUDA_FP16_TYPES_EXIST__) && !defined(THRUST_VERSION)"),
        (
            "cub/block/block_scan.cuh",
            "CUB_MAJOR_VERSION == 3 && CCCL_VERSION == 3000001 && CUB_PTX_ARCH == 900",
        ),
        ("thrust/version.h", "THRUST_VERSION == 300001"),
        ("stdio.h", "__CUDART_API_VERSION == 13000 && __SIZEOF_LONG_LONG__ == 8 && __FLT_MANT_DIG__ == 24"),
        (
            "stdio.h",
            "defined(__has_builtin) && __has_builtin(__builtin_expect) && !__has_builtin(__builtin_assume)",
        ),
        ("stdio.h", "__has_cpp_attribute(nodiscard) == 201907 && __has_attribute(__always_inline__)"),
        ("stdio.h", "!__has_cpp_attribute(clang::lifetimebound) && !defined(__has_feature)"),
    ] {
        assert!(holds(header, condition), "{condition}");
    }
    assert!(!holds("stdio.h", "defined(CCCL_VERSION)"));
}

#[test]
fn the_target_chooses_among_branches() {
    let code = |stride: u32| {
        format!(
            "constexpr int stride() {{
                NV_IF_TARGET(NV_IS_HOST, (return undeclared;))
                NV_IF_ELSE_TARGET(NV_HAS_FEATURE_SM_90a, (int a = 1, b = 2; return a + b;), (;))
                NV_IF_TARGET(NV_IS_EXACTLY_SM_75, return 5;, ;);
                NV_DISPATCH_TARGET(NV_PROVIDES_SM_90, (return 7;), NV_PROVIDES_SM_80, (return 9;), NV_IS_DEVICE, (return 11;))
            }}
            __global__ void k(float *out) {{
                __shared__ float one[1];
                constexpr int at = stride() - {stride};
                one[at] = CURAND_2POW32_INV + (float)CUDART_ONE_FP16 + CUDART_TWO_TO_23_F;
                out[0] = one[at];
            }}
            void go(float *out) {{ k<<<1, 1>>>(out); }}"
        )
    };
    for (target, stride) in [("sm_90a", 3), ("sm_75", 5), ("sm_90", 7), ("sm_86", 9), ("sm_70", 11)] {
        check_with(on(target), &code(stride));
    }
}

#[test]
fn a_warp_transpose_is_no_barrier_for_the_block() {
    let code = |algorithm: &str, mark: &str| {
        format!(
            "__global__ void k(const float *in, float *out) {{
                using Load = cub::BlockLoad<float, 128, 6, cub::BLOCK_LOAD_{algorithm}>;
                __shared__ Load::TempStorage storage;
                __shared__ float s[128];
                float x[6];
                s[threadIdx.x] = in[threadIdx.x];
                Load(storage).Load(in, x);
                out[threadIdx.x] = s[threadIdx.x ^ 64] + x[0] + x[5];
                {mark}
            }}
            void go(float *a, float *b) {{ k<<<1, 128>>>(a, b); }}"
        )
    };
    check(&code("TRANSPOSE", ""));
    check(&code("WARP_TRANSPOSE_TIMESLICED", ""));
    check(&code("WARP_TRANSPOSE", "//< shared-race"));
    check(&code("VECTORIZE", "//< shared-race"));
}

#[test]
fn storage_that_is_used_again_needs_a_barrier() {
    let code = |barrier: &str, mark: &str| {
        format!(
            "__global__ void k(int *data) {{
                using Load = cub::BlockLoad<int, 128, 4, cub::BLOCK_LOAD_TRANSPOSE>;
                using Sort = cub::BlockRadixSort<int, 128, 4>;
                __shared__ union {{ Load::TempStorage load; Sort::TempStorage sort; }} storage;
                __shared__ cub::BlockExchange<int, 128, 4>::TempStorage turn;
                int keys[4];
                Load(storage.load).Load(data, keys);
                __syncthreads();
                Sort(storage.sort).Sort(keys);
                cub::BlockExchange<int, 128, 4>(turn).StripedToBlocked(keys);
                {barrier}
                cub::BlockExchange<int, 128, 4>(turn).StripedToBlocked(keys);
                {mark}
                cub::StoreDirectStriped<128>(threadIdx.x, data, keys);
            }}
            void go(int *data) {{ k<<<1, 128>>>(data); }}"
        )
    };
    check(&code("__syncthreads();", ""));
    check(&code("", "//< shared-race"));
}

#[test]
fn the_factors_of_a_24_bit_product_are_followed() {
    check(
        "__global__ void k(float *out) {
            out[__umul24(blockIdx.x, blockDim.x) + __mul24(threadIdx.x, 32)] = 0;
            //< uncoalesced-access: 128 bytes apart
        }",
    );
}

/// Each figure is ptxas's.
#[test]
fn shared_variables_lie_where_ptxas_puts_them() {
    let analysed = analyse(
        "#define USE(a) a[threadIdx.x] = o[1]; __syncthreads(); o[threadIdx.x] += a[o[2]];
        #define SET(at) if (threadIdx.x == 0) at = o[3]; __syncthreads(); o[threadIdx.x] += at;
        __shared__ double both[8];
        template <int N> __device__ void late(int *o) { __shared__ long long c[1]; USE(c) }
        __device__ __noinline__ void apart(int *o) { __shared__ float c[33]; USE(c) }
        struct Mixed { char a; double b; char c; short d; };
        __global__ void split(int *o) { __shared__ char a[17]; __shared__ long long b[2]; SET(a[10]) USE(b) }
        __global__ void pieces(int *o) { __shared__ __align__(32) char a[3]; SET(a[0]) SET(a[1]) }
        __global__ void fields(int *o) { __shared__ Mixed m; __shared__ char z[3]; USE(z) SET(m.a) SET(m.b) SET(m.c) SET(m.d) }
        __global__ void vector(int *o) { __shared__ float4 v; __shared__ char z[3]; USE(z) SET(v.x) SET(v.w) }
        __global__ void instance(int *o) { __shared__ char a[3]; late<0>(o); USE(a) }
        __global__ void callee(int *o) { __shared__ char a[5]; apart(o); USE(both) USE(a) }
        __global__ void other(int *o) { USE(both) }",
    );
    let bytes: Vec<_> = analysed.kernels().map(|kernel| kernel.facts.storage.shared.bytes.unwrap()).collect();
    assert_eq!(bytes, [17, 33, 28, 19, 16, 204, 64]);
}

#[test]
fn types_have_the_toolkit_s_sizes() {
    check(
        "__global__ void k() {
            __shared__ char one[1];
            one[alignof(CUtensorMap) - 128] = 0;
            one[sizeof(cuda::atomic<char>) - 4] = 0;
            one[sizeof(cuda::atomic<long>) - 8] = 0;
            one[sizeof(cub::WarpReduce<float, 24>::TempStorage) - 200] = 0;
        }
        void go() { k<<<1, 1>>>(); }",
    );
}

/// The width of each access to global memory.
fn widths(target: &str, code: &str) -> Vec<u32> {
    let analysed = crate::support::analyse_with(on(target), code);
    let accesses = analysed.kernels().flat_map(|kernel| &kernel.facts.accesses.accesses);
    accesses
        .filter(|access| access.space == ir::Space::Global && access.cost().is_some())
        .map(|access| access.width)
        .collect()
}

#[test]
fn an_atomic_on_a_vector_is_one_instruction() {
    let code = r#"__global__ void k(float4 *a, float2 *b, __half2 *c, float4 *d, float x) {
        atomicAdd(a + threadIdx.x, make_float4(x, x, x, x));
        atomicAdd(b + threadIdx.x, make_float2(x, x));
        atomicAdd(c + threadIdx.x, __float2half2_rn(x));
        asm volatile("red.global.add.v4.f32 [%0], {%1, %1, %1, %1};" :: "l"(d + threadIdx.x), "f"(x));
    }"#;
    check(code);
    assert_eq!(widths("sm_90", code), [16, 8, 4, 16]);
}

#[test]
fn thirty_two_bytes_move_at_once_from_sm_100_on() {
    let code = "struct alignas(32) Eight { float v[8]; };
    __global__ void k(double4_32a *a, Eight *b, double4_16a *c) {
        __shared__ Eight s[32];
        double4_32a v = a[threadIdx.x];
        v.x += 1;
        a[threadIdx.x + 32] = v;
        s[threadIdx.x] = b[threadIdx.x];
        __syncthreads();
        b[threadIdx.x] = s[31 - threadIdx.x];
        c[threadIdx.x] = c[threadIdx.x + 32];
    }
    void go(double4_32a *a, Eight *b, double4_16a *c) { k<<<1, 32>>>(a, b, c); }";
    assert_eq!(widths("sm_90", code), [16; 6]);
    assert_eq!(widths("sm_100", code), [32, 32, 32, 32, 16, 16]);
}

fn simulated(target: &str, code: &str, fill: &str) -> ide::simulate::Simulation {
    use ide::simulate::{Request, best_launch, simulate};
    let analysed = crate::support::analyse_with(on(target), code);
    let kernel = analysed.kernels().next().unwrap();
    let request = Request { fill: Some(fill.into()), elements: Some(64), ..Request::default() };
    let run = crate::support::on_large_stack(|| {
        simulate(&analysed, kernel, best_launch(kernel), &request, &|_, _| true)
    })
    .unwrap();
    assert!(run.stop.is_none() && run.diagnostics.is_empty(), "{:?} {:?}", run.stop, run.diagnostics);
    run
}

#[test]
fn the_instructions_of_sm_100_run() {
    let code = r#"__global__ void k(long4_32a *p) {
        long4_32a v;
        asm("ld.global.v4.u64 {%0, %1, %2, %3}, [%4];" : "=l"(v.x), "=l"(v.y), "=l"(v.z), "=l"(v.w) : "l"(p + 5));
        float most;
        asm("max.f32 %0, %1, %2, %3;" : "=f"(most) : "f"(1.0f), "f"(2.0f), "f"(3.0f));
        asm volatile("st.global.v4.u64 [%0], {%1, %2, %3, %4};" :: "l"(p), "l"(v.x), "l"(v.y + 1), "l"((long)most), "l"(v.w + 2));
    }
    void go(long4_32a *p) { k<<<1, 1>>>(p); }"#;
    let run = simulated("sm_100", code, "i");
    assert_eq!(run.buffers[0].1.bytes[..32], [5u64, 6, 3, 7].map(u64::to_le_bytes).concat());
}

#[test]
fn a_buffer_of_small_floats_is_filled_with_numbers() {
    let code = "__global__ void k(const __nv_fp8_e4m3 *in, const __nv_fp4x2_e2m1 *pairs, float *out) {
        out[threadIdx.x] = float(in[threadIdx.x]) + 100 * float2(pairs[threadIdx.x]).y;
    }
    void go(const __nv_fp8_e4m3 *in, const __nv_fp4x2_e2m1 *pairs, float *out) { k<<<1, 3>>>(in, pairs, out); }";
    let run = simulated("sm_90", code, "i * i * i * 2.3f - 1");
    assert_eq!(run.buffers[2].1.bytes[..12], [-101.0f32, 151.25, 618.0].map(f32::to_le_bytes).concat());
}

#[test]
fn dynamic_shared_memory_pads_every_kernel_of_the_file_to_its_alignment() {
    let analysed = analyse(
        "__global__ void fixed(int *o) { __shared__ int a[4]; a[o[0]] = 1; __syncthreads(); o[1] = a[o[2]]; }
        __global__ void dynamic(int *o) { extern __shared__ __align__(64) int b[]; o[1] = b[o[2]]; }",
    );
    let bytes: Vec<_> = analysed.kernels().map(|kernel| kernel.facts.storage.shared.bytes.unwrap()).collect();
    assert_eq!(bytes, [64, 0]);
}
