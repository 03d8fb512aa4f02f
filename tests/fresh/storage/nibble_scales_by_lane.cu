__global__ void dequantise(const uint2 *headers, const unsigned char *codes, float *out) {
    uint2 header = headers[blockIdx.x];
    const unsigned char *scales = reinterpret_cast<const unsigned char *>(&header);
    int at = blockIdx.x * 256 + threadIdx.x;
    out[at] = scales[threadIdx.x / 32] * ((codes[at / 2] >> (4 * (at & 1))) & 15);
}
