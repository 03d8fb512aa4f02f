// A matrix transpose through a shared tile. A warp writes a row of the tile and reads a column, and
// the 32 floats of a column all lie in one bank. `cudalint check --fix` pads the rows.

constexpr int TILE = 32;

__global__ void transpose(float *out, const float *in, int n) {
    __shared__ float tile[TILE][TILE];

    int x = blockIdx.x * TILE + threadIdx.x;
    int y = blockIdx.y * TILE + threadIdx.y;
    tile[threadIdx.y][threadIdx.x] = in[y * n + x];
    __syncthreads();

    x = blockIdx.y * TILE + threadIdx.x;
    y = blockIdx.x * TILE + threadIdx.y;
    out[y * n + x] = tile[threadIdx.x][threadIdx.y];
}

void launch(float *out, const float *in) {
    constexpr int n = 256;
    transpose<<<dim3(n / TILE, n / TILE), dim3(TILE, TILE)>>>(out, in, n);
}
