__global__ void median(const unsigned char *in, unsigned char *out, int width) {
    int x = blockIdx.x * blockDim.x + threadIdx.x + 1;
    int y = blockIdx.y + 1;
    unsigned char window[9];
    int n = 0;
    for (int dy = -1; dy <= 1; ++dy)
        for (int dx = -1; dx <= 1; ++dx) window[n++] = in[(y + dy) * width + x + dx];
    for (int i = 0; i < 5; ++i) {
        int least = i;
        for (int j = i + 1; j < 9; ++j)
            if (window[j] < window[least]) least = j;
        unsigned char saved = window[i];
        window[i] = window[least];
        window[least] = saved;
    }
    out[y * width + x] = window[4];
}
