__global__ void sample_disk(const float2 *uniform, float2 *out) {
    float2 u = uniform[blockIdx.x * blockDim.x + threadIdx.x];
    float2 direction;
    sincosf(6.2831853f * u.y, &direction.y, &direction.x);
    float radius = sqrtf(u.x);
    out[blockIdx.x * blockDim.x + threadIdx.x] = make_float2(radius * direction.x, radius * direction.y);
}
