# Vector types as wide as the instruction set that this module is compiled for.
#
# Cython takes them for scalars and passes their arithmetic to C unchanged.

cdef extern from *:
    """
    #if defined(__AVX512F__)
    enum { VECTOR_BYTES = 64, TILE_ROWS = 8 };
    #elif defined(__AVX2__)
    enum { VECTOR_BYTES = 32, TILE_ROWS = 4 };
    #elif defined(__aarch64__)
    enum { VECTOR_BYTES = 16, TILE_ROWS = 6 };
    #else
    enum { VECTOR_BYTES = 16, TILE_ROWS = 3 };
    #endif
    enum { DOUBLES = VECTOR_BYTES / 8 };
    #define VECTOR(type, lanes) \
        type __attribute__((vector_size(sizeof(type) * (lanes)), aligned(1), may_alias))
    typedef VECTOR(double, DOUBLES) vdouble;
    typedef VECTOR(float, DOUBLES) vsingle;
    #define widen(v) __builtin_convertvector(v, vdouble)
    #define to_single(v) __builtin_convertvector(v, vsingle)
    #define set_lane(v, lane, x) ((v)[lane] = (x))
    #define prefetch(address) __builtin_prefetch(address, 0, 2)
    #undef CYTHON_INLINE
    #define CYTHON_INLINE inline __attribute__((always_inline))
    """
    enum:
        VECTOR_BYTES
        DOUBLES  # lanes of a vdouble
        TILE_ROWS  # rows of three vectors that the register file holds

    ctypedef double vdouble
    ctypedef float vsingle  # as many floats as a vdouble has doubles
    const vdouble ZERO "((vdouble){0})"

    vdouble widen(vsingle) noexcept nogil
    vsingle to_single(vdouble) noexcept nogil
    void set_lane(vdouble, int, double) noexcept nogil
    void prefetch(const void*) noexcept nogil
