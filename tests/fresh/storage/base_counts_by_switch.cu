__global__ void count_bases(const char *sequence, long long *totals, int length) {
    long long counts[4] = {0, 0, 0, 0};
    for (int i = threadIdx.x; i < length; i += blockDim.x) {
        switch (sequence[i]) {
        case 'A': counts[0]++; break;
        case 'C': counts[1]++; break;
        case 'G': counts[2]++; break;
        default: counts[3]++;
        }
    }
    for (int b = 0; b < 4; ++b) totals[b * blockDim.x + threadIdx.x] = counts[b];
}
