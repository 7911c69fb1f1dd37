# Z Zᵀ times vectors, a block of columns at a time: back, and then there while it is in cache.

cdef struct Outer:
    Pass each
    const Py_ssize_t* edges
    const double* column_shift
    const double* column_scale
    bint shifted
    double* out
    # Each hand has its own of the rest.
    Table middles  # the block's rows of Zᵀ vectors
    Table images
    Table levels  # three rows: zeros, and the products with either shift


cdef inline void finish_middle(
    const Outer* job, Py_ssize_t first, Py_ssize_t count, double* middle, const double* pulled,
    double* levels, Py_ssize_t k,
) noexcept nogil:
    """Subtract the shifts' part, scale twice, and take the product with the column shift."""
    cdef Py_ssize_t step = padded_width(k), j, c
    cdef const double* shifts = job.column_shift
    cdef const double* scales = job.column_scale
    cdef double shift, scale
    cdef vdouble level, lanes, lane_shifts, lane_scales
    for c from 0 <= c < k by DOUBLES:
        level, j = ZERO, 0
        while k == 1 and j + DOUBLES <= count:
            lane_shifts = load(shifts + first + j) if shifts else ZERO + 1
            lane_scales = load(scales + first + j) if scales else ZERO + 1
            lanes = (load(middle + j) - lane_shifts * pulled[0]) * (lane_scales * lane_scales)
            (<vdouble*>(middle + j))[0] = lanes
            level += lane_shifts * lanes
            j += DOUBLES
        if k == 1:
            levels[0] = total_of(level)
        for j in range(j, count):
            shift, scale = shifts[first + j] if shifts else 1, scales[first + j] if scales else 1
            if k == 1:
                middle[j] = (middle[j] - shift * pulled[0]) * (scale * scale)
                levels[0] += shift * middle[j]
            else:
                lanes = (load(middle + j * step + c) - shift * load(pulled + c)) * (scale * scale)
                (<vdouble*>(middle + j * step + c))[0] = lanes
                level += shift * lanes
        if k > 1:
            (<vdouble*>(levels + c))[0] = level


cdef void outer_block(void* shared, int part, int hand) noexcept nogil:
    cdef Outer* job = <Outer*>shared
    cdef Pass own = job.each
    cdef Py_ssize_t first = job.edges[part], count = job.edges[part + 1] - first, k = own.width
    cdef double* middle = table_for(job.middles, hand, 1).data
    cdef Table levels = table_for(job.levels, hand, 3)
    cdef double* pulled = from_row(levels, 1).data
    cdef double* pushed = from_row(levels, 2).data
    clear(levels, 3)
    memset(middle, 0, 8 * count * padded_width(k))
    own.M.starts = <char*>own.M.starts + part * own.stop * (8 if own.M.wide else 4)
    own.out.data, own.first, own.vector_shift = middle, first, levels.data
    own.shift_sums = pulled if job.shifted else pushed
    run_pass(own)
    if k == 1 and (job.shifted or job.column_scale):
        finish_middle(job, first, count, middle, pulled, pushed, 1)
    elif job.shifted or job.column_scale:
        finish_middle(job, first, count, middle, pulled, pushed, k)
    own.vectors, own.targets, own.image = middle, NULL, table_for(job.images, hand, 1).data
    own.out.data, own.shift_sums = NULL, pulled
    own.vector_shift = pushed if job.shifted else levels.data
    run_pass(own)


cdef void add_image(void* shared, int part, int hand) noexcept nogil:
    cdef Outer* job = <Outer*>shared
    add_table(Table(job.out, 0), table_for(job.images, hand, 1), 1, job.each.stop * job.each.width)
