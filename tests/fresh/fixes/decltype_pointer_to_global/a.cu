// The staged tile and the output image have the same shape.
__global__ void transpose(const float *in, float *out) {
    __shared__ float tile[32][32];
    using Image = decltype(tile);
    Image &dst = *reinterpret_cast<Image *>(out);
    int x = threadIdx.x, y = threadIdx.y;
    tile[y][x] = in[y * 32 + x];
    __syncthreads();
    dst[y][x] = tile[x][y];
}
void launch(const float *in, float *out) { transpose<<<1, dim3(32, 32)>>>(in, out); }
