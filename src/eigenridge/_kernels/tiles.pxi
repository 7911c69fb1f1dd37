# Register-tiled products of packed panels. Panels hold `real`; sums are kept in float64.

cdef extern from *:
    """
    enum { LANES = VECTOR_BYTES / sizeof(REAL), STRIP = 3 * LANES, ACROSS = STRIP / DOUBLES };
    typedef VECTOR(REAL, LANES) vreal;
    typedef VECTOR(REAL, DOUBLES) vpacked;
    #define narrow(v) __builtin_convertvector(v, vpacked)
    """
    enum:
        LANES
        STRIP  # columns of a tile
        ACROSS  # float64 vectors in as many columns

    ctypedef double real "REAL"  # float or double, as the build says
    ctypedef double vreal
    ctypedef double vpacked
    const vreal REAL_ZERO "((vreal){0})"

    vpacked narrow(vdouble) noexcept nogil


cdef struct Panel:  # items (columns, usually) in strips, each running along the summed axis
    real* data
    Py_ssize_t strip_step
    Py_ssize_t item_step
    Py_ssize_t depth_step


cdef inline real* start_of(Panel panel, size_t item) noexcept nogil:
    return panel.data + item // STRIP * panel.strip_step + item % STRIP * panel.item_step


cdef inline Py_ssize_t count_strips(Py_ssize_t width) noexcept nogil:
    return (width + STRIP - 1) // STRIP


cdef inline Panel from_strip(Panel panel, Py_ssize_t first) noexcept nogil:
    panel.data += first * panel.strip_step
    return panel


cdef inline Py_ssize_t spread(Py_ssize_t size) noexcept nogil:
    """`size` reals padded to an odd number of cache lines, so that steps do not share a set."""
    return (round_up(size * sizeof(real), 64) | 64) // sizeof(real)


cdef Panel new_strips(list keep, Py_ssize_t depth, Py_ssize_t width, int copies) except *:
    """Room for panels of this width, which `panel_for` finds."""
    # A single strip is only as wide as it must be.
    cdef Py_ssize_t step = min(round_up(width, LANES), STRIP)
    cdef Py_ssize_t strip_step = spread(depth * step)
    cdef Py_ssize_t size = (strip_step * count_strips(width) + GAP // sizeof(real)) * copies
    # Tiles that overhang the last vector read what is never packed.
    cdef bint overhung = LANES % TILE_ROWS != 0
    return Panel(<real*>scratch(keep, size * sizeof(real), overhung), strip_step, 1, step)


cdef inline Panel panel_for(Panel panels, int hand, Py_ssize_t width) noexcept nogil:
    panels.data += hand * (GAP // sizeof(real))
    return from_strip(panels, hand * count_strips(width))


cdef inline void add_vector(double* out, vreal vector) noexcept nogil:
    cdef int half
    for half in range(LANES // DOUBLES):
        (<vdouble*>out)[half] += (
            (<vdouble*>&vector)[half] if sizeof(real) == 8 else widen((<vsingle*>&vector)[half])
        )


cdef inline vdouble fold(vreal vector) noexcept nogil:
    """Float64 lanes with the same total."""
    if sizeof(real) == 8:
        return (<vdouble*>&vector)[0]
    return widen((<vsingle*>&vector)[0] + (<vsingle*>&vector)[1])


cdef inline void add_outer(
    const real* a, Py_ssize_t a_item, const real* b, vreal[3]* sums, int rows, int vectors
) noexcept nogil:
    cdef vreal[3] across
    cdef int i, v
    for v in range(vectors):
        across[v] = (<vreal*>b)[v]
    for i in range(rows):
        for v in range(vectors):
            sums[i][v] += a[i * a_item] * across[v]


cdef inline void accumulate(
    const real* a, Py_ssize_t a_item, Py_ssize_t a_step, const real* b, Py_ssize_t b_step,
    Py_ssize_t depth, vreal[3]* sums, int rows, int vectors,
) noexcept nogil:
    """Set `sums`, of 2 * TILE_ROWS rows, to a product. `rows` and `vectors` are constants."""
    # Few sums would each wait for their last addition, so then two sets take turns.
    cdef int sets = 2 if rows * vectors <= 4 else 1, turn, i, v
    cdef Py_ssize_t _
    for i in range(sets * rows):
        for v in range(vectors):
            sums[i][v] = REAL_ZERO
    for _ in range(depth // sets):
        for turn in range(sets):
            add_outer(a, a_item, b, sums + turn * rows, rows, vectors)
            a += a_step
            b += b_step
    if depth % sets:
        add_outer(a, a_item, b, sums, rows, vectors)
    for i in range(rows, sets * rows):
        for v in range(vectors):
            sums[i - rows][v] += sums[i][v]


cdef inline void tile(
    const real* a, Py_ssize_t a_item, Py_ssize_t a_step, const real* b, Py_ssize_t b_step,
    Py_ssize_t depth, Table out, Py_ssize_t height, Py_ssize_t width, int rows, int vectors,
) noexcept nogil:
    """Add a `height` x `width` product to `out`. `rows` and `vectors` are constants."""
    cdef vreal[2 * TILE_ROWS][3] sums, spilled
    cdef Py_ssize_t j
    cdef int i, v
    if depth >= 256:  # A deep tile belongs to a result too large for the cache.
        for i in range(rows):
            for j in range(0, vectors * LANES + 7, 8):
                prefetch(out.data + i * out.row_step + j)
    accumulate(a, a_item, a_step, b, b_step, depth, sums, rows, vectors)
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
    return (height + TILE_ROWS - 1) // TILE_ROWS * count_strips(width)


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
