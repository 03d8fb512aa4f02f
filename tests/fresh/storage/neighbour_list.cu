__global__ void pair_energy(const float4 *atoms, float *energy, int count, float cutoff) {
    float4 self = atoms[threadIdx.x];
    unsigned short nearby[50];
    int found = 0;
    for (int j = 0; j < count && found < 50; ++j) {
        float4 other = atoms[j];
        if (fabsf(other.x - self.x) + fabsf(other.y - self.y) < cutoff) nearby[found++] = j;
    }
    float total = 0.0f;
    for (int n = 0; n < found; ++n) total += self.w * atoms[nearby[n]].w;
    energy[threadIdx.x] = total;
}
