struct Phase {
    __device__ ~Phase() { __syncthreads(); }
};

__global__ void reverse(const float *in, float *out) {
    __shared__ float s[128];
    int t = threadIdx.x;
    if (t < 100) {
        Phase loading;
        s[t] = in[t];
    }
    __syncthreads();
    out[t] = s[99 - t % 100];
}
void launch(const float *in, float *out) { reverse<<<1, 128>>>(in, out); }
