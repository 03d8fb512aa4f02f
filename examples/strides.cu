// Which threads conflict? Try it with `--arch sm_90` and with `--arch sm_13`.

__global__ void strides(int *out) {
    __shared__ int words[96];
    __shared__ char bytes[32];
    int tid = threadIdx.x;
    for (int k = tid; k < 96; k += 32) words[k] = k;
    bytes[tid] = tid;
    __syncthreads();

    int every_second = words[2 * tid];
    int every_third = words[3 * tid];
    int one_byte = bytes[31 - tid];
    out[tid] = every_second + every_third + one_byte;
}

void launch(int *out) {
    strides<<<1, 32>>>(out);
}
