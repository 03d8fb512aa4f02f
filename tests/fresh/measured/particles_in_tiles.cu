struct Particle { float3 at; float charge; };
__global__ void energy(const Particle* all, float* out, int count) {
    __shared__ Particle tile[64];
    const Particle me = all[threadIdx.x];
    float sum = 0.0f;
    for (int base = 0; base < count; base += 64) {
        tile[threadIdx.x] = all[base + threadIdx.x];
        __syncthreads();


        for (int j = 0; j < 64; ++j) {
            const Particle& p = tile[j];
            sum += (p.at.x - me.at.x) * p.charge + (p.at.y - me.at.y) + (p.at.z - me.at.z);
        }
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

void launch(const float* all, float* out) { energy<<<1, 64>>>((const Particle*)all, out, 128); }
