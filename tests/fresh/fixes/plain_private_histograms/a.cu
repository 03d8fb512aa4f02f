#define BINS 16
#define THREADS 64

__global__ void histogram(const int *in, int *out) {
    __shared__ int counts[THREADS][BINS];
    int t = threadIdx.x;
    for (int b = 0; b < BINS; ++b) counts[t][b] = t == 0 ? in[b] : 0;
    for (int i = t; i < 1024; i += THREADS) counts[t][in[i] & (BINS - 1)] += 1;
    __syncthreads();
    if (t < BINS) {
        int total = 0;
        for (int r = 0; r < THREADS; ++r) total += counts[r][t];
        out[t] = total;
    }
}
void launch(const int *in, int *out) { histogram<<<1, THREADS>>>(in, out); }
