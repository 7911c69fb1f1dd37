# Sums and updates of a float64 matrix in any layout, with a number for each column.

cimport numpy as cnp

from arrays cimport strided_dot

cdef enum:
    CHUNK = 128  # rows that stay in cache while their columns take turns


cdef struct Strided:
    double* data
    Py_ssize_t down
    Py_ssize_t across


cdef inline Strided strided(cnp.ndarray array, Py_ssize_t n, Py_ssize_t k) except *:
    if array is None or not (
        cnp.PyArray_TYPE(array) == cnp.NPY_DOUBLE and cnp.PyArray_ISBEHAVED_RO(array)
        and array.ndim == 2 and array.shape[0] == n and array.shape[1] == k
    ):
        raise ValueError(f"expected a {n} x {k} float64 array")
    return Strided(<double*>cnp.PyArray_DATA(array), array.strides[0] // 8, array.strides[1] // 8)


cdef inline Strided writable(cnp.ndarray array, Py_ssize_t n, Py_ssize_t k) except *:
    cdef Strided checked = strided(array, n, k)
    if not cnp.PyArray_ISWRITEABLE(array):
        raise ValueError("the target is read-only")
    return checked


cdef inline void add_dots(
    Strided A, Strided B, Py_ssize_t n, Py_ssize_t k, double* out
) noexcept nogil:
    cdef Py_ssize_t top, i, j
    if k >= 8 and A.across == B.across == 1:
        for i in range(n):
            for j in range(k):
                out[j] += A.data[i * A.down + j] * B.data[i * B.down + j]
        return
    for top from 0 <= top < n by CHUNK:
        for j in range(k):
            if A.down == B.down == 1:
                out[j] += strided_dot(
                    A.data + top + j * A.across, 1, B.data + top + j * B.across, 1,
                    min(CHUNK, n - top),
                )
            else:
                out[j] += strided_dot(
                    A.data + top * A.down + j * A.across, A.down,
                    B.data + top * B.down + j * B.across, B.down, min(CHUNK, n - top),
                )


cdef inline void combine_columns(
    Strided A, const double* keep, Strided B, const double* add, Py_ssize_t n, Py_ssize_t k
) noexcept nogil:
    """Set A = A * keep + B * add; NULL is ones."""
    cdef Py_ssize_t top, i, j, height = n if A.down == B.down == 1 else CHUNK
    cdef double* x
    cdef const double* y
    cdef double first, second
    if k >= 8 and A.across == B.across == 1:
        for i in range(n):
            x, y = A.data + i * A.down, B.data + i * B.down
            for j in range(k):
                x[j] = x[j] * (keep[j] if keep else 1) + y[j] * (add[j] if add else 1)
        return
    for top from 0 <= top < n by height:
        for j in range(k):
            x, y = A.data + j * A.across, B.data + j * B.across
            first, second = keep[j] if keep else 1, add[j] if add else 1
            if A.down == B.down == 1:
                for i in range(n):
                    x[i] = x[i] * first + y[i] * second
            else:
                for i in range(top, min(top + CHUNK, n)):
                    x[i * A.down] = x[i * A.down] * first + y[i * B.down] * second
