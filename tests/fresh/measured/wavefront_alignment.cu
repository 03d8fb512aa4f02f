#define B 16
__device__ int best(int a, int b, int c) { return max(a, max(b, c)); }
__global__ void align(const int* score, int* out, int gap) {
    __shared__ int cell[B + 1][B + 1];
    int t = threadIdx.x;
    cell[0][t + 1] = -gap * (t + 1);
    cell[t + 1][0] = -gap * (t + 1);
    if (t == 0) cell[0][0] = 0;
    __syncthreads();
    for (int d = 0; d < 2 * B - 1; ++d) {
        int x = t + 1, y = d - t + 1;
        if (y >= 1 && y <= B) {
            int diagonal = cell[y - 1][x - 1] + score[blockIdx.x];
            cell[y][x] = best(diagonal, cell[y][x - 1] - gap, cell[y - 1][x] - gap);
        }
        __syncthreads();
    }


    for (int r = 0; r < B; ++r) out[(blockIdx.x * B + r) * B + t] = cell[r + 1][t + 1];
}

void launch(const int* score, int* out) { align<<<3, B>>>(score, out, 2); }
