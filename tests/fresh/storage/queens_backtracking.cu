__global__ void count_queens(unsigned *solutions, int size) {
    signed char columns[14];
    unsigned found = 0;
    int row = 1;
    columns[0] = threadIdx.x;
    columns[1] = -1;
    while (row > 0) {
        if (++columns[row] >= size) {
            --row;
            continue;
        }
        bool safe = true;
        for (int r = 0; r < row; ++r) safe &= columns[r] != columns[row] && abs(columns[r] - columns[row]) != row - r;
        if (safe && row == size - 1) ++found;
        else if (safe) columns[++row] = -1;
    }
    solutions[threadIdx.x] = found;
}
