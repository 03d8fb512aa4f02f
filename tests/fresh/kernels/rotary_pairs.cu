__global__ void rotary(float* q, const float* cosines, const float* sines, int heads, int width) {
    int token = blockIdx.x, head = threadIdx.y, pair = threadIdx.x;
    float* v = q + (token * heads + head) * width;
    float c = cosines[token * width / 2 + pair], s = sines[token * width / 2 + pair];
    float even = v[2 * pair], odd = v[2 * pair + 1];
    v[2 * pair] = even * c - odd * s;
    v[2 * pair + 1] = even * s + odd * c;
}

void launch(float* q, const float* cosines, const float* sines) {
    rotary<<<5, dim3(32, 4)>>>(q, cosines, sines, 4, 64);
}
