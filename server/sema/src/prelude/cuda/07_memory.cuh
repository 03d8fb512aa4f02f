// The C library, address spaces, cache hints and asynchronous copies.

// each $P: , __builtin_
void* $Pmemcpy(void* to, const void* from, size_t bytes) { __cudalint_copy(to, from, bytes); return to; }
void* $Pmemset(void* to, int byte, size_t bytes) { __cudalint_fill(to, (unsigned char)byte, bytes); return to; }
void* $Palloca(size_t bytes) { return __cudalint_alloca(bytes); }

void* malloc(size_t bytes) { return __cudalint_allocate(bytes); }
void free(void* pointer) { __cudalint_free(pointer); }
template <class... A> int printf(const char* format, A... arguments) { return __cudalint_printf(format, arguments...); }
long clock() { return (long)__cudalint_clock(); }
long long clock64() { return (long long)__cudalint_clock(); }

// each $F: memcpy, memset, malloc, free, printf, clock
namespace std {
using ::$F;
}

// each $F: __trap, __brkpt, __builtin_trap, __builtin_unreachable
void $F() { __cudalint_trap(); }

void __nanosleep(unsigned) {}
void __prof_trigger(int) {}
void __builtin_assume(bool) {}
void __assume(bool) {}
constexpr long __builtin_expect(long value, long) { return value; }
void* __builtin_assume_aligned(const void* pointer, size_t bytes) { return __cudalint_aligned(pointer, bytes); }
void* __builtin_assume_aligned(const void* pointer, size_t bytes, long past) { return (char*)__cudalint_aligned((char*)pointer - past, bytes) + past; }
constexpr float __builtin_huge_valf() { return __cudalint_bitcast(0.0f, 0x7f800000); }
constexpr float __builtin_inff() { return __builtin_huge_valf(); }
void cudaGridDependencySynchronize() {}
void cudaTriggerProgrammaticLaunchCompletion() {}

// each $N=$S: Global=global, Shared=shared, Constant=constant, Local=local
unsigned __is$N(const void* pointer) { return __cudalint_is_$S(pointer); }

size_t __cvta_generic_to_shared(const void* pointer) { return __cudalint_to_shared(pointer); }
void* __cvta_shared_to_generic(size_t offset) { return __cudalint_from_shared(offset); }
unsigned __nvvm_get_smem_pointer(void* pointer) { return (unsigned)__cudalint_to_shared(pointer); }

// each $S: global, constant, local
size_t __cvta_generic_to_$S(const void* pointer) { return (size_t)pointer; }
void* __cvta_$S_to_generic(size_t address) { return (void*)address; }

// each $F: ldg, ldca, ldcg, ldcs, ldlu, ldcv
template <class T> T __$F(const T* address) { return *address; }

// each $F: stwb, stcg, stcs, stwt
template <class T> void __$F(T* address, typename __same<T>::type value) { *address = value; }

void __pipeline_memcpy_async(void* to, const void* from, size_t bytes, size_t zeros = 0) {
    if (bytes == 16) __cudalint_copy_async_16(to, from, (unsigned)(bytes - zeros));
    else if (bytes == 8) __cudalint_copy_async_8(to, from, (unsigned)(bytes - zeros));
    else __cudalint_copy_async_4(to, from, (unsigned)(bytes - zeros));
}
void __pipeline_commit() { __cudalint_commit_copies(); }
void __pipeline_wait_prior(size_t pending) { __cudalint_wait_copies(__cudalint_min((unsigned)pending, 8u)); }
