struct Ring {
    float *data;
    int size;
    __device__ float &operator[](int i) const { return data[i % size]; }
};

__global__ void difference(const float *in, float *out) {
    __shared__ float storage[128];
    Ring ring{storage, 128};
    int t = threadIdx.x;
    ring[t] = in[t];
    __syncthreads();
    out[t] = ring[t + 1] - ring[t - 1];
}
void launch(const float *in, float *out) { difference<<<1, 128>>>(in, out); }
