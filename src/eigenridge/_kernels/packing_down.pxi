# Centring and scaling a block of an operand into a panel whose columns are contiguous.

cdef inline void pack_columns(
    const stored* source, const Operand* A, Window window, Panel panel, Table sums,
    bint contiguous, int mode,
) noexcept nogil:
    """Whole pairs of vectors down each column. The last two arguments are constants."""
    cdef Py_ssize_t[DOUBLES] offsets
    cdef Py_ssize_t step = 1 if contiguous else A.row_step, i, j, column
    cdef vdouble[2] total, squares
    cdef vdouble z, shift, low, scale, weight
    cdef const stored* x
    cdef real* out
    cdef int v
    for v in range(DOUBLES):
        offsets[v] = v * step
    for j in range(window.width):
        column, out = window.left + j, panel.data + j * panel.item_step
        x = source + window.top * step + column * A.column_step
        if not mode & TRANSPOSED:
            shift, low = splat(at(A.shift, column)), splat(at(A.shift_low, column))
        scale = splat(at(A.column_scale, column))
        total[0] = total[1] = squares[0] = squares[1] = ZERO
        for i from 0 <= i < window.height by 2 * DOUBLES:
            if contiguous and A.columns == 1:  # The tiles fetch X, but not its target.
                prefetch(x + 256)
            for v in range(2):
                if mode & TRANSPOSED:
                    shift = lanes_of(A.shift, window.top + i + v * DOUBLES, 0, True)
                    low = lanes_of(A.shift_low, window.top + i + v * DOUBLES, 0, True)
                z = read_vector(x, offsets, contiguous) - shift - low
                if not mode & UNSCALED:
                    weight = lanes_of(A.row_scale, window.top + i + v * DOUBLES, 0, True)
                    z *= scale * weight
                if not mode & TRANSPOSED:
                    total[v] += z if mode & UNSCALED else z * weight
                    squares[v] += z * z
                (<vpacked*>(out + i))[v] = narrow(z)
                x += DOUBLES * step
        (<vdouble*>from_row(sums, j).data)[0] += total[0] + total[1]
        (<vdouble*>from_row(sums, j).data)[1] += squares[0] + squares[1]


cdef inline void pack_by_mode(
    const stored* source, const Operand* A, Window window, Panel panel, Table sums, bint contiguous
) noexcept nogil:
    if A.transposed:
        pack_columns(source, A, window, panel, sums, contiguous, TRANSPOSED)
    elif (stored is double or stored is float) and not (A.row_scale.step or A.column_scale.step):
        pack_columns(source, A, window, panel, sums, contiguous, UNSCALED)
    else:
        pack_columns(source, A, window, panel, sums, contiguous, 0)


cdef void pack_last_rows(
    const stored* source, const Operand* A, Window window, Panel panel, Table sums
) noexcept nogil:
    """A row at a time, and then zeros up to a whole vector."""
    cdef Py_ssize_t[DOUBLES] same
    cdef Py_ssize_t i, j, column, feature
    cdef double z, weight
    memset(same, 0, sizeof(same))
    for j in range(window.width):
        column = window.left + j
        for i in range(window.height):
            weight = at(A.row_scale, window.top + i)
            z = lane_of(
                gather(source + (window.top + i) * A.row_step + column * A.column_step, same), 0
            )
            feature = window.top + i if A.transposed else column
            z = z - at(A.shift, feature) - at(A.shift_low, feature)
            z *= at(A.column_scale, column) * weight
            from_row(sums, j).data[0] += z * weight
            from_row(sums, j).data[DOUBLES] += z * z
            panel.data[j * panel.item_step + i] = <real>z
        for i in range(window.height, round_up(window.height, LANES)):
            panel.data[j * panel.item_step + i] = 0


cdef void pack_window_down(
    const stored* source, const Operand* A, Window window, Panel panel, Table sums
) noexcept nogil:
    cdef Py_ssize_t end = window.top + window.height, whole = end - window.height % (2 * DOUBLES)
    # Rows that are read a column at a time must stay in the nearest cache meanwhile.
    cdef Py_ssize_t group = max(32, 64 // max(A.columns, 1) * 16) if runs_along_rows(A) else end
    while window.top < whole:
        window.height = min(group, whole - window.top)
        if A.row_step == 1:
            pack_by_mode(source, A, window, panel, sums, True)
        else:
            pack_by_mode(source, A, window, panel, sums, False)
        window.top += window.height
        panel.data += window.height
    window.height = end - whole
    if window.height:
        pack_last_rows(source, A, window, panel, sums)
