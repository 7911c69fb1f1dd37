# Products of compressed rows with dense vectors, there and back in one read.

cdef inline double* before(const double* data, Py_ssize_t count) noexcept nogil:
    """A base for an array of which only the entries from `count` on exist."""
    return <double*>(<size_t>data - 8 * count)


cdef inline bint is_brief(const index* starts, const Pass* job) noexcept nogil:
    """Whether short rows go there and back with nothing stored, which has a leaner loop."""
    return job.vectors and job.out.data and not (job.image or job.targets) and (
        starts[job.stop] - starts[job.start] < 8 * (job.stop - job.start)
    )


cdef inline void fetch_row(
    const entry* values, const index* columns, const index* starts, const Pass* job, Py_ssize_t i
) noexcept nogil:
    """A block of columns has gaps between its rows, which the processor does not foresee."""
    cdef Py_ssize_t s = starts[min(i + 6, job.stop - 1)], line
    for line in range(4):
        prefetch(<char*>(values + s) + 64 * line)
    for line in range(2):
        prefetch(<char*>(columns + s) + 64 * line)


cdef inline void apply_one(
    const entry* values, const index* columns, const index* starts, Pass* job, bint brief
) noexcept nogil:
    cdef bint forward = brief or job.vectors, backward = brief or job.out.data
    cdef const double* vector = before(job.vectors, job.first)
    cdef double* back = before(job.out.data, job.first)
    cdef double[4] sums
    cdef double sent, scale, shift, level = job.vector_shift[0], shift_sum = 0
    cdef Py_ssize_t turn, i, s, end, ahead = 256 if job.to_ends == 1 else 32
    cdef int lane
    cdef const double* row_scale = job.row_scale
    cdef const double* row_shift = job.row_shift
    cdef const double* targets = job.targets
    cdef double* image = job.image
    cdef const index* ends = starts + job.to_ends
    for turn in range(job.start, job.stop):
        i = row_at(job, turn)
        sums = [0, 0, 0, 0]
        s, end = starts[i], ends[i]
        if not brief and job.to_ends > 1:
            fetch_row(values, columns, starts, job, i)
        if forward:
            while not brief and s + 4 <= end:
                prefetch(values + s + ahead)
                prefetch(columns + s + ahead)
                for lane in range(4):
                    sums[lane] += values[s + lane] * vector[columns[s + lane]]
                s += 4
            while s < end:
                sums[0] += values[s] * vector[columns[s]]
                s += 1
        scale, shift = row_scale[i] if row_scale else 1, row_shift[i] if row_shift else 1
        sent = sums[0] if brief else (sums[0] + sums[1]) + (sums[2] + sums[3])
        sent = (sent - shift * level) * scale
        if not brief and image:
            image[i] = sent
        if not brief and targets:
            sent -= targets[i - job.first_target]
        sent *= scale if forward else -scale
        shift_sum += shift * sent
        if backward:
            s = starts[i]
            while not brief and s + 4 <= end:
                prefetch(values + s + ahead)
                prefetch(columns + s + ahead)
                for lane in range(4):
                    back[columns[s + lane]] += sent * values[s + lane]
                s += 4
            while s < end:
                back[columns[s]] += sent * values[s]
                s += 1
    job.shift_sums[0] += shift_sum


cdef inline void apply_group(
    const entry* values, const index* columns, const index* starts, Pass* job, Py_ssize_t first,
    int count, bint brief,
) noexcept nogil:
    """As `apply_one`, for `count` (a constant) SIMD vectors of columns from column `first`."""
    cdef Py_ssize_t step = round_up(job.width, DOUBLES) if count > 1 or first else DOUBLES
    cdef Py_ssize_t width = min(count * DOUBLES, job.width - first), turn, i, j, s, end, at
    cdef bint forward = brief or job.vectors, backward = brief or job.out.data
    cdef const double* vectors = before(job.vectors, job.first * step - first)
    cdef double* back = before(job.out.data, job.first * step - first)
    cdef const double* targets = before(job.targets, job.first_target * job.width)
    cdef vdouble[6] sums, spilled, levels, shift_sums
    cdef vdouble* row
    cdef const index* ends = starts + job.to_ends
    cdef double value, scale, shift
    cdef int v, chains = 1 if brief else 4 if count == 1 else 2 if count <= 3 else 1, chain
    for v in range(count):
        levels[v] = shift_sums[v] = ZERO
    for j in range(width):
        (<double*>levels)[j] = job.vector_shift[first + j]
    for turn in range(job.start, job.stop):
        i = row_at(job, turn)
        scale = job.row_scale[i] if job.row_scale else 1
        shift = job.row_shift[i] if job.row_shift else 1
        s, end = starts[i], ends[i]
        if not brief and job.to_ends > 1:
            fetch_row(values, columns, starts, job, i)
        for v in range(count * chains):
            sums[v] = -shift * levels[v] if v < count else ZERO
        while forward and s + chains <= end:
            for chain in range(chains):
                value, row = values[s + chain], <vdouble*>(vectors + columns[s + chain] * step)
                for v in range(count):
                    sums[chain * count + v] += value * row[v]
            s += chains
        while forward and chains > 1 and s < end:
            value, row = values[s], <vdouble*>(vectors + columns[s] * step)
            for v in range(count):
                sums[v] += value * row[v]
            s += 1
        for v in range(count, count * chains):
            sums[v % count] += sums[v]
        for v in range(count):
            sums[v] *= scale
        at = i * job.width + first
        if not brief and width == count * DOUBLES:
            for v in range(count):
                if job.image:
                    (<vdouble*>(job.image + at))[v] = sums[v]
                if job.targets:
                    sums[v] -= (<vdouble*>(targets + at))[v]
        elif not brief and (job.image or job.targets):
            for v in range(count):
                spilled[v] = sums[v]
            for j in range(width if job.image else 0):
                job.image[at + j] = (<double*>spilled)[j]
            for j in range(width if job.targets else 0):
                (<double*>spilled)[j] -= targets[at + j]
            for v in range(count if job.targets else 0):
                sums[v] = spilled[v]
        for v in range(count):
            sums[v] *= scale if forward else -scale
            shift_sums[v] += shift * sums[v]
        for s in range(starts[i], end if backward else 0):
            value, row = values[s], <vdouble*>(back + columns[s] * step)
            for v in range(count):
                row[v] += value * sums[v]
    for v in range(count):
        spilled[v] = shift_sums[v]
    for j in range(width):
        job.shift_sums[first + j] += (<double*>spilled)[j]


cdef void apply_many(
    const entry* values, const index* columns, const index* starts, Pass* job
) noexcept nogil:
    cdef Py_ssize_t first = 0, count
    while first < job.width:
        count = (job.width - first + DOUBLES - 1) // DOUBLES
        count = count if count <= 6 else 4
        if count == 1 and is_brief(starts, job):
            apply_group(values, columns, starts, job, first, 1, True)
        elif count == 1:
            apply_group(values, columns, starts, job, first, 1, False)
        elif count == 2:
            apply_group(values, columns, starts, job, first, 2, False)
        elif count == 3:
            apply_group(values, columns, starts, job, first, 3, False)
        elif count == 4:
            apply_group(values, columns, starts, job, first, 4, False)
        elif count == 5:
            apply_group(values, columns, starts, job, first, 5, False)
        else:
            apply_group(values, columns, starts, job, first, 6, False)
        first += count * DOUBLES
