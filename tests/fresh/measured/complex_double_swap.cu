struct Complex { double re, im; };
__device__ Complex operator*(Complex a, Complex b) { return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; }
__global__ void multiply(const Complex* in, Complex* out) {
    __shared__ Complex line[96];
    unsigned t = threadIdx.x;
    line[t] = in[blockIdx.x * 96 + t];
    __syncthreads();


    out[blockIdx.x * 96 + t] = line[(t + 5) % 96] * line[95 - t];
}

void launch(const double* in, double* out) { multiply<<<2, 96>>>((const Complex*)in, (Complex*)out); }
