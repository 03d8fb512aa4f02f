constexpr int ROWS = 64, COLS = 32;

__global__ void matvec(const float *in, float *out) {
    __shared__ float m[ROWS][COLS], v[COLS];
    int t = threadIdx.x;
    for (int i = t; i < ROWS * COLS; i += ROWS) m[i / COLS][i % COLS] = in[i % 1000];
    if (t < COLS) v[t] = in[t];
    __syncthreads();
    float sum = 0.f;
    for (int c = 0; c < COLS; ++c) sum += m[t][c] * v[c];
    out[t] = sum;
}
void launch(const float *in, float *out) { matvec<<<1, ROWS>>>(in, out); }
