// Tensor maps, and the part of the driver API that makes them.

typedef unsigned cuuint32_t;
typedef unsigned long cuuint64_t;
enum cudaError_enum { CUDA_SUCCESS, CUDA_ERROR_INVALID_VALUE, CUDA_ERROR_NOT_FOUND = 500, CUDA_ERROR_UNKNOWN = 999 };
typedef cudaError_enum CUresult;

enum CUtensorMapDataType_enum {
    CU_TENSOR_MAP_DATA_TYPE_UINT8, CU_TENSOR_MAP_DATA_TYPE_UINT16, CU_TENSOR_MAP_DATA_TYPE_UINT32, CU_TENSOR_MAP_DATA_TYPE_INT32,
    CU_TENSOR_MAP_DATA_TYPE_UINT64, CU_TENSOR_MAP_DATA_TYPE_INT64, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, CU_TENSOR_MAP_DATA_TYPE_FLOAT32,
    CU_TENSOR_MAP_DATA_TYPE_FLOAT64, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ,
    CU_TENSOR_MAP_DATA_TYPE_TFLOAT32, CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ, CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN8B,
    CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN16B, CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B
};
enum CUtensorMapInterleave_enum { CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_INTERLEAVE_16B, CU_TENSOR_MAP_INTERLEAVE_32B };
enum CUtensorMapSwizzle_enum {
    CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_SWIZZLE_32B, CU_TENSOR_MAP_SWIZZLE_64B, CU_TENSOR_MAP_SWIZZLE_128B,
    CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B, CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B_FLIP_8B, CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B
};
enum CUtensorMapL2promotion_enum {
    CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_L2_PROMOTION_L2_64B, CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_L2_PROMOTION_L2_256B
};
enum CUtensorMapFloatOOBfill_enum { CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA };

// each $N: DataType, Interleave, Swizzle, L2promotion, FloatOOBfill
typedef CUtensorMap$N_enum CUtensorMap$N;

// The layout is our own, and `gpu::tensor_map` reads it. A map that is not modelled has no mark.
struct alignas(128) CUtensorMap_st {
    union {
        struct {
            void* base;
            cuuint64_t sizes[5], strides[4];
            cuuint32_t box[5], steps[5];
            unsigned char type, rank, swizzle, fill;
            unsigned mark;
        };
        unsigned long long opaque[16];
    };
};
typedef CUtensorMap_st CUtensorMap;

CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* base, const cuuint64_t* sizes,
        const cuuint64_t* strides, const cuuint32_t* box, const cuuint32_t* steps, CUtensorMapInterleave interleave,
        CUtensorMapSwizzle swizzle, CUtensorMapL2promotion, CUtensorMapFloatOOBfill fill) {
    CUtensorMap made;
    made.base = base;
    for (unsigned i = 0; i < 5; ++i) {
        made.sizes[i] = i < rank ? sizes[i] : 1;
        made.box[i] = i < rank ? box[i] : 1;
        made.steps[i] = i < rank ? steps[i] : 1;
        if (i < 4) made.strides[i] = i + 1 < rank ? strides[i] : 0;
    }
    made.type = type, made.rank = rank, made.swizzle = swizzle, made.fill = fill;
    made.mark = interleave == CU_TENSOR_MAP_INTERLEAVE_NONE ? 0x544d4150 : 0;
    __note_tensor_map(&made, made);
    *map = made;
    return CUDA_SUCCESS;
}
CUresult cuTensorMapEncodeIm2col(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* base, const cuuint64_t* sizes,
        const cuuint64_t* strides, const int* lower, const int* upper, cuuint32_t channels, cuuint32_t pixels, const cuuint32_t* steps,
        CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle, CUtensorMapL2promotion, CUtensorMapFloatOOBfill fill) {
    map->base = base, map->box[0] = channels, map->box[1] = pixels;
    for (unsigned i = 0; i < 5; ++i) {
        map->sizes[i] = i < rank ? sizes[i] : 1;
        map->steps[i] = i < rank ? steps[i] : 1;
        if (i < 4) map->strides[i] = i + 1 < rank ? strides[i] : 0;
        if (i >= 2) map->box[i] = i < rank ? (lower[i - 2] & 0xffff) | (unsigned)upper[i - 2] << 16 : 0;
    }
    map->type = type, map->rank = rank, map->swizzle = swizzle, map->fill = fill;
    map->mark = interleave == CU_TENSOR_MAP_INTERLEAVE_NONE ? 0x494d3243 : 0;
    return CUDA_SUCCESS;
}
CUresult cuTensorMapReplaceAddress(CUtensorMap* map, void* base) {
    map->base = base;
    return CUDA_SUCCESS;
}

// each $F: Tiled, Im2col
// each $V: , _v12000
typedef decltype(&cuTensorMapEncode$F) PFN_cuTensorMapEncode$F$V;

// A kernel may find its map in global or constant memory.
// each $S: , Async
template <class... A> cudaError_t cudaMemcpy$S(void* to, const CUtensorMap* from, size_t bytes, A...) {
    for (size_t i = 0; i < bytes / sizeof(CUtensorMap); ++i) __note_upload((CUtensorMap*)to + i, from[i]);
    return cudaSuccess;
}
template <class T, class... A> cudaError_t cudaMemcpyToSymbol$S(const T& to, const CUtensorMap* from, size_t bytes, size_t offset = 0, A...) {
    return cudaMemcpy((void*)((const char*)&to + offset), from, bytes);
}

enum cudaDriverEntryPointQueryResult { cudaDriverEntryPointSuccess, cudaDriverEntryPointSymbolNotFound, cudaDriverEntryPointVersionNotSufficent };
enum cudaGetDriverEntryPointFlags { cudaEnableDefault, cudaEnableLegacyStream, cudaEnablePerThreadDefaultStream };
void* __driver_function(const char* name) {
    const char* known = "cuTensorMapEncodeTiled";
    bool is_known = true;
    for (int i = 0; i < 23; ++i) is_known = is_known && name[i] == known[i];
    return is_known ? (void*)&cuTensorMapEncodeTiled : __cudalint_computation((void*)0);
}
cudaError_t cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long, cudaDriverEntryPointQueryResult* status = nullptr) {
    *function = __driver_function(name);
    if (status) *status = cudaDriverEntryPointSuccess;
    return cudaSuccess;
}
cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned, unsigned long long flags, cudaDriverEntryPointQueryResult* status = nullptr) {
    return cudaGetDriverEntryPoint(name, function, flags, status);
}
