__global__ void hadamard(const int* in, int* out, int logN) {
    extern __shared__ int s[];
    const int n = 1 << logN, t = threadIdx.x;
    for (int i = t; i < n; i += blockDim.x) s[i] = in[i];
    for (int stride = n >> 2; stride > 0; stride >>= 2) {
        int low = t & (stride - 1), i0 = ((t - low) << 2) + low;
        __syncthreads();
        int a = s[i0], b = s[i0 + stride], c = s[i0 + 2 * stride], d = s[i0 + 3 * stride];
        s[i0] = a + b + c + d;
        s[i0 + stride] = a - b + c - d;
        s[i0 + 2 * stride] = a + b - c - d;
        s[i0 + 3 * stride] = a - b - c + d;
    }
    __syncthreads();

    for (int i = t; i < n; i += blockDim.x) out[i] = s[i];
}

void launch(const int* in, int* out) { hadamard<<<1, 256, 4096>>>(in, out, 10); }
