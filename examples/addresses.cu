// When does taking an address move a variable? Only when the address outlives inlining.

__device__ void add_inlined(float *to, float x) { *to += x; }
__device__ __noinline__ void add_called(float *to, float x) { *to += x; }

__global__ void addresses(float *out, size_t *where, const float *in) {
    float inlined = 1.0f;
    add_inlined(&inlined, in[threadIdx.x]);

    float called = 2.0f;
    add_called(&called, in[threadIdx.x]);

    float observed = in[threadIdx.x];
    where[threadIdx.x] = (size_t)&observed;

    out[threadIdx.x] = inlined + called + observed;
}

void launch(float *out, size_t *where, const float *in) {
    addresses<<<1, 32>>>(out, where, in);
}
