__global__ void local_align(const char *reference, const char *reads, int *best, int length) {
    short scores[33] = {};
    int top = 0;
    for (int i = 0; i < length; ++i) {
        short diagonal = 0;
        for (int j = 1; j <= 32; ++j) {
            int match = diagonal + (reference[i] == reads[threadIdx.x * 32 + j - 1] ? 2 : -1);
            diagonal = scores[j];
            scores[j] = max(max(match, 0), max(scores[j], scores[j - 1]) - 1);
            top = max(top, int(scores[j]));
        }
    }
    best[threadIdx.x] = top;
}
