__global__ void factorise(double *matrices) {
    double factor[6][6];
    double *matrix = matrices + threadIdx.x * 36;
    for (int i = 0; i < 6; ++i) {
        for (int j = 0; j <= i; ++j) {
            double sum = matrix[i * 6 + j];
            for (int k = 0; k < j; ++k) sum -= factor[i][k] * factor[j][k];
            factor[i][j] = i == j ? sqrt(sum) : sum / factor[j][j];
        }
    }
    for (int i = 0; i < 6; ++i)
        for (int j = 0; j <= i; ++j) matrix[i * 6 + j] = factor[i][j];
}
