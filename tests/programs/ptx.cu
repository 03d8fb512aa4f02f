#include "program.cuh"

PROGRAM(special_registers) {
    unsigned lane, below, tid;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    asm("mov.u32 %0, %%lanemask_lt;" : "=r"(below));
    asm("mov.u32 %0, %%tid.x;" : "=r"(tid));
    assert(tid == threadIdx.x && lane == tid % 32 && below == (1u << lane) - 1);
}

PROGRAM(carries) {
    unsigned t = threadIdx.x, low = 0xffffffe0u, high = 7;
    asm("add.cc.u32 %0, %0, %2;\n\taddc.u32 %1, %1, 0;" : "+r"(low), "+r"(high) : "r"(t));
    assert(((uint64_t)high << 32 | low) == 0x7ffffffe0ull + t);
    asm("sub.cc.u32 %0, %0, %2; subc.u32 %1, %1, 0;" : "+r"(low), "+r"(high) : "r"(t));
    assert(low == 0xffffffe0u && high == 7);
    asm("mad.lo.cc.u32 %0, %2, %2, %0; madc.hi.u32 %1, %2, %2, %1;" : "+r"(low), "+r"(high) : "r"(t << 14));
    assert(((uint64_t)high << 32 | low) == 0x7ffffffe0ull + ((uint64_t)t * t << 28));
    long long wide;
    asm("mul.wide.s32 %0, %1, -3;" : "=l"(wide) : "r"(t << 24));
    assert(wide == -3ll * (t << 24));
}

PROGRAM(carry_between_statements) {
    unsigned t = threadIdx.x, low, high;
    asm volatile("add.cc.u32 %0, %1, %2;" : "=r"(low) : "r"(0xffffffe0u), "r"(t));
    asm volatile("addc.u32 %0, %1, %2;" : "=r"(high) : "r"(3), "r"(4));
    assert(((uint64_t)high << 32 | low) == 0x7ffffffe0ull + t);
}

PROGRAM(bit_fields) {
    unsigned x = 0x89abcdefu + threadIdx.x, y = 0x01234567u + z, r;
    int s;
    asm("bfe.u32 %0, %1, 8, 12;" : "=r"(r) : "r"(x));
    assert(r == (x >> 8 & 0xfff));
    asm("bfe.s32 %0, %1, 16, 8;" : "=r"(s) : "r"(x));
    assert(s == -0x55);
    asm("bfi.b32 %0, %1, %2, 4, 8;" : "=r"(r) : "r"(x), "r"(y));
    assert(r == (0x01234007u | (x & 0xff) << 4));
    asm("lop3.b32 %0, %1, %2, %3, %4;" : "=r"(r) : "r"(x), "r"(y), "n"(0x0f0f), "n"((0xf0 & 0xcc) | 0xaa));
    assert(r == ((x & y) | 0x0f0f));
    asm("prmt.b32 %0, %1, %2, 0xb743;" : "=r"(r) : "r"(x), "r"(y));
    assert(r == 0xff016789u);
    asm("shf.l.wrap.b32 %0, %1, %1, 40;" : "=r"(r) : "r"(x));
    assert(r == (x << 8 | x >> 24));
    asm("bfind.u32 %0, %1;" : "=r"(r) : "r"(y));
    assert(r == 24);
    uint64_t both;
    asm("mov.b64 %0, {%1, %2};" : "=l"(both) : "r"(x), "r"(y));
    asm("mov.b64 {%0, %1}, %2;" : "=r"(r), "=r"(s) : "l"(both + 1));
    assert(r == x + 1 && s == y);
}

PROGRAM(predicates_and_floats) {
    int t = threadIdx.x, r = -1;
    asm("{ .reg .pred p;\n setp.lt.s32 p, %1, 10; // small\n @p mov.b32 %0, 5;\n @!p add.s32 %0, %0, %1; }" : "+r"(r) : "r"(t));
    assert(r == (t < 10 ? 5 : t - 1));
    float f;
    asm("fma.rn.f32 %0, %1, 0f40000000, 0.5;" : "=f"(f) : "f"((float)t));
    asm("cvt.rni.s32.f32 %0, %1;" : "=r"(r) : "f"(f));
    assert(f == 2 * t + 0.5f && r == 2 * t);
    unsigned short h;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(h) : "f"(1.5f + z));
    assert(h == 0x3e00);
    asm volatile("{ .reg .pred p; .reg .s32 v; shfl.sync.up.b32 v|p, %0, 1, 0, 0xffffffff; @p add.s32 %0, %0, v; }" : "+r"(r));
    assert(r == (t % 32 ? 4 * t - 2 : 2 * t));
}

PROGRAM(loads_and_stores) {
    __shared__ alignas(16) int cells[256];
    int t = threadIdx.x, a, b, c, d;
    unsigned address;
    asm("{ .reg .u64 wide; cvta.to.shared.u64 wide, %1; cvt.u32.u64 %0, wide; }" : "=r"(address) : "l"(cells + 4 * t));
    asm volatile("st.global.v4.b32 [%0], {%1, %2, %1, 9};" ::"l"(io + 4 * t), "r"(t), "r"(-t) : "memory");
    __syncthreads();
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(address), "l"(io + 4 * (63 - t)), "n"(16), "r"(12) : "memory");
    asm volatile("cp.async.wait_all;" ::: "memory");
    asm volatile("ld.shared.v4.s32 {%0, %1, %2, %3}, [%4];" : "=r"(a), "=r"(b), "=r"(c), "=r"(d) : "r"(address) : "memory");
    assert(a == 63 - t && b == t - 63 && c == a && d == 0);
    asm volatile("ld.shared.s8 %0, [%1+4];" : "=r"(a) : "r"(address) : "memory");
    assert(a == t - 63);
    asm volatile("red.global.add.s32 [%0], 2;" ::"l"(io + 300) : "memory");
    asm volatile("bar.sync 0;" ::: "memory");
    assert(io[300] == 128);
}

PROGRAM(matrices) {
    __shared__ alignas(16) uint16_t tile[2][16][8], copy[2][16][8];
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    for (int i = lane; i < 128; i += 32) tile[warp][i / 8][i % 8] = i;
    __syncwarp();
    unsigned from = __cvta_generic_to_shared(tile[warp][lane % 16]), to = __cvta_generic_to_shared(copy[warp][lane % 16]), a, b;
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];" : "=r"(a), "=r"(b) : "r"(from) : "memory");
    assert(a == (2 * lane | (2 * lane + 1) << 16) && b == a + 0x400040);
    asm volatile("stmatrix.sync.aligned.m8n8.x2.trans.shared.b16 [%0], {%1, %2};" ::"r"(to), "r"(a), "r"(b) : "memory");
    __syncwarp();
    assert(copy[warp][8 + lane / 8][lane % 8] == 64 + lane % 8 * 8 + lane / 8);
}
