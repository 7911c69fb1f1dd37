# Householder's reduction of a symmetric matrix to a tridiagonal one, and the way back.

cdef enum:
    STRIP = 3 * DOUBLES  # vectors that are reflected together
    TURN = 16  # rows that a part takes in a row


cdef inline vdouble* row_of(Table A, Py_ssize_t i) noexcept nogil:
    return <vdouble*>(A.data + i * A.row_step)


cdef inline void update_rows(
    Table A, Py_ssize_t top, const double* u, const double* w, const double* v, double* image,
    int count,
) noexcept nogil:
    """Subtract u wᵀ + w uᵀ from `count` (a constant) rows, and add their part of A v to `image`.

    Only the upper triangle is kept, and whole blocks of DOUBLES on the diagonal.
    """
    cdef vdouble[2] us, ws, vs, sums
    cdef vdouble entries, mirrored, uj, wj, vj
    cdef Py_ssize_t j, first = top // DOUBLES
    cdef int r
    uj, wj, vj = (<vdouble*>u)[first], (<vdouble*>w)[first], (<vdouble*>v)[first]
    for r in range(count):
        us[r], ws[r], vs[r] = splat(u[top + r]), splat(w[top + r]), splat(v[top + r])
        entries = row_of(A, top + r)[first] - (us[r] * wj + ws[r] * uj)
        row_of(A, top + r)[first], sums[r] = entries, entries * vj
    for j in range(first + 1, A.row_step // DOUBLES):
        uj, wj, vj = (<vdouble*>u)[j], (<vdouble*>w)[j], (<vdouble*>v)[j]
        mirrored = (<vdouble*>image)[j]
        for r in range(count):
            entries = row_of(A, top + r)[j] - us[r] * wj - ws[r] * uj
            row_of(A, top + r)[j] = entries
            sums[r] += entries * vj
            mirrored += entries * vs[r]
        (<vdouble*>image)[j] = mirrored
    for r in range(count):
        image[top + r] += total_of(sums[r])


cdef struct Step:
    Table A
    Py_ssize_t order
    Py_ssize_t k
    const double* u
    const double* w
    double* image  # of the first part
    Table images  # of the others
    Team team


cdef void update_part(void* shared, int part, int hand) noexcept nogil:
    """A part keeps to the same blocks of rows in every step, so that they stay in its cache."""
    cdef Step* job = <Step*>shared
    cdef Table A = job.A
    cdef Py_ssize_t n = job.order, k = job.k, parts = job.team.parts, top, i, end
    cdef const double* v = from_row(A, k).data
    cdef double* image = table_for(job.images, part, 1).data if part else job.image
    for i in range(k // DOUBLES * DOUBLES, A.row_step):
        image[i] = 0
    top = (k // (TURN * parts) * parts + part) * TURN
    while top < n:
        i, end = max(top, k + 1), min(top + TURN, n)
        if i % 2 and i < end:
            update_rows(A, i, job.u, job.w, v, image, 1)
            i += 1
        while i + 2 <= end:
            update_rows(A, i, job.u, job.w, v, image, 2)
            i += 2
        if i < end:
            update_rows(A, i, job.u, job.w, v, image, 1)
        top += TURN * parts


cdef int tridiagonalise(
    Table A, Tridiagonal T, double* w, double* image, Table images, Team team
) except -1 nogil:
    """Row k of A becomes v_k, where the k-th reflector is I - v_k v_kᵀ. `w` starts as zeros.

    Each reflector's update of the matrix shares a pass with the next one's product.
    """
    cdef Py_ssize_t n = T.order, j, k
    cdef double tail, norm
    cdef double* v
    cdef double* u = w
    cdef Step step
    for k in range(n):
        v = A.data + k * A.row_step
        add_multiple(v + k, -u[k], w + k, n - k)
        add_multiple(v + k, -w[k], u + k, n - k)
        T.diagonal[k], T.beside[k] = v[k], v[k + 1] if k + 1 < n else 0
        tail = dot(v + k + 2, v + k + 2, n - k - 2)
        for j in range(k // DOUBLES * DOUBLES, k + 1 if tail > NEGLIGIBLE * NEGLIGIBLE else n):
            v[j] = 0
        if tail > NEGLIGIBLE * NEGLIGIBLE:
            norm = copysign(sqrt(v[k + 1] * v[k + 1] + tail), v[k + 1])
            T.beside[k] = -norm
            v[k + 1] += norm
            rescale(v + k + 1, 1 / sqrt(norm * v[k + 1]), n - k - 1)
        # Each part costs a vector of its own, so there are fewer as the matrix shrinks.
        while team.parts > 1 and n - k < 100 * team.parts * sqrt(team.parts):
            team.parts //= 2
        step = Step(A, n, k, u, w, image, images, team)
        share(update_part, NULL, &step, team)
        for j in range(1, team.parts):
            add_multiple(image + k, 1, table_for(images, j, 1).data + k, n - k)
        add_multiple(image + k, -dot(image + k, v + k, n - k) / 2, v + k, n - k)
        u, w, image = v, image, w
    return 0


cdef inline void reflect(Table A, Py_ssize_t n, vdouble* Z, int count) noexcept nogil:
    """Multiply rows of `count` (a constant) SIMD vectors by all the reflectors, the last first."""
    cdef vdouble[3] pending, sums
    cdef vdouble z
    cdef const double* u
    cdef const double* v
    cdef double ui, vi
    cdef Py_ssize_t i, k
    cdef int c
    for c in range(count):
        sums[c] = ZERO
    for k in range(n - 2, -1, -1):
        u, v = A.data + k * A.row_step, A.data + max(k - 1, 0) * A.row_step
        for c in range(count):
            pending[c], sums[c] = sums[c], v[k] * Z[k * count + c]
        for i in range(k + 1, n):
            ui, vi = u[i], v[i]
            for c in range(count):
                z = Z[i * count + c] - ui * pending[c]
                Z[i * count + c] = z
                sums[c] += vi * z


cdef struct Reflection:
    Table A
    Py_ssize_t order
    Table vectors
    Py_ssize_t count
    Table work  # a row for each hand


cdef void reflect_strip(void* shared, int part, int hand) noexcept nogil:
    cdef Reflection* job = <Reflection*>shared
    cdef Py_ssize_t n = job.order, width = min(STRIP, job.count - part * STRIP), i, c
    cdef Py_ssize_t step = round_up(width, DOUBLES)
    cdef double* vectors = from_row(job.vectors, part * STRIP).data
    cdef double* Z = table_for(job.work, hand, 1).data
    for c in range(step):
        for i in range(n):
            Z[i * step + c] = vectors[c * n + i] if c < width else 0
    if step == DOUBLES:
        reflect(job.A, n, <vdouble*>Z, 1)
    elif step == 2 * DOUBLES:
        reflect(job.A, n, <vdouble*>Z, 2)
    else:
        reflect(job.A, n, <vdouble*>Z, 3)
    for c in range(width):
        for i in range(n):
            vectors[c * n + i] = Z[i * step + c]
