# Solving with a Cholesky factor for many right sides, a strip of them at a time.
#
# Tiles can only add, so the rows of a strip that have been solved for are kept negated.

cdef enum:
    PANEL = 48  # rows of the factor that are read side by side: whole tiles at every SIMD level


cdef struct Substitution:
    Table U
    Operand B  # times `inverse_norms`
    const double* inverse_norms
    Table strips  # one for each hand
    Table out


cdef inline void finish_row(
    vdouble* X, Py_ssize_t row, const double* pivot, Py_ssize_t step, int toward, Py_ssize_t count
) noexcept nogil:
    """Take in the `count` rows on one side, whose factors lie `step` apart from the pivot on."""
    cdef double factor = -1 / pivot[0]
    cdef vdouble total
    cdef Py_ssize_t q, j
    for j in range(ACROSS):
        total = X[row * ACROSS + j]
        for q in range(1, count + 1):
            total += pivot[q * step] * X[(row + q * toward) * ACROSS + j]
        X[row * ACROSS + j] = total * factor


cdef void substitute_strip(void* shared, int part, int hand) noexcept nogil:
    cdef Substitution* job = <Substitution*>shared
    cdef Py_ssize_t n = job.B.rows, first = part * STRIP, width = min(STRIP, job.B.columns - first)
    cdef Py_ssize_t step = job.U.row_step, lanes = round_up(width, LANES), top, i, j, height
    cdef const double* U = job.U.data
    cdef double* X = table_for(job.strips, hand, 1).data
    memset(X, 0, 8 * n * STRIP * (lanes < STRIP))
    pack(&job.B, Window(0, n, first, width), Panel(<real*>X, STRIP, 1, STRIP), NO_SUMS)
    for top from 0 <= top < n by PANEL:
        for i from top <= i < n by TILE_ROWS:
            height = min(TILE_ROWS, n - i)
            any_tile(
                <real*>(U + top * step + i), 1, step, <real*>(X + top * STRIP), STRIP,
                min(i - top, PANEL), Table(X + i * STRIP, STRIP), height, lanes,
            )
            for j in range(i, i + height if i < top + PANEL else i):
                finish_row(<vdouble*>X, j, U + j * step + j, -step, -1, j - i)
    i = (n - 1) // TILE_ROWS * TILE_ROWS
    while i >= 0:
        top = min(i + TILE_ROWS, n)
        for j in range(i * STRIP, top * STRIP):
            X[j] = -X[j]
        any_tile(
            <real*>(U + i * step + top), step, 1, <real*>(X + top * STRIP), STRIP, n - top,
            Table(X + i * STRIP, STRIP), top - i, lanes,
        )
        for j in range(top - 1, i - 1, -1):
            finish_row(<vdouble*>X, j, U + j * step + j, 1, 1, top - 1 - j)
        i -= TILE_ROWS
    for i in range(n):
        for j in range(width):
            from_row(job.out, i).data[first + j] = -X[i * STRIP + j] * job.inverse_norms[i]


def solve_factored(upper not None, inverse_norms not None, right_sides not None, team):
    """D (UᵀU)⁻¹ D times the right sides, where D is diag(inverse_norms)."""
    cdef Substitution job
    if sizeof(real) != 8:
        raise ValueError("the factor is read in place, so needs the float64 kernels")
    read_operand(&job.B, (right_sides, None, None, inverse_norms, None, False))
    cdef Py_ssize_t n = job.B.rows, k = job.B.columns
    cdef Team strips = team_of(team)
    cdef list keep = []
    out = np.empty((n, k))
    job.U, job.inverse_norms = Table(doubles_of(upper, n * n), n), job.B.row_scale.data
    job.strips, job.out = hand_tables(keep, strips.hands, 1, n * STRIP), table_of(out, n, k)
    strips.parts, strips.tell = count_strips(k) * (n > 0), NULL
    with nogil:
        share(substitute_strip, NULL, &job, strips)
    return out
