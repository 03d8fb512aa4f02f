__global__ void prefix(const int* in, int* out, int chunk) {
    const int first = (blockIdx.x * blockDim.x + threadIdx.x) * chunk;
    int running = 0;
    for (int i = 0; i < chunk; ++i) {
        running += in[first + i];
        out[first + i] = running;
    }
}

void launch(const int* in, int* out) { prefix<<<2, 64>>>(in, out, 10); }
