__global__ void toPlanes(const float* in, float* out, int channels, int pixels) {
    int total = channels * pixels;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < total; i += gridDim.x * blockDim.x) {
        int c = i / pixels, p = i % pixels;
        float v = in[p * channels + c];


        out[i] = v;
    }
}

void launch(const float* in, float* out) { toPlanes<<<4, 128>>>(in, out, 16, 320); }
