# Vector types as wide as the instruction set that this module is compiled for.
#
# Cython takes them for scalars and passes their arithmetic to C unchanged.

from arrays cimport entry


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
    typedef VECTOR(unsigned long long, DOUBLES) vbits;
    #define to_single(v) __builtin_convertvector(v, vsingle)
    #define bits_of(v) ((vbits)(v))
    #define set_lane(v, lane, x) ((v)[lane] = (x))
    #define lane_of(v, lane) ((v)[lane])
    #define splat(x) ((x) - (vdouble){0})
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
    ctypedef unsigned long long vbits
    const vdouble ZERO "((vdouble){0})"

    vsingle to_single(vdouble) noexcept nogil
    vbits bits_of(vdouble) noexcept nogil
    void set_lane(vdouble, int, double) noexcept nogil
    double lane_of(vdouble, int) noexcept nogil
    float single_lane_of "lane_of"(vsingle, int) noexcept nogil
    Py_ssize_t bits_lane_of "lane_of"(vbits, int) noexcept nogil
    vdouble splat(double) noexcept nogil
    void prefetch(const void*) noexcept nogil


cdef inline vdouble widen(vsingle lanes) noexcept nogil:
    cdef vdouble wide = ZERO
    cdef int lane
    for lane in range(DOUBLES):  # GCC makes one instruction of this, and three of its builtin.
        set_lane(wide, lane, single_lane_of(lanes, lane))
    return wide


cdef inline double total_of(vdouble lanes) noexcept nogil:
    cdef double even = lane_of(lanes, 0), odd = lane_of(lanes, 1)
    cdef int lane
    for lane in range(2, DOUBLES, 2):
        even += lane_of(lanes, lane)
        odd += lane_of(lanes, lane + 1)
    return even + odd


cdef inline vdouble load(const entry* x) noexcept nogil:
    if entry is double:
        return (<vdouble*>x)[0]
    else:
        return widen((<vsingle*>x)[0])


cdef inline vdouble load_integers(const void* x) noexcept nogil:
    """Of 64 bits with a sign, which only AVX-512 converts: each half is made a mantissa."""
    cdef vbits low = (<vbits*>x)[0] & 0xffffffffULL | 0x4330000000000000ULL  # 2⁵² + low half
    cdef vbits high = (<vbits*>x)[0] >> 32 ^ 0x4530000080000000ULL  # 2⁸⁴ + 2⁶³ + 2³² high half
    return ((<vdouble*>&high)[0] - 19342822341709703277445120.0) + (<vdouble*>&low)[0]
