# Centring and scaling a block of an operand into a cache-sized panel.

cdef enum:  # flags that specialise the packing loop at compile time
    MEASURED = 1
    TRANSPOSED = 2
    UNSCALED = 4


cdef Table NO_SUMS = Table(NULL, 0)


cdef Table new_copies(list keep, Table out, int hands, Py_ssize_t rows, Py_ssize_t width) except *:
    """Room for sums that will be added to `out`, if that is wanted; padded like a panel."""
    return hand_tables(keep, hands, rows, round_up(width, LANES)) if out.data else NO_SUMS


cdef inline vdouble lanes_of(
    Factors factors, Py_ssize_t first, Py_ssize_t end, bint whole
) noexcept nogil:
    """The factors from `first` on, and zero from `end` on."""
    cdef vdouble lanes = ZERO
    cdef int lane
    if whole or first + DOUBLES <= end:
        return (<vdouble*>(factors.data + first))[0] if factors.step else ZERO + factors.data[0]
    for lane in range(DOUBLES):
        if first + lane < end:
            set_lane(lanes, lane, factors.data[(first + lane) * factors.step])
    return lanes


cdef inline void pack_vectors(
    const stored* source, const Operand* A, Window window, real* out, Py_ssize_t out_step,
    double* sums, double* squares, int mode, bint contiguous, int vectors,
) noexcept nogil:
    """Pack the first few vectors of a window. The last three arguments are constants."""
    cdef Py_ssize_t[DOUBLES] offsets
    cdef Py_ssize_t i, row_step = A.row_step, end = window.left + window.width
    cdef Py_ssize_t ahead = DOUBLES * A.column_step
    cdef int lane, v
    cdef double weight
    cdef Factors row_scale = A.row_scale, shifts = A.shift, lows = A.shift_low
    cdef vdouble z
    cdef vdouble[3] scale, shift, low, total, total_square
    for v in range(vectors):
        scale[v] = ZERO + 1 if mode & UNSCALED and contiguous else lanes_of(
            A.column_scale, window.left + v * DOUBLES, end, contiguous
        )
        if not mode & TRANSPOSED:
            shift[v] = lanes_of(shifts, window.left + v * DOUBLES, end, contiguous)
            low[v] = lanes_of(lows, window.left + v * DOUBLES, end, contiguous) * scale[v]
        total[v], total_square[v] = ZERO, ZERO
    source += window.top * row_step + (window.left if contiguous else 0)
    # Lanes past the last column read it again and are scaled by zero.
    for lane in range(DOUBLES):
        offsets[lane] = lane if contiguous else min(window.left + lane, end - 1) * A.column_step
    for i in range(window.top, window.top + window.height):
        weight = 1 if mode & UNSCALED else row_scale.data[i * row_scale.step]
        if not contiguous:  # The next vector's columns are fetched meanwhile, in turn.
            prefetch(source + offsets[i & (DOUBLES - 1)] + ahead)
        for v in range(vectors):
            z = read_vector(source + v * DOUBLES, offsets, contiguous)
            if mode & TRANSPOSED:
                z = z - shifts.data[i * shifts.step] - lows.data[i * lows.step]
                z = z * scale[v] * weight
            else:
                z = ((z - shift[v]) * scale[v] - low[v]) * weight
            if mode & MEASURED:
                total[v] += z * weight
                total_square[v] += z * z
            (<vpacked*>out)[v] = narrow(z)
        source += row_step
        out += out_step
    for v in range(vectors if mode & MEASURED else 0):
        (<vdouble*>sums)[v] += total[v]
        (<vdouble*>squares)[v] += total_square[v]


cdef inline void pack_window(
    const stored* source, const Operand* A, Window window, Panel panel, Table sums, int mode
) noexcept nogil:
    # A few rows at a time keeps reads close together when rows are contiguous and long.
    cdef Py_ssize_t group = 16 if A.columns < 600 else 8
    if A.columns <= 48 or not runs_along_rows(A):
        group = window.height
    cdef Py_ssize_t i, j, step = panel.depth_step
    cdef Window part
    cdef real* out
    cdef double* totals = NULL
    cdef double* squares = NULL
    for i from 0 <= i < window.height by group:
        j = 0
        while j < round_up(window.width, LANES):
            out = start_of(panel, j) + i * step
            if mode & MEASURED:
                totals, squares = sums.data + j, sums.data + sums.row_step + j
            part = Window(
                window.top + i, min(group, window.height - i), window.left + j, window.width - j
            )
            if A.column_step == 1 and part.width >= 3 * DOUBLES:
                pack_vectors(source, A, part, out, step, totals, squares, mode, True, 3)
                j += 2 * DOUBLES
            elif A.column_step == 1 and part.width >= DOUBLES:
                pack_vectors(source, A, part, out, step, totals, squares, mode, True, 1)
            else:
                pack_vectors(source, A, part, out, step, totals, squares, mode, False, 1)
            j += DOUBLES


cdef struct Sink:
    bint down
    Panel panel
    Table sums


cdef void read_stored(
    const stored* source, const Operand* A, Window window, Sink sink
) noexcept nogil:
    cdef Panel panel = sink.panel
    cdef Table sums = sink.sums
    if sink.down:
        pack_window_down(source, A, window, panel, sums)
    elif A.transposed:
        pack_window(source, A, window, panel, sums, TRANSPOSED)
    elif (stored is double or stored is float) and not (A.row_scale.step or A.column_scale.step):
        if sums.data:
            pack_window(source, A, window, panel, sums, UNSCALED | MEASURED)
        else:
            pack_window(source, A, window, panel, sums, UNSCALED)
    elif sums.data:
        pack_window(source, A, window, panel, sums, MEASURED)
    else:
        pack_window(source, A, window, panel, sums, 0)


include "kinds.pxi"


cdef void pack(const Operand* A, Window window, Panel panel, Table sums) noexcept nogil:
    """Write a window of A to a panel, padded with zero columns to whole vectors.

    The two rows of `sums`, if given, gain the weighted sums and sums of squares of the
    columns, always in float64. They are padded like the panel.
    """
    read_window(A, window, Sink(False, panel, sums))


cdef void pack_down(const Operand* A, Window window, Panel panel, Table sums) noexcept nogil:
    """The same with contiguous columns, padded with zero rows.

    `sums` has a row for each column: a vector of parts of its sum, and one of its squares.
    """
    read_window(A, window, Sink(True, panel, sums))
