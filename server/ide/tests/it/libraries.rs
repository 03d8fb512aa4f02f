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
