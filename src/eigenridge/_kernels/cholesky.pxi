# Cholesky's factorisation of a matrix that fits in cache, with the factor packed as it is found.

cdef struct Factoring:
    Table A
    Py_ssize_t order
    real* packed  # A strip holds only the rows above its own, so each starts where the last ends.
    Py_ssize_t top  # of the rows that are being factored
    double[STRIP][STRIP] pivots  # their diagonal block, with its own diagonal inverted
    Team team


cdef inline real* strip_at(const Factoring* job, Py_ssize_t first) noexcept nogil:
    return job.packed + first * (first - STRIP) // 2


cdef void read_block(const Factoring* job, Py_ssize_t first, double* block) noexcept nogil:
    """The block of the current rows from column `first`, less what the rows above explain."""
    cdef Py_ssize_t height = min(STRIP, job.order - job.top), width = min(STRIP, job.order - first)
    cdef Py_ssize_t i, j
    cdef const double* row
    memset(block, 0, 8 * STRIP * STRIP)
    for i from 0 <= i < (height if job.top else 0) by TILE_ROWS:
        any_tile(
            strip_at(job, job.top) + i, 1, STRIP, strip_at(job, first), STRIP, job.top,
            Table(block + i * STRIP, STRIP), TILE_ROWS, STRIP,
        )
    for i in range(height):
        row = from_row(job.A, job.top + i).data + first
        for j in range(i if first == job.top else 0, width):
            block[i * STRIP + j] = row[j] - block[i * STRIP + j]


cdef bint factor_diagonal(Factoring* job) noexcept nogil:
    cdef Py_ssize_t height = min(STRIP, job.order - job.top), r, q, j
    cdef double factor
    read_block(job, job.top, &job.pivots[0][0])
    for r in range(height):
        for q in range(r):
            for j in range(r, height):
                job.pivots[r][j] -= job.pivots[q][r] * job.pivots[q][j]
        if not job.pivots[r][r] > 0:
            return False
        factor = 1 / sqrt(job.pivots[r][r])
        for j in range(r, height):
            job.pivots[r][j] *= factor
            from_row(job.A, job.top + r).data[job.top + j] = job.pivots[r][j]
        job.pivots[r][r] = factor
    return True


cdef void factor_beside(void* shared, int part, int hand) noexcept nogil:
    """A part keeps to the same strips in every step, so that they stay in its cache."""
    cdef Factoring* job = <Factoring*>shared
    cdef vdouble[STRIP][ACROSS] block
    cdef vdouble[ACROSS] row
    cdef Py_ssize_t parts = job.team.parts, first, r, q, j
    cdef real* strip
    cdef double* out
    first = job.top + STRIP * (1 + (part + (parts - 1) * (job.top // STRIP + 1)) % parts)
    while first < job.order:
        read_block(job, first, <double*>block)
        strip = strip_at(job, first) + job.top * STRIP
        for r in range(STRIP):
            for j in range(ACROSS):
                row[j] = block[r][j]
            for q in range(r):
                for j in range(ACROSS):
                    row[j] -= job.pivots[q][r] * block[q][j]
            for j in range(ACROSS):
                block[r][j] = row[j] * job.pivots[r][r]
                (<vpacked*>(strip + r * STRIP))[j] = narrow(block[r][j])
            out = from_row(job.A, job.top + r).data + first
            if first + STRIP <= job.order:
                memcpy(out, block[r], 8 * STRIP)
            else:
                memcpy(out, block[r], 8 * (job.order - first))
        first += parts * STRIP


def factor_upper(matrix not None, team):
    """Replace the upper triangle of A by U, where UᵀU = A; tell whether A is positive definite."""
    cdef Factoring job
    job.order, job.top, job.team = len(matrix), 0, team_of(team)
    job.A, job.team.parts = table_of(matrix, job.order, job.order), job.team.hands
    cdef list keep = []
    cdef Py_ssize_t padded = round_up(job.order, STRIP)
    job.packed = <real*>scratch(keep, padded * padded // 2 * sizeof(real), False)
    with nogil:
        while job.top < job.order and factor_diagonal(&job):
            share(factor_beside, NULL, &job, job.team)
            job.top += STRIP
    return job.top >= job.order
