"""Which SIMD levels this processor and its operating system can run."""

cdef extern from *:
    """
    #ifdef __x86_64__
    #define supports(feature) __builtin_cpu_supports(feature)
    #else
    #define supports(feature) 0
    #endif
    """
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
