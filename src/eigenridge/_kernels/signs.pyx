"""The entry that decides the sign of a singular vector."""

cimport numpy as cnp
from libc.math cimport fabs

from arrays cimport entry, floating_kind, largest_size, scratch, vector_of
from eigenridge._kernels.crew cimport Team, cut, share, team_of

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


cdef struct Search:
    char* data
    Py_ssize_t count
    Py_ssize_t length
    Py_ssize_t down
    Py_ssize_t step
    bint single
    Team team
    char* largest  # of each chunk of each row
    Py_ssize_t* positions
    char* signs
    char* flipped  # NULL, or contiguous rows


cdef void search_rows(
    const entry* rows, const Search* job, Py_ssize_t first, Py_ssize_t stop
) noexcept nogil:
    cdef Py_ssize_t k = job.count, n = job.length, down = job.down, step = job.step, c, i, j
    cdef Py_ssize_t chunks = (n + CHUNK - 1) // CHUNK
    cdef entry* largest = <entry*>job.largest
    cdef entry[32] lanes
    cdef const entry* row
    cdef entry* out
    cdef entry sign
    cdef double threshold
    cdef bint by_rows = step == 1 and n >= 32
    if not by_rows and down == 1 and stop - first >= 8:
        for j in range(n):
            raise_to_sizes(largest + j // CHUNK * k + first, rows + first + j * step, stop - first)
    elif not by_rows:
        for c in range(chunks):
            for i in range(first, stop):
                row = rows + i * down + c * CHUNK * step
                largest[c * k + i] = <entry>largest_size(row, min(CHUNK, n - c * CHUNK), step)
    for i in range(first, stop):
        row = rows + i * down
        for c in range(chunks if by_rows else 0):
            for j in range(32):
                lanes[j] = 0
            for j in range(c * CHUNK, min(c * CHUNK + CHUNK, n - 31), 32):
                raise_to_sizes(lanes, row + j, 32)
            if c == chunks - 1:
                raise_to_sizes(lanes, row + n - n % 32, n % 32)
            largest[c * k + i] = <entry>largest_size(lanes, 32, 1)
        threshold, c = largest_size(largest + i, chunks, k) * (1 - TIE), 0
        while largest[c * k + i] < threshold:
            c += 1
        for j in range(c * CHUNK, n):
            if fabs(row[j * step]) >= threshold:
                job.positions[i] = j
                break
        sign = (<entry*>job.signs)[i] = -1 if row[job.positions[i] * step] < 0 else 1
        if job.flipped:  # while the row is in cache
            out = <entry*>job.flipped + i * n
            for j in range(n):
                out[j] = row[j] * sign


cdef void search_part(void* shared, int part, int hand) noexcept nogil:
    cdef Search* job = <Search*>shared
    cdef Py_ssize_t first = cut(0, job.count, job.team, part)
    cdef Py_ssize_t stop = cut(0, job.count, job.team, part + 1)
    if job.single:
        search_rows(<float*>job.data, job, first, stop)
    else:
        search_rows(<double*>job.data, job, first, stop)


def deciding_entries(cnp.ndarray rows not None, flipped, team):
    """For each row, the position and sign of the first entry whose size ties with the largest.

    `flipped`, unless it is None, receives contiguous rows times their signs.
    """
    cdef Search job
    cdef int kind = floating_kind(rows, 2)
    if not rows.shape[1] or flipped is not None and rows.strides[1] != rows.itemsize:
        raise ValueError("rows must have entries, and be contiguous to be flipped")
    cdef Py_ssize_t k = rows.shape[0], n = rows.shape[1], size = cnp.PyArray_ITEMSIZE(rows)
    job.data, job.count, job.length = <char*>cnp.PyArray_DATA(rows), k, n
    job.down, job.step, job.single = rows.strides[0] // size, rows.strides[1] // size, size == 4
    positions, signs = np.zeros(k, np.intp), np.empty(k, rows.dtype)
    cdef list keep = []
    job.team, job.largest = team_of(team), <char*>scratch(keep, (n // CHUNK + 1) * k * size, True)
    job.positions = <Py_ssize_t*>vector_of(positions, cnp.NPY_INTP, k)
    job.signs = <char*>vector_of(signs, kind, k)
    job.flipped = <char*>vector_of(flipped, kind, k * n)
    with nogil:
        share(search_part, NULL, &job, job.team)
    return positions, signs
