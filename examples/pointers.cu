// Which space does this pointer point to? Its type does not say; where it came from does.

__constant__ float table[32];

__global__ void pointers(float *out, const float *in, bool use_cache) {
    __shared__ float cache[32];
    cache[threadIdx.x] = in[threadIdx.x];
    __syncthreads();

    const float *to_global = in + 32;
    const float *to_shared = &cache[31 - threadIdx.x];
    const float *to_constant = table;
    const float *to_either = use_cache ? cache : in;

    out[threadIdx.x] = to_global[threadIdx.x] + *to_shared + *to_constant + to_either[threadIdx.x];
}

void launch(float *out, const float *in) {
    pointers<<<1, 32>>>(out, in, true);
}
