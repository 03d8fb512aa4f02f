__global__ void red_of_hsv(const float3 *hsv, float *red) {
    float3 colour = hsv[threadIdx.x];
    int sector = int(colour.x * 6.0f) % 6;
    float f = colour.x * 6.0f - sector;
    float p = colour.z * (1.0f - colour.y);
    float candidates[6] = {colour.z, colour.z * (1.0f - f * colour.y), p, p, colour.z * f, colour.z};
    red[threadIdx.x] = candidates[sector];
}
