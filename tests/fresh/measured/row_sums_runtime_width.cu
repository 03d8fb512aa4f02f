__global__ void rowSums(const int* in, int* out, int width) {
    __shared__ int rows[64][36];
    for (int i = threadIdx.x; i < 64 * 36; i += 64) rows[i / 36][i % 36] = in[i];
    __syncthreads();


    int sum = 0;
    for (int c = 0; c < width; ++c) sum += rows[threadIdx.x][c];
    out[threadIdx.x] = sum;
}

void launch(const int* in, int* out) { rowSums<<<1, 64>>>(in, out, 33); }
