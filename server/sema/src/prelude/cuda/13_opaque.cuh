// Texture references, surfaces and random numbers: their sizes and effects are known, their values are not.

template <class T> T __unknown_object(unsigned source) {
    T value;
    if constexpr (sizeof(T) % 4 == 0) {
#pragma unroll
        for (int i = 0; i < (int)sizeof(T) / 4; ++i) ((int*)&value)[i] = __cudalint_computation(0, source);
    } else {
#pragma unroll
        for (int i = 0; i < (int)sizeof(T); ++i) ((char*)&value)[i] = __cudalint_computation((char)0, source);
    }
    return value;
}

// A number that depends on every byte of the value, so that they all stay alive.
template <class T> unsigned __digest(unsigned digest, T value) {
    if constexpr (sizeof(T) % 4 == 0) {
#pragma unroll
        for (int i = 0; i < (int)sizeof(T) / 4; ++i) digest ^= ((int*)&value)[i];
    } else {
#pragma unroll
        for (int i = 0; i < (int)sizeof(T); ++i) digest ^= ((char*)&value)[i];
    }
    return digest;
}

// A gradient is a vector.
template <class T> auto __coordinate(T at) { if constexpr (__is_class(T)) return __digest(0, at); else return at; }

typedef unsigned long long cudaSurfaceObject_t;
enum cudaSurfaceBoundaryMode { cudaBoundaryModeZero, cudaBoundaryModeClamp, cudaBoundaryModeTrap };
enum __texture_type { cudaTextureType1D = 1, cudaTextureType2D, cudaTextureType3D, cudaSurfaceType2D = 2 };

// The references that CUDA 12 removed.
template <class T, int D = 1, cudaTextureReadMode M = cudaReadModeElementType> struct texture {};
template <class T, int D = 1> struct surface {};
template <class T, cudaTextureReadMode M> struct __texel { typedef T type; };

// each $T=$F: char=float, unsigned char=float, short=float, unsigned short=float, uchar2=float2, uchar4=float4
template <> struct __texel<$T, cudaReadModeNormalizedFloat> { typedef $F type; };

// each $F: surf1Dread, surf2Dread, surf3Dread, surf1DLayeredread, surf2DLayeredread, surfCubemapread,
//   surfCubemapLayeredread
template <class T, class... A> T $F(unsigned long long object, A... at) {
    return __unknown_object<T>(__cudalint_computation(0u, object, __coordinate(at)...));
}

// each $F: tex1Dfetch, tex1D, tex2D, tex3D, tex1DLod, tex2DLod, tex3DLod, tex1DLayered, tex2DLayered, texCubemap,
//   texCubemapLayered, tex1DLayeredLod, tex2DLayeredLod, texCubemapLod, texCubemapLayeredLod, tex1DGrad, tex2DGrad,
//   tex3DGrad, tex1DLayeredGrad, tex2DLayeredGrad, texCubemapGrad, texCubemapLayeredGrad, tex2Dgather, surf1Dread,
//   surf2Dread, surf3Dread, surf1DLayeredread, surf2DLayeredread, surfCubemapread, surfCubemapLayeredread
template <class T, class... A> void $F(T* texel, unsigned long long object, A... at) { *texel = $F<T>(object, at...); }
template <class T, int D, cudaTextureReadMode M, class... A> typename __texel<T, M>::type $F(const texture<T, D, M>&, A... at) {
    return __unknown_object<typename __texel<T, M>::type>(__cudalint_computation(0u, __coordinate(at)...));
}

// each $F: surf1Dwrite, surf2Dwrite, surf3Dwrite, surf1DLayeredwrite, surf2DLayeredwrite, surfCubemapwrite,
//   surfCubemapLayeredwrite
template <class T, class... A> void $F(T value, unsigned long long object, A... at) {
    __cudalint_library_write(__cudalint_allocate(0ul), __digest(0, value), object, at...);
}
template <class T, class S, int D, class... A> void $F(T value, const surface<S, D>&, A... at) { $F(value, 0ull, at...); }

// each $F: surf1Dread, surf2Dread, surf3Dread, surf2DLayeredread
template <class T, int D, class... A> T $F(const surface<void, D>&, A... at) { return $F<T>(0ull, at...); }
template <class T, int D, class... A> void $F(T* texel, const surface<void, D>&, A... at) { *texel = $F<T>(0ull, at...); }

struct curandStateXORWOW {
    unsigned d, v[5];
    int boxmuller_flag, boxmuller_flag_double;
    float boxmuller_extra;
    double boxmuller_extra_double;
    unsigned __next() {
        unsigned fresh = __cudalint_computation(0u, v[0], v[4]);
        v[0] = v[1], v[1] = v[2], v[2] = v[3], v[3] = v[4], v[4] = fresh;
        return fresh + ++d;
    }
};
struct curandStateMRG32k3a {
    unsigned s1[3], s2[3];
    int boxmuller_flag, boxmuller_flag_double;
    float boxmuller_extra;
    double boxmuller_extra_double;
    unsigned __next() {
        unsigned fresh = __cudalint_computation(0u, s1[0], s2[0]);
        s1[0] = s1[1], s1[1] = s1[2], s1[2] = fresh, s2[0] = s2[1], s2[1] = s2[2], s2[2] = fresh;
        return fresh;
    }
};
struct curandStatePhilox4_32_10 {
    uint4 ctr, output;
    uint2 key;
    unsigned STATE;
    int boxmuller_flag, boxmuller_flag_double;
    float boxmuller_extra;
    double boxmuller_extra_double;
    unsigned __next() { return __cudalint_computation(0u, ++STATE, ctr.x, ctr.y, ctr.z, ctr.w, key.x, key.y); }
};
struct curandStateSobol32 {
    unsigned i, x, c, direction_vectors[32];
    unsigned __next() { return x ^= direction_vectors[__cudalint_computation(0u, ++i) & 31]; }
};
struct curandStateSobol64 {
    unsigned long long i, x, c, direction_vectors[64];
    unsigned __next() { return x ^= direction_vectors[__cudalint_computation(0u, ++i) & 63]; }
};
// One for a whole block, whose threads step it together.
struct curandStateMtgp32 {
    unsigned s[1024];
    int offset, pIdx;
    void* k;
    unsigned __next() { __cudalint_barrier(); return __cudalint_computation(0u, s[threadIdx.x]); }
};
typedef curandStateXORWOW curandState;
typedef curandStateXORWOW curandState_t;
typedef unsigned curandDirectionVectors32_t[32];
typedef unsigned long long curandDirectionVectors64_t[64];

// each $N: XORWOW, MRG32k3a, Philox4_32_10, Sobol32, Sobol64, Mtgp32
typedef curandState$N curandState$N_t;

// Skipping ahead indexes these two at run time, which keeps a thread's own state in local memory.
void* __skipped(void*, bool) { return 0; }

// each $N: XORWOW, MRG32k3a
void* __skipped(curandState$N* state, bool skips) { return skips ? __cudalint_hide((void*)state) : 0; }

template <class S> void curand_init(unsigned long long seed, unsigned long long sequence, unsigned long long offset, S* state) {
    *state = __unknown_object<S>(__cudalint_computation(0u, seed, sequence, offset, __skipped(state, sequence | offset)));
}
template <class V, class S> void curand_init(V* directions, unsigned long long offset, S* state) {
    *state = __unknown_object<S>(__cudalint_library_read(directions, offset));
}

// each $F: skipahead, skipahead_sequence, skipahead_subsequence
template <class S> void $F(unsigned long long, S* state) { state->__next(); }

// each $F=$T: curand=unsigned, curand4=uint4, curand_uniform=float, curand_uniform4=float4, curand_normal=float,
//   curand_normal2=float2, curand_normal4=float4, curand_log_normal=float, curand_uniform_double=double,
//   curand_uniform2_double=double2, curand_normal_double=double, curand_normal2_double=double2,
//   curand_log_normal_double=double, curand_poisson=unsigned, curand_poisson4=uint4, curand_log_normal2=float2,
//   curand_log_normal4=float4, curand_uniform4_double=double4, curand_normal4_double=double4
template <class S, class... A> $T $F(S* state, A... shape) {
    return __unknown_object<$T>(__cudalint_computation(0u, state->__next(), shape...));
}

namespace thrust {
namespace random {
template <class U, U A, U C, U M> struct linear_congruential_engine {
    typedef U result_type;
    static const U min = C == 0, max = M - 1;
    U __state;
    explicit linear_congruential_engine(U first = 1) { seed(first); }
    void seed(U first = 1) { __state = __cudalint_computation(first, first); }
    void discard(unsigned long long count) { __state = __cudalint_computation(__state, __state, count); }
    U operator()() { return __state = __cudalint_computation(__state, __state); }
};
typedef linear_congruential_engine<unsigned, 48271, 0, 2147483647> minstd_rand;
typedef linear_congruential_engine<unsigned, 16807, 0, 2147483647> minstd_rand0;
typedef minstd_rand default_random_engine;
}
}

// each $N=$T=$B: uniform_real_distribution=double=1, normal_distribution=double=1, uniform_int_distribution=int=INT_MAX
namespace thrust {
namespace random {
template <class T = $T> struct $N {
    typedef T result_type;
    T __a, __b;
    explicit $N(T a = 0, T b = $B) : __a(a), __b(b) {}
    template <class E> T operator()(E& engine) { return __cudalint_computation(__a, engine(), __a, __b); }
};
}
}

// each $N: linear_congruential_engine, minstd_rand, minstd_rand0, default_random_engine, uniform_real_distribution,
//   normal_distribution, uniform_int_distribution
namespace thrust {
using random::$N;
}
