"""The processor: which SIMD levels it can run, and which core this thread is on."""

cdef extern from *:
    """
    #ifdef __x86_64__
    #define supports(feature) __builtin_cpu_supports(feature)
    #else
    #define supports(feature) 0
    #endif
    #ifdef __linux__
    #include <sched.h>
    #else
    #define sched_getcpu() -1
    #endif
    """
    int sched_getcpu()
    bint AVX2 '(supports("avx2") && supports("fma"))'
    bint AVX512 '(supports("avx512f") && supports("avx512dq") && supports("avx512vl"))'


def simd_levels():
    """Names of the usable levels, slowest first."""
    levels = ["baseline"]
    if AVX2:
        levels.append("avx2")
        if AVX512:
            levels.append("avx512")
    return levels


def current_core():
    """The core that runs this thread on Linux; -1 elsewhere."""
    return sched_getcpu()
