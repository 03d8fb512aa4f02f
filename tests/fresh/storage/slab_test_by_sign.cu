struct Ray {
    float3 origin;
    float3 inverse;
};

__global__ void hit_boxes(const Ray *rays, const float3 *corners, int *hits, int boxes) {
    Ray ray = rays[threadIdx.x];
    int sx = ray.inverse.x < 0.0f, sy = ray.inverse.y < 0.0f;
    int count = 0;
    for (int b = 0; b < boxes; ++b) {
        float3 bounds[2] = {corners[2 * b], corners[2 * b + 1]};
        float near = fmaxf((bounds[sx].x - ray.origin.x) * ray.inverse.x, (bounds[sy].y - ray.origin.y) * ray.inverse.y);
        float far = fminf((bounds[1 - sx].x - ray.origin.x) * ray.inverse.x, (bounds[1 - sy].y - ray.origin.y) * ray.inverse.y);
        count += near <= far;
    }
    hits[threadIdx.x] = count;
}
