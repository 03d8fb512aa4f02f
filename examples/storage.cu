// Where does my variable live? One variable for each answer.

__constant__ float weights[4];
__device__ float bias;

__global__ void places(float *out, const double *in, int pick) {
    __shared__ float staged[256];
    float sum = bias;
    float taps[4];
    double history[16];
    float scratch[64];

    for (int k = 0; k < 4; ++k) taps[k] = weights[k] * threadIdx.x;
    for (int k = 0; k < 16; ++k) history[k] = in[k * 256 + threadIdx.x];
    scratch[pick] = sum;

    sum += taps[0] + taps[1] + taps[2] + taps[3];
    sum += history[pick];
    staged[threadIdx.x] = sum;
    __syncthreads();
    out[threadIdx.x] = staged[255 - threadIdx.x];
}

void launch(float *out, const double *in) {
    places<<<1, 256>>>(out, in, 3);
}
