// Does a thread's index decide its shared element, and does an array's size matter?
// Neither: the address alone decides the bank.

__global__ void shared_index(float *out) {
    __shared__ float pair[2];
    __shared__ float many[1024];
    int tid = threadIdx.x;
    if (tid < 2) pair[tid] = tid;
    for (int k = tid; k < 1024; k += 32) many[k] = k;
    __syncthreads();

    float own = many[tid];
    float mirrored = many[31 - tid];
    float same = many[7];
    float alternating = pair[tid % 2];
    float strided = many[32 * tid];
    out[tid] = own + mirrored + same + alternating + strided;
}

void launch(float *out) {
    shared_index<<<1, 32>>>(out);
}
