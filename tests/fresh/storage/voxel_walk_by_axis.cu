__global__ void march(const unsigned char *voxels, const float3 *deltas, int *out) {
    float3 d = deltas[threadIdx.x];
    int cell[3] = {0, 0, 0};
    float next[3] = {d.x, d.y, d.z};
    float step[3] = {d.x, d.y, d.z};
    while (!voxels[(cell[2] * 64 + cell[1]) * 64 + cell[0]]) {
        int axis = next[0] < next[1] ? (next[0] < next[2] ? 0 : 2) : (next[1] < next[2] ? 1 : 2);
        cell[axis] += 1;
        next[axis] += step[axis];
    }
    out[threadIdx.x] = cell[0] + cell[1] + cell[2];
}
