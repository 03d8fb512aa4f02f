//! Corners of C++ and of its GNU dialect, shown by what a wrong reading would do to a finding.

use crate::support::check;

#[test]
fn declarators_in_several_parentheses() {
    check(
        "template <class T> struct Box { T value; };
        __device__ void put(unsigned ((*rows)[32])) {
            rows[threadIdx.x][0] = 1;
            //< bank-conflict: 32-way
        }
        __global__ void k(unsigned *out, Box<int> box) {
            __shared__ unsigned tile[256][32];
            unsigned ((*rows)[32]) = tile;
            int Box<int>::*field = &Box<int>::value;
            put(rows);
            __syncthreads();
            out[threadIdx.x] = tile[0][box.*field];
        }",
    );
}

#[test]
fn a_product_in_parentheses_initialises_a_global() {
    check(
        "constexpr int rows(4), columns(8);
        constexpr int cells(rows * columns);
        __global__ void k(float *out) {
            out[threadIdx.x * cells] = 0;
            //< uncoalesced-access: 128 bytes apart
        }",
    );
}

#[test]
fn array_elements_initialised_by_index() {
    check(
        "enum { LAST = 2 };
        __global__ void k(float *out) {
            const int steps[] = {[LAST] = 5, 16, [0] = 1};
            out[threadIdx.x * (steps[3] + steps[1] + sizeof steps)] = 0;
            //< uncoalesced-access: 128 bytes apart
        }",
    );
}

#[test]
fn a_wide_expression_is_not_a_deep_one() {
    let product = vec!["in[0]"; 80].join(" * ");
    let sum = vec![product; 80].join(" + ");
    check(&format!("__global__ void k(const float *in, float *out) {{ *out = {sum}; }}"));
}

#[test]
fn a_copy_runs_the_copy_constructors_of_members() {
    check(
        "struct Doubling {
            int n;
            __device__ Doubling(int n) : n(n) {}
            __device__ Doubling(const Doubling &other) : n(2 * other.n) {}
        };
        struct Pair { int plain; Doubling both[2]; };
        __device__ int step(Pair pair) { return pair.plain + pair.both[1].n; }
        __global__ void k(float *out) {
            Pair first = {4, {1, 3}};
            Pair second = first;
            out[threadIdx.x * step(second)] = 0;
            //< uncoalesced-access: 64 bytes apart
        }",
    );
}

#[test]
fn a_template_that_nothing_instantiates_has_its_defaults() {
    check(
        "template <int STEP = 8, class T = float> __global__ void k(T *out) {
            out[threadIdx.x * STEP] = 0;
            //< uncoalesced-access: 32 bytes apart
        }",
    );
}

#[test]
fn a_temporary_binds_to_a_plain_reference_as_on_windows() {
    check(
        "struct Step { int n; __device__ operator int() const { return n; } };
        __device__ Step twice(Step &step) { return {2 * step.n}; }
        __global__ void k(float *out) {
            out[threadIdx.x * twice(Step{4}).operator int()] = 0;
            //< uncoalesced-access: 32 bytes apart
        }
        __device__ float3 operator-(float3 &v) { return {-v.x, -v.y, -v.z}; }
        __global__ void flip(float *out) { *out = (-make_float3(*out, 1, 2)).x; }",
    );
}

#[test]
fn an_export_macro_of_a_missing_header_before_a_specialisation() {
    check(
        "template <class T> struct Wider;
        template <> struct LIBRARY_API Wider<int> { typedef long type; };
        __global__ void k(Wider<int>::type *out) { out[threadIdx.x] = 0; }",
    );
}

#[test]
fn a_global_pointer_in_parentheses_is_no_function() {
    check(
        "typedef struct { double real, imaginary; } Complex;
        static Complex (*sums) = nullptr;
        __global__ void k(double *out) { ((Complex *)out)->real = 0; }",
    );
}
