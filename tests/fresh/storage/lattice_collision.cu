__global__ void collide(double *grid, int cells, double omega) {
    const int cx[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
    const int cy[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    if (at >= cells) return;
    double populations[9];
    double density = 0.0, ux = 0.0, uy = 0.0;
    for (int q = 0; q < 9; ++q) {
        populations[q] = grid[q * cells + at];
        density += populations[q];
        ux += cx[q] * populations[q];
        uy += cy[q] * populations[q];
    }
    for (int q = 0; q < 9; ++q) {
        double cu = 3.0 * (cx[q] * ux + cy[q] * uy) / density;
        grid[q * cells + at] = populations[q] + omega * (density * (1.0 + cu + 0.5 * cu * cu) / 9.0 - populations[q]);
    }
}
