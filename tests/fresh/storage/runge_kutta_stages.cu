template <int N>
__device__ void slope(const double (&y)[N], double (&dy)[N]) {
    for (int i = 0; i < N; ++i) dy[i] = (y[(i + 1) % N] - y[(i + N - 2) % N]) * y[(i + N - 1) % N] - y[i] + 8.0;
}

__global__ void integrate(double *states, double dt, int steps) {
    double state[10];
    double k1[10];
    double k2[10];
    double probe[10];
    for (int i = 0; i < 10; ++i) state[i] = states[i * 128 + threadIdx.x];
    for (int s = 0; s < steps; ++s) {
        slope(state, k1);
        for (int i = 0; i < 10; ++i) probe[i] = state[i] + 0.5 * dt * k1[i];
        slope(probe, k2);
        for (int i = 0; i < 10; ++i) state[i] += dt * k2[i];
    }
    for (int i = 0; i < 10; ++i) states[i * 128 + threadIdx.x] = state[i];
}
