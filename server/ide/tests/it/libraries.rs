//! Kernels that lean on what the toolkit declares are understood fully.

use crate::support::check;

#[test]
fn thrust_s_random_numbers() {
    check(
        "__global__ void k(float *out) {
            thrust::default_random_engine engine(threadIdx.x);
            engine.discard(3);
            thrust::uniform_real_distribution<float> unit(0, 1);
            thrust::random::normal_distribution<float> normal;
            thrust::uniform_int_distribution<> die(1, 6);
            out[threadIdx.x] = unit(engine) + normal(engine) + die(engine);
        }",
    );
}

#[test]
fn the_standard_atomics() {
    check(
        "__global__ void k(cuda::std::atomic<int> *n) { n->fetch_add(1, cuda::std::memory_order_relaxed); }",
    );
}

#[test]
fn spellings_of_older_toolkits() {
    check(
        "surface<void, 2> image;
        static __thread int calls;
        struct __device_builtin__ Pair { float a, b; };
        __global__ void k(float *out, Pair pair) {
            float texel;
            surf2Dread(&texel, image, 0, 0);
            surf2Dwrite(saturate(texel) + surf2Dread<float>(image, 8, 0), image, 4, 0);
            out[threadIdx.x] = fminf(int_as_float(float_as_int(pair.b) + 1), MAXFLOAT);
        }",
    );
}

#[test]
fn thrust_s_algorithms_in_one_thread() {
    check(
        "__global__ void k(float *keys, int *values, int n, float *out) {
            thrust::sort_by_key(thrust::seq, keys, keys + n, values);
            thrust::sort(thrust::device, keys, keys + n, thrust::greater<float>());
            out[0] = thrust::lower_bound(thrust::seq, keys, keys + n, 0.5) - keys;
            out[1] = thrust::reduce(thrust::seq, keys, keys + n) + *thrust::max_element(thrust::seq, keys, keys + n);
            out[2] = thrust::find(thrust::seq, values, values + n, 3) != values + n;
        }",
    );
}

#[test]
fn pytorch_s_helpers_for_kernels() {
    check(
        "__global__ void C10_LAUNCH_BOUNDS_1(256) k(float *out, int n, at::PhiloxCudaState random) {
            using Vector = std::aligned_storage<16, 16>::type;
            static_assert(sizeof(Vector) == 16);
            CUDA_KERNEL_LOOP(i, n) {
                float best = WARP_SHFL_XOR(out[i], C10_WARP_SIZE / 2) + at::numeric_limits<float>::lower_bound();
                out[i] = best + std::get<0>(at::cuda::philox::unpack(random)) + alignof(Vector);
            }
        }",
    );
}

#[test]
fn the_rarer_intrinsics() {
    check(
        "__global__ void k(unsigned *out, cudaTextureObject_t image, float2 slope) {
            bool is_first;
            unsigned word = __vibmax_u32(__nv_atomic_load_n(out, __NV_ATOMIC_RELAXED), __vabsss4(out[1]), &is_first);
            word += cub::Traits<float>::TwiddleIn(cub::ThreadLoad<cub::LOAD_CG>(out + 2)) + __builtin_bswap64(word);
            out[3] = word + is_first + tex2DGrad<float4>(image, 0.5f, 0.5f, slope, slope).x;
        }",
    );
}

#[test]
fn an_overload_for_a_struct_wins_over_the_toolkit_s_for_numbers() {
    check(
        "__device__ float3 __shfl_down(float3 v, unsigned delta) { return {__shfl_down(v.x, delta), v.y, v.z}; }
        __global__ void k(float *out) { out[threadIdx.x] = __shfl_down(make_float3(out[0], 1, 2), 16).x; }",
    );
}

#[test]
fn reductions_over_any_cooperative_group() {
    check(
        "namespace cg = cooperative_groups;
        __global__ void k(int *data) {
            auto block = cg::this_thread_block();
            int sum = cg::reduce(cg::tiled_partition<64>(block), data[threadIdx.x], cg::plus<int>());
            data[threadIdx.x] = cg::reduce(cg::binary_partition(cg::tiled_partition<32>(block), sum & 1), sum, cg::plus<int>());
        }",
    );
}

#[test]
fn a_struct_with_the_host_s_containers_keeps_its_layout() {
    check(
        "using namespace std;
        struct Mesh { vector<float> points; string name; map<int, int> parts; float *data; };
        __global__ void set(Mesh mesh) {
            int low, high;
            thrust::tie(low, high) = thrust::make_pair(0, (int)sizeof(Mesh));
            mesh.data[threadIdx.x * high + low] = 0;
            //< uncoalesced-access: 448 bytes apart
        }
        void run(Mesh &mesh) { vector<int> sizes = {1, 2}; set<<<sizes[0], 32>>>(mesh); }",
    );
}

#[test]
fn the_samples_vector_arithmetic_where_its_header_is_missing() {
    check(
        "#include <helper_math.h>
        __global__ void k(float *out, float4 eye) {
            float3 ray = normalize(make_float3(eye) - 0.5f * cross(make_float3(1), -make_float3(eye)));
            ray /= length(fabs(clamp(ray, 0.0f, 1.0f)));
            int2 step = min(make_int2(3, 4) * 2, make_int2(make_float2(7.5f)));
            out[threadIdx.x * (dot(step, step) - 53)] = lerp(ray.x, fminf(ray, floorf(ray)).y, clamp(eye.w, 0.0f, 1.0f));
            //< uncoalesced-access: 128 bytes apart
        }",
    );
}

#[test]
fn a_copy_of_a_vector_type_for_builds_without_cuda_is_passed_over() {
    check(
        "struct float4 { float x, y, z, w; };
        typedef struct float4 float4;
        __global__ void k(float4 *to, const float4 *from) { to[threadIdx.x] = from[threadIdx.x]; }",
    );
}
