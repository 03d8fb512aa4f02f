//! What libraries of kernels do that plain programs seldom do.

use ide::settings::Settings;

use crate::support::{analyse, check, check_with, on};

const ASYNC: &str = r#"
__device__ unsigned at(const void* p) { return __cvta_generic_to_shared(p); }
__device__ void fetch(float4* to, const float4* from) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" :: "r"(at(to)), "l"(from));
}
__device__ void land() { asm volatile("cp.async.wait_all;"); }
__device__ void init(uint64_t* b, int n) { asm volatile("mbarrier.init.shared.b64 [%0], %1;" :: "r"(at(b)), "r"(n)); }
__device__ void expect(uint64_t* b, int n) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" :: "r"(at(b)), "r"(n));
}
__device__ void bulk(void* to, const void* from, int n, uint64_t* b) {
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
                 :: "r"(at(to)), "l"(from), "r"(n), "r"(at(b)));
}
__device__ void await(uint64_t* b, int parity) {
    asm volatile("{ .reg .pred p; L: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra L; }"
                 :: "r"(at(b)), "r"(parity));
}
"#;

#[track_caller]
fn check_pipeline(code: &str) {
    check_with(on("sm_90a"), &format!("{ASYNC}{code}"));
}

#[test]
fn a_fast_divisor_divides_and_a_scan_takes_its_count_of_items() {
    check(
        "#include <cuda/cmath>
__global__ void __launch_bounds__(64) rows(float* out, cuda::fast_mod_div<unsigned> width) {
    using Scan = cub::BlockScan<float, 64>;
    __shared__ Scan::TempStorage storage;
    float own[2] = {float(threadIdx.x / width), float(threadIdx.x % width)}, sums[2];
    Scan(storage).InclusiveSum<2>(own, sums);
    out[threadIdx.x] = sums[1] + cuda::div(threadIdx.x, width).second;
}
void run(float* out) { rows<<<1, 64>>>(out, cuda::fast_mod_div<unsigned>(7)); }",
    );
}

#[test]
fn accesses_to_several_devices_are_accesses() {
    check(
        r#"__global__ void gather(uint2* all, unsigned* flag) {
    uint2 sum;
    asm("multimem.ld_reduce.global.add.acc::f32.v2.bf16x2 {%0, %1}, [%2];" : "=r"(sum.x), "=r"(sum.y) : "l"(all + threadIdx.x));
    asm volatile("multimem.st.global.v2.bf16x2 [%0], {%1, %2};" :: "l"(all + 32 * threadIdx.x), "r"(sum.x), "r"(sum.y));
//< uncoalesced-access
    asm volatile("multimem.red.release.sys.global.add.u32 [%0], 1;" :: "l"(flag));
}"#,
    );
}

#[test]
fn a_wide_read_of_a_small_variable_is_right_only_if_its_surplus_is_masked() {
    let found = |mask: &str| {
        let code = format!(
            "__global__ void pack(unsigned* out, short x) {{ short own = x; *out = (unsigned&)own & {mask}; }}"
        );
        analyse(&code).check().diagnostics.iter().any(|found| found.rule == "out-of-bounds")
    };
    assert!(!found("0xffff") && found("0x1ffff"));
}

#[test]
fn an_address_that_is_rounded_up_stays_in_its_array() {
    check(
        "__global__ void flip(float* data) {
    extern __shared__ char bytes[];
    float* tile = (float*)(((size_t)bytes + 127) & ~size_t(127));
    tile[threadIdx.x] = data[threadIdx.x];
    data[threadIdx.x] = tile[63 - threadIdx.x];
//< shared-race
}
void run(float* data) { flip<<<1, 64, 512>>>(data); }",
    );
}

#[test]
fn a_kernel_is_read_if_one_of_the_targets_keeps_its_body() {
    let code = "__global__ void only_new(float* data) {
#if __CUDA_ARCH__ >= 900
    data[threadIdx.x] = 0;
#endif
}";
    let architectures = ["sm_80", "sm_90"].map(|name| gpu::Arch::parse(name).unwrap()).into();
    check_with(Settings { architectures, ..Settings::default() }, code);
    check_with(on("sm_80"), &code.replace("900\n", "900\n//< gap: leaves out\n"));
}

#[test]
fn a_dispatch_that_is_too_long_keeps_its_first_cases_and_says_so() {
    let nested =
        (0..12).fold("fill<<<1, 32>>>(data);".to_owned(), |inner, _| format!("EACH([&] {{ {inner} }});"));
    let code = format!(
        "#define EACH(...) if (n == 1) __VA_ARGS__(); else if (n == 2) __VA_ARGS__(); else __VA_ARGS__()
void run(float* data, int n);
__global__ void fill(float* data) {{ data[threadIdx.x] = 0; }}
void run(float* data, int n) {{ {nested} }}
__global__ void later(float* data) {{ data[threadIdx.x] = 1; }}"
    );
    let checked = analyse(&code).check();
    assert_eq!(checked.kernels.len(), 2);
    assert!(checked.problems.is_empty(), "{:?}", checked.problems);
    assert!(checked.gaps.iter().any(|gap| gap.reason == source::Skipped::Dispatch));
}

#[test]
fn a_copy_that_a_flag_switches_on_is_checked_with_that_flag() {
    let code = "__global__ void stage(float4* data, int skips, int count, const int* place) {
    __shared__ float4 tile[64];
    if (*place >= count) return;
    if (skips == 0) {
        fetch(tile + threadIdx.x, data + threadIdx.x);
        land();
        __syncthreads();
        data[threadIdx.x] = tile[63 - threadIdx.x];
    }
}
void run(float4* data, int skips, int count, int* place) { stage<<<1, 64>>>(data, skips, count, place); }";
    check_pipeline(code);
    let broken = format!("{ASYNC}{}", code.replace("land();", "asm(\"cp.async.commit_group;\");"));
    let gaps = &analyse(&broken).check().kernels[0].gaps;
    assert!(lint::describe_gap(&gaps[0]).message.contains("wrong under some"), "{gaps:?}");
}

#[test]
fn a_count_that_is_tested_for_being_two_is_no_size() {
    check_pipeline(
        "__global__ void ring(float4* data, int buffers, int rounds) {
    __shared__ float4 tile[2][64];
    int next = buffers == 2;
    for (int i = 0; i < rounds; ++i) {
        land();
        if (buffers > 1) fetch(&tile[next][threadIdx.x], data + threadIdx.x);
        if (i > 0) data[64 * i + threadIdx.x] = tile[buffers == 2 ? !next : 0][threadIdx.x];
        if (buffers == 2) next = !next;
    }
}
void run(float4* data, int buffers, int rounds) { ring<<<1, 64>>>(data, buffers, rounds); }",
    );
}

#[test]
fn a_copy_and_the_store_that_stands_in_for_it_do_not_race() {
    check_pipeline(
        "__global__ void stage(float4* data, const float* weight) {
    __shared__ float4 tile[64];
    if (*weight > 0) fetch(tile + threadIdx.x, data + threadIdx.x); else tile[threadIdx.x] = {};
    land();
    __syncthreads();
    data[threadIdx.x] = tile[63 - threadIdx.x];
}
void run(float4* data, float* weight) { stage<<<1, 64>>>(data, weight); }",
    );
}

#[test]
fn what_comes_before_a_bulk_copy_comes_before_the_end_of_its_phase() {
    let code = "__global__ void stage(float* data) {
    __shared__ alignas(16) float tile[32];
    __shared__ float scale;
    __shared__ uint64_t full;
    if (threadIdx.x == 0) init(&full, 1);
    __syncthreads();
    if (threadIdx.x == 32) {
        expect(&full, 128);
        scale = data[99];
        bulk(tile, data, 128, &full);
    } else if (threadIdx.x < 32) {
        await(&full, 0);
        data[threadIdx.x] = tile[threadIdx.x] * scale;
    }
}
void run(float* data) { stage<<<1, 64>>>(data); }";
    check_pipeline(code);
    let late =
        code.replace("scale = data[99];", "").replace("128, &full);", "128, &full); scale = data[99];");
    check_pipeline(&late.replace("* scale;", "* scale;\n//< shared-race"));
}

#[test]
fn a_block_that_a_chosen_size_leaves_without_work_has_not_exited_early() {
    check_pipeline(
        "__global__ void __cluster_dims__(2) total(float* data, int n) {
    __shared__ float own;
    auto cluster = cooperative_groups::this_cluster();
    if (blockIdx.x * 128 >= n) return;
    if (threadIdx.x == 0) own = data[blockIdx.x];
    cluster.sync();
    if (threadIdx.x == 0) data[2 + blockIdx.x] = *cluster.map_shared_rank(&own, cluster.block_rank() ^ 1);
    cluster.sync();
}
void run(float* data, int n) { total<<<2, 128>>>(data, n); }",
    );
}

#[test]
fn an_atomic_whose_result_is_not_used_orders_nothing() {
    check(
        "__global__ void most(int* data) {
    __shared__ int all[65];
    if (threadIdx.x == 0) all[64] = 0;
    __syncthreads();
    all[threadIdx.x] = data[threadIdx.x];
    __threadfence_block();
    atomicMax(all + 64, threadIdx.x);
    data[threadIdx.x] = all[63 - threadIdx.x];
//< shared-race
}
void run(int* data) { most<<<1, 64>>>(data); }",
    );
}

#[test]
fn a_pointer_that_is_picked_from_a_local_table_is_followed() {
    let code = "__global__ void swap(float* data, int rounds) {
    __shared__ float all[128];
    float* tiles[2] = {all, all + 64};
    for (int i = 0; i < rounds; ++i) {
        tiles[i % 2][threadIdx.x] = data[64 * i + threadIdx.x];
        __syncthreads();
        data[64 * i + threadIdx.x] = tiles[i % 2][63 - threadIdx.x];
    }
}
void run(float* data, int rounds) { swap<<<1, 64>>>(data, rounds); }";
    let outcome = |code: &str| {
        let checked = analyse(code).check();
        (checked.diagnostics.iter().any(|found| found.rule == "shared-race"), checked.kernels[0].gaps.len())
    };
    assert_eq!(outcome(code), (false, 0));
    assert_eq!(outcome(&code.replace("all + 64", "all")), (true, 0));
    assert_eq!(
        outcome(&code.replace("__syncthreads();", "__syncthreads(); tiles[rounds % 2] = all;")),
        (false, 1)
    );
}

#[test]
fn a_check_of_pytorchs_needs_no_semicolon() {
    let analysed = analyse(
        r#"__global__ void k(float *out) { out[threadIdx.x] = 1; }
        void f(float *out, int n) {
            TORCH_CHECK(n > 1, "too few")
            k<<<1, 96>>>(out);
        }"#,
    );
    let launches = &analysed.kernels().next().unwrap().kernel.as_ref().unwrap().launches;
    assert_eq!((launches.len(), launches[0].block[0], analysed.units[0].problems.len()), (1, Some(96), 0));
}

#[test]
fn an_assumed_block_that_does_not_suit_the_barriers_shows_no_race() {
    check_pipeline(
        "__global__ void stage(float* data) {
    __shared__ alignas(16) float tile[1024];
    __shared__ uint64_t full;
    const bool leads = threadIdx.x == 0 && threadIdx.y == 0;
    if (leads) init(&full, 128);
    __syncthreads();
    expect(&full, leads ? 4096 : 0);
    if (leads) bulk(tile, data, 4096, &full);
    await(&full, 0);
    data[1024 + threadIdx.y * blockDim.x + threadIdx.x] = tile[threadIdx.y * blockDim.x + threadIdx.x];
}",
    );
}

#[test]
fn loads_that_can_wait_for_their_use_are_no_spill() {
    let spills = |between: &str| {
        let code = format!(
            "__global__ void dot(const float* in, float* out) {{
    float a[200], b[200], sum = 0;
#pragma unroll
    for (int i = 0; i < 200; ++i) a[i] = in[256 * i + threadIdx.x], b[i] = out[256 * i + threadIdx.x];
    {between}
#pragma unroll
    for (int i = 0; i < 200; ++i) sum += a[i] * b[i];
    out[threadIdx.x] = sum;
}}"
        );
        analyse(&code).check().diagnostics.iter().any(|found| found.rule == "register-spill")
    };
    assert!(!spills("") && spills("__syncthreads();"));
}

#[test]
fn a_kernel_that_is_left_out_is_not_named_after_its_launch_bounds() {
    let code =
        "#ifdef WIDE\n__global__ void __launch_bounds__(Shape<4>::THREADS) wide(float* data) {}\n#endif";
    assert_eq!(analyse(code).check().kernels[0].name, "wide");
}
