# Register-tiled products of packed panels. Panels hold `real`; sums are kept in float64.

cdef extern from *:
    """
    enum { LANES = VECTOR_BYTES / sizeof(REAL), STRIP = 3 * LANES };
    typedef VECTOR(REAL, LANES) vreal;
    typedef VECTOR(REAL, DOUBLES) vpacked;
    #define narrow(v) __builtin_convertvector(v, vpacked)
    """
    enum:
        LANES
        STRIP  # columns of a tile

    ctypedef double real "REAL"  # float or double, as the build says
    ctypedef double vreal
    ctypedef double vpacked
    const vreal REAL_ZERO "((vreal){0})"

    vpacked narrow(vdouble) noexcept nogil
    vdouble widen_packed "widen"(vpacked) noexcept nogil


cdef struct Panel:  # items (columns, usually) in strips, each running along the summed axis
    real* data
    Py_ssize_t strip_step
    Py_ssize_t item_step
    Py_ssize_t depth_step


cdef struct Lookahead:  # runs of bytes still to prefetch, `lines` at a time
    char* run
    Py_ssize_t runs
    Py_ssize_t run_step
    Py_ssize_t run_bytes
    Py_ssize_t offset
    Py_ssize_t lines


cdef inline real* start_of(Panel panel, size_t item) noexcept nogil:
    return panel.data + item // STRIP * panel.strip_step + item % STRIP * panel.item_step


cdef inline void spread_over(Lookahead* ahead, Py_ssize_t steps) noexcept nogil:
    ahead.lines = ahead.runs * (ahead.run_bytes // 64 + 1) // max(steps, 1) + 1


cdef inline void fetch_some(Lookahead* ahead) noexcept nogil:
    cdef Py_ssize_t lines = ahead.lines
    while lines > 0 and ahead.runs > 0:
        prefetch(ahead.run + ahead.offset)
        lines -= 1
        ahead.offset += 64
        if ahead.offset >= ahead.run_bytes:
            ahead.run += ahead.run_step
            ahead.runs -= 1
            ahead.offset = 0


cdef inline void add_vector(double* out, vreal vector) noexcept nogil:
    cdef int half
    for half in range(LANES // DOUBLES):
        (<vdouble*>out)[half] += widen_packed((<vpacked*>&vector)[half])


cdef inline void tile(
    const real* a, Py_ssize_t a_item, Py_ssize_t a_step, const real* b, Py_ssize_t b_step,
    Py_ssize_t depth, Table out, Py_ssize_t height, Py_ssize_t width, int rows, int vectors,
) noexcept nogil:
    """Add a `height` x `width` product to `out`. `rows` and `vectors` are constants."""
    cdef vreal[2 * TILE_ROWS][3] sums, spilled
    cdef vreal[3] across
    cdef Py_ssize_t _, j
    cdef int i, v
    for i in range(rows):
        for v in range(vectors):
            sums[i][v] = REAL_ZERO
    if depth >= 256:  # A deep tile belongs to a result too large for the cache.
        for i in range(rows):
            for j in range(0, vectors * LANES + 7, 8):
                prefetch(out.data + i * out.row_step + j)
    for _ in range(depth):
        for v in range(vectors):
            across[v] = (<vreal*>b)[v]
        for i in range(rows):
            for v in range(vectors):
                sums[i][v] += a[i * a_item] * across[v]
        a += a_step
        b += b_step
    if height == rows and width == vectors * LANES:
        for i in range(rows):
            for v in range(vectors):
                add_vector(out.data + i * out.row_step + v * LANES, sums[i][v])
        return
    for i in range(rows):
        for v in range(vectors):
            spilled[i][v] = sums[i][v]
    for i in range(height):
        for j in range(width):
            out.data[i * out.row_step + j] += (<real*>spilled[i])[j]


cdef void any_tile(
    const real* a, Py_ssize_t a_item, Py_ssize_t a_step, const real* b, Py_ssize_t b_step,
    Py_ssize_t depth, Table out, Py_ssize_t height, Py_ssize_t width,
) noexcept nogil:
    if height == 1:
        if width > 2 * LANES:
            tile(a, a_item, a_step, b, b_step, depth, out, 1, width, 1, 3)
        elif width > LANES:
            tile(a, a_item, a_step, b, b_step, depth, out, 1, width, 1, 2)
        else:
            tile(a, a_item, a_step, b, b_step, depth, out, 1, width, 1, 1)
    elif width > 2 * LANES:
        tile(a, a_item, a_step, b, b_step, depth, out, height, width, TILE_ROWS, 3)
    elif width > LANES:
        tile(a, a_item, a_step, b, b_step, depth, out, height, width, TILE_ROWS, 2)
    else:
        tile(a, a_item, a_step, b, b_step, depth, out, height, width, TILE_ROWS, 1)


cdef inline Py_ssize_t count_tiles(Py_ssize_t height, Py_ssize_t width) noexcept nogil:
    return (height + TILE_ROWS - 1) // TILE_ROWS * ((width + STRIP - 1) // STRIP)


cdef void multiply(
    Panel A, Py_ssize_t height, Panel B, Py_ssize_t width, Py_ssize_t depth, Table out,
    bint upper, Lookahead* ahead,
) noexcept nogil:
    """out += AᵀB; if `upper`, only the tiles that meet the upper triangle."""
    # As many strips of B as stay in a small L2 cache while A streams past.
    cdef Py_ssize_t band = max(1, 160_000 // (depth * 3 * VECTOR_BYTES)) * STRIP
    cdef Py_ssize_t first = 0, last, top, i, j, left, right
    while first < width:
        last = min(first + band, width)
        for top from 0 <= top < (min(last, height) if upper else height) by STRIP:
            for j from (max(first, top) if upper else first) <= j < last by STRIP:
                right = min(j + STRIP, width)
                for i from top <= i < min(top + STRIP, height) by TILE_ROWS:
                    left = max(j, i // LANES * LANES) if upper else j
                    any_tile(
                        start_of(A, i), A.item_step, A.depth_step, start_of(B, left),
                        B.depth_step, depth,
                        Table(out.data + i * out.row_step + left, out.row_step),
                        min(TILE_ROWS, height - i), right - left,
                    )
                    fetch_some(ahead)
        first = last


cdef void multiply_narrow(
    const real* rows, Py_ssize_t row_step, Py_ssize_t height, const real* vectors,
    Py_ssize_t width, Table out, Lookahead* ahead,
) noexcept nogil:
    """out += rows @ vectors, one SIMD vector wide, with twice the rows to keep the FMAs busy."""
    cdef Py_ssize_t top
    for top from 0 <= top < height by 2 * TILE_ROWS:
        tile(
            rows + top * row_step, row_step, 1, vectors, LANES, width,
            Table(out.data + top * out.row_step, out.row_step),
            min(2 * TILE_ROWS, height - top), LANES, 2 * TILE_ROWS, 1,
        )
        fetch_some(ahead)


cdef void dot_rows(
    const real* rows, Py_ssize_t row_step, Py_ssize_t height, const real* vector,
    Py_ssize_t width, Table out, Lookahead* ahead,
) noexcept nogil:
    """out[:, 0] += rows @ vector, for rows that may be read four at a time."""
    cdef vreal[4] sums
    cdef vreal across, total
    cdef real dot
    cdef Py_ssize_t top, j
    cdef int i, lane
    for top in range(0, height, 4):
        for i in range(4):
            sums[i] = REAL_ZERO
        for j from 0 <= j <= width - LANES by LANES:
            across = (<vreal*>(vector + j))[0]
            for i in range(4):
                sums[i] += (<vreal*>(rows + (top + i) * row_step + j))[0] * across
        for i in range(4):
            total, dot = sums[i], 0
            for lane in range(LANES):
                dot += (<real*>&total)[lane]
            for j in range(width - width % LANES, width):
                dot += rows[(top + i) * row_step + j] * vector[j]
            if top + i < height:
                out.data[(top + i) * out.row_step] += dot
        fetch_some(ahead)
