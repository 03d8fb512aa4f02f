//! What code can ask the preprocessor about the toolkit's headers, which are not read, and about the
//! host compiler. The answers are those of CUDA 13.0 with GCC 12.

/// The headers that define a group of macros, by themselves or through those that they include. A name
/// that ends in `/` stands for all in that folder.
const HEADER_MACROS: &[(&str, &str)] = &[
    (
        "cuda_fp16.h cuda_bf16.h cuda_fp8.h cuda_fp6.h cuda_fp4.h mma.h cublas_v2.h cublasLt.h cub/cub.cuh",
        "__CUDA_FP16_H__ __CUDA_FP16_TYPES_EXIST__",
    ),
    (
        "cuda_bf16.h cuda_fp8.h cuda_fp6.h cuda_fp4.h mma.h cublas_v2.h cublasLt.h cub/cub.cuh",
        "__CUDA_BF16_H__ __CUDA_BF16_TYPES_EXIST__",
    ),
    ("cuda_fp8.h cuda_fp6.h cuda_fp4.h cub/cub.cuh", "__CUDA_FP8_H__ __CUDA_FP8_TYPES_EXIST__"),
    ("cuda_fp6.h cuda_fp4.h", "__CUDA_FP6_H__ __CUDA_FP6_TYPES_EXIST__"),
    ("cuda_fp4.h", "__CUDA_FP4_H__ __CUDA_FP4_TYPES_EXIST__"),
    ("mma.h", "__CUDA_MMA_H__"),
    ("cuComplex.h cublas_v2.h cublasLt.h", "CU_COMPLEX_H_"),
    (
        "cublas_v2.h cublasLt.h",
        "CUBLAS_VERSION=130002 CUBLAS_VER_MAJOR=13 CUBLAS_VER_MINOR=0 CUBLAS_VER_PATCH=2",
    ),
    ("curand.h curand_kernel.h", "CURAND_VERSION=10400 CURAND_VER_MAJOR=10 CURAND_VER_MINOR=4"),
    ("curand_kernel.h", "CURAND_KERNEL_H_"),
    (
        "cuda/ cub/ thrust/",
        "CCCL_VERSION=3000001 CCCL_MAJOR_VERSION=3 CCCL_MINOR_VERSION=0 CCCL_PATCH_VERSION=1",
    ),
    (
        "cub/",
        "CUB_MAJOR_VERSION=3 CUB_MINOR_VERSION=0 CUB_SUBMINOR_VERSION=1 CUB_NS_QUALIFIER=::cub \
         CUB_PTX_ARCH=__CUDA_ARCH__ CUB_PTX_WARP_THREADS=32 CUB_PTX_LOG_WARP_THREADS=5 \
         CUB_PTX_LOG_SMEM_BANKS=5 CUB_WARP_THREADS(arch)=32 CUB_LOG_WARP_THREADS(arch)=5 \
         CUB_SMEM_BANKS(arch)=32 CUB_LOG_SMEM_BANKS(arch)=5",
    ),
    (
        "thrust/ cub/cub.cuh",
        "THRUST_VERSION=300001 THRUST_MAJOR_VERSION=3 THRUST_MINOR_VERSION=0 THRUST_SUBMINOR_VERSION=1 \
         THRUST_NS_QUALIFIER=::thrust THRUST_DEVICE_SYSTEM=1 THRUST_DEVICE_SYSTEM_CUDA=1 \
         THRUST_DEVICE_SYSTEM_OMP=2 THRUST_DEVICE_SYSTEM_TBB=3 THRUST_DEVICE_SYSTEM_CPP=4",
    ),
];

/// GCC's builtins that are understood here. For the others, code that asks has a way to do without.
const BUILTINS: &str = "alloca assume_aligned bit_cast bswap16 bswap32 bswap64 clz clzl clzll ctz ctzl ctzll \
    expect ffs ffsl ffsll huge_valf inff memcpy memset offsetof popcount popcountl popcountll trap unreachable";

/// The standard's attributes, each with the date of its proposal.
const STANDARD_ATTRIBUTES: &str = "noreturn=200809 deprecated=201309 fallthrough=201603 maybe_unused=201603 \
    likely=201803 unlikely=201803 no_unique_address=201803 nodiscard=201907";

const GNU_ATTRIBUTES: &str = "aligned always_inline cold const flatten format hot malloc may_alias noinline \
    nonnull nothrow packed pure unused used vector_size visibility warn_unused_result weak";

/// The operators of `#if` that [`answer`] knows.
pub const QUESTIONS: [&str; 3] = ["__has_builtin", "__has_attribute", "__has_cpp_attribute"];

/// Each as `NAME` or `NAME=VALUE`.
pub fn macros_of(header: &str) -> impl Iterator<Item = &'static str> {
    let is_meant = move |name: &str| name == header || name.ends_with('/') && header.starts_with(name);
    let groups = HEADER_MACROS.iter().filter(move |(headers, _)| headers.split(' ').any(is_meant));
    groups.flat_map(|(_, macros)| macros.split(' '))
}

/// The number that one of [`QUESTIONS`] gives for a name.
pub fn answer(question: &str, name: &str) -> &'static str {
    let is_in = |list: &str, name: &str| list.split(' ').any(|known| known == name);
    let is_known = match name.strip_prefix("__builtin_") {
        builtin if question == "__has_builtin" => builtin.is_some_and(|name| is_in(BUILTINS, name)),
        _ => {
            let name = name.trim_start_matches("gnu::").trim_matches('_');
            let mut dates = STANDARD_ATTRIBUTES.split(' ');
            if let Some(date) = dates.find_map(|entry| entry.strip_prefix(name)?.strip_prefix('=')) {
                return date;
            }
            is_in(GNU_ATTRIBUTES, name)
        }
    };
    if is_known { "1" } else { "0" }
}
