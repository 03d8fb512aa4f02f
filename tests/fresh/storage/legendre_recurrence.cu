__global__ void expand(const double *angles, const double *moments, double *out, int order) {
    double polynomials[17];
    double x = cos(angles[threadIdx.x]);
    polynomials[0] = 1.0;
    polynomials[1] = x;
    for (int l = 2; l <= order; ++l) polynomials[l] = ((2 * l - 1) * x * polynomials[l - 1] - (l - 1) * polynomials[l - 2]) / l;
    double sum = 0.0;
    for (int l = order; l >= 0; --l) sum += moments[l] * polynomials[l];
    out[threadIdx.x] = sum;
}
