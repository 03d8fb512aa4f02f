#include <cooperative_groups.h>

__global__ void __cluster_dims__(4, 1, 1) rotate(const int* in, int* out) {
    __shared__ int mine[64];
    auto cluster = cooperative_groups::this_cluster();
    int t = threadIdx.x, *next = cluster.map_shared_rank(mine, (cluster.block_rank() + 1) % 4);
    cluster.sync(); // started
    next[t] = in[blockIdx.x * 64 + t];
    cluster.sync(); // written
    out[blockIdx.x * 64 + t] = mine[t] + next[t];
    cluster.sync(); // read
}
void launch(const int* in, int* out) { rotate<<<8, 64>>>(in, out); }

// edit: cluster.sync(); // started =>
// then: async-race: may not have started
// edit: cluster.sync(); // written => __syncthreads();
// then: shared-race
// edit: cluster.sync(); // read =>
// then: async-race: may have exited
