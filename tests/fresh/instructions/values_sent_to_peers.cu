#include <cooperative_groups.h>

#include <cstdint>
#include <cuda/ptx>

namespace cg = cooperative_groups;
namespace ptx = cuda::ptx;

__device__ uint32_t sharedAddress(const void* p) { return static_cast<uint32_t>(__cvta_generic_to_shared(p)); }

__device__ void awaitPhase(uint64_t* bar, int parity) {
    for (int tries = 0; tries < 2000 && !cuda::ptx::mbarrier_try_wait_parity(bar, parity, 1000000); ++tries) {}
}

__device__ uint32_t inBlock(const void* p, uint32_t rank) {
    uint32_t address;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(sharedAddress(p)), "r"(rank));
    return address;
}

__global__ void __cluster_dims__(2, 1, 2) passOn(const uint32_t* in, uint32_t* out) {
    __shared__ uint4 inbox[32];
    __shared__ uint32_t totals[32], plain[32];
    __shared__ uint64_t full;
    cg::cluster_group cluster = cg::this_cluster();
    uint32_t t = threadIdx.x, rank = ptx::get_sreg_cluster_ctarank(), next = (rank + 1) % ptx::get_sreg_cluster_nctarank();
    totals[t] = t;
    if (t == 0) ptx::mbarrier_init(&full, 1);
    cluster.sync();

    uint32_t v = in[rank * 32 + t];
    if (t == 0) ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cluster, ptx::space_shared, &full, 32 * 20);
    asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [%0], {%1, %2, %3, %4}, [%5];"
                 ::"r"(inBlock(&inbox[t], next)), "r"(v), "r"(t), "r"(rank), "r"(v * v), "r"(inBlock(&full, next)) : "memory");
    ptx::red_async(ptx::op_add, cluster.map_shared_rank(&totals[t / 2], next), v, cluster.map_shared_rank(&full, next));
    awaitPhase(&full, 0);
    uint4 got = inbox[t];
    uint32_t* own = out + (blockIdx.z * gridDim.x + blockIdx.x) * 160 + t;
    own[0] = got.x + 100 * got.y + 10000 * got.z + 100000 * got.w;
    own[32] = totals[t];

    asm volatile("st.shared::cluster.u32 [%0], %1;" ::"r"(inBlock(&plain[t], next)), "r"(v) : "memory");
    asm volatile("barrier.cluster.arrive.release.aligned; barrier.cluster.wait.acquire.aligned;" ::: "memory");
    own[64] = plain[t];
    own[96] = cluster.query_shared_rank(cluster.map_shared_rank(plain, t % 4)) + 10 * cluster.thread_rank();
    own[128] = ptx::get_sreg_clusterid_x() + 10 * ptx::get_sreg_nclusterid_x() + 100 * cluster.block_index().z +
               1000 * cluster.dim_blocks().z + 10000 * cluster.thread_index().x;
    cluster.sync();
}

void launch(const uint32_t* in, uint32_t* out) {
    passOn<<<dim3(4, 1, 2), 32>>>(in, out);
}
