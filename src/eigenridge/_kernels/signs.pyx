"""The entry that decides the sign of a singular vector."""

cimport numpy as cnp
from libc.math cimport fabs

from arrays cimport entry, largest_size

import numpy as np

cnp.import_array()

# Entries this close to the largest are tied with it. Solvers differ by less, so agree on signs.
cdef double TIE = 1e-6

cdef enum:
    CHUNK = 512  # columns that stay in cache while the rows take turns


cdef inline void raise_to_sizes(entry* largest, const entry* x, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i
    cdef entry value
    for i in range(size):
        value = x[i] if x[i] > -x[i] else -x[i]
        largest[i] = value if value > largest[i] else largest[i]


def deciding_entries(const entry[:, :] rows):
    """For each row, the position of the first entry whose size ties with the largest."""
    cdef Py_ssize_t k = rows.shape[0], n = rows.shape[1], chunks = (n + CHUNK - 1) // CHUNK, c, i, j
    cdef Py_ssize_t down = rows.strides[0] // rows.itemsize, step = rows.strides[1] // rows.itemsize
    positions = np.zeros(k, np.intp)
    cdef Py_ssize_t[::1] out = positions
    cdef entry[:, ::1] largest = np.zeros((chunks, k), "f8" if entry is double else "f4")
    cdef entry[32] lanes
    cdef double threshold
    with nogil:
        if step == 1 and n >= CHUNK:
            for i in range(k):
                for c in range(chunks):
                    for j in range(32):
                        lanes[j] = 0
                    for j in range(c * CHUNK, min(c * CHUNK + CHUNK, n), 32):
                        raise_to_sizes(lanes, &rows[i, j], min(32, n - j))
                    largest[c, i] = <entry>largest_size(lanes, 32, 1)
        elif down == 1 and k >= 8:
            for j in range(n):
                raise_to_sizes(&largest[j // CHUNK, 0], &rows[0, j], k)
        else:
            for c in range(chunks):
                for i in range(k):
                    j = c * CHUNK
                    largest[c, i] = <entry>largest_size(&rows[i, j], min(CHUNK, n - j), step)
        for i in range(k if n else 0):
            threshold, c = largest_size(&largest[0, i], chunks, k) * (1 - TIE), 0
            while largest[c, i] < threshold:
                c += 1
            for j in range(c * CHUNK, n):
                if fabs(rows[i, j]) >= threshold:
                    out[i] = j
                    break
    return positions
