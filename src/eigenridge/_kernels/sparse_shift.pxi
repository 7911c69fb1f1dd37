# Subtracting a number from every entry of some columns, which fills them in.

cdef struct Shift:
    Py_ssize_t count
    const Py_ssize_t* columns  # ascending
    const double* amounts
    double* values  # of the result


cdef inline double value_at(Storage M, Py_ssize_t s) noexcept nogil:
    return (<float*>M.values)[s] if M.single else (<double*>M.values)[s]


cdef void write_shifted(
    Storage M, Py_ssize_t n_rows, Shift job, index* indices, index* starts
) noexcept nogil:
    """Each row writes at most its own entries and one for each shifted column."""
    cdef Py_ssize_t i, j, end, column, s = 0, size = 0
    starts[0] = 0
    for i in range(n_rows):
        end, j = index_at(M.starts, M.wide, i + 1), 0
        while s < end or j < job.count:
            column = index_at(M.columns, M.wide, s) if s < end else job.columns[j] + 1
            if j == job.count or s < end and column < job.columns[j]:
                job.values[size], s = value_at(M, s), s + 1
            elif column == job.columns[j]:
                job.values[size], s, j = value_at(M, s) - job.amounts[j], s + 1, j + 1
            else:
                job.values[size], column, j = -job.amounts[j], job.columns[j], j + 1
            indices[size], size = <index>column, size + 1
        starts[i + 1] = <index>size
