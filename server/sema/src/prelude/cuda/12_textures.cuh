// Texture objects: what the host says of them, and the fetches. `ide::simulate` reads the two descriptors.

typedef unsigned long long cudaTextureObject_t;
typedef unsigned long long CUtexObject;
enum cudaChannelFormatKind { cudaChannelFormatKindSigned, cudaChannelFormatKindUnsigned, cudaChannelFormatKindFloat };
struct cudaChannelFormatDesc { int x, y, z, w; cudaChannelFormatKind f; };
enum cudaTextureReadMode { cudaReadModeElementType, cudaReadModeNormalizedFloat };
enum cudaTextureAddressMode { cudaAddressModeWrap, cudaAddressModeClamp, cudaAddressModeMirror, cudaAddressModeBorder };
enum cudaTextureFilterMode { cudaFilterModePoint, cudaFilterModeLinear };
enum cudaResourceType { cudaResourceTypeArray, cudaResourceTypeMipmappedArray, cudaResourceTypeLinear, cudaResourceTypePitch2D };
enum __array_flags { cudaArrayDefault, cudaArrayLayered, cudaArraySurfaceLoadStore, cudaArrayCubemap = 4, cudaArrayTextureGather = 8 };

struct cudaArray;
struct cudaMipmappedArray;
typedef cudaArray* cudaArray_t;
typedef cudaMipmappedArray* cudaMipmappedArray_t;
struct cudaResourceDesc {
    cudaResourceType resType;
    union {
        struct { cudaArray_t array; } array;
        struct { cudaMipmappedArray_t mipmap; } mipmap;
        struct { void* devPtr; cudaChannelFormatDesc desc; size_t sizeInBytes; } linear;
        struct { void* devPtr; cudaChannelFormatDesc desc; size_t width, height, pitchInBytes; } pitch2D;
    } res;
};
struct cudaTextureDesc {
    cudaTextureAddressMode addressMode[3];
    cudaTextureFilterMode filterMode;
    cudaTextureReadMode readMode;
    int sRGB;
    float borderColor[4];
    int normalizedCoords;
    unsigned maxAnisotropy;
    cudaTextureFilterMode mipmapFilterMode;
    float mipmapLevelBias, minMipmapLevelClamp, maxMipmapLevelClamp;
    int disableTrilinearOptimization, seamlessCubemap;
};

template <class T> auto __channel_of(T texel) { if constexpr (__is_class(T)) return texel.x; else return texel; }
template <class C> constexpr cudaChannelFormatKind __kind_of(C) {
    return C(0.5f) != C(0) ? cudaChannelFormatKindFloat : C(-1) < C(0) ? cudaChannelFormatKindSigned : cudaChannelFormatKindUnsigned;
}
cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind kind) { return {x, y, z, w, kind}; }
template <class T> cudaChannelFormatDesc cudaCreateChannelDesc() {
    int bits = 8 * sizeof(__channel_of(T())), all = 8 * sizeof(T);
    return {bits, all > bits ? bits : 0, all > 2 * bits ? bits : 0, all > 2 * bits ? bits : 0, __kind_of(__channel_of(T()))};
}

// An array has no texels that the host can point to, and no pitch.
struct __image { void* texels; size_t sides[3], pitch, kind, channels, channel_bytes; };
struct __texture { void* image; size_t edges[3], is_linear, is_normalized, reads_fractions; double border[4]; };
void* __new_image(void* texels, cudaChannelFormatDesc format, size_t width, size_t height, size_t depth, size_t pitch) {
    size_t channels = 1 + (format.y != 0) + (format.z != 0) + (format.w != 0);
    __image image = {texels, {width, height ? height : 1, depth ? depth : 1}, pitch, (size_t)format.f, channels, (size_t)format.x / 8};
    void* place = __cudalint_allocate(sizeof image);
    __note_upload(place, image);
    return place;
}
cudaError_t cudaMalloc3DArray(cudaArray_t* array, const cudaChannelFormatDesc* format, cudaExtent extent, unsigned = 0) {
    *array = (cudaArray_t)__new_image(nullptr, *format, extent.width, extent.height, extent.depth, 0);
    return cudaSuccess;
}
cudaError_t cudaMallocArray(cudaArray_t* array, const cudaChannelFormatDesc* format, size_t width, size_t height = 0, unsigned = 0) {
    return cudaMalloc3DArray(array, format, {width, height, 0});
}
cudaError_t cudaCreateTextureObject(cudaTextureObject_t* object, const cudaResourceDesc* resource, const cudaTextureDesc* how, const void*) {
    void* image = resource->res.array.array;
    const auto& line = resource->res.linear;
    const auto& rows = resource->res.pitch2D;
    if (resource->resType == cudaResourceTypeLinear)
        image = __new_image(line.devPtr, line.desc, 8 * line.sizeInBytes / (line.desc.x + line.desc.y + line.desc.z + line.desc.w), 1, 1, 0);
    if (resource->resType == cudaResourceTypePitch2D) image = __new_image(rows.devPtr, rows.desc, rows.width, rows.height, 1, rows.pitchInBytes);
    const cudaTextureAddressMode* edges = how->addressMode;
    const float* border = how->borderColor;
    __texture texture = {image, {(size_t)edges[0], (size_t)edges[1], (size_t)edges[2]}, (size_t)how->filterMode, (size_t)how->normalizedCoords,
        (size_t)how->readMode, {border[0], border[1], border[2], border[3]}};
    void* place = __cudalint_allocate(sizeof texture);
    __note_upload(place, texture);
    *object = (cudaTextureObject_t)place;
    return cudaSuccess;
}

// each $F: cudaMemcpyToArray, cudaMemcpy2DToArray, cudaMemcpy2DToArrayAsync, cudaFreeArray, cudaDestroyTextureObject
cudaError_t $F(...);

// The hardware always gives four 32-bit channels.
template <class T> T __texel_from(const unsigned* words) {
    T texel;
    typedef decltype(__channel_of(texel)) C;
#pragma unroll
    for (int i = 0; i < (int)(sizeof(T) / sizeof(C)); ++i)
        ((C*)&texel)[i] = __kind_of(C()) == cudaChannelFormatKindFloat ? (C)__cudalint_bitcast(0.0f, words[i]) : (C)words[i];
    return texel;
}

// each $L: element, 1d, 2d, 3d, cube, gather
template <class T> T __fetch_$L(cudaTextureObject_t object, float x, float y, float z, int layer) {
    unsigned words[4];
    __cudalint_texture_$L(words, decltype(__channel_of(T()))(), (int)(sizeof(T) / sizeof(__channel_of(T()))), object, x, y, z, layer);
    return __texel_from<T>(words);
}

template <class T> T tex1Dfetch(cudaTextureObject_t object, int i) { return __fetch_element<T>(object, 0, 0, 0, i); }
template <class T> T tex2Dgather(cudaTextureObject_t object, float x, float y, int channel = 0) { return __fetch_gather<T>(object, x, y, 0, channel); }

// Only an image's first level is modelled, so a level or a gradient after the coordinates changes nothing.
// each $S: , Lod, Grad
template <class T, class... A> T tex1D$S(cudaTextureObject_t object, float x, A...) { return __fetch_1d<T>(object, x, 0, 0, 0); }
template <class T, class... A> T tex2D$S(cudaTextureObject_t object, float x, float y, A...) { return __fetch_2d<T>(object, x, y, 0, 0); }
template <class T, class... A> T tex3D$S(cudaTextureObject_t object, float x, float y, float z, A...) { return __fetch_3d<T>(object, x, y, z, 0); }
template <class T, class... A> T texCubemap$S(cudaTextureObject_t object, float x, float y, float z, A...) { return __fetch_cube<T>(object, x, y, z, 0); }
template <class T, class... A> T tex1DLayered$S(cudaTextureObject_t object, float x, int layer, A...) { return __fetch_1d<T>(object, x, 0, 0, layer); }
template <class T, class... A> T tex2DLayered$S(cudaTextureObject_t object, float x, float y, int layer, A...) { return __fetch_2d<T>(object, x, y, 0, layer); }
template <class T, class... A> T texCubemapLayered$S(cudaTextureObject_t object, float x, float y, float z, int layer, A...) {
    return __fetch_cube<T>(object, x, y, z, layer);
}
