__device__ void cubic(float t, float *w) {
    w[0] = (1 - t) * (1 - t) * (1 - t) / 6;
    w[1] = (3 * t * t * t - 6 * t * t + 4) / 6;
    w[3] = t * t * t / 6;
    w[2] = 1 - w[0] - w[1] - w[3];
}

__global__ void deposit(const float2 *particles, float *mesh, int side) {
    float2 p = particles[threadIdx.x];
    int left = int(p.x), top = int(p.y);
    float wx[4];
    float wy[4];
    cubic(p.x - left, wx);
    cubic(p.y - top, wy);
    for (int y = top; y < top + 4; ++y)
        for (int x = left; x < left + 4; ++x) atomicAdd(&mesh[y * side + x], wx[x - left] * wy[y - top]);
}
