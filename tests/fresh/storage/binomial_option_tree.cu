#include <cstdio>
#define STEPS 128

__global__ void price_options(const float *spots, float *out, float strike, float up, float chance) {
    float prices[STEPS + 1];
    for (int i = 0; i <= STEPS; ++i) prices[i] = fmaxf(spots[threadIdx.x] * __powf(up, 2 * i - STEPS) - strike, 0.0f);
    for (int step = STEPS; step > 0; --step)
        for (int i = 0; i < step; ++i) prices[i] = chance * prices[i + 1] + (1.0f - chance) * prices[i];
    if (prices[0] < 0.0f) printf("option %d is worth %f\n", threadIdx.x, prices[0]);
    out[threadIdx.x] = prices[0];
}
