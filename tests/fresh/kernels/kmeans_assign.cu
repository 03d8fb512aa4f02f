__constant__ float centres[4 * 12];

__global__ void nearest(const float* points, int* label, int count, int features) {
    int p = blockIdx.x * blockDim.x + threadIdx.x;
    if (p < count) {
        float best = 3.0e38f;
        int which = 0;
        for (int c = 0; c < 4; c++) {
            float distance = 0.0f;
            for (int f = 0; f < features; f++) {
                float d = points[p * features + f] - centres[c * features + f];
                distance += d * d;
            }
            if (distance < best) {
                best = distance;
                which = c;
            }
        }
        label[p] = which;
    }
}

void launch(const float* points, int* label) {
    nearest<<<3, 128>>>(points, label, 333, 12);
}
