#define B 16

__global__ void align(const int* reference, int* scores, int penalty) {
    __shared__ int cell[B + 1][B + 1];
    __shared__ int match[B][B];
    int t = threadIdx.x;
    for (int r = 0; r < B; r++) match[r][t] = reference[r * B + t];
    cell[0][t + 1] = -(t + 1) * penalty;
    cell[t + 1][0] = -(t + 1) * penalty;
    if (t == 0) cell[0][0] = 0;
    __syncthreads();

    for (int diagonal = 0; diagonal < 2 * B - 1; diagonal++) {
        int x = t + 1, y = diagonal - t + 1;
        if (y >= 1 && y <= B) {
            int across = cell[y - 1][x - 1] + match[y - 1][x - 1];
            cell[y][x] = max(across, max(cell[y][x - 1], cell[y - 1][x]) - penalty);
        }
        __syncthreads();
    }
    for (int r = 0; r < B; r++) scores[r * B + t] = cell[r + 1][t + 1];
}

void launch(const int* reference, int* scores) {
    align<<<1, B>>>(reference, scores, 10);
}
