# An implicitly centred and scaled matrix, and its packing into cache-sized panels.

cdef struct Half:
    cnp.uint16_t bits


cdef union Bits:
    cnp.uint32_t bits
    float value


cdef inline double from_half(Half half) noexcept nogil:
    cdef cnp.uint32_t size = half.bits & 0x7fff
    cdef Bits moved
    # The exponent is rebiased from 15 to 127, or from all ones to all ones.
    moved.bits = (size << 13) + ((224 if size >= 0x7c00 else 112) << 23)
    cdef double value = moved.value if size >= 0x400 else size * (1.0 / 16777216)
    return -value if half.bits >> 15 else value


ctypedef fused stored:
    double
    float
    cnp.int64_t
    cnp.int32_t
    cnp.int16_t
    cnp.uint16_t
    cnp.int8_t
    cnp.uint8_t
    cnp.uint32_t
    cnp.uint64_t
    Half


cdef struct Factors:  # one number per row or column; a step of 0 repeats a default
    const double* data
    Py_ssize_t step


cdef struct Operand:
    char* data
    int kind
    Py_ssize_t item_size
    Py_ssize_t rows
    Py_ssize_t columns
    Py_ssize_t row_step
    Py_ssize_t column_step
    bint transposed  # if so, the shift runs down the rows
    Factors shift
    Factors shift_low
    Factors row_scale
    Factors column_scale


cdef enum:  # flags that specialise the packing loop at compile time
    MEASURED = 1
    TRANSPOSED = 2
    UNSCALED = 4


cdef double[2] DEFAULTS = [0, 1]


cdef Factors factors_of(object array, Py_ssize_t size, int default) except *:
    if array is None:
        return Factors(&DEFAULTS[default], 0)
    return Factors(doubles_of(array, size), 1)


cdef int read_operand(Operand* A, object source) except -1:
    """Fill A from a matrix, or from a tuple laid out as `design.passes.Operand`."""
    if isinstance(source, tuple):
        values, shift, shift_low, sample_scale, feature_scale, transposed = source
    else:
        values, transposed = source, False
        shift = shift_low = sample_scale = feature_scale = None
    cdef cnp.ndarray X = <cnp.ndarray?>values
    cdef int down = 1 if transposed else 0
    cdef int kind
    A.kind = -1
    for kind in (
        cnp.NPY_DOUBLE, cnp.NPY_FLOAT, cnp.NPY_INT64, cnp.NPY_INT32,
        cnp.NPY_INT16, cnp.NPY_UINT16, cnp.NPY_INT8, cnp.NPY_UINT8,
        cnp.NPY_UINT32, cnp.NPY_UINT64, cnp.NPY_FLOAT16,
    ):
        if cnp.PyArray_EquivTypenums(cnp.PyArray_TYPE(X), kind):
            A.kind = kind
            break
    if A.kind < 0 or X.ndim != 2 or not cnp.PyArray_ISBEHAVED_RO(X):
        raise ValueError(f"cannot read a {X.ndim}-dimensional {X.dtype} array in place")
    A.data = <char*>cnp.PyArray_DATA(X)
    A.item_size = cnp.PyArray_ITEMSIZE(X)
    A.transposed = down
    A.rows, A.columns = X.shape[down], X.shape[1 - down]
    A.row_step = X.strides[down] // A.item_size
    A.column_step = X.strides[1 - down] // A.item_size
    A.shift = factors_of(shift, X.shape[1], 0)
    A.shift_low = factors_of(shift_low, X.shape[1], 0)
    A.row_scale = factors_of(feature_scale if down else sample_scale, A.rows, 1)
    A.column_scale = factors_of(sample_scale if down else feature_scale, A.columns, 1)
    return 0


cdef inline bint runs_along_rows(const Operand* A) noexcept nogil:
    return A.columns > 1 and abs(A.column_step) <= abs(A.row_step) or A.rows == 1


cdef struct Window:  # a block of an operand
    Py_ssize_t top
    Py_ssize_t height
    Py_ssize_t left
    Py_ssize_t width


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
        for v in range(vectors):
            if stored is double and contiguous:
                z = (<vdouble*>source)[v]
            elif stored is float and contiguous:
                z = widen((<vsingle*>source)[v])
            else:
                z = ZERO
                for lane in range(DOUBLES):
                    if stored is Half:
                        set_lane(z, lane, from_half(source[offsets[lane] + v * DOUBLES]))
                    else:
                        set_lane(z, lane, source[offsets[lane] + v * DOUBLES])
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
    cdef Py_ssize_t group = 16 if window.width < 600 else 8
    if window.width <= 48 or not runs_along_rows(A):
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


cdef void pack_stored(
    const stored* source, const Operand* A, Window window, Panel panel, Table sums
) noexcept nogil:
    if A.transposed:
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


cdef void pack(const Operand* A, Window window, Panel panel, Table sums) noexcept nogil:
    """Write a window of A to a panel, padded with zero columns to whole vectors.

    The two rows of `sums`, if given, gain the weighted sums and sums of squares of the
    columns, always in float64. They are padded like the panel.
    """
    if A.kind == cnp.NPY_DOUBLE:
        pack_stored(<double*>A.data, A, window, panel, sums)
    elif A.kind == cnp.NPY_FLOAT:
        pack_stored(<float*>A.data, A, window, panel, sums)
    elif A.kind == cnp.NPY_INT64:
        pack_stored(<cnp.int64_t*>A.data, A, window, panel, sums)
    elif A.kind == cnp.NPY_INT32:
        pack_stored(<cnp.int32_t*>A.data, A, window, panel, sums)
    elif A.kind == cnp.NPY_INT16:
        pack_stored(<cnp.int16_t*>A.data, A, window, panel, sums)
    elif A.kind == cnp.NPY_UINT16:
        pack_stored(<cnp.uint16_t*>A.data, A, window, panel, sums)
    elif A.kind == cnp.NPY_INT8:
        pack_stored(<cnp.int8_t*>A.data, A, window, panel, sums)
    elif A.kind == cnp.NPY_UINT32:
        pack_stored(<cnp.uint32_t*>A.data, A, window, panel, sums)
    elif A.kind == cnp.NPY_UINT64:
        pack_stored(<cnp.uint64_t*>A.data, A, window, panel, sums)
    elif A.kind == cnp.NPY_FLOAT16:
        pack_stored(<Half*>A.data, A, window, panel, sums)
    else:
        pack_stored(<cnp.uint8_t*>A.data, A, window, panel, sums)


cdef Lookahead look_ahead(const Operand* A, Window window) noexcept nogil:
    """The memory behind a window, to be fetched while its predecessor is multiplied."""
    cdef Lookahead ahead
    cdef Py_ssize_t step, length
    ahead.run = A.data + (window.top * A.row_step + window.left * A.column_step) * A.item_size
    if runs_along_rows(A):
        ahead.runs, ahead.run_step = window.height, A.row_step * A.item_size
        length, step = window.width, A.column_step
    else:
        ahead.runs, ahead.run_step = window.width, A.column_step * A.item_size
        # Many columns' worth would only push the panel out of the cache.
        length, step = window.height if window.width <= 128 else 0, A.row_step
    ahead.run_bytes, ahead.offset, ahead.lines = length * A.item_size, 0, 0
    if step != 1 or length <= 0:
        ahead.runs = 0
    elif ahead.run_step == ahead.run_bytes:
        ahead.run_bytes, ahead.runs = ahead.run_bytes * ahead.runs, min(ahead.runs, 1)
    return ahead
