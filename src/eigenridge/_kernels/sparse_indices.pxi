# Loops over the indices of compressed rows alone.

cdef void order_by_length(
    const index* starts, Py_ssize_t n_rows, cnp.uint16_t* order
) noexcept nogil:
    """Sort the rows of each whole chunk by counting."""
    cdef int[2 * SHORT + 1] places
    cdef Py_ssize_t top, i, length
    for top from 0 <= top <= n_rows - CHUNK by CHUNK:
        length = 0
        for i in range(top + 1, top + CHUNK):
            length |= (starts[i + 1] - starts[i]) ^ (starts[i] - starts[i - 1])
        if length == 0:  # as with one-hot data; counting would wait on a single counter
            for i in range(CHUNK):
                order[top + i] = i
            continue
        for length in range(2 * SHORT + 1):
            places[length] = 0
        for i in range(top, top + CHUNK):
            places[min(starts[i + 1] - starts[i] + 1, 2 * SHORT)] += 1
        for length in range(2 * SHORT):
            places[length + 1] += places[length]
        for i in range(top, top + CHUNK):
            length = min(starts[i + 1] - starts[i], 2 * SHORT - 1)
            order[top + places[length]] = i - top
            places[length] += 1


cdef int inspect(
    const index* columns, const index* starts, Py_ssize_t n_rows, Py_ssize_t n_columns,
    Py_ssize_t size,
) noexcept nogil:
    """-1 if an index is out of range, 1 if every row's indices ascend strictly, otherwise 0."""
    cdef Py_ssize_t i, s
    cdef index low = 0, high = 0
    cdef Py_ssize_t descents = 0
    if starts[0] != 0 or starts[n_rows] > size:
        return -1
    for i in range(n_rows):
        high |= starts[i + 1] < starts[i]
    if high or starts[n_rows] <= 1:
        return -1 if high or starts[n_rows] and not 0 <= columns[0] < n_columns else 1
    for i in range(n_rows):  # A descent across the start of a row does not count.
        s = min(max(starts[i], 1), starts[n_rows] - 1)
        descents -= (0 < starts[i]) & (starts[i] < starts[i + 1]) & (columns[s] <= columns[s - 1])
    low = high = columns[0]
    for s in range(1, starts[n_rows]):
        low, high = min(low, columns[s]), max(high, columns[s])
        descents += columns[s] <= columns[s - 1]
    return -1 if low < 0 or high >= n_columns else descents == 0


cdef void mark(const index* columns, Py_ssize_t size, cnp.npy_bool* used) noexcept nogil:
    cdef Py_ssize_t s
    for s in range(size):
        used[columns[s]] = True


cdef void renumber(
    const index* columns, Py_ssize_t size, const cnp.npy_bool* used, Py_ssize_t n_columns,
    index* places, index* out,
) noexcept nogil:
    cdef Py_ssize_t j
    cdef index count = 0
    for j in range(n_columns):
        places[j] = count
        count += used[j]
    for j in range(size):
        out[j] = places[columns[j]]


cdef void find_cuts(
    const index* columns, const index* starts, Py_ssize_t n_rows, const Py_ssize_t[::1] edges,
    index* cuts,
) noexcept nogil:
    cdef Py_ssize_t i, b, s, length, half
    for i in range(n_rows):
        s = cuts[i] = starts[i]
        for b in range(1, edges.shape[0] - 1):
            length = starts[i + 1] - s
            while length:  # Arithmetic, since a branch could not be foreseen.
                half = length // 2
                s += (length - half) * (columns[s + half] < edges[b])
                length = half
            cuts[b * n_rows + i] = s
        cuts[(edges.shape[0] - 1) * n_rows + i] = starts[i + 1]
