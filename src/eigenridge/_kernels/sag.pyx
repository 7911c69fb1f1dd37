"""Stochastic average gradient steps, SAG and SAGA, for three losses on dense or sparse rows.

The objective is Σ weight_i loss(row_i · coef + intercept, y_i) + alpha |coef|² / 2. Each row's
last derivative is remembered, and `total` is the gradient that those memories add up to.
Built once per SIMD level.
"""

cimport numpy as cnp
from libc.math cimport exp

from arrays cimport doubles_of, entry, index, vector_of
from simd cimport DOUBLES, ZERO, prefetch, vdouble, vsingle, widen

import numpy as np

cnp.import_array()


cdef enum:
    SQUARED
    LOGISTIC
    MULTINOMIAL
    AHEAD = 4  # steps between asking for a row and using it

LOSSES = {"squared": SQUARED, "logistic": LOGISTIC, "multinomial": MULTINOMIAL}


cdef struct Slot:  # all that a sparse step touches of one coefficient, in half a cache line
    double coef
    double total
    double step
    double updated  # the number of steps that it has caught up with


cdef struct Walk:
    int loss
    Py_ssize_t p
    Py_ssize_t outputs
    Py_ssize_t length
    const cnp.int64_t* order
    const double* alphas
    double* samples  # per row: weight, boost, then y and memory for each output
    double* coef  # these three have a row of p + 1 for each output, the intercept last
    double* total
    const double* steps
    double* scores


cdef inline double* sample_of(Walk* walk, Py_ssize_t i) noexcept nogil:
    return walk.samples + i * (2 + 2 * walk.outputs)


cdef inline double visit(Walk* walk, Py_ssize_t i, Py_ssize_t outputs) noexcept nogil:
    """Turn the scores into changes of row i's memory, step the intercepts, return the boost."""
    cdef double* sample = sample_of(walk, i)
    cdef double* scores = walk.scores
    cdef double largest, mass = 0, derivative
    cdef Py_ssize_t k, last
    for k in range(outputs):
        scores[k] += walk.coef[k * (walk.p + 1) + walk.p]
    if walk.loss == LOGISTIC:
        scores[0] = 1 / (1 + exp(-scores[0]))
    elif walk.loss == MULTINOMIAL:
        largest = scores[0]
        for k in range(outputs):
            largest = max(largest, scores[k])
        for k in range(outputs):
            scores[k] = exp(scores[k] - largest)
            mass += scores[k]
        for k in range(outputs):
            scores[k] /= mass
    for k in range(outputs):
        derivative = sample[0] * (scores[k] - sample[2 + k])
        scores[k] = derivative - sample[2 + outputs + k]
        sample[2 + outputs + k] = derivative
        last = k * (walk.p + 1) + walk.p
        walk.coef[last] -= walk.steps[last] * (walk.total[last] + sample[1] * scores[k])
        walk.total[last] += scores[k]
    return sample[1]


cdef inline vdouble centred(const entry* row, const double* shift, Py_ssize_t v) noexcept nogil:
    if entry is double:
        return (<vdouble*>row)[v] - (<vdouble*>shift)[v]
    else:
        return widen((<vsingle*>row)[v]) - (<vdouble*>shift)[v]


cdef void walk_dense(const entry* X, const double* shift, Walk* walk) noexcept nogil:
    cdef Py_ssize_t p = walk.p, vectors = walk.p // DOUBLES, t, i, j, k, v
    cdef const entry* row
    cdef const entry* coming
    cdef double* coef
    cdef double* total
    cdef const double* steps
    cdef vdouble even, odd, z
    cdef double score, boost, change, alpha, x
    for t in range(walk.length):
        i = walk.order[min(t + AHEAD, walk.length - 1)]
        prefetch(sample_of(walk, i))
        coming, i = X + i * p, walk.order[t]
        prefetch(coming + p - 1)
        row = X + i * p
        for k in range(walk.outputs):
            coef, even, odd, score = walk.coef + k * (p + 1), ZERO, ZERO, 0
            for v in range(0, vectors - 1, 2):
                prefetch(coming + v * DOUBLES)
                even += centred(row, shift, v) * (<vdouble*>coef)[v]
                odd += centred(row, shift, v + 1) * (<vdouble*>coef)[v + 1]
            for j in range(vectors // 2 * 2 * DOUBLES, p):
                score += (row[j] - shift[j]) * coef[j]
            z = even + odd
            for j in range(DOUBLES):
                score += (<double*>&z)[j]
            walk.scores[k] = score
        boost = visit(walk, i, walk.outputs)
        for k in range(walk.outputs):
            coef, total = walk.coef + k * (p + 1), walk.total + k * (p + 1)
            steps, change, alpha = walk.steps + k * (p + 1), walk.scores[k], walk.alphas[k]
            for v in range(vectors):
                z = centred(row, shift, v) * change
                even, odd = (<vdouble*>coef)[v], (<vdouble*>total)[v]
                (<vdouble*>coef)[v] = even - (<vdouble*>steps)[v] * (odd + alpha * even + boost * z)
                (<vdouble*>total)[v] = odd + z
            for j in range(vectors * DOUBLES, p):
                x = (row[j] - shift[j]) * change
                coef[j] -= steps[j] * (total[j] + alpha * coef[j] + boost * x)
                total[j] += x


cdef inline double catch_up(Slot* slot, double now, double alpha) noexcept nogil:
    """Take the steps that a coefficient has missed as one implicit step, stable at any length."""
    cdef double step = (now - slot.updated) * slot.step
    slot.coef = (slot.coef - step * slot.total) / (1 + step * alpha)
    slot.updated = now
    return slot.coef


cdef inline void walk_rows(
    const entry* values, const index* columns, const index* starts, Slot* slots, Walk* walk,
    Py_ssize_t outputs,
) noexcept nogil:
    cdef Py_ssize_t t, i, k, s, coming, last = walk.length - 1
    cdef Slot* slot
    cdef double boost, change, score, alpha
    for t in range(walk.length):
        prefetch(starts + walk.order[min(t + AHEAD, last)])
        i = walk.order[min(t + 1, last)]
        prefetch(sample_of(walk, i))
        for coming in range(starts[i], min(starts[i + 1], starts[i] + 256), 8):
            prefetch(values + coming)
            prefetch(columns + coming)
        i = walk.order[t]
        for k in range(outputs):
            score, alpha = 0, walk.alphas[k]
            for s in range(starts[i], starts[i + 1]):
                score += values[s] * catch_up(slots + columns[s] * outputs + k, t, alpha)
            walk.scores[k] = score
        boost = visit(walk, i, outputs)
        for k in range(outputs):
            change = walk.scores[k]
            for s in range(starts[i], starts[i + 1]):
                slot = slots + columns[s] * outputs + k
                # The rest of this step waits for the next catch-up, which sees the new total.
                slot.coef -= slot.step * ((boost - 1) * change * values[s])
                slot.total += change * values[s]


cdef void walk_sparse(
    const entry* values, const index* columns, const index* starts, Slot* slots, Walk* walk
) noexcept nogil:
    cdef Py_ssize_t j, k, at
    for j in range(walk.p):
        for k in range(walk.outputs):
            at = k * (walk.p + 1) + j
            slots[j * walk.outputs + k] = Slot(walk.coef[at], walk.total[at], walk.steps[at], 0)
    if walk.outputs == 1:
        walk_rows(values, columns, starts, slots, walk, 1)
    else:
        walk_rows(values, columns, starts, slots, walk, walk.outputs)
    for j in range(walk.p):
        for k in range(walk.outputs):
            at = k * (walk.p + 1) + j
            walk.coef[at] = catch_up(slots + j * walk.outputs + k, walk.length, walk.alphas[k])
            walk.total[at] = slots[j * walk.outputs + k].total


def take_steps(X, shift, loss, alphas, order, samples, coef, total, steps):
    """Visit the rows in `order`, updating `coef`, `total` and the memories in `samples`.

    X is a C-contiguous array, from which `shift` is subtracted, or a CSR matrix that `Rows` has
    checked. A row's boost multiplies its fresh derivative: one for SAG, and for SAGA the
    reciprocal of its chance of being drawn. `steps` holds a step size for every coefficient.
    """
    cdef Py_ssize_t n = X.shape[0], p = X.shape[1], outputs = len(alphas), t
    cdef Py_ssize_t size = outputs * (p + 1)
    scores = np.empty(outputs)
    cdef Walk walk = Walk(
        LOSSES[loss], p, outputs, len(order),
        <cnp.int64_t*>vector_of(order, cnp.NPY_INT64, len(order)), doubles_of(alphas, outputs),
        doubles_of(<cnp.ndarray?>samples, n * (2 + 2 * outputs)),
        doubles_of(<cnp.ndarray?>coef, size), doubles_of(<cnp.ndarray?>total, size),
        doubles_of(<cnp.ndarray?>steps, size), doubles_of(scores, outputs),
    )
    for t in range(walk.length):
        if not 0 <= walk.order[t] < n:
            raise IndexError("a row to visit is out of range")
    cdef bint single = X.dtype == np.float32, wide
    cdef int kind = cnp.NPY_FLOAT if single else cnp.NPY_DOUBLE
    cdef const void* values
    cdef const double* shifts
    if isinstance(X, np.ndarray):
        values, shifts = vector_of(X, kind, n * p), doubles_of(<cnp.ndarray?>shift, p)
        with nogil:
            if single:
                walk_dense(<float*>values, shifts, &walk)
            else:
                walk_dense(<double*>values, shifts, &walk)
        return
    values, wide = vector_of(X.data, kind, len(X.data)), X.indices.dtype == np.int64
    kind = cnp.NPY_INT64 if wide else cnp.NPY_INT32
    cdef const void* columns = vector_of(X.indices, kind, len(X.data))
    cdef const void* starts = vector_of(X.indptr, kind, n + 1)
    space = np.empty(4 * size)
    cdef Slot* slots = <Slot*>((<size_t>doubles_of(space, 4 * size) + 31) // 32 * 32)
    with nogil:
        if single and wide:
            walk_sparse(<float*>values, <cnp.int64_t*>columns, <cnp.int64_t*>starts, slots, &walk)
        elif single:
            walk_sparse(<float*>values, <cnp.int32_t*>columns, <cnp.int32_t*>starts, slots, &walk)
        elif wide:
            walk_sparse(<double*>values, <cnp.int64_t*>columns, <cnp.int64_t*>starts, slots, &walk)
        else:
            walk_sparse(<double*>values, <cnp.int32_t*>columns, <cnp.int32_t*>starts, slots, &walk)
