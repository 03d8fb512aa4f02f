__global__ void relax(const float *in, float *out) {
    __shared__ float storage[130];
    float *u = storage + 1;  // u[-1] and u[128] are the boundary
    int t = threadIdx.x;
    u[t] = in[t];
    if (t < 2) u[t ? 128 : -1] = 0.f;
    __syncthreads();
    for (int sweep = 0; sweep < 50; ++sweep) {
        float before = u[t];
        for (int colour = 0; colour < 2; ++colour) {
            if ((t & 1) == colour) u[t] = 0.5f * (u[t - 1] + u[t + 1]);
            __syncthreads();
        }
        if (__syncthreads_and(fabsf(u[t] - before) < 1e-3f)) break;
    }
    out[t] = u[t];
}
void launch(const float *in, float *out) { relax<<<1, 128>>>(in, out); }
