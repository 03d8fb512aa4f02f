struct Hit {
    float distance;
    float3 normal;
    int material;
};

__device__ bool intersect(float4 sphere, float3 direction, float limit, Hit &hit) {
    float along = sphere.x * direction.x + sphere.y * direction.y + sphere.z * direction.z;
    float gap = along * along - sphere.w;
    if (gap < 0.0f) return false;
    hit.distance = along - sqrtf(gap);
    if (hit.distance > limit) return false;
    hit.normal = make_float3(direction.x * hit.distance - sphere.x, sphere.y, sphere.z);
    return true;
}

__global__ void trace(const float4 *spheres, const float3 *directions, Hit *out, int count) {
    Hit closest = {1e30f, {0.0f, 0.0f, 0.0f}, -1};
    for (int i = 0; i < count; ++i) {
        Hit candidate;
        if (intersect(spheres[i], directions[threadIdx.x], closest.distance, candidate)) {
            closest = candidate;
            closest.material = i;
        }
    }
    out[threadIdx.x] = closest;
}
