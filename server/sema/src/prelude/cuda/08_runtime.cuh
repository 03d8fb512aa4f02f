// The part of the runtime API that stands around a launch.

enum cudaError { cudaSuccess, cudaErrorInvalidValue, cudaErrorMemoryAllocation };
typedef cudaError cudaError_t;
enum cudaMemcpyKind { cudaMemcpyHostToHost, cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice, cudaMemcpyDefault };
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize = 8, cudaFuncAttributePreferredSharedMemoryCarveout };

// each $N: Stream, Event, Graph, GraphExec, Array
struct __cuda$N;
typedef __cuda$N* cuda$N_t;

typedef unsigned long long CUdeviceptr;
struct cudaExtent { size_t width, height, depth; };
struct cudaPos { size_t x, y, z; };
struct cudaPitchedPtr { void* ptr; size_t pitch, xsize, ysize; };
struct alignas(64) CUtensorMap { unsigned long long opaque[16]; };
cudaExtent make_cudaExtent(size_t width, size_t height, size_t depth) { return {width, height, depth}; }

// each $F: cudaMalloc, cudaMallocManaged, cudaMallocHost, cudaHostAlloc, cudaMallocAsync
template <class T, class... A> cudaError_t $F(T** pointer, size_t bytes, A...) {
    *pointer = (T*)__cudalint_allocate(bytes);
    return cudaSuccess;
}
