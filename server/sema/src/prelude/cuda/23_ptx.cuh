// `cuda::ptx`, and `cuda::device::experimental`, which wraps some of it. Each function is its instruction.

namespace cuda {
namespace ptx {

enum class dot_sem { acq_rel, acquire, relaxed, release, sc, weak };
enum class dot_space { global, cluster, shared };
enum class dot_scope { cta, cluster, gpu, sys };
enum class dot_op { add, dec, inc, max, min, and_op, or_op, xor_op, cas, exch };
enum class dot_cta_group { cta_group_1, cta_group_2 };
enum class dot_kind { f16, f8f6f4, i8, mxf4, mxf4nvf4, mxf8f6f4, tf32 };
template <int N> using n32_t = std::integral_constant<int, N>;

// each $K: sem, space, scope, op, cta_group, kind
template <dot_$K V> using $K_t = std::integral_constant<dot_$K, V>;

// each $K=$V: sem=acq_rel, sem=acquire, sem=relaxed, sem=release, sem=sc, sem=weak, space=global, space=cluster, space=shared,
//   scope=cta, scope=cluster, scope=gpu, scope=sys, op=add, op=dec, op=inc, op=max, op=min, op=and_op, op=or_op, op=xor_op,
//   op=cas, op=exch, kind=f16, kind=f8f6f4, kind=i8, kind=mxf4, kind=mxf4nvf4, kind=mxf8f6f4, kind=tf32
typedef $K_t<dot_$K::$V> $K_$V_t;
constexpr $K_$V_t $K_$V{};

// each $N: cta_group_1, cta_group_2
typedef cta_group_t<dot_cta_group::$N> $N_t;
constexpr $N_t $N{};

// each $N=$T: laneid=unsigned, warpid=unsigned, nwarpid=unsigned, smid=unsigned, nsmid=unsigned, gridid=unsigned long,
//   cluster_ctarank=unsigned, cluster_nctarank=unsigned, is_explicit_cluster=bool, lanemask_eq=unsigned, lanemask_le=unsigned,
//   lanemask_lt=unsigned, lanemask_ge=unsigned, lanemask_gt=unsigned, clock=unsigned, clock_hi=unsigned, clock64=unsigned long,
//   globaltimer=unsigned long, globaltimer_lo=unsigned, globaltimer_hi=unsigned, total_smem_size=unsigned,
//   aggr_smem_size=unsigned, dynamic_smem_size=unsigned, current_graph_exec=unsigned long
$T get_sreg_$N() { unsigned long value; asm volatile("mov.u64 %0, %%$N;" : "=l"(value)); return value; }

// each $N: tid, ntid, ctaid, nctaid, clusterid, nclusterid, cluster_ctaid, cluster_nctaid
// each $A: x, y, z
unsigned get_sreg_$N_$A() { unsigned value; asm volatile("mov.u32 %0, %%$N.$A;" : "=r"(value)); return value; }

// each $F=$I: exit=exit, trap=trap, cp_async_bulk_commit_group=cp.async.bulk.commit_group, fence_proxy_alias=fence.proxy.alias,
//   fence_proxy_async=fence.proxy.async, fence_proxy_async_generic_sync_restrict=fence.proxy.async,
//   fence_mbarrier_init=fence.mbarrier_init.release.cluster, barrier_cluster_wait=barrier.cluster.wait,
//   tcgen05_fence_before_thread_sync=tcgen05.fence::before_thread_sync, tcgen05_fence_after_thread_sync=tcgen05.fence::after_thread_sync,
//   tcgen05_wait_ld=tcgen05.wait::ld, tcgen05_wait_st=tcgen05.wait::st, tcgen05_dealloc=tcgen05.dealloc,
//   tcgen05_relinquish_alloc_permit=tcgen05.relinquish_alloc_permit
template <class... A> void $F(A...) { asm volatile("$I;"); }

void barrier_cluster_arrive(sem_release_t = {}) { asm volatile("barrier.cluster.arrive;"); }
void barrier_cluster_arrive(sem_relaxed_t) { asm volatile("barrier.cluster.arrive.relaxed;"); }
unsigned getctarank(space_cluster_t, const void* address) { unsigned rank; asm("getctarank.u64 %0, %1;" : "=r"(rank) : "l"(address)); return rank; }
template <class T> T* mapa(space_cluster_t, const T* address, unsigned rank) { return (T*)__cudalint_in_block(address, rank); }
bool elect_sync(unsigned mask) { return __cudalint_lane_id() == __cudalint_ffs(mask) - 1; }
template <dot_sem O, dot_scope S> void fence(sem_t<O>, scope_t<S>) {
    constexpr int order = O == dot_sem::acquire ? __NV_ATOMIC_ACQUIRE : O == dot_sem::release ? __NV_ATOMIC_RELEASE : __NV_ATOMIC_ACQ_REL;
    constexpr int scope = __NV_THREAD_SCOPE_BLOCK + (int)S;
    __cudalint_fence(order, scope);
}
template <class O, class P, class S> void fence_sync_restrict(O order, P, S scope) { fence(order, scope); }
template <class O, class S, class... A> void fence_proxy_tensormap_generic(O order, S scope, A...) { fence(order, scope); }

void mbarrier_init(uint64_t* barrier, unsigned arrivals) { __cudalint_mbarrier_init(barrier, arrivals); }
void mbarrier_inval(uint64_t* barrier) { __cudalint_mbarrier_invalidate(barrier); }
uint64_t mbarrier_arrive(uint64_t* barrier, unsigned count = 1) { return __cudalint_mbarrier_arrive(barrier, count); }
uint64_t mbarrier_arrive_no_complete(uint64_t* barrier, unsigned count) { return __cudalint_mbarrier_arrive(barrier, count); }
template <dot_sem O, class S, class P> uint64_t mbarrier_arrive(sem_t<O>, S, P, uint64_t* barrier, unsigned count = 1) {
    uint64_t state;
    if constexpr (O == dot_sem::relaxed) asm volatile("mbarrier.arrive.relaxed.b64 %0, [%1], %2;" : "=l"(state) : "l"(barrier), "r"(count));
    else state = __cudalint_mbarrier_arrive(barrier, count);
    return state;
}
template <class O, class S, class P> void mbarrier_expect_tx(O, S, P, uint64_t* barrier, unsigned bytes) { __cudalint_mbarrier_expect(barrier, bytes); }
template <class O, class S, class P> uint64_t mbarrier_arrive_expect_tx(O order, S scope, P space, uint64_t* barrier, unsigned bytes) {
    __cudalint_mbarrier_expect(barrier, bytes);
    return mbarrier_arrive(order, scope, space, barrier);
}
void cp_async_mbarrier_arrive(uint64_t* barrier) { __cudalint_arrive_after_copies(barrier); }
void cp_async_mbarrier_arrive_noinc(uint64_t* barrier) { asm volatile("cp.async.mbarrier.arrive.noinc.b64 [%0];" :: "l"(barrier)); }

// each $F: test_wait, try_wait, test_wait_parity, try_wait_parity
bool mbarrier_$F(uint64_t* barrier, uint64_t phase, unsigned = 0) { return __cudalint_mbarrier_test(barrier, (unsigned)phase & 1); }
template <dot_sem O, class S> bool mbarrier_$F(sem_t<O>, S, uint64_t* barrier, uint64_t phase, unsigned = 0) {
    return __cudalint_mbarrier_test(barrier, (unsigned)phase & 1);
}

// each $F=$M: wait_group=, wait_group_read=.read
template <int N> void cp_async_bulk_$F(n32_t<N>) { asm volatile("cp.async.bulk.wait_group$M %0;" :: "n"(N)); }

template <class To, class From> void cp_async_bulk(To, From, void* to, const void* from, unsigned bytes, uint64_t* barrier, unsigned short blocks = 0) {
    __cudalint_bulk_load(to, from, barrier, bytes, (unsigned)blocks);
}
void cp_async_bulk(space_global_t, space_shared_t, void* to, const void* from, unsigned bytes) { __cudalint_bulk_store(to, from, bytes); }

// The reducing forms are told their operation by its number in `dot_op`.
template <dot_op O, class T> void cp_reduce_async_bulk(space_cluster_t, space_shared_t, op_t<O>, T* to, const T* from, unsigned bytes, uint64_t* barrier) {
    __cudalint_reducing_bulk_load((int)O, (T)0, to, from, barrier, bytes, 0u);
}
template <dot_op O, class T> void cp_reduce_async_bulk(space_global_t, space_shared_t, op_t<O>, T* to, const T* from, unsigned bytes) {
    __cudalint_reducing_bulk_store((int)O, (T)0, to, from, bytes);
}
template <dot_op O, class T> void red_async(op_t<O>, T* to, typename __same<T>::type value, uint64_t* barrier) { __cudalint_reducing_send((int)O, value, to, barrier, value); }
template <class T> void st_async(T* to, const typename __same<T>::type& value, uint64_t* barrier) { __cudalint_send(to, barrier, value); }
template <class T> void st_async(T* to, const T (&values)[2], uint64_t* barrier) { __cudalint_send(to, barrier, values[0], values[1]); }
template <class T> void st_async(T* to, const T (&values)[4], uint64_t* barrier) { __cudalint_send(to, barrier, values[0], values[1], values[2], values[3]); }
template <int N> void st_bulk(void* to, uint64_t bytes, n32_t<N>) { __cudalint_fill(to, (unsigned char)0, bytes); }

// each $R=$C: 1=at[0], 2=at[0],at[1], 3=at[0],at[1],at[2], 4=at[0],at[1],at[2],at[3], 5=at[0],at[1],at[2],at[3],at[4]
template <class To> void cp_async_bulk_tensor(To, space_global_t, void* to, const void* map, const int (&at)[$R], uint64_t* barrier, unsigned short blocks = 0) {
    __cudalint_tensor_load(to, map, barrier, (unsigned)blocks, $C);
}
template <class To, dot_cta_group G>
void cp_async_bulk_tensor(To, space_global_t, cta_group_t<G>, void* to, const void* map, const int (&at)[$R], uint64_t* barrier, unsigned short blocks = 0) {
    __cudalint_tensor_load(to, map, barrier, (unsigned)blocks, $C);
}
void cp_async_bulk_tensor(space_global_t, space_shared_t, const void* map, const int (&at)[$R], const void* from) { __cudalint_tensor_store(from, map, $C); }
template <dot_op O> void cp_reduce_async_bulk_tensor(space_global_t, space_shared_t, op_t<O>, const void* map, const int (&at)[$R], const void* from) {
    __cudalint_reducing_tensor_store((int)O, 0, from, map, $C);
}

template <class O, class S, class N> void tensormap_cp_fenceproxy(O, S, void* to, const void* from, N) {
    asm volatile("tensormap.cp_fenceproxy.release.gpu [%0], [%1], 128;" :: "l"(to), "l"(from));
}

// each $F: global_address, rank, swizzle_mode, fill_mode
template <class P, class V> void tensormap_replace_$F(P, void* map, V value) { asm volatile("tensormap.replace.tile.$F.b64 [%0], %1;" :: "l"(map), "l"((uint64_t)value)); }

// each $F=$M: box_dim=box_dim, global_dim=global_dim, global_stride=global_stride, element_stride=element_stride, element_size=element_stride
template <class P, int N, class V> void tensormap_replace_$F(P, void* map, n32_t<N>, V value) {
    asm volatile("tensormap.replace.tile.$M.b64 [%0], %1, %2;" :: "l"(map), "n"(N), "l"((uint64_t)value));
}

template <class G> void tcgen05_alloc(G, unsigned* place, unsigned columns) { asm volatile("tcgen05.alloc [%0], %1;" :: "l"(place), "r"(columns)); }
template <class G> void tcgen05_commit(G, uint64_t* barrier) { asm volatile("tcgen05.commit [%0];" :: "l"(barrier)); }
template <class G> void tcgen05_commit_multicast(G, uint64_t* barrier, unsigned short blocks) {
    asm volatile("tcgen05.commit.multicast::cluster [%0], %1;" :: "l"(barrier), "h"(blocks));
}
template <class G> void tcgen05_shift_down(G, unsigned at) { asm volatile("tcgen05.shift [%0];" :: "r"(at)); }

// each $S: , _block_scale_vec_1x, _block_scale_vec_2x, _block_scale_vec_4x
template <class K, class G, class... A> void tcgen05_mma$S(K, G, unsigned d, uint64_t a, uint64_t b, const A&...) {
    asm volatile("tcgen05.mma [%0], %1, %2;" :: "r"(d), "l"(a), "l"(b));
}
template <class K, class G, class... A> void tcgen05_mma$S_tmem_a(K, G, unsigned d, unsigned a, uint64_t b, const A&...) {
    asm volatile("tcgen05.mma [%0], [%1], %2;" :: "r"(d), "r"(a), "l"(b));
}

// each $S: 128x256b, 4x256b, 128x128b, 64x128b_warpx2_02_13, 64x128b_warpx2_01_23, 32x128b_warpx4
template <class G> void tcgen05_cp_$S(G, unsigned to, uint64_t from) { asm volatile("tcgen05.cp [%0], %1;" :: "r"(to), "l"(from)); }

template <class T, int N> void __from_tensor_memory(T (&values)[N], unsigned at) {
#pragma unroll
    for (int i = 0; i < N; ++i) asm volatile("tcgen05.ld {%0}, [%1];" : "=r"(values[i]) : "r"(at));
}
template <class T, int N> void __to_tensor_memory(unsigned at, const T (&values)[N]) {
#pragma unroll
    for (int i = 0; i < N; ++i) asm volatile("tcgen05.st [%0], {%1};" :: "r"(at), "r"(values[i]));
}

// each $S: 16x64b, 16x128b, 16x256b, 32x32b
// each $L=$W: =, _pack_16b=_unpack_16b
template <class T> void tcgen05_ld_$S$L(T& values, unsigned at) { __from_tensor_memory(values, at); }
template <class T> void tcgen05_st_$S$W(unsigned at, const T& values) { __to_tensor_memory(at, values); }

}

namespace device {
namespace experimental {
void fence_proxy_async_shared_cta() { asm volatile("fence.proxy.async.shared::cta;"); }
void cp_async_bulk_commit_group() { asm volatile("cp.async.bulk.commit_group;"); }
template <int N> void cp_async_bulk_wait_group_read() { asm volatile("cp.async.bulk.wait_group.read %0;" :: "n"(N)); }
void cp_async_bulk_global_to_shared(void* to, const void* from, unsigned bytes, barrier<thread_scope_block>& done) { __cudalint_bulk_load(to, from, &done, bytes, 0u); }
void cp_async_bulk_shared_to_global(void* to, const void* from, unsigned bytes) { __cudalint_bulk_store(to, from, bytes); }

// each $R=$P=$C: 1=int x=x, 2=int x,int y=x,y, 3=int x,int y,int z=x,y,z, 4=int x,int y,int z,int v=x,y,z,v,
//   5=int x,int y,int z,int v,int w=x,y,z,v,w
void cp_async_bulk_tensor_$Rd_global_to_shared(void* to, const void* map, $P, barrier<thread_scope_block>& done) { __cudalint_tensor_load(to, map, &done, 0u, $C); }
void cp_async_bulk_tensor_$Rd_shared_to_global(const void* map, $P, const void* from) { __cudalint_tensor_store(from, map, $C); }

}
}
}
