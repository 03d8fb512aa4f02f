// How many blocks fit on a multiprocessor? The same kernel with a small and a large buffer.

template <int FLOATS>
__global__ void reverse(float *data) {
    __shared__ float buffer[FLOATS];
    float *mine = data + blockIdx.x * FLOATS;
    for (int k = threadIdx.x; k < FLOATS; k += 128) buffer[k] = mine[k];
    __syncthreads();
    for (int k = threadIdx.x; k < FLOATS; k += 128) mine[k] = buffer[FLOATS - 1 - k];
}

void launch(float *data) {
    reverse<1024><<<12, 128>>>(data);
    reverse<12288><<<1, 128>>>(data);
}
