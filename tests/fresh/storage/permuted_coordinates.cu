__global__ void permute4(const float *in, float *out, int4 sizes, int4 order) {
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    int coordinates[4] = {at % sizes.x, at / sizes.x % sizes.y, at / sizes.x / sizes.y % sizes.z,
                          at / sizes.x / sizes.y / sizes.z};
    out[at] = in[((coordinates[order.w] * 16 + coordinates[order.z]) * 16 + coordinates[order.y]) * 16 + coordinates[order.x]];
}
