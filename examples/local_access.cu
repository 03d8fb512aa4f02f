// Do accesses to local memory coalesce? They do when a warp's lanes use the same subscript.

__global__ void look_up(float *out, const float *in, int pick) {
    float table[128];
    for (int k = 0; k < 128; ++k) table[k] = in[k * 32 + threadIdx.x];

    float same = table[pick];
    float apart = table[threadIdx.x];
    out[threadIdx.x] = same + apart;
}

void launch(float *out, const float *in) {
    look_up<<<1, 32>>>(out, in, 5);
}
