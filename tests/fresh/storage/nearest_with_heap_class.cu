template <int K>
struct Heap {
    float keys[K];
    int ids[K];
    __device__ void replace_top(float key, int id) {
        int at = 0;
        for (int child = 1; child < K; child = 2 * at + 1) {
            if (child + 1 < K && keys[child + 1] > keys[child]) ++child;
            if (keys[child] <= key) break;
            keys[at] = keys[child];
            ids[at] = ids[child];
            at = child;
        }
        keys[at] = key;
        ids[at] = id;
    }
};

__global__ void nearest(const float *distances, int *out, int count) {
    Heap<10> heap;
    for (int i = 0; i < 10; ++i) heap.keys[i] = 1e30f, heap.ids[i] = -1;
    for (int j = 0; j < count; ++j) {
        float distance = distances[j * 64 + threadIdx.x];
        if (distance < heap.keys[0]) heap.replace_top(distance, j);
    }
    for (int i = 0; i < 10; ++i) out[i * 64 + threadIdx.x] = heap.ids[i];
}
