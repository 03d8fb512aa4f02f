template <class T>
__device__ void exchange(T &a, T &b) { T c = a; a = b; b = c; }

__global__ void scan(const float *in, float *out) {
    __shared__ float ping[128], pong[128];
    float *from = ping, *to = pong;
    int t = threadIdx.x, d = 1;
    from[t] = in[t];
    do {
        __syncthreads();
        to[t] = from[t] + (t >= d ? from[t - d] : 0.f);
        exchange(from, to);
    } while ((d <<= 1) < 128);
    out[t] = from[t];
}
void launch(const float *in, float *out) { scan<<<1, 128>>>(in, out); }
