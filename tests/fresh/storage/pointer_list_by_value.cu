struct TensorList {
    float *data[36];
    int sizes[36];
};

__global__ void scale_all(TensorList list, float gain) {
    float *data = list.data[blockIdx.y];
    for (int i = threadIdx.x; i < list.sizes[blockIdx.y]; i += blockDim.x) data[i] *= gain;
}
