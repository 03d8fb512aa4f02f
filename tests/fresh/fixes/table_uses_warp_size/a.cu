#define PITCH warpSize

__global__ void neighbour(const float *in, float *out) {
    const int step[8] = {-PITCH - 1, -PITCH, -PITCH + 1, -1, 1, PITCH - 1, PITCH, PITCH + 1};
    int t = threadIdx.x;
    int direction = (int)in[t] & 7;
    out[t] = in[64 + t + step[direction]];
}
void launch(const float *in, float *out) { neighbour<<<1, 128>>>(in, out); }
