constexpr int LUT = 10192;  // with the two tiles, 48960 bytes

__global__ void blend(const float *in, float *out) {
    __shared__ float a[32][32];
    __shared__ float b[32][32];
    __shared__ float lut[LUT];
    int x = threadIdx.x, y = threadIdx.y, i = y * 32 + x;
    for (int j = i; j < LUT; j += 1024) lut[j] = in[j % 1024] * 0.5f;
    a[y][x] = in[i];
    b[y][x] = in[1023 - i];
    __syncthreads();
    out[i] = a[x][y] + 2.f * b[x][y] + lut[LUT - 1 - i];
}
void launch(const float *in, float *out) { blend<<<1, dim3(32, 32)>>>(in, out); }
