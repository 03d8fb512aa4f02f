template <typename T>
struct alignas(16) Packed {
    static constexpr int size = 16 / sizeof(T);
    __device__ T &operator[](int i) { return payload[i]; }
    T payload[size];
};

__global__ void relu(const short *in, short *out) {
    Packed<short> loaded = reinterpret_cast<const Packed<short> *>(in)[threadIdx.x];
    Packed<short> result;
    for (int k = 0; k < Packed<short>::size; ++k) result[k] = loaded[k] > 0 ? loaded[k] : 0;
    *reinterpret_cast<int4 *>(out + threadIdx.x * 8) = *reinterpret_cast<int4 *>(&result);
}
