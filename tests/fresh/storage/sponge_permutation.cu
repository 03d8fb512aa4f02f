__constant__ int next_lane[24];

__global__ void permute(unsigned long long *states) {
    unsigned long long lanes[25];
    unsigned long long parity[5];
    for (int i = 0; i < 25; ++i) lanes[i] = states[i * 64 + threadIdx.x];
    for (int round = 0; round < 24; ++round) {
        for (int x = 0; x < 5; ++x) parity[x] = lanes[x] ^ lanes[x + 5] ^ lanes[x + 10] ^ lanes[x + 15];
        for (int x = 0; x < 5; ++x)
            for (int y = 0; y < 25; y += 5) lanes[y + x] ^= parity[(x + 4) % 5] ^ (parity[(x + 1) % 5] << 1);
        unsigned long long carried = lanes[1];
        for (int i = 0; i < 24; ++i) {
            unsigned long long displaced = lanes[next_lane[i]];
            lanes[next_lane[i]] = carried;
            carried = displaced;
        }
    }
    states[threadIdx.x] = lanes[0];
}
