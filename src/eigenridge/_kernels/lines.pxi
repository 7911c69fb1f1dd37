# Products of a few vectors with lines: contiguous runs of a matrix, less a shift.

cdef enum:  # flags that specialise a sweep at compile time
    SPREAD = 1  # along += across @ lines; otherwise across += along @ linesᵀ
    SHIFT_ALONG = 2
    SHIFT_ACROSS = 4
    SQUARES = 8  # the one vector holds roots of weights; the two results are sums and squares

cdef enum:
    GROUP = 4  # vectors that share a sweep


cdef struct Lines:
    const char* data
    bint single
    Py_ssize_t count
    Py_ssize_t length
    Py_ssize_t step
    Py_ssize_t ahead  # from an entry to the one that is fetched meanwhile
    bint shifts_along  # otherwise each line has one shift
    Factors shift


cdef inline void sweep(
    const entry* x, const Lines* lines, Py_ssize_t first, Table along, Table across, int count,
    int k, int mode,
) noexcept nogil:
    """Take `count` lines from `first` in one go. The last three arguments are constants."""
    cdef Py_ssize_t j, step = lines.step, length = lines.length, ahead = lines.ahead, turn = 0
    cdef const double* shift = lines.shift.data
    cdef vdouble[4][GROUP] held  # the factors if spreading, otherwise the sums
    cdef vdouble[4] z, level
    cdef vdouble v, w
    cdef double[4][GROUP] rest
    cdef double y, factor
    cdef int r, c
    cdef bint shared = mode & SQUARES and not mode & SPREAD
    x += first * step
    across.data += first
    for r in range(count):
        if mode & SHIFT_ACROSS:
            level[r] = splat(shift[(first + r) * lines.shift.step])
        for c in range(k):
            rest[r][c] = 0
            if mode & SPREAD:
                rest[r][c] = across.data[0 if mode & SQUARES else c * across.row_step]
            held[r][c] = splat(rest[r][c])
        across.data += 1
    for j from 0 <= j <= length - DOUBLES by DOUBLES:
        for r in range(count):
            z[r] = load(x + r * step + j)
            if r % 2 == 0:  # A cache line outlasts two steps, so the lines take turns.
                prefetch(x + r * step + j + ahead + (turn if r + 1 < count else 0))
            if mode & (SHIFT_ALONG | SHIFT_ACROSS):
                z[r] -= load(shift + j) if mode & SHIFT_ALONG else level[r]
            if mode & SQUARES:
                z[r] *= held[r][0] if mode & SPREAD else load(along.data + j)
        turn = step - turn
        for c in range(k):
            v = load(along.data + (0 if shared else c * along.row_step) + j)
            for r in range(count):
                w = z[r] if mode & SQUARES and c else held[r][c] if mode & SPREAD else v
                if mode & SPREAD:
                    v += z[r] * w
                else:
                    held[r][c] += z[r] * w
            if mode & SPREAD:
                (<vdouble*>(along.data + c * along.row_step + j))[0] = v
    for j in range(length - length % DOUBLES, length):
        for r in range(count):
            y = x[r * step + j]
            if mode & (SHIFT_ALONG | SHIFT_ACROSS):
                y -= shift[j] if mode & SHIFT_ALONG else lane_of(level[r], 0)
            if mode & SQUARES:
                y *= rest[r][0] if mode & SPREAD else along.data[j]
            for c in range(k):
                if mode & SQUARES and c:
                    factor = y
                else:
                    factor = rest[r][c] if mode & SPREAD else along.data[c * along.row_step + j]
                if mode & SPREAD:
                    along.data[c * along.row_step + j] += y * factor
                else:
                    rest[r][c] += y * factor
    for c in range(0 if mode & SPREAD else k):
        for r in range(count):
            across.data[c * across.row_step + r - count] += total_of(held[r][c]) + rest[r][c]


cdef inline void sweep_all(
    const entry* x, const Lines* lines, Table along, Table across, int k, int mode
) noexcept nogil:
    # As many lines as the registers hold.
    cdef int count = 4 if k <= 2 else 2 if mode & SPREAD or mode & SHIFT_ACROSS and k > 3 else 3
    cdef Py_ssize_t first
    for first from 0 <= first <= lines.count - count by count:
        sweep(x, lines, first, along, across, count, k, mode)
    for first in range(lines.count - lines.count % count, lines.count):
        sweep(x, lines, first, along, across, 1, k, mode)


cdef inline void sweep_shifted(
    const entry* x, const Lines* lines, Table along, Table across, int k, int mode
) noexcept nogil:
    if lines.shifts_along:
        sweep_all(x, lines, along, across, k, mode | SHIFT_ALONG)
    elif lines.shift.step or k < 3:
        sweep_all(x, lines, along, across, k, mode | SHIFT_ACROSS)
    else:  # Subtracting zeros would take registers that many vectors need.
        sweep_all(x, lines, along, across, k, mode)


cdef inline void sweep_group(
    const Lines* lines, Table along, Table across, int k, int mode
) noexcept nogil:
    if lines.single:
        sweep_shifted(<float*>lines.data, lines, along, across, k, mode)
    else:
        sweep_shifted(<double*>lines.data, lines, along, across, k, mode)


cdef inline void sweep_groups(
    const Lines* lines, Table along, Table across, Py_ssize_t k, int mode
) noexcept nogil:
    while k > 0:
        if k == 1:
            sweep_group(lines, along, across, 1, mode)
        elif k == 2:
            sweep_group(lines, along, across, 2, mode)
        elif k == 3:
            sweep_group(lines, along, across, 3, mode)
        else:
            sweep_group(lines, along, across, GROUP, mode)
        k -= GROUP
        along.data += GROUP * along.row_step * (k > 0)
        across.data += GROUP * across.row_step * (k > 0)


cdef void multiply_lines(
    const Lines* lines, Table along, Table across, Py_ssize_t k, bint spread
) noexcept nogil:
    """Each table has a row for each of the k vectors."""
    if spread:
        sweep_groups(lines, along, across, k, SPREAD)
    else:
        sweep_groups(lines, along, across, k, 0)


cdef void measure_lines(const Lines* lines, Table along, Table across, bint spread) noexcept nogil:
    if spread:
        sweep_group(lines, along, across, 2, SQUARES | SPREAD)
    else:
        sweep_group(lines, along, across, 2, SQUARES)
