__global__ void accumulate(const float *in, float *out) {
    __shared__ float stage[128];
    int t = threadIdx.x;
    float sum = 0.f;
    for (int chunk = 0; chunk < 8; ++chunk) {
        stage[t] = in[chunk * 128 + t];
        __syncthreads();
        float v = stage[127 - t];
        if (chunk % 4 == 2) {
            sum -= v;
            continue;
        }
        sum += v;
        __syncthreads();
    }
    out[t] = sum;
}
void launch(const float *in, float *out) { accumulate<<<1, 128>>>(in, out); }
