# Cholesky's factorisation of a matrix that fits in cache, with the factor packed as it is found.

cdef bint eliminate(Table rows, Py_ssize_t height, Py_ssize_t width, Table done) noexcept nogil:
    """Factor a few rows that start on the diagonal, after subtracting `done` and zeroing it."""
    cdef Py_ssize_t r, q, j
    cdef double* row
    cdef double* above
    cdef double factor
    for r in range(height):
        row, above = rows.data + r * rows.row_step, done.data + r * done.row_step
        for j in range(r, width):
            row[j] -= above[j]
        memset(above, 0, 8 * width)
        for q in range(r):
            above = rows.data + q * rows.row_step
            factor = above[r]
            for j in range(r, width):
                row[j] -= factor * above[j]
        if not row[r] > 0:
            return False
        factor = 1 / sqrt(row[r])
        for j in range(r, width):
            row[j] *= factor
    return True


def factor_upper(matrix not None):
    """Replace the upper triangle of A by U, where UᵀU = A; tell whether A is positive definite."""
    cdef Py_ssize_t n = len(matrix), top, height, width, first, i, j
    cdef Table A = table_of(matrix, n, n), rows
    cdef list keep = []
    cdef Py_ssize_t padded = round_up(n, STRIP)
    cdef Table done = Table(<double*>scratch(keep, 8 * STRIP * padded, True), padded)
    # A strip holds only the rows above its own, so each starts where the last one ends.
    cdef real* packed = <real*>scratch(keep, padded * padded // 2 * sizeof(real), False)
    cdef real* strip
    cdef bint definite = True
    with nogil:
        for top from 0 <= top < n by STRIP:
            height, width = min(STRIP, n - top), n - top
            strip = packed + top * (top - STRIP) // 2
            for first from top <= first < n by STRIP:
                for i from 0 <= i < (height if top else 0) by TILE_ROWS:
                    any_tile(
                        strip + i, 1, STRIP, packed + first * (first - STRIP) // 2, STRIP, top,
                        Table(done.data + i * padded + first - top, padded), TILE_ROWS, STRIP,
                    )
            rows = Table(A.data + top * A.row_step + top, A.row_step)
            if not eliminate(rows, height, width, done):
                definite = False
                break
            for first from top + STRIP <= first < n by STRIP:
                strip = packed + first * (first - STRIP) // 2 + top * STRIP
                for i in range(height):
                    for j in range(STRIP):
                        strip[i * STRIP + j] = (
                            A.data[(top + i) * A.row_step + first + j] if first + j < n else 0
                        )
    return definite
