#define HEAD 64

__global__ void attend(const float *q, const float *k, const float *v, float *out, int length) {
    float query[HEAD];
    float output[HEAD];
    for (int d = 0; d < HEAD; ++d) {
        query[d] = q[threadIdx.x * HEAD + d];
        output[d] = 0.0f;
    }
    float total = 0.0f;
    for (int t = 0; t < length; ++t) {
        float score = 0.0f;
        for (int d = 0; d < HEAD; ++d) score += query[d] * k[t * HEAD + d];
        float weight = __expf(score);
        total += weight;
        for (int d = 0; d < HEAD; ++d) output[d] += weight * v[t * HEAD + d];
    }
    for (int d = 0; d < HEAD; ++d) out[threadIdx.x * HEAD + d] = output[d] / total;
}
