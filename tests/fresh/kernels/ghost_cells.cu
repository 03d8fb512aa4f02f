struct Grid {
    int nx, ny;
};

__global__ void wrapEdges(float* field, Grid grid) {
    int i = blockIdx.x * blockDim.x + threadIdx.x + 1;
    int pitch = grid.nx + 2;
    if (i <= grid.nx) {
        field[i] = field[grid.ny * pitch + i];
        field[(grid.ny + 1) * pitch + i] = field[pitch + i];
    }

    if (i <= grid.ny) {
        field[i * pitch] = field[i * pitch + grid.nx];
        field[i * pitch + grid.nx + 1] = field[i * pitch + 1];
    }
}

void launch(float* field) {
    wrapEdges<<<2, 64>>>(field, Grid{126, 100});
}
