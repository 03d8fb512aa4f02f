__global__ void mirror(const uchar4* in, uchar4* out, int width) {
    __shared__ uchar4 tile[16][16];
    int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
    tile[threadIdx.y][threadIdx.x] = in[y * width + x];
    __syncthreads();


    uchar4 p = tile[threadIdx.x][threadIdx.y];
    out[y * width + x] = make_uchar4(p.z, p.y, p.x, 255 - p.w);
}

void launch(const unsigned char* in, unsigned char* out) {
    mirror<<<dim3(2, 2), dim3(16, 16)>>>((const uchar4*)in, (uchar4*)out, 32);
}
