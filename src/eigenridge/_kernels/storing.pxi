# Writing products out: from float64 sums, or straight from the registers.

cdef bint store_rows(
    Table image, Py_ssize_t height, Py_ssize_t width, const double* offset, char* out,
    Py_ssize_t step, bint single,
) noexcept nogil:
    """Copy rows out, with the offset added; tell whether they are finite.

    If rows are whole, a row's last vector may run into the next row, which is written later.
    `offset` is padded like the rows of `image`.
    """
    cdef Py_ssize_t i, j, padded = round_up(width, DOUBLES), end
    cdef Py_ssize_t overrun = height - (padded - 1) // width if step == width else 0
    cdef vdouble lanes, checks = ZERO
    cdef double value, check = 0
    for i in range(height):
        end = padded if i < overrun else width // DOUBLES * DOUBLES
        for j from 0 <= j < end by DOUBLES:
            lanes = load(image.data + i * image.row_step + j) + load(offset + j)
            checks += lanes - lanes
            if single:
                (<vsingle*>(<float*>out + i * step + j))[0] = to_single(lanes)
            else:
                (<vdouble*>(<double*>out + i * step + j))[0] = lanes
        for j in range(end, width):
            value = image.data[i * image.row_step + j] + offset[j]
            check += value - value
            if single:
                (<float*>out)[i * step + j] = <float>value
            else:
                (<double*>out)[i * step + j] = value
    return check + total_of(checks) == 0


cdef inline vreal store_tile(
    const real* a, Py_ssize_t a_item, const real* b, Py_ssize_t b_step, Py_ssize_t depth,
    const real* offsets, real* out, Py_ssize_t step, Py_ssize_t height, Py_ssize_t width,
    bint overrun, int vectors,
) noexcept nogil:
    """Write a tile plus `offsets`. Returns zeros if `a` was finite. `vectors` is a constant.

    If `overrun`, a row's last vector may run into the next row, which is written later.
    """
    cdef vreal[2 * TILE_ROWS][3] sums
    cdef vreal[TILE_ROWS][3] spilled
    cdef vreal checks = REAL_ZERO
    cdef Py_ssize_t j
    cdef int i, v
    accumulate(a, a_item, 1, b, b_step, depth, sums, TILE_ROWS, vectors)
    if height == TILE_ROWS and (overrun or width == vectors * LANES):
        for i in range(TILE_ROWS):
            for v in range(vectors):
                (<vreal*>(out + i * step))[v] = sums[i][v] + (<vreal*>offsets)[v]
            checks += sums[i][0] * REAL_ZERO
        return checks
    for i in range(TILE_ROWS):
        for v in range(vectors):
            spilled[i][v] = sums[i][v] + (<vreal*>offsets)[v]
    for i in range(height):
        checks += spilled[i][0] * REAL_ZERO
        for j in range(width):
            out[i * step + j] = (<real*>spilled[i])[j]
    return checks


cdef bint store_product(
    const real* rows, Py_ssize_t row_step, Py_ssize_t height, Panel v, Py_ssize_t width,
    Py_ssize_t depth, const real* offsets, real* out, Py_ssize_t step, Lookahead* ahead,
) noexcept nogil:
    """Write rows @ v + offsets straight from the registers, and tell if the rows are finite."""
    cdef Py_ssize_t band = max(1, 20_000 // (depth * 3 * VECTOR_BYTES)) * STRIP, first, i, j, left
    cdef vreal checks = REAL_ZERO
    cdef const real* a
    cdef real* corner
    cdef bint overrun
    for first from 0 <= first < width by band:
        for i from 0 <= i < height by TILE_ROWS:
            overrun = step == width < STRIP and (height - i - TILE_ROWS) * step >= LANES
            for j from first <= j < min(first + band, width) by STRIP:
                a, corner, left = rows + i * row_step, out + i * step + j, width - j
                if left > 2 * LANES:
                    checks += store_tile(
                        a, row_step, start_of(v, j), v.depth_step, depth, offsets + j, corner, step,
                        min(TILE_ROWS, height - i), min(STRIP, left), overrun, 3,
                    )
                elif left > LANES:
                    checks += store_tile(
                        a, row_step, start_of(v, j), v.depth_step, depth, offsets + j, corner, step,
                        min(TILE_ROWS, height - i), left, overrun, 2,
                    )
                else:
                    checks += store_tile(
                        a, row_step, start_of(v, j), v.depth_step, depth, offsets + j, corner, step,
                        min(TILE_ROWS, height - i), left, overrun, 1,
                    )
                fetch_some(ahead)
    return (<real*>&checks)[0] == 0
