#include <cstdint>

__device__ uint32_t stepsToOne(uint32_t n) {
    uint32_t steps;
    asm("{ .reg .pred p; .reg .u32 n, odd;\n"
        "mov.u32 %0, 0; add.u32 n, %1, 1;\n"
        "AGAIN: setp.eq.u32 p, n, 1; @p bra DONE;\n"
        "add.u32 %0, %0, 1; and.b32 odd, n, 1;\n"
        "{ .reg .pred p; setp.eq.u32 p, odd, 0; @p bra EVEN; }\n"
        "mad.lo.u32 n, n, 3, 1; bra NEXT;\n"
        "EVEN: shr.u32 n, n, 1;\n"
        "NEXT: setp.lt.u32 p, %0, 50; @p bra AGAIN;\n"
        "DONE: }" : "=r"(steps) : "r"(n));
    return steps;
}

__device__ uint32_t elected(uint32_t mask) {
    uint32_t leader;
    asm volatile("{ .reg .pred p; elect.sync %0|p, %1; @p add.u32 %0, %0, 100; }" : "=r"(leader) : "r"(mask));
    return leader;
}

__device__ void leaveIf(uint32_t condition) {
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p exit; }" ::"r"(condition));
}

__global__ void together(const uint32_t* in, uint32_t* out) {
    uint32_t t = threadIdx.x, lane = t % 32, v = in[t], r;
    out[t] = stepsToOne(v);
    out[128 + t] = elected(~0u);
    if (0x00f0f0e0 >> lane & 1) out[256 + t] = elected(0x00f0f0e0);
    asm volatile("match.any.sync.b32 %0, %1, -1;" : "=r"(r) : "r"(v % 5));
    out[384 + t] = r;
    asm volatile("{ .reg .pred p; match.all.sync.b32 %0|p, %1, -1; @!p mov.u32 %0, 7; }" : "=r"(r) : "r"(t / 48));
    out[512 + t] = r;
    asm volatile("redux.sync.min.s32 %0, %1, -1;" : "=r"(r) : "r"(v - 30));
    out[640 + t] = r;
    asm volatile("{ .reg .pred p; setp.lt.u32 p, %1, 40; vote.sync.uni.pred p, p, -1; selp.u32 %0, 1, 2, p; }" : "=r"(r) : "r"(t));
    out[768 + t] = r;
    asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %1;" : "=r"(r) : "r"(v << 16 | t));
    out[896 + t] = r;
    asm volatile("{ .reg .pred p; setp.lt.u32 p, %1, 20; bar.red.popc.u32 %0, %2, 64, !p; }" : "=r"(r) : "r"(v), "r"(1 + t / 64));
    out[1024 + t] = r;
    leaveIf(v % 2);
    out[1152 + t] = 1000;
}

void launch(const uint32_t* in, uint32_t* out) {
    together<<<1, 128>>>(in, out);
}
