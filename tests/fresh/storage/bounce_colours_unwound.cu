__global__ void shade(const float4 *surfaces, float3 *pixels) {
    float3 throughput[8];
    int depth = 0;
    int at = threadIdx.x;
    while (depth < 8 && at >= 0) {
        float4 surface = surfaces[at];
        throughput[depth++] = make_float3(surface.x, surface.y, surface.z);
        at = int(surface.w);
    }
    float3 colour = make_float3(1.0f, 1.0f, 1.0f);
    while (depth > 0) {
        float3 t = throughput[--depth];
        colour = make_float3(colour.x * t.x + 0.1f, colour.y * t.y + 0.1f, colour.z * t.z + 0.1f);
    }
    pixels[threadIdx.x] = colour;
}
