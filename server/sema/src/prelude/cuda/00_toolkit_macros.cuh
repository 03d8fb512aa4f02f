// Macros of the toolkit's headers that are harmless where the header is not included. Those that tell
// whether it is are in `syntax`, in `preprocess/toolkit.rs`.

#define __CUDART_API_VERSION 13000
#define __CUDA_ARCH_HAS_FEATURE__(feature) __CUDA_ARCH_FEAT_##feature
#define __CUDA_MINIMUM_ARCH__ __CUDA_ARCH__
#define CUDAAPI

// each $S=$F=$I=$M=$O: FP16=half=0x7c00=0x7bff=0x3c00, BF16=bfloat16=0x7f80=0x7f7f=0x3f80
#define CUDART_ZERO_$S __ushort_as_$F(0)
#define CUDART_NEG_ZERO_$S __ushort_as_$F(0x8000)
#define CUDART_MIN_DENORM_$S __ushort_as_$F(1)
#define CUDART_ONE_$S __ushort_as_$F($O)
#define CUDART_MAX_NORMAL_$S __ushort_as_$F($M)
#define CUDART_INF_$S __ushort_as_$F($I)
#define CUDART_NAN_$S __ushort_as_$F(0x7fff)

// each $S=$T: =float, _DOUBLE=double
constexpr $T CURAND_2POW32$S = 4294967296.0;
constexpr $T CURAND_2POW32_INV$S = 1 / 4294967296.0;
constexpr $T CURAND_2PI$S = 2 * M_PI;
constexpr $T CURAND_SQRT2$S = -M_SQRT2;

constexpr float CURAND_2POW32_INV_2PI = CURAND_2POW32_INV * CURAND_2PI;
constexpr double CURAND_PI_DOUBLE = M_PI;
constexpr double CURAND_2POW53_INV_DOUBLE = 1 / 9007199254740992.0;
constexpr double CURAND_2POW53_INV_2PI_DOUBLE = CURAND_2POW53_INV_DOUBLE * CURAND_2PI_DOUBLE;

// <nv/target>. A query is a constant expression, and its branches may stand in parentheses or not.
#define NV_IS_DEVICE true
#define NV_IS_HOST false
#define NV_ANY_TARGET true
#define NV_NO_TARGET false
#define NV_TARGET_MINIMUM_SM_INTEGER (__CUDA_ARCH__ / 10)
#define __CUDALINT_OPENED(...) __CUDALINT_OPENED __VA_ARGS__
#define __CUDALINT_GONE__CUDALINT_OPENED
#define __CUDALINT_JOINED(...) __CUDALINT_GONE##__VA_ARGS__
#define __CUDALINT_EXPANDED(...) __CUDALINT_JOINED(__VA_ARGS__)
#define __CUDALINT_BRANCH(code, ...) { __CUDALINT_EXPANDED(__CUDALINT_OPENED code) }
#define NV_IF_TARGET(query, then, ...) { if constexpr (query) __CUDALINT_BRANCH(then, ) else __CUDALINT_BRANCH(__VA_ARGS__, ) }
#define NV_IF_ELSE_TARGET(query, then, otherwise) NV_IF_TARGET(query, then, otherwise)
#define NV_DISPATCH_TARGET(...) { __CUDALINT_CASE_1(__VA_ARGS__, 1, , 1, , 1, , 1, , 1, , 1, , 1, , 1, , ) }
#define __CUDALINT_CASE_9(...) {}

// each $N=$M: 1=2, 2=3, 3=4, 4=5, 5=6, 6=7, 7=8, 8=9
#define __CUDALINT_CASE_$N(query, code, ...) if constexpr (query) __CUDALINT_BRANCH(code, ) else __CUDALINT_CASE_$M(__VA_ARGS__)

// each $N: 35, 37, 50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 101, 103, 110, 120
#define NV_PROVIDES_SM_$N (__CUDA_ARCH__ >= $N0)
#define NV_IS_EXACTLY_SM_$N (__CUDA_ARCH__ == $N0)

// each $N: 90, 100, 101
#define NV_HAS_FEATURE_SM_$Na __CUDALINT_IS_DEFINED(__CUDA_ARCH_FEAT_SM$N_ALL)
