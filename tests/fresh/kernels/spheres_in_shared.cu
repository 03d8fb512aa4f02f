struct Sphere {
    float x, y, z, radius;
    float red, green, blue, shine;
};

__global__ void shade(const float* scene, float* image) {
    __shared__ Sphere spheres[64];
    int t = threadIdx.y * blockDim.x + threadIdx.x;
    spheres[t].x = scene[t];
    spheres[t].radius = scene[64 + t];
    spheres[t].green = scene[128 + t];
    __syncthreads();

    float colour = 0.0f;
    for (int i = 0; i < 64; i++) {
        const Sphere& s = spheres[i];
        colour += fabsf(s.x - t) < s.radius ? s.green : 0.0f;
    }
    image[blockIdx.x * 64 + t] = colour;
}

void launch(const float* scene, float* image) {
    shade<<<4, dim3(8, 8)>>>(scene, image);
}
