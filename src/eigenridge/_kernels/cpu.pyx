"""Which SIMD levels the processor can run."""

cdef extern from *:
    """
    #ifdef __x86_64__
    /* __builtin_cpu_supports needs a runtime library that clang-cl does not link. */
    #define cpuid(leaf, r) \
        __asm__("cpuid" : "=a"(r[0]), "=b"(r[1]), "=c"(r[2]), "=d"(r[3]) : "0"(leaf), "2"(0))
    #define xgetbv(r) __asm__ volatile("xgetbv" : "=a"(r[0]), "=d"(r[3]) : "c"(0))
    #else
    #define cpuid(leaf, r) (r[0] = 0)
    #define xgetbv(r) (r[0] = 0)
    #endif
    """
    void cpuid(unsigned leaf, unsigned* registers)
    void xgetbv(unsigned* registers)


cdef enum:
    EAX, EBX, ECX

cdef enum:
    FMA_OSXSAVE_AVX = 1 << 12 | 1 << 27 | 1 << 28  # leaf 1, ECX
    AVX2 = 1 << 5  # leaf 7, EBX
    YMM_SAVED = 0x06  # XCR0: the registers that the operating system preserves
    ZMM_SAVED = 0xe0

cdef unsigned AVX512_F_DQ_VL = 1U << 16 | 1U << 17 | 1U << 31  # leaf 7, EBX


cdef bint has(unsigned word, unsigned bits) noexcept:
    return word & bits == bits


def simd_levels():
    """Names of the usable levels, slowest first."""
    cdef unsigned[4] highest, basic, extended, saved
    levels = ["baseline"]
    cpuid(0, highest)
    cpuid(1, basic)
    if highest[EAX] < 7 or not has(basic[ECX], FMA_OSXSAVE_AVX):
        return levels
    cpuid(7, extended)
    xgetbv(saved)
    if has(extended[EBX], AVX2) and has(saved[EAX], YMM_SAVED):
        levels.append("avx2")
        if has(extended[EBX], AVX512_F_DQ_VL) and has(saved[EAX], ZMM_SAVED):
            levels.append("avx512")
    return levels
