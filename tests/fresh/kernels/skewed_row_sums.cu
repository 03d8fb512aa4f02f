__global__ void rowSums(const int* in, int* out, int columns) {
    __shared__ int table[64][32];
    for (int i = threadIdx.x; i < 64 * 32; i += 64) table[i >> 5][i & 31] = in[i];
    __syncthreads();
    int sum = 0;
    for (int c = 0; c < columns; c++) sum += table[threadIdx.x][(c + threadIdx.x) % 32];
    out[threadIdx.x] = sum;
}

void launch(const int* in, int* out) {
    rowSums<<<1, 64>>>(in, out, 32);
}
