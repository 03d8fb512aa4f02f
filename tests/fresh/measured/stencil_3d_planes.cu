#define NX 32
#define NY 8
__global__ void sweep(const int* __restrict__ u, int* __restrict__ v, int nz) {
    __shared__ int plane[NY + 2][NX + 2];
    const int x = threadIdx.x + 1, y = threadIdx.y + 1, area = (NX + 2) * (NY + 2);
    int below = u[y * (NX + 2) + x];
    for (int z = 1; z < nz - 1; ++z) {
        for (int i = threadIdx.y * NX + threadIdx.x; i < area; i += NX * NY) (&plane[0][0])[i] = u[z * area + i];
        __syncthreads();
        int here = plane[y][x], above = u[(z + 1) * area + y * (NX + 2) + x];
        v[z * area + y * (NX + 2) + x] =
            below + above + plane[y - 1][x] + plane[y + 1][x] + plane[y][x - 1] + plane[y][x + 1] - 6 * here;
        below = here;
        __syncthreads();
    }
}

void launch(const int* u, int* v) { sweep<<<1, dim3(NX, NY)>>>(u, v, 7); }
