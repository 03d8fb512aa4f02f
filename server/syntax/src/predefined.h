// What nvcc 13.0 defines in its device pass, with GCC 12 on x86-64 Linux and C++17.
// __CUDA_ARCH__ is set for each run.
#define __CUDACC__ 1
#define __NVCC__ 1
#define __CUDACC_VER_MAJOR__ 13
#define __CUDACC_VER_MINOR__ 0
#define __CUDACC_VER_BUILD__ 88
#define __CUDA_API_VER_MAJOR__ 13
#define __CUDA_API_VER_MINOR__ 0
#define __NVCC_DIAG_PRAGMA_SUPPORT__ 1
#define CUDA_DOUBLE_MATH_FUNCTIONS 1

#define __cplusplus 201703L
#define __STDC__ 1
#define __STDC_HOSTED__ 1
#define __cpp_constexpr 201603L
#define __cpp_fold_expressions 201603L
#define __cpp_if_constexpr 201606L
#define __cpp_inline_variables 201606L
#define __cpp_lambdas 200907L
#define __cpp_rvalue_references 200610L
#define __cpp_variadic_templates 200704L
#define __DATE__ "Jan  1 1970"
#define __TIME__ "00:00:00"

#define __GNUC__ 12
#define __GNUC_MINOR__ 2
#define __GNUC_PATCHLEVEL__ 0
#define __GNUG__ 12

#define __linux__ 1
#define __linux 1
#define __unix__ 1
#define __unix 1
#define __x86_64__ 1
#define __x86_64 1
#define __amd64__ 1
#define __LP64__ 1
#define _LP64 1
#define __CHAR_BIT__ 8
#define __SIZEOF_INT__ 4
#define __SIZEOF_LONG__ 8
#define __SIZEOF_POINTER__ 8
#define __SIZEOF_INT128__ 16
#define __SIZE_TYPE__ unsigned long
#define __PTRDIFF_TYPE__ long
#define __INT_MAX__ 0x7fffffff
#define __LONG_MAX__ 0x7fffffffffffffffL
#define __FLT_MAX__ 3.40282346638528859811704183484516925e+38F
#define __ORDER_LITTLE_ENDIAN__ 1234
#define __ORDER_BIG_ENDIAN__ 4321
#define __BYTE_ORDER__ __ORDER_LITTLE_ENDIAN__

// Other spellings of keywords.
#define _Alignas alignas
#define _Static_assert static_assert
#define __signed__ signed
#define __int128_t __int128
#define __uint128_t unsigned __int128
