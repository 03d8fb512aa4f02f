template <int TILE>
__global__ void multiplyNUMBER(ViewNUMBER<float> c, ViewNUMBER<const float> a, ViewNUMBER<const float> b, int n) {
    __shared__ float left[TILE][TILE];
    __shared__ float right[TILE][TILE];
    const int row = blockIdx.y * TILE + threadIdx.y;
    const int column = blockIdx.x * TILE + threadIdx.x;
    float sum = 0.0f;
    for (int start = 0; start < n; start += TILE) {
        left[threadIdx.y][threadIdx.x] = a.at(row, start + threadIdx.x);
        right[threadIdx.y][threadIdx.x] = b.at(start + threadIdx.y, column);
        __syncthreads();
#pragma unroll
        for (int k = 0; k < TILE; ++k) {
            sum += left[threadIdx.y][k] * right[k][threadIdx.x];
        }
        __syncthreads();
    }
    // typing goes here
    c.at(row, column) = sum;
}

__global__ void normaliseNUMBER(float *out, const float *in, int columns) {
    __shared__ float partial[32];
    const float *row = in + blockIdx.x * columns;
    float sum = 0.0f;
    for (int i = threadIdx.x; i < columns; i += blockDim.x) {
        sum += row[i] * row[i];
    }
    sum = warp_sumNUMBER<32>(sum);
    if (threadIdx.x % 32 == 0) {
        partial[threadIdx.x / 32] = sum;
    }
    __syncthreads();
    const int lane = threadIdx.x % 32;
    sum = warp_sumNUMBER<32>(lane < blockDim.x / 32 ? partial[lane] : 0.0f);
    const float scale = rsqrtf(sum / columns + 1e-6f);
    for (int i = threadIdx.x; i < columns; i += blockDim.x) {
        out[blockIdx.x * columns + i] = CLAMP_NUMBER(row[i] * scale, -8.0f, 8.0f);
    }
}

__global__ void transposeNUMBER(float *out, const float *in, int n) {
    __shared__ float tile[32][32];
    const int x = blockIdx.x * 32 + threadIdx.x;
    const int y = blockIdx.y * 32 + threadIdx.y;
    for (int j = 0; j < 32; j += 8) {
        tile[threadIdx.y + j][threadIdx.x] = in[(y + j) * n + x];
    }
    __syncthreads();
    for (int j = 0; j < 32; j += 8) {
        out[(blockIdx.x * 32 + threadIdx.y + j) * n + blockIdx.y * 32 + threadIdx.x] =
            tile[threadIdx.x][threadIdx.y + j];
    }
}

void runNUMBER(float *c, const float *a, const float *b, int n) {
    const ViewNUMBER<float> result{c, n};
    const ViewNUMBER<const float> first{a, n}, second{b, n};
    if (n % 32 == 0) {
        multiplyNUMBER<32><<<dim3(n / 32, n / 32), dim3(32, 32)>>>(result, first, second, n);
    } else {
        multiplyNUMBER<16><<<dim3(n / 16, n / 16), dim3(16, 16)>>>(result, first, second, n);
    }
    normaliseNUMBER<<<blocks_forNUMBER(n * n, n), 256>>>(c, c, n);
    transposeNUMBER<<<dim3(n / 32, n / 32), dim3(32, 8)>>>(c, a, n);
}

