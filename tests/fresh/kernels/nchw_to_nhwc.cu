__global__ void toChannelsLast(const float* in, float* out, int channels, int pixels, int total) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < total; i += gridDim.x * blockDim.x) {
        int c = i % channels;
        int p = (i / channels) % pixels;
        int n = i / (channels * pixels);
        float v = in[(n * channels + c) * pixels + p];

        out[i] = v;
    }
}

void launch(const float* in, float* out) {
    const int channels = 64, pixels = 49, batch = 2;
    toChannelsLast<<<8, 256>>>(in, out, channels, pixels, batch * channels * pixels);
}
