#include <cuComplex.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cfloat>
#include <climits>
#include <cub/cub.cuh>
#include <cuda/atomic>
#include <cuda/std/array>
#include <cuda/std/complex>
#include <cuda/std/limits>
#include <cuda/std/tuple>
#include <cuda/std/utility>
#include <type_traits>

#include "program.cuh"

PROGRAM(math) {
    float x = 2.5f + z;
    assert(floorf(-x) == -3 && rintf(x) == 2 && roundf(x) == 3 && fmodf(x, 2) == 0.5f && fabs(-x) == x);
    assert(sqrt(6.25 + z) == 2.5 && fabsf(powf(x, 2) - 6.25f) < 1e-5f && fabs(sin(M_PI / 6 + z) - 0.5) < 1e-12);
    assert(min(z - 1, 3) == -1 && min(z - 1, 3u) == 3 && max(x, 1.0) == 2.5 && abs(z - 4) == 4);
    assert(fmaxf(NAN, x) == x && isinf(x * FLT_MAX) && isnan(INFINITY * z) && signbit(-x) && !isfinite(x / z));
    int exponent;
    assert(frexpf(x * 4, &exponent) == 0.625f && exponent == 4 && ldexpf(x, 3) == 20);
    assert(__saturatef(x) == 1 && __float2int_rd(-x) == -3 && __float_as_uint(x) == 0x40200000 && (int)(x * 1e20f) == INT_MAX);
    assert(__hiloint2double(__double2hiint(0.1 + z), __double2loint(0.1 + z)) == 0.1);
}

PROGRAM(integers) {
    unsigned x = 0x80f0u + z;
    assert(__popc(x) == 5 && __clz(x) == 16 && __ffs(x) == 5 && __brev(x) == 0x0f010000 && __clzll(x) == 48);
    assert(__umulhi(x << 16, 4) == 2 && __mulhi(-1 - z, 5) == -1 && __byte_perm(x, 0xaa, 0x4401) == 0xaaaaf080);
    assert(__funnelshift_l(x << 16, 1, 4) == 0x18 && __funnelshift_r(x, 1, 32) == x && __funnelshift_rc(x, 1, 40) == 1);
    assert(__dp4a(0x01ff0203 + z, 0x02020202, 1) == 11 && __dp4a(0x01ff0203u + z, 0x02020202u, 1u) == 523);
    assert(__vsubss4(0x807f0105 + z, 0x01ff0203) == 0x807fff02 && __vaddus2(0xfff00001 + z, 0x00200002) == 0xffff0003);
    assert(__vcmpne4(0x01020304 + z, 0x01000300) == 0x00ff00ff && __vsadu4(0x01020304 + z, 0x04030201) == 8);
}

PROGRAM(wide_integers) {
    uint64_t a = 0xfedcba9876543210ull + z, b = 0x8000000000000001ull;
    unsigned __int128 product = (unsigned __int128)a * b + 5;
    uint64_t low = product, high = (uint64_t)(product >> 64);
    assert(low == a + 5 && high == a / 2 && product > a && (product << 64 >> 64) == low);
    __int128 negative = z - 3;
    negative *= b;
    assert(negative < 0 && (long long)(negative >> 64) == -2 && (uint32_t)(-negative & 0xff) == 3);
}

PROGRAM(narrow_floats) {
    __half h = __float2half(2049.0f + z);
    assert(__half2float(h) == 2048 && __half_as_ushort(__hneg(h)) == 0xe800 && __hgt(h, __int2half_rn(7)));
    __half2 pair = __hfma2(__floats2half2_rn(1.5f, z - 2), __float2half2_rn(2), __half2half2(__float2half(1)));
    pair += pair;
    float2 wide = __half22float2(__lowhigh2highlow(pair));
    assert(wide.x == -6 && wide.y == 8);
    assert(__bfloat162float(__float2bfloat16(257.0f + z)) == 256);
    __nv_fp8_e4m3 small;
    small.__x = 0xc4 + z;
    assert((float)small == -3);
    static_assert(alignof(__half2) == 4 && sizeof(float3) == 12 && alignof(float4) == 16 && alignof(short2) == 4);
}

PROGRAM(memory) {
    int t = threadIdx.x;
    char* bytes = (char*)malloc(16);
    memset(bytes, t, 16);
    int copy[4] = {};
    memcpy(copy + 1, bytes + 1, 6 + z);
    assert(copy[0] == 0 && copy[1] == t * 0x01010101 && copy[2] == t * 0x0101);
    assert(__isGlobal(bytes) && __isLocal(copy) && !__isShared(io));
    free(bytes);
    __stcs((int4*)io + t, make_int4(t, 1, 2, 3));
    assert(__ldcg((int4*)io + t).x == t);
}

PROGRAM(traits) {
    namespace s = cuda::std;
    static_assert(std::is_same_v<std::conditional_t<sizeof(int) == 4, float, char>, std::remove_cv_t<const float>>);
    static_assert(std::is_integral<const char>::value && !std::is_integral_v<float> && std::is_signed_v<double>);
    static_assert(std::is_same<std::decay_t<const int (&)[3]>, const int*>::value && std::is_pointer_v<int* const>);
    static_assert(std::is_same_v<std::make_unsigned_t<long>, uint64_t> && std::is_same_v<std::common_type_t<int, float>, float>);
    static_assert(s::make_index_sequence<5>::size() == 5 && std::conjunction_v<std::true_type, std::is_void<void>>);
    assert(s::numeric_limits<int16_t>::min() == -32768 && s::numeric_limits<unsigned>::max() == UINT_MAX);
    assert(s::numeric_limits<float>::lowest() == -FLT_MAX && s::numeric_limits<double>::infinity() > DBL_MAX);
}

PROGRAM(containers) {
    namespace s = cuda::std;
    int t = threadIdx.x, sum = 0;
    s::array<int, 4> values = {1, 2, 3, t};
    s::swap(values[0], values.back());
    for (int value : values) sum = sum * 2 + value;
    assert(sum == 8 * t + 15 && s::size(values) == 4 && *++values.rbegin() == 3);
    auto [whole, real] = s::make_pair(t, 0.5);
    s::tuple<char, int, double> all = s::make_tuple('a', whole, real);
    s::get<1>(all) += 1;
    assert(s::get<0>(all) == 'a' && s::get<1>(all) == t + 1 && s::get<2>(all) == 0.5);
}

PROGRAM(complex_numbers) {
    cuda::std::complex<float> a(1 + z, 2), b = a * a + 1.0f;
    assert(b.real() == -2 && b.imag() == 4 && norm(b) == 20);
    assert(cuCimagf(cuCmulf(make_cuComplex(1 + z, 2), cuConjf(make_cuComplex(3, 4)))) == 2);
}

PROGRAM(atomic_references) {
    cuda::atomic_ref<int, cuda::thread_scope_device> counter(io[0]);
    counter.fetch_add(2, cuda::memory_order_relaxed);
    __syncthreads();
    assert(counter.load() == 128);
}

PROGRAM(block_primitives) {
    using Reduce = cub::BlockReduce<int, 64>;
    using Scan = cub::BlockScan<int, 64>;
    __shared__ union {
        Reduce::TempStorage reduce;
        typename Scan::TempStorage scan;
    } storage;
    static_assert(sizeof(Reduce::TempStorage) == 16 && sizeof(cub::BlockScan<double, 256>::TempStorage) == 2336);
    static_assert(sizeof(cub::BlockRadixSort<int, 256, 4>::TempStorage) == 9280);
    int t = threadIdx.x, total = Reduce(storage.reduce).Sum(t);
    assert(t != 0 || total == 2016);
    __syncthreads();
    int items[2] = {t, 1};
    Scan(storage.scan).ExclusiveSum(items, items, total);
    assert(items[0] == t * (t + 1) / 2 && items[1] == items[0] + t && total == 2080);
    __syncthreads();
    Scan(storage.scan).InclusiveSum(1, total);
    assert(total == t + 1);
}
