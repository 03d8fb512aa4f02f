__global__ void assemble(const double *shapes, double *out, int points) {
    double stiffness[8][8] = {};
    for (int q = 0; q < points; ++q) {
        double gradients[8][3];
        for (int a = 0; a < 8; ++a)
            for (int d = 0; d < 3; ++d) gradients[a][d] = shapes[((q * 8 + a) * 3 + d) * 64 + threadIdx.x];
        for (int a = 0; a < 8; ++a)
            for (int b = 0; b < 8; ++b)
                for (int d = 0; d < 3; ++d) stiffness[a][b] += gradients[a][d] * gradients[b][d];
    }
    for (int a = 0; a < 8; ++a)
        for (int b = 0; b < 8; ++b) atomicAdd(&out[a * 8 + b], stiffness[a][b]);
}
