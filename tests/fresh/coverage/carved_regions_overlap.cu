__global__ void pair_up(const float *in, float *out) {
    extern __shared__ unsigned char raw[];
    float *values = reinterpret_cast<float *>(raw);
    int *ranks = reinterpret_cast<int *>(raw + blockDim.x);
    int t = threadIdx.x;
    values[t] = in[t];
    ranks[t] = 127 - t;
    __syncthreads();
    out[t] = values[127 - t] + ranks[t];
}
void launch(const float *in, float *out) { pair_up<<<1, 128, 128 * (sizeof(float) + sizeof(int))>>>(in, out); }
