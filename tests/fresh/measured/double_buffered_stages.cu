__global__ void pipeline(const float4* in, float* out, int steps) {
    __shared__ float4 stage[2][128];
    const int t = threadIdx.x;
    stage[0][t] = in[t];
    __syncthreads();
    float sum = 0.0f;
    for (int step = 0; step < steps; ++step) {
        const int now = step & 1;
        stage[now ^ 1][t] = in[(step + 1) * 128 + t];


        const float4 v = stage[now][(t * 2) % 128];
        sum += v.x + v.y + v.z + v.w;
        __syncthreads();
    }
    out[t] = sum;
}

void launch(const float* in, float* out) { pipeline<<<1, 128>>>((const float4*)in, out, 6); }
