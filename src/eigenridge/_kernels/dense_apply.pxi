# Products of packed rows with many vectors, there and back in one read.

cdef enum:
    BAND = 480  # vectors that are packed at a time: whole strips at every SIMD level


cdef bint usable_in_place(const Operand* A) noexcept nogil:
    """Whether packing would only copy A."""
    return (
        A.kind == (cnp.NPY_DOUBLE if sizeof(real) == 8 else cnp.NPY_FLOAT)
        and A.column_step == 1
        and A.row_step >= A.columns
        and not (A.shift.step or A.shift_low.step or A.row_scale.step or A.column_scale.step)
    )


cdef struct Apply:
    Product given
    Py_ssize_t first  # of the band of vectors, which are packed in `v`
    Py_ssize_t count
    Panel v
    const double* offsets  # padded
    real* rounded_offsets  # NULL unless tiles are written straight to the image
    Py_ssize_t depth  # rows that are multiplied at a time
    Py_ssize_t block  # and columns
    # Each hand has its own of the rest.
    real* packed
    Table product
    Panel u
    Table pulled


cdef inline Py_ssize_t packed_size(const Apply* job) noexcept nogil:
    return (job.depth + 2 * TILE_ROWS) * spread(job.block) + GAP // sizeof(real)


cdef void apply_part(void* shared, int part, int hand) noexcept nogil:
    cdef Apply* job = <Apply*>shared
    cdef Product* P = &job.given
    cdef Operand* A = &P.A
    cdef Py_ssize_t p = A.columns, k = P.V.columns, count = job.count, depth = job.depth
    cdef Py_ssize_t block = job.block, top, height, width, first, step = 0, i, j
    cdef Py_ssize_t start = cut(P.start, P.stop, P.team, part)
    cdef Py_ssize_t stop = cut(P.start, P.stop, P.team, part + 1)
    # Tiles overhang a panel by up to this many rows, which must be there to be read.
    cdef Py_ssize_t overhang = 2 * TILE_ROWS + LANES, row_step = spread(block)
    cdef real* packed = job.packed + hand * packed_size(job)
    cdef real* rows = packed
    cdef Table product = table_for(job.product, hand, depth), back = from_row(P.back, job.first)
    cdef Panel u = panel_for(job.u, hand, count), v = job.v
    cdef Operand U = P.V
    U.data, U.kind, U.item_size = <char*>product.data, cnp.NPY_DOUBLE, 8
    U.rows, U.row_step, U.column_step = depth, product.row_step, 1
    cdef bint finite = True, in_place = usable_in_place(A)
    cdef const double* targets
    cdef double sign = -1 if P.forward else 1
    cdef Lookahead ahead
    cdef Window window
    if part and back.data:  # The first part is combined before the others, so needs no copy.
        back = table_for(job.pulled, hand, count)
        clear(back, count)
    for top from start <= top < stop by depth:
        height = min(depth, stop - top)
        clear(product, 0 if job.rounded_offsets else height)
        for first from 0 <= first < p by block:
            width = min(block, p - first)
            if in_place and top + height + overhang <= A.rows:
                rows, step = <real*>A.data + top * A.row_step + first, A.row_step
            else:
                rows, step = packed, row_step
                pack(A, Window(top, height, first, width), Panel(rows, STRIP, 1, step), NO_SUMS)
                if height % TILE_ROWS:
                    memset(rows + height * step, 0, TILE_ROWS * step * sizeof(real))
            if first + width < p:
                window = Window(top, height, first + width, min(block, p - first - width))
            else:
                window = Window(top + height, min(depth, stop - top - height), 0, block)
            ahead = look_ahead(A, window)
            spread_over(&ahead, count_tiles(count, p if back.data else height))
            if job.rounded_offsets:
                finite &= store_product(
                    rows, step, height, v, count, p, job.rounded_offsets + job.first,
                    <real*>P.image + top * k + job.first, k, &ahead,
                )
            elif P.forward:
                v.data = job.v.data + first * v.depth_step
                multiply(
                    Panel(rows, STRIP * step, step, 1), height, v, round_up(count, LANES), width,
                    product, False, &ahead,
                )
        if P.image and not job.rounded_offsets:
            finite &= store_rows(
                product, height, count, job.offsets + job.first,
                P.image + (top * k + job.first) * (4 if P.single else 8), k, P.single,
            )
        if back.data:
            targets = P.targets + top * k + job.first if P.targets else NULL
            for i in range(height if targets else 0):
                for j in range(count):
                    from_row(product, i).data[j] += sign * targets[i * k + j]
            pack(&U, Window(0, height, 0, count), u, NO_SUMS)
            multiply(u, count, Panel(rows, STRIP, 1, step), p, height, back, False, &ahead)
    if not finite:
        P.finite = False


cdef void add_pulled(void* shared, int part, int hand) noexcept nogil:
    cdef Apply* job = <Apply*>shared
    if part:
        add_table(
            from_row(job.given.back, job.first), table_for(job.pulled, hand, job.count),
            job.count, job.given.A.columns,
        )


def apply(left, vectors, offset, image, targets, back, Py_ssize_t start, Py_ssize_t stop, team):
    """One pass over rows start:stop of A (`left`) that forms U = A @ vectors.

    `image` (float32 or float64) receives those rows of U + offset, and `back` gains
    (U - targets)ᵀA, or without vectors targetsᵀA. None leaves out a result, or stands for zeros.
    With an `image`, returns False if those rows of A are not finite, and perhaps if only the image
    is not.
    """
    cdef Apply job
    cdef Product* P = &job.given
    read_product(P, left, vectors, start, stop, team, offset, image, targets, back)
    cdef Py_ssize_t p = P.A.columns, k = P.V.columns, band = min(k, BAND), hands = P.team.hands, j
    # The way back needs whole rows in the panel.
    job.block, job.depth = p if P.back.data else min(p, 512), 24
    if (k > 24 or not runs_along_rows(&P.A) or p <= 128) and (p > 24 or k <= 48):
        job.depth = 96
    job.depth = max(1, min(job.depth, stop - start))
    cdef list keep = []
    job.packed = <real*>scratch(keep, hands * packed_size(&job) * sizeof(real), False)
    job.u = new_strips(keep, job.depth if P.back.data else 0, band, hands)
    job.v = new_strips(keep, p * P.forward, band, 1)
    cdef Py_ssize_t step = round_up(band, LANES)
    job.product.row_step = step
    job.product.data = <double*>scratch(keep, hands * (8 * job.depth * step + GAP), False)
    job.pulled = new_copies(keep, P.back, hands, band * (P.team.parts > 1), p)
    cdef double* offsets = <double*>scratch(keep, (k + LANES) * 8, True)
    if P.offsets:
        memcpy(offsets, P.offsets, k * 8)
    job.offsets, job.rounded_offsets, job.first = offsets, NULL, 0
    cdef bint only_image = P.image and P.forward and not P.back.data
    if only_image and P.single == (sizeof(real) == 4) and p <= job.block:
        job.rounded_offsets = <real*>scratch(keep, (k + LANES) * sizeof(real), False)
        for j in range(k + LANES):
            job.rounded_offsets[j] = <real>offsets[j]
    with nogil:
        while job.first < k:
            job.count = min(band, k - job.first)
            if P.forward:
                pack(&P.V, Window(0, p, job.first, job.count), job.v, NO_SUMS)
            share(apply_part, <Work>add_pulled if P.back.data else NULL, &job, P.team)
            job.first += band
    return P.finite
