__global__ void eliminate(const int* in, int* out) {
    __shared__ int a[16][16];
    const int t = threadIdx.x;
    for (int r = 0; r < 16; ++r) a[r][t] = in[r * 16 + t];
    __syncthreads();
    for (int i = 0; i < 15; ++i) {
        if (t > i) {
            for (int j = 0; j < i; ++j) a[t][i] = (a[t][i] - a[t][j] * a[j][i]) & 255;
        }
        __syncthreads();
    }


    for (int r = 0; r < 16; ++r) out[r * 16 + t] = a[r][t];
}

void launch(const int* in, int* out) { eliminate<<<1, 16>>>(in, out); }
