__constant__ float coefficients[8][8];

__global__ void transform_rows(float *image, int pitch) {
    __shared__ float tile[8][9];
    float row[8];
    tile[threadIdx.y][threadIdx.x] = image[threadIdx.y * pitch + threadIdx.x];
    __syncthreads();
    for (int k = 0; k < 8; ++k) row[k] = tile[threadIdx.y][k];
    float sum = 0.0f;
    for (int k = 0; k < 8; ++k) sum += row[k] * coefficients[threadIdx.x][k];
    image[threadIdx.y * pitch + threadIdx.x] = sum;
}
