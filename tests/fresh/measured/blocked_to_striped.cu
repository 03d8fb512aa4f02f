template <typename T, int Items, int Threads>
struct Exchange {
    T slots[Items * Threads];
    __device__ void toStriped(T (&items)[Items]) {
        for (int i = 0; i < Items; ++i) slots[threadIdx.x * Items + i] = items[i];
        __syncthreads();


        for (int i = 0; i < Items; ++i) items[i] = slots[i * Threads + threadIdx.x];
    }
};
__global__ void ramp(const int* in, int* out) {
    __shared__ Exchange<int, 6, 96> six;
    __shared__ Exchange<int, 16, 96> sixteen;
    int a[6], b[16];
    for (int i = 0; i < 6; ++i) a[i] = in[threadIdx.x] + i;
    six.toStriped(a);
    for (int i = 0; i < 16; ++i) b[i] = a[i % 6] * i;
    sixteen.toStriped(b);
    for (int i = 0; i < 16; ++i) out[i * 96 + threadIdx.x] = b[i];
}

void launch(const int* in, int* out) { ramp<<<1, 96>>>(in, out); }
