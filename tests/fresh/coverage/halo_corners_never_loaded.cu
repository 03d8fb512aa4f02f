__global__ void cross_derivative(const float *in, float *out) {
    __shared__ float s[10][34];
    int x = threadIdx.x + 1, y = threadIdx.y + 1;
    s[y][x] = in[y * 34 + x];
    if (x == 1) s[y][0] = in[y * 34];
    if (x == 32) s[y][33] = in[y * 34 + 33];
    if (y == 1) s[0][x] = in[x];
    if (y == 8) s[9][x] = in[9 * 34 + x];
    __syncthreads();
    out[(y - 1) * 32 + x - 1] = s[y + 1][x + 1] - s[y + 1][x - 1] - s[y - 1][x + 1] + s[y - 1][x - 1];
}
void launch(const float *in, float *out) { cross_derivative<<<1, dim3(32, 8)>>>(in, out); }
