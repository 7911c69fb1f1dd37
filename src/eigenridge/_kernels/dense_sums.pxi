# Gram matrices, cross products and column sums of packed panels.
#
# Either each part takes some rows and has sums of its own, or the hands share each panel: they pack
# some strips each, and then multiply some blocks each.

cdef struct Results:
    Table gram
    Table cross
    Table left_sums
    Table right_sums


cdef struct Sums:  # the arguments, checked
    Operand A
    Operand B
    Py_ssize_t start
    Py_ssize_t stop
    Team team
    Results out


cdef int read_sums(
    Sums* S, left, right, results, Py_ssize_t start, Py_ssize_t stop, team
) except -1:
    read_operand(&S.A, left)
    check_range(start, stop, S.A.rows)
    S.B.columns = S.B.transposed = 0
    if right is not None:
        read_operand(&S.B, right)
        check_range(start, stop, S.B.rows)
    S.start, S.stop, S.team = start, stop, team_of(team)
    gram, cross, left_sums, right_sums = results
    cdef Py_ssize_t p = S.A.columns, k = S.B.columns
    S.out.gram, S.out.cross = table_of(gram, p, p), table_of(cross, k, p)
    S.out.left_sums, S.out.right_sums = table_of(left_sums, 2, p), table_of(right_sums, 2, k)
    if S.out.left_sums.data and S.A.transposed or S.out.right_sums.data and S.B.transposed:
        raise ValueError("cannot measure the columns of a transposed operand")
    return 0


cdef struct Panels:  # some rows of A and B, and what they are added to
    const Sums* given
    Py_ssize_t top
    Py_ssize_t height
    Panel a
    Panel b
    Results out  # its column sums are padded like the panels
    Py_ssize_t tiles
    Py_ssize_t side  # strips of a block, if the panels are shared
    Lookahead* ahead  # then, for each hand, its share of the next panel


cdef struct RowParts:
    Panels first  # of hand 0; those of the others follow in memory
    Py_ssize_t depth


cdef void add_results(const Sums* S, Results found) noexcept nogil:
    """Add to the caller's results those that were found elsewhere."""
    cdef Py_ssize_t p = S.A.columns, k = S.B.columns, i
    for i in range(p if found.gram.data != S.out.gram.data else 0):
        add_table(
            from_column(from_row(S.out.gram, i), i), from_column(from_row(found.gram, i), i), 1,
            p - i,
        )
    add_table(S.out.cross, found.cross, k if found.cross.data != S.out.cross.data else 0, p)
    add_table(S.out.left_sums, found.left_sums, 2 if found.left_sums.data else 0, p)
    add_table(S.out.right_sums, found.right_sums, 2 if found.right_sums.data else 0, k)


cdef Panels panels_of(const RowParts* job, int part, int hand) noexcept nogil:
    cdef Panels own = job.first
    cdef Py_ssize_t p = own.given.A.columns, k = own.given.B.columns
    own.a = panel_for(own.a, hand, p)
    own.b = panel_for(own.b, hand, k)
    own.out.left_sums = table_for(own.out.left_sums, hand, 2)
    own.out.right_sums = table_for(own.out.right_sums, hand, 2)
    # The first part is combined before the others, so it needs no copy.
    own.out.gram = table_for(own.out.gram, hand, p) if part else own.given.out.gram
    own.out.cross = table_for(own.out.cross, hand, k) if part else own.given.out.cross
    return own


cdef void sum_rows(void* shared, int part, int hand) noexcept nogil:
    cdef RowParts* job = <RowParts*>shared
    cdef Panels own = panels_of(job, part, hand)
    cdef const Sums* S = own.given
    cdef Results out = own.out
    cdef Py_ssize_t p = S.A.columns, k = S.B.columns, height, i
    cdef Py_ssize_t top = cut(S.start, S.stop, S.team, part)
    cdef Py_ssize_t stop = cut(S.start, S.stop, S.team, part + 1)
    cdef Lookahead ahead
    for i in range(p if part and out.gram.data else 0):  # Pages that stay untouched cost nothing.
        memset(from_row(out.gram, i).data + i // STRIP * STRIP, 0, 8 * (p - i // STRIP * STRIP))
    clear(out.cross, k if part else 0)
    clear(out.left_sums, 2)
    clear(out.right_sums, 2)
    while top < stop:
        height = min(job.depth, stop - top)
        pack(&S.A, Window(top, height, 0, p), own.a, out.left_sums)
        if k:
            pack(&S.B, Window(top, height, 0, k), own.b, out.right_sums)
        top += height
        ahead = look_ahead(&S.A, Window(top, min(job.depth, stop - top), 0, p))
        spread_over(&ahead, own.tiles)
        if out.gram.data:
            multiply(own.a, p, own.a, p, height, out.gram, True, &ahead)
        if out.cross.data:
            multiply(own.b, k, own.a, p, height, out.cross, False, &ahead)


cdef void add_rows(void* shared, int part, int hand) noexcept nogil:
    cdef Panels own = panels_of(<RowParts*>shared, part, hand)
    add_results(own.given, own.out)


cdef inline Team packers(const Sums* S) noexcept nogil:
    return Team(S.team.hands, S.team.hands, NULL)


cdef Window share_of(const Panels* job, const Operand* A, int part) noexcept nogil:
    cdef Team team = packers(job.given)
    cdef Py_ssize_t left = min(cut(0, count_strips(A.columns), team, part) * STRIP, A.columns)
    cdef Py_ssize_t end = min(cut(0, count_strips(A.columns), team, part + 1) * STRIP, A.columns)
    return Window(job.top, job.height, left, end - left)


cdef void pack_share(
    const Panels* job, const Operand* A, Panel panel, Table sums, int part
) noexcept nogil:
    cdef Window window = share_of(job, A, part)
    if window.width:
        pack(A, window, from_strip(panel, window.left // STRIP), from_column(sums, window.left))


cdef void pack_strips(void* shared, int part, int hand) noexcept nogil:
    cdef Panels* job = <Panels*>shared
    pack_share(job, &job.given.A, job.a, job.out.left_sums, part)
    pack_share(job, &job.given.B, job.b, job.out.right_sums, part)
    cdef Window later = share_of(job, &job.given.A, part)
    later.top += later.height
    later.height = min(later.height, job.given.stop - later.top)
    job.ahead[hand] = look_ahead(&job.given.A, later)
    spread_over(&job.ahead[hand], job.tiles // job.given.team.hands)


cdef inline Py_ssize_t count_blocks(Py_ssize_t width, Py_ssize_t side) noexcept nogil:
    return (count_strips(width) + side - 1) // side


cdef void multiply_block(void* shared, int part, int hand) noexcept nogil:
    """Blocks of the cross product come first, and the small ones of the Gram matrix last."""
    cdef Panels* job = <Panels*>shared
    cdef Py_ssize_t p = job.given.A.columns, k = job.given.B.columns, side = job.side
    cdef Py_ssize_t across = count_blocks(p, side), row = part // across, column = part % across
    cdef Lookahead ahead = job.ahead[hand]
    cdef bint crossed = row < count_blocks(k, side)
    cdef Table out = job.out.cross if crossed else job.out.gram
    if not crossed:  # By diagonals, from the corner inwards.
        row = column - (across - 1 - (row - count_blocks(k, side)))
    cdef Py_ssize_t top = row * side * STRIP, left = column * side * STRIP
    if out.data and row >= 0:
        multiply(
            from_strip(job.b if crossed else job.a, row * side),
            min(side * STRIP, (k if crossed else p) - top), from_strip(job.a, column * side),
            min(side * STRIP, p - left), job.height, from_column(from_row(out, top), left),
            not crossed and row == column, &ahead,
        )
        job.ahead[hand] = ahead


cdef int sum_shared_panels(Panels* job, Py_ssize_t depth) except -1 nogil:
    cdef const Sums* S = job.given
    cdef Py_ssize_t p = S.A.columns, k = S.B.columns, rows = k + (p if S.out.gram.data else 0)
    cdef double pairs = count_strips(p) * (count_strips(k) + count_strips(rows - k) / 2.0)
    job.side = max(1, min(12, <Py_ssize_t>sqrt(pairs / (8 * S.team.hands))))
    job.out.gram, job.out.cross = S.out.gram, S.out.cross
    cdef Team blocks = Team(
        count_blocks(p, job.side) * (count_blocks(k, job.side) + count_blocks(rows - k, job.side)),
        S.team.hands, NULL,
    )
    clear(job.out.left_sums, 2)
    clear(job.out.right_sums, 2)
    job.top = S.start
    while job.top < S.stop:
        job.height = min(depth, S.stop - job.top)
        share(pack_strips, NULL, job, packers(S))
        share(multiply_block, NULL, job, blocks)
        tell(S.team, (job.top - S.start) * S.team.parts // (S.stop - S.start))
        job.top += depth
    add_results(S, job.out)
    return 0


def add_products(left, right, results, bint by_rows, Py_ssize_t start, Py_ssize_t stop, team):
    """One pass over rows start:stop of A (`left`) and B (`right`), adding to what is not None.

    Of the four `results`, the first gains the upper triangle of AᵀA and the second BᵀA. The others
    have two rows, for the weighted column sums and column sums of squares of A and of B.
    """
    cdef Sums S
    read_sums(&S, left, right, results, start, stop, team)
    cdef Py_ssize_t p = S.A.columns, k = S.B.columns, rows = p if S.out.gram.data else 0
    if max(p, k) > 10_000:
        raise ValueError(f"{max(p, k)} columns are too many for one panel")
    cdef int copies = S.team.hands if by_rows else 1

    # Deep panels repay the update of a large result; shallow ones stay in the nearest cache.
    cdef Py_ssize_t work = rows // 2 + k
    cdef Py_ssize_t deepest = 512 if work > 200 else 256 if work > 80 else 128 if work > 16 else 64
    cdef RowParts job
    cdef Panels* first = &job.first
    job.depth = max(1, min(deepest, stop - start))
    if not by_rows and stop > start:
        job.depth = (stop - start - 1) // ((stop - start - 1) // deepest + 1) + 1
    cdef list keep = []
    first.given, first.tiles = &S, count_tiles(k, p) + count_tiles(rows, p) // 2
    first.ahead = <Lookahead*>scratch(keep, S.team.hands * sizeof(Lookahead), True)
    first.a = new_strips(keep, job.depth, p, copies)
    first.b = new_strips(keep, job.depth, k, copies)
    first.out.left_sums = new_copies(keep, S.out.left_sums, copies, 2, p)
    first.out.right_sums = new_copies(keep, S.out.right_sums, copies, 2, k)
    if S.team.parts > 1 and by_rows:
        first.out.gram = new_copies(keep, S.out.gram, copies, p, p)
        first.out.cross = new_copies(keep, S.out.cross, copies, k, p)
    with nogil:
        if by_rows:
            share(sum_rows, add_rows, &job, S.team)
        else:
            sum_shared_panels(first, job.depth)
