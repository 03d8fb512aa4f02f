#define MAX_LEVELS 64

__global__ void solve_columns(const float *a, const float *b, const float *c, float *x, int levels) {
    float upper[MAX_LEVELS];
    float right[MAX_LEVELS];
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    upper[0] = c[0] / b[0];
    right[0] = x[column] / b[0];
    for (int k = 1; k < levels; ++k) {
        float pivot = 1.0f / (b[k] - a[k] * upper[k - 1]);
        upper[k] = c[k] * pivot;
        right[k] = (x[k * 1024 + column] - a[k] * right[k - 1]) * pivot;
    }
    float last = 0.0f;
    for (int k = levels - 1; k >= 0; --k) x[k * 1024 + column] = last = right[k] - upper[k] * last;
}
