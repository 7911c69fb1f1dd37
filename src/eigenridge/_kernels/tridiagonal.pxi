# The leading eigenpairs of a symmetric tridiagonal matrix of size about one, a batch at a time.

cdef enum:
    BATCH = 16  # recurrences that advance together, so that their divisions overlap

cdef double NEGLIGIBLE = 1e-100  # Squares of anything larger do not underflow.
cdef double LEAST_PIVOT = 1e-30


cdef struct Tridiagonal:
    Py_ssize_t order
    double* diagonal
    double* beside  # ends with a zero


cdef inline double dot(const double* x, const double* y, Py_ssize_t size) noexcept nogil:
    cdef vdouble[4] sums = [ZERO, ZERO, ZERO, ZERO]
    cdef double rest = 0
    cdef Py_ssize_t j = 0
    cdef int chain
    while j + 4 * DOUBLES <= size:
        for chain in range(4):
            sums[chain] += (<vdouble*>(x + j))[chain] * (<vdouble*>(y + j))[chain]
        j += 4 * DOUBLES
    while j + DOUBLES <= size:
        sums[0] += (<vdouble*>(x + j))[0] * (<vdouble*>(y + j))[0]
        j += DOUBLES
    while j < size:
        rest += x[j] * y[j]
        j += 1
    return total_of((sums[0] + sums[1]) + (sums[2] + sums[3])) + rest


cdef inline void add_multiple(
    double* x, double factor, const double* y, Py_ssize_t size
) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(size):
        x[j] += factor * y[j]


cdef inline void rescale(double* x, double factor, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(size):
        x[j] *= factor


cdef double remove_part(double* x, const double* unit, Py_ssize_t size) noexcept nogil:
    cdef double part = dot(x, unit, size)
    add_multiple(x, -part, unit, size)
    return part


cdef void bisect(
    Tridiagonal T, double bound, Py_ssize_t first, int count, double* values
) noexcept nogil:
    """The values that rank first:first + count from the top. Spare lanes cut the brackets finer."""
    cdef double[BATCH] low, points
    cdef vdouble[BATCH] pivots
    cdef vbits[BATCH] negatives
    cdef double width = 2 * bound, square, entry
    cdef int lanes = BATCH // count, lane, v, below
    cdef Py_ssize_t i
    for v in range(count):
        low[v] = -bound
    while width > DBL_EPSILON * bound / 2:
        width /= lanes + 1
        for lane in range(BATCH):
            points[lane] = low[min(lane // lanes, count - 1)] + width * (lane % lanes + 1)
        for v in range(BATCH // DOUBLES):
            pivots[v], negatives[v] = ZERO + 1, bits_of(ZERO)
        square = 0
        for i in range(T.order):
            entry = T.diagonal[i]
            for v in range(BATCH // DOUBLES):
                # A zero pivot gives an infinite one, and the right count.
                pivots[v] = (entry - (<vdouble*>points)[v]) - splat(square) / pivots[v]
                negatives[v] += bits_of(pivots[v]) >> 63
            square = max(T.beside[i] * T.beside[i], NEGLIGIBLE)
        for v in range(count):
            below = 0
            for lane in range(v * lanes, (v + 1) * lanes):
                i = bits_lane_of(negatives[lane // DOUBLES], lane % DOUBLES)
                below += T.order - i > first + v
            if below:
                low[v] = points[v * lanes + below - 1]
    for v in range(count):
        values[v] = low[v] + width / 2


cdef inline double safe(double pivot) noexcept nogil:
    return pivot + copysign(LEAST_PIVOT, pivot)


cdef void twist(
    Tridiagonal T, const double* values, int count, double* vectors, double* work
) noexcept nogil:
    """For each value, solve (T - value) z = gap e_r at the r where that gap is least."""
    cdef Py_ssize_t n = T.order, i, r
    cdef double* down = work  # the multipliers of the factorisations from either end
    cdef double* up = work + n * BATCH
    cdef double* gaps = work + 2 * n * BATCH
    cdef double[BATCH] points, pivots
    cdef double entry, link, z
    cdef double* out
    cdef int lane
    for lane in range(BATCH):
        points[lane] = values[min(lane, count - 1)]
        pivots[lane] = T.diagonal[0] - points[lane]
    for i in range(n):
        entry, link = T.diagonal[min(i + 1, n - 1)], T.beside[i]
        for lane in range(BATCH):
            gaps[i * BATCH + lane], z = pivots[lane], link / safe(pivots[lane])
            down[i * BATCH + lane], pivots[lane] = z, (entry - points[lane]) - link * z
    for i in range(n - 1, -1, -1):
        entry, link = T.diagonal[i], T.beside[i]
        for lane in range(BATCH):
            z = link / safe(pivots[lane])
            up[i * BATCH + lane], pivots[lane] = z, (entry - points[lane]) - link * z
            gaps[i * BATCH + lane] -= link * z
    for lane in range(count):
        out, r, z = vectors + lane * n, 0, INFINITY
        for i in range(n):
            if fabs(gaps[i * BATCH + lane]) < z:
                r, z = i, fabs(gaps[i * BATCH + lane])
        out[r] = z = 1
        for i in range(r - 1, -1, -1):
            out[i] = z = -down[i * BATCH + lane] * z if fabs(z) > NEGLIGIBLE else 0
        z = 1
        for i in range(r, n - 1):
            out[i + 1] = z = -up[i * BATCH + lane] * z if fabs(z) > NEGLIGIBLE else 0
        rescale(out, 1 / sqrt(dot(out, out, n)), n)


cdef double refine_value(Tridiagonal T, const double* z, double* value, double* r) noexcept nogil:
    """Move `value` to the Rayleigh quotient of the unit vector z; return the residual's norm."""
    cdef Py_ssize_t n = T.order, i
    cdef double shift = value[0]
    for i in range(n):
        r[i] = (T.diagonal[i] - shift) * z[i]
    for i in range(n - 1):
        r[i] += T.beside[i] * z[i + 1]
    for i in range(n - 1):
        r[i + 1] += T.beside[i] * z[i]
    value[0] += remove_part(r, z, n)
    return sqrt(dot(r, r, n))


cdef struct Batches:
    Tridiagonal T
    double bound
    Py_ssize_t count
    double* values
    double* vectors
    Table work  # a row for each hand


cdef void solve_batch(void* shared, int part, int hand) noexcept nogil:
    cdef Batches* job = <Batches*>shared
    cdef Py_ssize_t first = part * BATCH, count = min(BATCH, job.count - first)
    bisect(job.T, job.bound, first, count, job.values + first)
    twist(
        job.T, job.values + first, count, job.vectors + first * job.T.order,
        table_for(job.work, hand, 1).data,
    )


cdef bint solve_tridiagonal(
    Tridiagonal T, Py_ssize_t count, double* values, double* vectors, Table work, Team team
) except -1 nogil:
    """False if values are too close for their vectors to be found separately."""
    cdef Py_ssize_t n = T.order, i, j
    cdef double bound = LEAST_PIVOT, left, residual
    cdef double* z
    for i in range(n):
        left = fabs(T.beside[i - 1]) if i else 0
        bound = max(bound, 1.001 * (fabs(T.diagonal[i]) + fabs(T.beside[i]) + left))
    cdef Batches job = Batches(T, bound, count, values, vectors, work)
    share(solve_batch, NULL, &job, Team((count + BATCH - 1) // BATCH, team.hands, NULL))
    for i in range(count):
        z = vectors + i * n
        if i and values[i - 1] - values[i] < 64 * DBL_EPSILON * bound:
            return False
        # What a vector holds of another goes with the rounding errors over their gap.
        for j in range(i):
            if values[j] - values[i] < bound / 64:
                remove_part(z, vectors + j * n, n)
        left = dot(z, z, n)
        rescale(z, 1 / sqrt(left), n)
        residual = refine_value(T, z, values + i, work.data)
        if not (left > 0.5 and residual < 32 * DBL_EPSILON * bound):
            return False
    return True


cdef void solve_definite(
    Tridiagonal T, double shift, const double* b, double* x, double* multipliers
) noexcept nogil:
    """Solve (T + shift I) x = b, which needs no pivoting if that is definite."""
    cdef Py_ssize_t i
    cdef double pivot = T.diagonal[0] + shift, left = b[0]
    for i in range(T.order):
        x[i], multipliers[i] = left / pivot, T.beside[i] / pivot
        if i + 1 < T.order:
            pivot = T.diagonal[i + 1] + shift - multipliers[i] * T.beside[i]
            left = b[i + 1] - multipliers[i] * left
    for i in range(T.order - 2, -1, -1):
        x[i] -= multipliers[i] * x[i + 1]
