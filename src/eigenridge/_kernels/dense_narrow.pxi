# Gram matrices of a few columns, with the SIMD lanes running down the rows.
#
# Lanes that run across a row waste products beside the diagonal and past the last column. Here each
# pair of columns is multiplied once, and has a vector of sums that is added up at the end.

cdef enum:
    SIDE = 4  # columns of a block


cdef struct Narrow:
    Sums given
    Py_ssize_t depth
    Py_ssize_t tiles
    Py_ssize_t order  # the columns of A, then of B, then zeros that fill A's last block
    # Each hand has its own of the rest.
    Panel columns
    vdouble* totals  # `order` for each column of A's blocks, then two for every column


cdef inline Py_ssize_t count_pairs(const Narrow* job) noexcept nogil:
    return round_up(job.given.A.columns, SIDE) * job.order


cdef inline vdouble* totals_of(const Narrow* job, int hand) noexcept nogil:
    return job.totals + hand * (count_pairs(job) + 2 * job.order + GAP // VECTOR_BYTES)


cdef inline const char* take_piece(Lookahead* ahead) noexcept nogil:
    """The start of the next `ahead.lines` cache lines; at the end, of the last ones again."""
    cdef const char* start = ahead.run + ahead.offset
    if ahead.offset + 64 * ahead.lines < ahead.run_bytes:
        ahead.offset += 64 * ahead.lines
    elif ahead.runs > 1:
        ahead.run, ahead.runs, ahead.offset = ahead.run + ahead.run_step, ahead.runs - 1, 0
    return start


cdef inline void add_dots(
    const real* a, const real* b, Py_ssize_t step, Py_ssize_t length, vdouble* out,
    Py_ssize_t order, Lookahead* ahead, Py_ssize_t pace, int count,
) noexcept nogil:
    """Of a block with `count` (a constant) other columns; or with itself, if that is SIDE."""
    cdef vreal[SIDE][SIDE] sums
    cdef vreal[SIDE] right
    cdef vreal left
    cdef const char* fetched = take_piece(ahead)
    cdef Py_ssize_t t, second = take_piece(ahead) - fetched
    cdef int i, j
    for i in range(SIDE):
        for j in range(count):
            sums[i][j] = REAL_ZERO
    for t from 0 <= t < length by LANES:
        # Fetching between the tiles instead would stall them.
        prefetch(fetched)
        prefetch(fetched + second)
        fetched += pace
        for j in range(count):
            right[j] = (<vreal*>(b + j * step + t))[0]
        for i in range(SIDE):
            left = right[i] if count == SIDE else (<vreal*>(a + i * step + t))[0]
            for j in range(count):
                if count < SIDE or i <= j:
                    sums[i][j] += left * right[j]
    for i in range(SIDE):
        for j in range(count):
            if count < SIDE or i <= j:
                out[i * order + j] += fold(sums[i][j])


cdef void multiply_columns(
    const Narrow* job, Panel columns, Py_ssize_t length, vdouble* totals, Lookahead* ahead
) noexcept nogil:
    cdef Py_ssize_t order = job.order, step = columns.item_step, i, j
    cdef const real* block
    cdef const real* other
    cdef vdouble* out
    # Each tile fetches two pieces of the next panel, `pace` bytes of each at every step.
    ahead.lines = ahead.run_bytes // 64 // max(1, 2 * job.tiles // max(ahead.runs, 1)) + 1
    cdef Py_ssize_t pace = min(64, 64 * ahead.lines * LANES // length + 1) * (ahead.runs > 0)
    for i from 0 <= i < job.given.A.columns by SIDE:
        block, out = columns.data + i * step, totals + i * order
        add_dots(block, block, step, length, out + i, order, ahead, pace, SIDE)
        for j from i + SIDE <= j < order by 3:
            other = columns.data + j * step
            if j + 3 <= order:
                add_dots(block, other, step, length, out + j, order, ahead, pace, 3)
            elif j + 2 == order:
                add_dots(block, other, step, length, out + j, order, ahead, pace, 2)
            else:
                add_dots(block, other, step, length, out + j, order, ahead, pace, 1)


cdef void sum_columns(void* shared, int part, int hand) noexcept nogil:
    cdef Narrow* job = <Narrow*>shared
    cdef Sums* S = &job.given
    cdef Py_ssize_t top = cut(S.start, S.stop, S.team, part), p = S.A.columns, height, i
    cdef Py_ssize_t stop = cut(S.start, S.stop, S.team, part + 1), order = job.order
    cdef Panel left = from_strip(job.columns, hand), right = left
    cdef vdouble* totals = totals_of(job, hand)
    cdef Table left_sums = Table(<double*>(totals + count_pairs(job)), 2 * DOUBLES)
    cdef Lookahead ahead
    right.data += p * right.item_step
    for i in range(round_up(p, SIDE)):
        memset(totals + i * order + i, 0, (order - i) * VECTOR_BYTES)
    clear(left_sums, order)
    while top < stop:
        height = min(job.depth, stop - top)
        pack_down(&S.A, Window(top, height, 0, p), left, left_sums)
        if S.B.columns:
            pack_down(&S.B, Window(top, height, 0, S.B.columns), right, from_row(left_sums, p))
        top += height
        ahead = look_ahead(&S.A, Window(top, min(job.depth, stop - top), 0, p))
        multiply_columns(job, left, height, totals, &ahead)


cdef void add_lanes(void* shared, int part, int hand) noexcept nogil:
    cdef Narrow* job = <Narrow*>shared
    cdef Results out = job.given.out
    cdef Py_ssize_t p = job.given.A.columns, end = p + job.given.B.columns, i, j
    cdef vdouble* totals = totals_of(job, hand)
    cdef Table sums
    for i in range(p):
        for j in range(i, p if out.gram.data else 0):
            from_row(out.gram, i).data[j] += total_of(totals[i * job.order + j])
        for j in range(p, end if out.cross.data else 0):
            from_row(out.cross, j - p).data[i] += total_of(totals[i * job.order + j])
    totals += count_pairs(job)
    for i in range(end):
        sums = from_column(out.left_sums, i) if i < p else from_column(out.right_sums, i - p)
        for j in range(2 if sums.data else 0):
            from_row(sums, j).data[0] += total_of(totals[2 * i + j])


def add_narrow_products(left, right, results, Py_ssize_t start, Py_ssize_t stop, team):
    """As `add_products`, by rows."""
    cdef Narrow job
    cdef Sums* S = &job.given
    read_sums(S, left, right, results, start, stop, team)
    job.order = max(S.A.columns + S.B.columns, round_up(S.A.columns, SIDE))
    # A shallow panel takes turns with memory more often, which is what limits a few columns.
    cdef bint shallow = job.order <= 16 and runs_along_rows(&S.A) and sizeof(real) == 8
    job.depth = round_up(max(1, min(64 if shallow else 32 * LANES, stop - start)), LANES)
    job.tiles = sum([1 + (job.order - i - 2) // 3 for i in range(0, S.A.columns, SIDE)])
    cdef list keep = []
    cdef Py_ssize_t step = spread(job.depth), room = count_pairs(&job) + 2 * job.order
    cdef Py_ssize_t size = job.order * step * sizeof(real) + GAP
    job.columns = Panel(
        <real*>scratch(keep, S.team.hands * size, True), size // sizeof(real), step, 1
    )
    job.totals = <vdouble*>scratch(keep, S.team.hands * (room * VECTOR_BYTES + GAP), False)
    with nogil:
        share(sum_columns, add_lanes, &job, S.team)
