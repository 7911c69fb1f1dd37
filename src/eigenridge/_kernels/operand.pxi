# An implicitly centred and scaled matrix of any type, and fetching a block of it ahead of time.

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


cdef inline vdouble gather(const stored* source, const Py_ssize_t* offsets) noexcept nogil:
    """In a function of its own, or GCC makes each vector wait for the last one's lanes."""
    cdef vdouble lanes = ZERO
    cdef vsingle singles = to_single(ZERO)
    cdef int lane
    for lane in range(DOUBLES):
        if stored is float:
            set_lane(singles, lane, source[offsets[lane]])
        elif stored is Half:
            set_lane(lanes, lane, from_half(source[offsets[lane]]))
        elif stored is cnp.int64_t:  # Only their bits: converting them together is quicker.
            set_lane(lanes, lane, (<const double*>source)[offsets[lane]])
        else:
            set_lane(lanes, lane, source[offsets[lane]])
    if stored is float:
        lanes = widen(singles)
    return load_integers(&lanes) if stored is cnp.int64_t else lanes


cdef inline vdouble read_vector(
    const stored* source, const Py_ssize_t* offsets, bint contiguous
) noexcept nogil:
    if stored is double or stored is float:
        if contiguous:
            return load(source)
    elif stored is cnp.int64_t:
        if contiguous:
            return load_integers(source)
    return gather(source, offsets)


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


cdef double[2] DEFAULTS = [0, 1]


cdef inline double at(Factors factors, Py_ssize_t i) noexcept nogil:
    return factors.data[i * factors.step]


cdef Factors factors_of(object array, Py_ssize_t size, int default) except *:
    if array is None:
        return Factors(&DEFAULTS[default], 0)
    return Factors(doubles_of(array, size), 1)


cdef int read_operand(Operand* A, object source) except -1:
    """Fill A from a matrix, or from a tuple laid out as `design.operand.Operand`."""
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


cdef struct Lookahead:  # runs of bytes still to prefetch, `lines` at a time
    char* run
    Py_ssize_t runs
    Py_ssize_t run_step
    Py_ssize_t run_bytes
    Py_ssize_t offset
    Py_ssize_t lines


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
    ahead.run_bytes, ahead.offset, ahead.lines = length * step * A.item_size, 0, 0
    if not 0 < step <= 4 or length <= 0:
        ahead.runs = 0
    elif ahead.run_step == ahead.run_bytes:
        ahead.run_bytes, ahead.runs = ahead.run_bytes * ahead.runs, min(ahead.runs, 1)
    return ahead
