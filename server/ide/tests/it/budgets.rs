use gpu::occupancy::Limiter;

use crate::support::{analyse, check, check_with, on};

const DYNAMIC: &str = "
    __global__ void k(float *io) {
        extern __shared__ float row[];
        row[threadIdx.x] = io[threadIdx.x];
        __syncthreads();
        io[threadIdx.x] = row[1023 - threadIdx.x];
    }";

#[test]
fn a_budget_has_every_kind_of_memory() {
    let analysed = analyse(
        "__constant__ float gains[10];
        __constant__ float unused[100];
        __global__ void k(char flag, double *io, int pick) {
            __shared__ double fixed[1024];
            extern __shared__ double more[];
            double own[5];
            for (int i = 0; i < 5; ++i) own[i] = io[i];
            fixed[threadIdx.x] = more[threadIdx.x] = own[pick];
            __syncthreads();
            io[threadIdx.x] = fixed[pick] + more[pick] * gains[flag];
        }
        void run(double *io, int pick) { k<<<1, 128, 32768>>>(0, io, pick); }",
    );
    let budget = analysed.kernels().next().unwrap().facts.budget.clone().unwrap();
    assert_eq!(budget.local_bytes, Some(40));
    assert_eq!((budget.static_shared_bytes, budget.dynamic_shared_bytes), (Some(8192), Some(32768)));
    assert_eq!((budget.constant_bytes, budget.param_bytes), (Some(40), Some(20)));
    let fit = budget.occupancy.unwrap();
    assert_eq!((fit.blocks, fit.percent, fit.limiter), (5, 31, Limiter::SharedMemory));
}

#[test]
fn dynamic_shared_memory_above_48_kib_needs_the_opt_in() {
    check(&format!(
        "{DYNAMIC}
        void run(float *io) {{
            k<<<1, 1024, 49152>>>(io);
            k<<<1, 1024, 49153>>>(io);
            //< shared-limit: without the opt-in the limit is 49,152
            if (!io) return;
            k<<<1, 1024, 50000>>>(io);
            //< shared-limit: needs 50,000 bytes
        }}"
    ));
}

#[test]
fn the_opt_in_has_each_architectures_own_limit() {
    let code = |mark| {
        format!(
            "{DYNAMIC}
            void run(float *io) {{
                cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, 110000);
                k<<<1, 1024, 110000>>>(io);
                {mark}
            }}"
        )
    };
    check(&code(""));
    check_with(on("sm_86"), &code("//< shared-limit: sm_86 allows 101,376"));
}

#[test]
fn limits_are_those_of_the_target() {
    let code = |mark| {
        format!(
            "struct Table {{ float gains[2000]; }};
            __global__ void k(Table table, float *io) {{ io[threadIdx.x] *= table.gains[blockIdx.x]; }}
            {mark}"
        )
    };
    check(&code(""));
    check_with(on("sm_61"), &code("//< param-limit: take 8,008 bytes, and sm_61 allows 4,096"));
}

#[test]
fn unused_constants_count_against_the_file() {
    check(
        "
        __constant__ float used[8192];
        __constant__ float unused[8193];
        //                 ^ constant-limit: 65,540 bytes
        __global__ void k(float *io) { io[threadIdx.x] = used[blockIdx.x]; }",
    );
}

#[test]
fn low_occupancy_needs_a_known_block() {
    let kernel = "__global__ void k(float *io) {
        MARK
            __shared__ float row[10240];
            row[threadIdx.x] = io[threadIdx.x];
            __syncthreads();
            io[threadIdx.x] = row[threadIdx.x ^ 1];
        }";
    check(&kernel.replace("MARK", ""));
    let marked = kernel.replace("MARK", "//< low-occupancy: 15% occupancy, limited by shared memory");
    check(&format!("// cudalint: block(64)\n{marked}"));
}
