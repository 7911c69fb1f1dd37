# Sharing a sparse pass among the crew: by rows, or by bands of the result.

cdef struct Targets:  # that are not contiguous float64
    const char* data
    Py_ssize_t down
    Py_ssize_t across
    bint single


cdef struct RowParts:
    Pass whole
    Team team
    Py_ssize_t size  # of `out`, if all rows add to it
    Table sums  # for each hand: room for that, or nothing
    Table shift_sums
    Targets targets
    Table copies  # for each hand, of some rows of `targets`
    Py_ssize_t height


cdef inline Py_ssize_t work_before(Storage M, Py_ssize_t row) noexcept nogil:
    return index_at(M.starts, M.wide, row) + 4 * row  # A row costs as much as a few entries.


cdef Py_ssize_t first_row(const RowParts* job, int part) noexcept nogil:
    cdef Storage M = job.whole.M
    cdef Py_ssize_t low = job.whole.start, high = job.whole.stop, middle
    cdef Py_ssize_t goal = cut(work_before(M, low), work_before(M, high), job.team, part)
    while low < high:
        middle = (low + high) // 2
        if work_before(M, middle) < goal:
            low = middle + 1
        else:
            high = middle
    return low


cdef void copy_targets(Targets T, const Pass* job, double* out) noexcept nogil:
    cdef Py_ssize_t i, j, k = job.width
    cdef const char* at
    for j in range(k):
        for i in range(job.stop - job.start):
            at = T.data + (job.start + i) * T.down + j * T.across
            out[i * k + j] = (<float*>at)[0] if T.single else (<double*>at)[0]


cdef void pass_part(void* shared, int part, int hand) noexcept nogil:
    cdef RowParts* job = <RowParts*>shared
    cdef Pass own = job.whole
    cdef Py_ssize_t stop = first_row(job, part + 1)
    own.start, own.stop = first_row(job, part), stop
    if part:  # The first part is combined before the others, so it needs no copy.
        own.shift_sums = table_for(job.shift_sums, hand, 1).data
        clear(table_for(job.shift_sums, hand, 1), 1)
    if part and job.size:
        own.out.data = table_for(job.sums, hand, 1).data
        memset(own.out.data, 0, 8 * job.size)
    while own.start < stop:
        if job.targets.data:
            own.stop = min(own.start + job.height, stop)
            copy_targets(job.targets, &own, table_for(job.copies, hand, 1).data)
            own.targets, own.first_target = table_for(job.copies, hand, 1).data, own.start
        run_pass(own)
        own.start = own.stop


cdef void add_part(void* shared, int part, int hand) noexcept nogil:
    cdef RowParts* job = <RowParts*>shared
    cdef Pass* whole = &job.whole
    if part:
        add_table(whole.out, table_for(job.sums, hand, 1), 1, job.size)
        add_table(Table(whole.shift_sums, 0), table_for(job.shift_sums, hand, 1), 1, whole.width)


cdef int share_rows(Pass whole, Py_ssize_t size, cnp.ndarray targets, team) except -1:
    cdef RowParts job
    cdef list keep = []
    job.whole, job.team, job.size, job.targets.data = whole, team_of(team), size, NULL
    if job.team.parts > 1:
        job.sums = hand_tables(keep, job.team.hands, 1, size)
        job.shift_sums = hand_tables(keep, job.team.hands, 1, whole.width)
    if targets is not None:
        job.targets.single = floating_kind(targets, 2) == cnp.NPY_FLOAT
        if job.targets.single or not cnp.PyArray_IS_C_CONTIGUOUS(targets):
            job.targets.data = <char*>cnp.PyArray_DATA(targets)
            job.targets.down, job.targets.across = targets.strides[0], targets.strides[1]
            job.height = max(32, 2048 // max(whole.width, 1))
            job.copies = hand_tables(keep, job.team.hands, 1, job.height * whole.width)
        else:
            job.whole.targets = <double*>cnp.PyArray_DATA(targets)
    with nogil:
        share(pass_part, add_part, &job, job.team)
    return 0


cdef void band_part(void* shared, int part, int hand) noexcept nogil:
    cdef RowParts* job = <RowParts*>shared
    cdef Pass own = job.whole
    # The bands of a triangle hold equal areas.
    own.first = <Py_ssize_t>(own.last * (1 - sqrt(1 - part / <double>job.team.parts)))
    own.last = <Py_ssize_t>(own.last * (1 - sqrt(1 - (part + 1) / <double>job.team.parts)))
    own.out = from_row(own.out, own.first)
    run_pass(own)


cdef int share_bands(Pass whole, team) except -1:
    cdef RowParts job
    job.whole, job.team = whole, team_of(team)
    with nogil:
        share(band_part, NULL, &job, job.team)
    return 0
