__global__ void tally(const int* in, int* out, int rounds) {
    __shared__ int counts[128][8];
    int t = threadIdx.x;
    for (int b = 0; b < 8; ++b) counts[t][b] = 0;


    for (int r = 0; r < rounds; ++r) counts[t][r % 8] += in[r * 128 + t];
    __syncthreads();


    int total = 0;
    for (int i = t / 8; i < 128; i += 16) total += counts[i][t % 8];
    out[t] = total;
}

void launch(const int* in, int* out) { tally<<<1, 128>>>(in, out, 21); }
