use crate::support::{analyse, check, check_with, on};

const EITHER: &str = "
    __global__ void k(const float *in, float *out, int staged) {
        __shared__ float tile[64];
        tile[threadIdx.x] = in[threadIdx.x];
        __syncthreads();
        const float *from = staged ? tile : in;
        out[threadIdx.x] = from[63 - threadIdx.x];
        //                 ^ generic-pointer: `tile` (shared) or the memory at `in` (global)
    }";

#[test]
fn a_pointer_into_two_spaces_names_both() {
    check(EITHER);
}

#[test]
fn on_the_first_generation_it_is_a_warning() {
    let level = |arch| {
        let found = crate::support::analyse_with(on(arch), EITHER).check().diagnostics;
        found.iter().find(|found| found.rule == "generic-pointer").unwrap().level
    };
    assert_eq!([level("sm_13"), level("sm_20")], [lint::Level::Warning, lint::Level::Info]);
}

#[test]
fn pointers_are_followed_through_calls_structs_and_memcpy() {
    check(
        "
        struct View { float *data; };
        __device__ float at(View v, int i) { return v.data[i]; }
        //                                          ^ generic-pointer: `tile` (shared)
        __global__ void k(float *io, int staged) {
            __shared__ float tile[64];
            tile[threadIdx.x] = io[threadIdx.x];
            __syncthreads();
            float *chosen = io;
            if (staged) chosen = tile;
            View view;
            memcpy(&view.data, &chosen, sizeof chosen);
            io[64 + threadIdx.x] = at(view, threadIdx.x);
        }",
    );
}

#[test]
fn one_helper_used_on_two_spaces_is_not_generic() {
    check(
        "
        __device__ float first(const float *p) { return p[threadIdx.x]; }
        __global__ void k(float *io) {
            __shared__ float tile[64];
            tile[threadIdx.x] = first(io);
            __syncthreads();
            io[threadIdx.x] = first(tile);
        }",
    );
}

#[test]
fn rows_behind_a_table_are_chased() {
    check(
        "
        __global__ void k(float **rows, float **one) {
            rows[blockIdx.x][threadIdx.x] = (*one)[threadIdx.x];
            //< pointer-chasing: two dependent trips
        }",
    );
}

#[test]
fn atomics_on_locals_and_writes_to_constants_are_errors() {
    check(
        "
        __constant__ int table[4];
        __device__ void set(int *p) { *p = 1; }
        //                            ^ address-space: `table`, which is in constant memory
        __global__ void k(int *out) {
            int mine = 0;
            atomicAdd(&mine, out[0]);
            //< address-space: `mine`, which is local
            set(table);
            out[threadIdx.x] = mine;
        }",
    );
}

#[test]
fn a_launch_needs_device_addresses() {
    check(
        "
        __device__ float on_device[32];
        __managed__ float anywhere[32];
        __global__ void fill(float *out, float *unused) { out[threadIdx.x] = 1; }
        void run(float *fine) {
            float on_stack[32];
            fill<<<1, 32>>>(on_stack, fine);
            //< address-space: the address of `on_stack`
            fill<<<1, 32>>>(on_device, fine);
            //< address-space: stand-in for `on_device`
            fill<<<1, 32>>>(anywhere, on_stack);
        }",
    );
}

#[test]
fn a_pointer_behind_a_flag_may_be_a_dummy() {
    check(
        "
        __global__ void k(float *out, float *extra, bool has_extra) {
            if (has_extra) extra[threadIdx.x] = 1;
            out[threadIdx.x] = 2;
        }
        void run(float *out) {
            float dummy;
            k<<<1, 32>>>(out, &dummy, false);
        }",
    );
}

#[test]
fn host_code_cannot_touch_device_variables() {
    check(
        "
        __device__ int counter;
        __managed__ int shared_counter;
        __global__ void count() { atomicAdd(&counter, 1); atomicAdd(&shared_counter, 1); }
        int run() {
            int copy = 0;
            cudaMemcpyToSymbol(counter, &copy, sizeof counter);
            count<<<1, 32>>>();
            cudaMemcpyFromSymbol(&copy, counter, sizeof(counter));
            return copy + shared_counter + counter;
            //                             ^ address-space: host code uses `counter`
        }
        int peek() { return counter; }
        //                  ^ address-space: host code uses `counter`",
    );
}

fn dangling_lines(code: &str) -> Vec<u32> {
    let analysed = analyse(code);
    let found = analysed.check().diagnostics.into_iter().filter(|found| found.rule == "dangling-local");
    found.map(|found| analysed.sources.position(found.span).line).collect()
}

#[test]
fn pointers_that_outlive_their_variable_dangle() {
    let code = "__device__ int *returned() { int a[2] = {1, 2}; int *p = a + 1; return p; }
        __device__ int &by_reference(int x) { return x; }
        __device__ void stored(int **out) { int a = 1; *out = &a; }
        __global__ void k(int **slots, int *out) {
            int *p, *q;
            { int inner = out[0]; p = &inner; }
            out[1] = *p;
            stored(&q);
            out[2] = *returned() + by_reference(1);
            int mine = 3;
            slots[threadIdx.x] = &mine;
        }";
    assert_eq!(dangling_lines(code), [1, 2, 3, 7, 11]);
}

#[test]
fn lending_a_local_or_storing_its_number_does_not_dangle() {
    let code = "struct Context { int *scratch; };
        __device__ void work(Context *c) { c->scratch[0] = 1; }
        __device__ int lend(Context *c) { int a[2]; c->scratch = a; work(c); return a[0]; }
        __device__ int *pick(int *other, bool c) { int a = 0; int *p = &a; *p = 1; p = other; return p; }
        __device__ int *lasting() { static int a; __shared__ int b; return threadIdx.x ? &a : &b; }
        __global__ void k(Context *c, unsigned long long *report, int *out) {
            int mine = lend(c) + *pick(out, true) + *lasting();
            for (int i = 0; i < 2; ++i) { int t = i; int *p = &t; out[i] = *p; }
            report[threadIdx.x] = (unsigned long long)&mine;
        }";
    assert_eq!(dangling_lines(code), [0; 0]);
}

#[test]
fn an_address_as_a_number_is_explained_by_its_space() {
    let analysed = analyse(
        "__global__ void k(size_t *out) {
            int mine[2];
            __shared__ int ours[2];
            out[0] = (size_t)mine;
            out[1] = (size_t)ours;
            out[2] = (size_t)out;
        }",
    );
    let meanings: Vec<String> =
        analysed.explain(None).remove(0).addresses.into_iter().map(|(_, text)| text).collect();
    for (meaning, words) in
        meanings.iter().zip(["each thread has to itself", "each block has to itself", "no fixed start"])
    {
        assert!(meaning.contains(words), "{meaning}");
    }
    assert_eq!(meanings.len(), 3);
}

#[test]
fn an_untraceable_pointer_is_assumed_global_on_the_first_generation() {
    let code = "
        __global__ void k(size_t address) {
            *(float *)address = 1;
            //< generic-pointer: could not be traced
        }";
    check_with(on("sm_13"), code);
}

#[test]
fn registered_host_memory_may_be_handed_to_a_launch() {
    check(
        "__global__ void fill(int *out) { out[threadIdx.x] = 1; }
        int values[64];
        void run() {
            cudaHostRegister(values, sizeof values, cudaHostRegisterMapped);
            fill<<<1, 64>>>(values);
        }",
    );
}
