#define CLAMP_NUMBER(x, low, high) ((x) < (low) ? (low) : (x) > (high) ? (high) : (x))

template <typename T> struct ViewNUMBER {
    T *data;
    int pitch;
    __host__ __device__ T &at(int row, int column) const { return data[row * pitch + column]; }
};

template <int WIDTH> __device__ __forceinline__ float warp_sumNUMBER(float value) {
#pragma unroll
    for (int offset = WIDTH / 2; offset > 0; offset /= 2) {
        value += __shfl_xor_sync(0xffffffff, value, offset, WIDTH);
    }
    return value;
}

inline int blocks_forNUMBER(int items, int threads) {
    return CLAMP_NUMBER((items + threads - 1) / threads, 1, 65535);
}

