//! Asynchronous hardware on the simulator. Each test has a correct pipeline, which must be silent and give
//! the right numbers, and then breaks it in one place at a time.

use ide::simulate::{Request, Simulation};

use crate::simulator::{integers, run_with};

pub const HELPERS: &str = r#"
#include <cooperative_groups.h>
#include <cstdint>
namespace cg = cooperative_groups;
__device__ uint32_t at(const void* p) { return (uint32_t)__cvta_generic_to_shared(p); }
__device__ uint32_t in_block(const void* p, int rank) { uint32_t a; asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(a) : "r"(at(p)), "r"(rank)); return a; }
__device__ void init(uint64_t* b, int n) { asm volatile("mbarrier.init.shared.b64 [%0], %1;" :: "r"(at(b)), "r"(n)); }
__device__ void arrive(uint64_t* b) { asm volatile("mbarrier.arrive.shared.b64 _, [%0];" :: "r"(at(b))); }
__device__ void arrive_in(uint64_t* b, int rank) { asm volatile("mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%0];" :: "r"(in_block(b, rank))); }
__device__ void expect(uint64_t* b, int n) { asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" :: "r"(at(b)), "r"(n)); }
__device__ bool test(uint64_t* b, int parity) { uint32_t done;
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }" : "=r"(done) : "r"(at(b)), "r"(parity));
    return done; }
__device__ void wait(uint64_t* b, int parity) { while (!test(b, parity)) {} }
__device__ void load(void* to, const void* from, int n, uint64_t* b) {
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" :: "r"(at(to)), "l"(from), "r"(n), "r"(at(b))); }
__device__ void multicast(void* to, const void* from, int n, uint64_t* b, uint16_t blocks) {
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [%0], [%1], %2, [%3], %4;" :: "r"(at(to)), "l"(from), "r"(n), "r"(at(b)), "h"(blocks)); }
__device__ void store(void* to, const void* from, int n) { asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" :: "l"(to), "r"(at(from)), "r"(n)); }
__device__ void copy(void* to, const void* from) { asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" :: "r"(at(to)), "l"(from)); }
#define PTX(text) asm volatile(text ::: "memory")
"#;

struct Pipeline<'a> {
    brackets: &'a str,
    cluster: u32,
    body: &'a str,
}

impl Pipeline<'_> {
    /// Element `i` of `io` starts as `i`.
    fn run(&self, body: &str) -> Simulation {
        let cluster = (self.cluster > 1).then_some([self.cluster, 1, 1]);
        let request = Request { cluster, elements: Some(1024), fill: Some("i".into()), ..Request::default() };
        run_with(HELPERS, self.brackets, body, &request)
    }

    #[track_caller]
    fn gives(&self, index: usize, value: i32) -> &Self {
        let run = self.run(self.body);
        let found = Vec::from_iter(run.diagnostics.iter().map(|found| &found.message));
        assert_eq!((&run.stop, found, &run.differing), (&None, vec![], &None));
        assert_eq!(integers(&run)[index], value);
        self
    }

    /// Each change is the text to replace, its replacement, a rule, and words of that rule's finding.
    #[track_caller]
    fn breaks(&self, changes: &[[&str; 4]]) {
        let mut missed = Vec::new();
        for &[old, new, rule, words] in changes {
            assert_eq!(self.body.matches(old).count(), 1, "{old}");
            let run = self.run(&self.body.replace(old, new));
            assert!(run.steps < 500_000, "{old}: {}", run.steps);
            let found =
                Vec::from_iter(run.diagnostics.iter().map(|found| (found.rule, found.message.clone())));
            if !found.iter().any(|found| found.0 == rule && found.1.contains(words)) {
                missed.push(format!("{old} -> {new}: {found:#?} {:?}", run.stop));
            }
        }
        assert!(missed.is_empty(), "{}", missed.join("\n"));
    }
}

#[test]
fn groups_of_copies() {
    let body = r#"__shared__ int s[2][64]; int sum = 0;
        copy(&s[0][t], io + t); PTX("cp.async.commit_group;");
        for (int c = 0; c < 4; ++c) {
            if (c < 3) copy(&s[(c + 1) % 2][t], io + 64 * (c + 1) + t);
            PTX("cp.async.commit_group; "); PTX("cp.async.wait_group 1;"); __syncthreads();
            sum += s[c % 2][63 - t];
            __syncthreads();/**/
        }
        io[512 + t] = sum;"#;
    let wait = r#"PTX("cp.async.wait_group 1;"); __syncthreads();"#;
    Pipeline { brackets: "1, 64", cluster: 1, body }.gives(512, 63 * 4 + 64 * 6).breaks(&[
        ["wait_group 1", "wait_group 2", "async-race", "leaves 2 groups pending"],
        [wait, "__syncthreads();", "async-race", "nothing waits"],
        [
            wait,
            r#"__syncthreads(); PTX("cp.async.wait_group 1;");"#,
            "async-race",
            "no barrier follows the wait",
        ],
        [
            r#"PTX("cp.async.commit_group; ");"#,
            r#"if (c < 3) PTX("cp.async.commit_group;");"#,
            "async-race",
            "leaves 1 group",
        ],
        ["__syncthreads();/**/", "", "async-race", "may still be reading"],
    ]);
}

#[test]
fn a_copy_lands_only_when_it_must() {
    let body = r#"__shared__ int s[32]; s[t] = -1; copy(&s[t], io + t); io[32 + t] = s[t]; PTX("cp.async.wait_all;"); io[64 + t] = s[t];"#;
    let run = Pipeline { brackets: "1, 32", cluster: 1, body }.run(body);
    assert_eq!((integers(&run)[37], integers(&run)[69]), (-1, 5));
    assert!(run.diagnostics[0].message.contains("comes too late"), "{:?}", run.diagnostics);
}

#[test]
fn copies_that_arrive_on_a_barrier() {
    let body = r#"__shared__ int s[64]; __shared__ uint64_t full; if (t == 0) init(&full, 64); __syncthreads();
        copy(&s[t], io + t);
        asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" :: "r"(at(&full)));
        wait(&full, 0); io[64 + t] = s[63 - t];"#;
    let arrival = r#"asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" :: "r"(at(&full)));"#;
    Pipeline { brackets: "1, 64", cluster: 1, body }.gives(64, 63).breaks(&[
        [arrival, "arrive(&full);", "async-race", "`cp.async`"],
        [".noinc", "", "barrier-misuse", "never ends"],
        ["init(&full, 64)", "init(&full, 32)", "barrier-misuse", "counts 32 arrivals"],
    ]);
}

const RING: &str = "__shared__ alignas(16) int ring[2][64]; __shared__ uint64_t full[2], empty[2];
    if (t == 64) for (int s = 0; s < 2; ++s) { init(&full[s], 1); init(&empty[s], 2); }
    __syncthreads();
    int sum = 0;
    if (t == 64) for (int c = 0; c < 5; ++c) {
        wait(&empty[c % 2], (c / 2 & 1) ^ 1);
        expect(&full[c % 2], 256);
        load(ring[c % 2], io + 64 * c, 128, &full[c % 2]);
        load(ring[c % 2] + 32, io + 64 * c + 32, 128, &full[c % 2]);
    }
    if (t < 64) for (int c = 0; c != 5; ++c) {
        wait(&full[c % 2], c / 2 & 1);
        sum += ring[c % 2][t]; __syncwarp(); if (t % 32 == 0) arrive(&empty[c % 2]);
    }
    io[512 + t] = sum;";

#[test]
fn a_ring_with_a_producer_warp() {
    let release = "sum += ring[c % 2][t]; __syncwarp(); if (t % 32 == 0) arrive(&empty[c % 2]);";
    Pipeline { brackets: "1, 96", cluster: 1, body: RING }.gives(513, 5 + 640).breaks(&[
        ["__syncwarp();", "", "async-race", "does not wait for its warp"],
        [
            release,
            "if (t % 32 == 0) arrive(&empty[c % 2]); sum += ring[c % 2][t];",
            "async-race",
            "comes too early",
        ],
        ["wait(&full[c % 2], c / 2 & 1);", "", "async-race", "has not waited on `full[0]`"],
        [
            "wait(&full[c % 2], c / 2 & 1);",
            "wait(&full[c % 2], 0);",
            "async-race",
            "passes on an earlier phase",
        ],
        ["wait(&full[c % 2], c / 2 & 1);", "wait(&full[c % 2], 1);", "async-race", "parity 1"],
        ["wait(&empty[c % 2], (c / 2 & 1) ^ 1);", "", "async-race", "no barrier orders"],
        [
            "expect(&full[c % 2], 256);",
            "arrive(&full[c % 2]); if (c > 0) break;",
            "async-race",
            "comes too early",
        ],
        ["c != 5", "c != 4", "async-race", "its block may end"],
    ]);
}

#[test]
fn counts_that_cannot_add_up() {
    Pipeline { brackets: "1, 96", cluster: 1, body: RING }.breaks(&[
        ["256", "512", "barrier-misuse", "expects 512 bytes, but its copies bring 256"],
        ["256", "128", "barrier-misuse", "expects 128 bytes, but its copies bring 256"],
        ["256", "64", "barrier-misuse", "expects 64 bytes"],
        ["expect(&full[c % 2], 256)", "arrive(&full[c % 2])", "barrier-misuse", "expects 0 bytes"],
        [
            "init(&empty[s], 2)",
            "init(&empty[s], 64)",
            "barrier-misuse",
            "waits for 64 arrivals, but gets only 2",
        ],
        ["init(&empty[s], 2)", "init(&empty[s], 1)", "barrier-misuse", "counts 1 arrival"],
        ["if (t % 32 == 0) arrive", "arrive", "barrier-misuse", "counts 2 arrivals"],
        ["init(&full[s], 1)", "init(&full[s], 0)", "barrier-misuse", "cannot count 0"],
        ["(c / 2 & 1) ^ 1", "c / 2 & 1", "barrier-misuse", "deadlock"],
        ["c != 5", "c != 6", "barrier-misuse", "deadlock"],
        ["__syncthreads();", "", "barrier-misuse", "before thread (64,0,0) initialises it"],
        ["init(&full[s], 1);", "", "barrier-misuse", "which nothing initialises"],
        ["io + 64 * c, 128", "io + 64 * c + 1, 128", "misaligned-access", "source"],
        ["io + 64 * c, 128", "io + 64 * c, 120", "misaligned-access", "size, 120"],
        ["ring[c % 2] + 32,", "ring[c % 2] + 36,", "out-of-bounds", "`ring"],
    ]);
}

#[test]
fn a_spin_that_counts_its_tries_is_still_a_deadlock() {
    let body = "__shared__ uint64_t b; if (t == 0) init(&b, 1); __syncthreads(); int tries = 0;
        while (!test(&b, 0)) ++tries; *io = tries;";
    let run = Pipeline { brackets: "1, 32", cluster: 1, body }.run(body);
    assert!(run.is_stop_a_finding && run.steps < 500_000, "{:?}", run.stop);
}

#[test]
fn lanes_of_one_warp_may_wait_for_each_other() {
    let body = "__shared__ uint64_t b; __shared__ int x; if (t == 0) init(&b, 1); __syncwarp();
        if (t == 0) { wait(&b, 0); *io = x; } else if (t == 1) { x = 7; arrive(&b); }";
    Pipeline { brackets: "1, 32", cluster: 1, body }.gives(0, 7);
}

#[test]
fn stores_from_shared_memory() {
    let body = r#"__shared__ alignas(16) int s[64];
        for (int c = 0; c < 2; ++c) {
            s[t] = t + c; PTX("fence.proxy.async;"); __syncthreads();
            if (t == 0) { store(io + 64 * c, s, 256); PTX("cp.async.bulk.commit_group;"); PTX("cp.async.bulk.wait_group.read 0;"); }
            __syncthreads();/**/
        }"#;
    let fence = r#"PTX("fence.proxy.async;"); __syncthreads();"#;
    let wait = r#"PTX("cp.async.bulk.wait_group.read 0;");"#;
    let pipeline = Pipeline { brackets: "1, 64", cluster: 1, body };
    pipeline.gives(64 + 40, 41).breaks(&[
        [fence, "__syncthreads();", "async-race", "no proxy fence"],
        [fence, r#"if (t == 0) PTX("fence.proxy.async;"); __syncthreads();"#, "async-race", "no proxy fence"],
        [fence, r#"PTX("fence.proxy.async;");"#, "async-race", "bulk copy"],
        [wait, "", "async-race", "nothing waits"],
        [wait, r#"if (c == 0) PTX("cp.async.bulk.wait_group.read 0;");"#, "async-race", "its block may end"],
        [".read 0", ".read 1", "async-race", "leaves 1 group"],
        [r#"PTX("cp.async.bulk.commit_group;");"#, "", "async-race", "in no group yet"],
        ["__syncthreads();/**/", "", "async-race", "no barrier follows the wait"],
        ["__syncthreads();/**/", "__syncthreads(); io[512 + t] = io[64 * c + t];", "async-race", "`io["],
    ]);
    let bare = pipeline.run(&body.replace(fence, "__syncwarp();"));
    let has = |words| bare.diagnostics.iter().any(|found| found.message.contains(words));
    assert!(has("no proxy fence") && has("may still be"), "{:?}", bare.diagnostics);

    // The fence may as well come after the barrier, in the thread that starts the copy.
    let late = body.replace(fence, r#"__syncthreads(); if (t == 0) PTX("fence.proxy.async;");"#);
    Pipeline { body: &late, ..pipeline }.gives(64 + 40, 41);
}

#[test]
fn numbered_barriers() {
    let body = r#"__shared__ int s[32]; int sum = 0;
        for (int c = 0; c < 3; ++c) {
            if (t < 32) { if (c > 0) PTX("bar.sync 2, 64;"); s[t] = t + c; PTX("bar.arrive 1, 64;"); }
            else if (t < 64) { PTX("bar.sync 1, 64;"); sum += s[63 - t]; if (c < 2) PTX("bar.arrive 2, 64;"); }
        }
        io[t] = sum;"#;
    let hand_over = r#"s[t] = t + c; PTX("bar.arrive 1, 64;");"#;
    Pipeline { brackets: "1, 96", cluster: 1, body }.gives(32, 31 * 3 + 3).breaks(&[
        [hand_over, r#"PTX("bar.arrive 1, 64;"); s[t] = t + c;"#, "shared-race", "`s["],
        [r#"if (c > 0) PTX("bar.sync 2, 64;");"#, "", "barrier-misuse", "barrier 1 counts 64 threads"],
        ["bar.sync 1, 64", "bar.sync 1, 96", "barrier-misuse", "96 threads here, and 64"],
        ["bar.sync 1, 64", "bar.sync 3, 64", "barrier-misuse", "deadlock"],
        ["bar.arrive 1, 64", "bar.arrive 1, 48", "barrier-misuse", "cannot count 48"],
        ["c < 2", "c < 1", "barrier-misuse", "waits at barrier 2, while thread (32,0,0) waits at barrier 1"],
        [
            "s[t] = t + c; ",
            "s[t] = t + c; if (c < 2) ",
            "barrier-misuse",
            "waits for 64 threads, but gets only 32",
        ],
        [
            "s[t] = t + c; ",
            r#"s[t] = t + c; asm volatile("bar.arrive 5, 96;"); "#,
            "barrier-misuse",
            "arrives at barrier 5 again",
        ],
    ]);
}

#[test]
fn a_barrier_covers_only_the_warps_that_meet() {
    let body = r#"__shared__ int s; if (t == 0) s = 1; __syncthreads(); if (t < 96) io[t] = s;
        PTX("bar.sync 1, 128;"); if (t == 96) s = 2;"#;
    Pipeline { brackets: "1, 128", cluster: 1, body }.gives(70, 1).breaks(&[
        [
            r#"PTX("bar.sync 1, 128;");"#,
            r#"if (t / 32 != 2) PTX("bar.sync 1, 96;");"#,
            "shared-race",
            "(64,0,0)",
        ],
        ["1, 128", "1, 64", "barrier-misuse", "counts 64 threads"],
    ]);
    let apart = r#"__shared__ int s[64]; s[t] = t; if (t % 2) PTX("barrier.sync 0;"); else PTX("barrier.sync  0;"); io[t] = s[63 - t];"#;
    Pipeline { brackets: "1, 64", cluster: 1, body: apart }.gives(0, 63);
}

#[test]
fn shared_memory_of_a_peer() {
    let body = "__shared__ int s[32]; auto cluster = cg::this_cluster(); int b = blockIdx.x;
        cluster.sync();/*start*/
        cluster.map_shared_rank(s, cluster.block_rank() ^ 1)[t] = b; cluster.sync();/*middle*/
        io[b * 32 + t] = s[t] + 10 * cluster.map_shared_rank(s, cluster.block_rank() ^ 1)[t];
        cluster.sync();/*end*/";
    Pipeline { brackets: "4, 32", cluster: 2, body }.gives(64, 3 + 20).breaks(&[
        ["cluster.sync();/*start*/", "", "async-race", "may not have started"],
        ["cluster.sync();/*middle*/", "__syncthreads();", "shared-race", "of block (1,0,0)"],
        ["cluster.sync();/*end*/", "", "async-race", "may have exited"],
        ["cluster.sync();/*end*/", "__syncthreads();", "async-race", "may have exited"],
        [
            "cluster.sync();/*end*/",
            "if (t < 16) cluster.sync(); else __syncthreads();",
            "barrier-misuse",
            "deadlock",
        ],
    ]);
}

#[test]
fn a_multicast_ring() {
    let body = "__shared__ alignas(16) int s[32]; __shared__ uint64_t full, empty; int b = blockIdx.x, sum = 0;
        if (t == 0) { init(&full, 1); init(&empty, 2); }
        cg::this_cluster().sync();/*start*/
        for (int c = 0; c < 3; ++c) {
            if (t == 32) { wait(&empty, ~c & 1); expect(&full, 128); if (b == 0) multicast(s, io + 32 * c, 128, &full, 3); }
            if (t < 32) { wait(&full, c & 1); sum += s[t]; __syncwarp(); if (t < 2) arrive_in(&empty, t); }
        }
        io[512 + 64 * b + t] = sum;
        cg::this_cluster().sync();/*end*/";
    Pipeline { brackets: "2, 64", cluster: 2, body }.gives(512 + 65, 3 + 96).breaks(&[
        ["cg::this_cluster().sync();/*start*/", "__syncthreads();", "barrier-misuse", "initialises it"],
        ["cg::this_cluster().sync();/*end*/", "", "async-race", "may have exited"],
        ["if (t < 2) arrive_in(&empty, t);", "if (t < 2) arrive(&empty);", "async-race", "no barrier orders"],
        ["&full, 3)", "&full, 1)", "barrier-misuse", "bring 0"],
    ]);
}

#[test]
fn a_barrier_of_the_grid() {
    let body = "int b = blockIdx.x; io[b * 32 + t] = b; cg::this_grid().sync(); io[512 + b * 32 + t] = io[(b + 1) % 5 * 32 + t];";
    Pipeline { brackets: "5, 32", cluster: 1, body }.gives(512 + 96, 4).breaks(&[
        ["cg::this_grid().sync();", "__syncthreads();", "global-race", "`io["],
        ["cg::this_grid().sync();", "cg::this_grid().sync(); io[b * 32 + t] = 9;", "global-race", "`io["],
    ]);
}

#[test]
fn products_in_flight() {
    let body = r#"__shared__ alignas(128) int a[512], b[64]; __shared__ uint64_t done; float d[4] = {};
        if (t == 0) init(&done, 1);
        for (int i = t; i < 512; i += 160) a[i] = 0x3c003c00;
        if (t < 64) b[t] = 0x3c003c00;
        PTX("fence.proxy.async;"); __syncthreads();
        uint64_t steps = 8ull << 16 | 16ull << 32;
        if (t < 128) {
            PTX("wgmma.fence.sync.aligned;");
            for (int k = 0; k < 2; ++k) {
                asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %5, 1, 1, 1, 0, 0;"
                    : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "l"(at(a) >> 4 | steps), "l"(at(b) >> 4 | steps));
                asm volatile("" : "+f"(d[0]));
                PTX("wgmma.commit_group.sync.aligned;");
            }
            /*before*/ PTX("wgmma.wait_group.sync.aligned 0;"); if (t == 0) arrive(&done);
            io[t] = d[0];
        } else { wait(&done, 0); a[t + 300] = b[t % 32] = 0; }"#;
    let release = r#"PTX("wgmma.wait_group.sync.aligned 0;"); if (t == 0) arrive(&done);"#;
    let fence = r#"PTX("wgmma.fence.sync.aligned;");"#;
    Pipeline { brackets: "1, 160", cluster: 1, body }.gives(100, 32).breaks(&[
        ["/*before*/", "float early = d[1];", "async-race", "reads an accumulator"],
        ["/*before*/", "d[2] = 0;", "async-race", "writes an accumulator"],
        ["aligned 0;", "aligned 1;", "async-race", "leaves 1 group"],
        [
            release,
            r#"if (t == 0) arrive(&done); PTX("wgmma.wait_group.sync.aligned 0;");"#,
            "async-race",
            "`wgmma`",
        ],
        [fence, "", "async-race", "no `wgmma.fence`"],
        [fence, r#"PTX("wgmma.fence.sync.aligned;"); d[3] = 1;"#, "async-race", "write of its accumulators"],
        [r#"PTX("fence.proxy.async;");"#, "", "async-race", "no proxy fence"],
    ]);
}
