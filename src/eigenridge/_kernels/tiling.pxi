# Cutting an operand into tiles of lines, which are copied only if they cannot be read in place.

cdef enum:  # in float64 entries
    NEAR = 2048  # what stays in the nearest cache beside a stream
    FAR = 32768  # and in the next


cdef Factors NO_SHIFT = Factors(&DEFAULTS[0], 0)


cdef struct Tiling:
    bint by_rows  # whether the lines are rows
    Py_ssize_t height
    Py_ssize_t width
    double* buffer  # NULL if lines are read in place
    Py_ssize_t buffer_size  # Each hand has one.


cdef inline void copy_line(
    const stored* x, Py_ssize_t step, Py_ssize_t length, double shift, double* out
) noexcept nogil:
    cdef Py_ssize_t[DOUBLES] offsets
    cdef Py_ssize_t j, done = 0
    for j in range(DOUBLES):
        offsets[j] = j * step
    # The compiler vectorises the rest by itself.
    while (step != 1 or stored is cnp.int64_t) and done + DOUBLES <= length:
        (<vdouble*>(out + done))[0] = read_vector(x + done * step, offsets, step == 1) - shift
        done += DOUBLES
    for j in range(done, length):
        if stored is Half:
            out[j] = from_half(x[j * step]) - shift
        else:
            out[j] = x[j * step] - shift


cdef struct Sink:  # the rows of `out` receive the rows or columns of a window, each less its shift
    bint by_rows
    Factors shift
    Table out


cdef void read_stored(const stored* x, const Operand* A, Window window, Sink sink) noexcept nogil:
    cdef Factors shift = sink.shift
    cdef Table out = sink.out
    cdef Py_ssize_t i, count = window.height, length = window.width
    cdef Py_ssize_t across = A.row_step, along = A.column_step
    x += window.top * across + window.left * along
    if not sink.by_rows:
        count, length, across, along = length, count, along, across
    for i in range(count):
        if along == 1:
            copy_line(x + i * across, 1, length, at(shift, i), out.data + i * out.row_step)
        else:
            copy_line(x + i * across, along, length, at(shift, i), out.data + i * out.row_step)


include "kinds.pxi"


cdef Tiling choose_tiling(
    list keep, const Operand* A, Py_ssize_t rows, Py_ssize_t k, bint read_twice, int hands
) except *:
    cdef Py_ssize_t p = max(A.columns, 1), longest = NEAR // min(k, GROUP)
    cdef Tiling tiling
    # Short rows are quicker to transpose than to sum one by one.
    tiling.by_rows = runs_along_rows(A) and (p >= 8 or rows < 8)
    cdef bint in_place = A.kind in (cnp.NPY_DOUBLE, cnp.NPY_FLOAT) and 1 == (
        A.column_step if tiling.by_rows else A.row_step
    )
    if tiling.by_rows:
        tiling.height, tiling.width = max(12, NEAR // p // 12 * 12), min(p, longest)
        if read_twice and FAR < 24 * p < 8 * FAR:  # Leave room for the rows being fetched.
            tiling.height = 4 if k <= 2 else 6
    else:
        tiling.height, tiling.width = longest, p
        if runs_along_rows(A):
            tiling.height = 128
        elif (read_twice or not in_place or k > GROUP) and 128 * p <= 4 * FAR:
            tiling.height = min(longest, max(128, FAR // p // 8 * 8))
        elif not in_place or k > GROUP:
            tiling.width = 8
    tiling.height, tiling.buffer = max(1, min(tiling.height, rows)), NULL
    tiling.buffer_size = round_up((tiling.height + 16) * (tiling.width + 16), 8) + GAP // 8
    if not in_place:
        tiling.buffer = <double*>scratch(keep, 8 * hands * tiling.buffer_size, False)
    return tiling


cdef inline Tiling for_hand(Tiling tiling, int hand) noexcept nogil:
    if tiling.buffer:
        tiling.buffer += hand * tiling.buffer_size
    return tiling


cdef Lines lines_of(const Operand* A, Window window, Tiling tiling, bint copied) noexcept nogil:
    """If `copied`, the buffer holds this window already."""
    cdef Lines lines
    lines.count, lines.length, lines.step = window.height, window.width, A.row_step
    if not tiling.by_rows:
        lines.count, lines.length, lines.step = window.width, window.height, A.column_step
    lines.shift = A.shift
    lines.shift.data += (window.top if A.transposed else window.left) * A.shift.step
    lines.shifts_along = A.shift.step and tiling.by_rows != A.transposed
    lines.single = A.kind == cnp.NPY_FLOAT and not tiling.buffer
    if tiling.buffer:
        lines.data, lines.step, lines.ahead = <char*>tiling.buffer, round_up(lines.length, 8) | 8, 0
        if not copied:
            read_window(A, window, Sink(tiling.by_rows, NO_SHIFT, Table(tiling.buffer, lines.step)))
        return lines
    lines.data = A.data + (window.top * A.row_step + window.left * A.column_step) * A.item_size
    lines.ahead = lines.step * min(lines.count, max(6, 512 // max(lines.length, 1)))
    if lines.count < 8 and not tiling.by_rows:
        lines.ahead = lines.length
    return lines


cdef void multiply_tile(
    const Operand* A, Py_ssize_t top, Py_ssize_t height, Tiling tiling, Table by_column,
    Table by_row, Py_ssize_t k, bint forward, bint copied,
) noexcept nogil:
    """With S some rows of stored entries less the shift: by_row += by_column @ Sᵀ if `forward`,
    and otherwise by_column += by_row @ S. A `k` of zero measures the columns instead.
    """
    cdef Py_ssize_t left
    cdef Lines lines
    cdef Table along, across
    for left from 0 <= left < A.columns by tiling.width:
        lines = lines_of(
            A, Window(top, height, left, min(tiling.width, A.columns - left)), tiling,
            copied and tiling.width == A.columns,
        )
        along, across = from_column(by_column, left), by_row
        if not tiling.by_rows:
            along, across = across, along
        if k:
            multiply_lines(&lines, along, across, k, forward != tiling.by_rows)
        else:
            measure_lines(&lines, along, across, tiling.by_rows)
