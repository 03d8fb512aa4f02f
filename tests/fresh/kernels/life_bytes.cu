#define SIDE 32

__global__ void step(const unsigned char* board, unsigned char* next, int size) {
    __shared__ unsigned char cells[SIDE][SIDE];
    int x = blockIdx.x * (SIDE - 2) + threadIdx.x, y = blockIdx.y * (SIDE - 2) + threadIdx.y;
    int i = threadIdx.y, j = threadIdx.x;
    cells[i][j] = x < size && y < size ? board[y * size + x] & 1 : 0;
    __syncthreads();
    if (i == 0 || j == 0 || i == SIDE - 1 || j == SIDE - 1 || x >= size || y >= size) return;
    int around = -cells[i][j];
    for (int di = -1; di <= 1; di++)
        for (int dj = -1; dj <= 1; dj++) around += cells[i + di][j + dj];
    next[y * size + x] = around == 3 || (around == 2 && cells[i][j]);
}

void launch(const unsigned char* board, unsigned char* next) {
    step<<<dim3(2, 2), dim3(SIDE, SIDE)>>>(board, next, 60);
}
