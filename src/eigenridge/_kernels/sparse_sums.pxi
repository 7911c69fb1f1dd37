# Sums over the entries of compressed rows: of columns, of rows, and of products.

cdef void measure(
    const entry* values, const index* columns, const index* starts, Pass* job
) noexcept nogil:
    cdef Py_ssize_t turn, i, s
    cdef double weight, weighted
    cdef double* pair
    for turn in range(job.start, job.stop):
        i = row_at(job, turn)
        weight = job.row_scale[i] * job.row_scale[i] if job.row_scale else 1
        for s in range(starts[i], starts[i + 1]):
            weighted, pair = weight * values[s], job.out.data + 2 * <Py_ssize_t>columns[s]
            pair[0] += weighted
            pair[1] += weighted * values[s]


cdef void measure_rows(
    const entry* values, const index* columns, const index* starts, Pass* job
) noexcept nogil:
    cdef Py_ssize_t turn, i, s
    cdef double weighted, total, squares
    for turn in range(job.start, job.stop):
        i, total, squares = row_at(job, turn), 0, 0
        for s in range(starts[i], starts[i + 1]):
            weighted = values[s] * (job.vectors[columns[s]] if job.vectors else 1)
            total += weighted
            squares += weighted * values[s]
        job.out.data[2 * i] += total
        job.out.data[2 * i + 1] += squares


cdef void cross(
    const entry* values, const index* columns, const index* starts, Pass* job
) noexcept nogil:
    cdef Py_ssize_t i, s, t
    cdef double value
    cdef double* row
    for i in range(job.start, job.stop):
        row = job.out.data + (i - job.first) * job.out.row_step
        for s in range(starts[i], starts[i + 1]):
            value = values[s]
            for t in range(job.other_starts[columns[s]], job.other_starts[columns[s] + 1]):
                row[job.other_columns[t]] += value * job.other_values[t]


cdef void gram(
    const entry* values, const index* columns, const index* starts, Pass* job
) noexcept nogil:
    cdef Py_ssize_t turn, i, s, t, end, middle, column
    cdef double weight, weighted, second, value
    cdef double* row
    cdef double* below
    for turn in range(job.start, job.stop):
        i = row_at(job, turn)
        weight = job.row_scale[i] * job.row_scale[i] if job.row_scale else 1
        s, t, end = starts[i], starts[i + 1], starts[i + 1]
        while job.first and s < t:
            middle = (s + t) // 2
            if columns[middle] < job.first:
                s = middle + 1
            else:
                t = middle
        while s < end and columns[s] < job.last:
            weighted = weight * values[s]
            row = job.out.data + (columns[s] - job.first) * job.out.row_step
            if s + 1 == end or columns[s + 1] >= job.last:
                for t in range(s, end):
                    row[columns[t]] += weighted * values[t]
                break
            # Two rows of the result share each entry that is read.
            row[columns[s]] += weighted * values[s]
            second = weight * values[s + 1]
            below = job.out.data + (columns[s + 1] - job.first) * job.out.row_step
            for t in range(s + 1, end):
                value, column = values[t], columns[t]
                row[column] += weighted * value
                below[column] += second * value
            s += 2
