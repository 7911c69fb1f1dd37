# The derivatives of a log loss, whose `y` has ones for the true class.
#
# A probability near one has lost its distance from one, so the true class's is never used.

cdef inline Py_ssize_t true_class(const double* y, Py_ssize_t k) noexcept nogil:
    cdef Py_ssize_t best = 0, j
    for j in range(1, k):
        best += (j - best) * (y[j] > 0.5)
    return best


cdef inline double others(double* row, Py_ssize_t own, Py_ssize_t k) noexcept nogil:
    """The sum of all entries but one, which is set to zero."""
    cdef double total = 0
    cdef Py_ssize_t j
    row[own] = 0
    for j in range(k):
        total += row[j]
    return total


def log_loss_terms(
    scores not None, change not None, double length, y not None, weights not None
):
    """At scores + length * change: the probabilities, and each row's weighted derivatives.

    Those are the first, and the diagonal of the second. Then the slope along `change`, and the
    weighted squares of the residuals. With one column, the probability is of the wrong class.
    """
    cdef Py_ssize_t n, k, top, end, i, j, own
    n, k = scores.shape
    cdef const double* s = doubles_of(scores, n * k)
    cdef const double* c = doubles_of(change, n * k)
    cdef const double* truth = doubles_of(y, n * k)
    cdef const double* w = doubles_of(weights, n)
    found = [np.empty((n, k)) for _ in range(3)]
    cdef double* P = doubles_of(found[0], n * k)
    cdef double* first = doubles_of(found[1], n * k)
    cdef double* second = doubles_of(found[2], n * k)
    cdef double slope = 0, squares = 0
    with nogil:
        for top from 0 <= top < n by CHUNK:
            end = min(top + CHUNK, n)
            for j in range(top * k, end * k):
                P[j] = (s[j] + length * c[j]) * (1 - 2 * truth[j] if k == 1 else 1)
            if k == 1:
                logistic(P + top, end - top)
                for i in range(top, end):
                    second[i] = w[i] * P[i]
                squares += strided_dot(second + top, 1, P + top, 1, end - top)
                for i in range(top, end):
                    first[i], second[i] = second[i] * (1 - 2 * truth[i]), second[i] * (1 - P[i])
            else:
                softmax(P + top * k, end - top, k)
                for i in range(top, end):
                    own = true_class(truth + i * k, k)
                    for j in range(i * k, i * k + k):
                        first[j], second[j] = P[j] - truth[j], P[j]
                    first[i * k + own] = -others(first + i * k, own, k)
                    second[i * k + own] = others(second + i * k, own, k)
                    for j in range(i * k, i * k + k):
                        second[j] *= w[i] * (P[j] if j == i * k + own else 1 - P[j])
                        squares += w[i] * first[j] * first[j]
                        first[j] *= w[i]
            slope += strided_dot(first + top * k, 1, c + top * k, 1, (end - top) * k)
    return *found, slope, squares


def bend(change not None, probabilities not None, y not None, weights not None):
    """Multiply each row of `change`, in place, by the weighted Hessian of the multinomial loss."""
    cdef Py_ssize_t n, k, i, j, own
    n, k = change.shape
    cdef double* c = doubles_of(change, n * k)
    cdef const double* P = doubles_of(probabilities, n * k)
    cdef const double* truth = doubles_of(y, n * k)
    cdef const double* w = doubles_of(weights, n)
    cdef double mean
    with nogil:
        for i in range(n if k else 0):
            mean, own = 0, true_class(truth + i * k, k)
            for j in range(i * k, i * k + k):
                mean += c[j] * P[j]
            for j in range(i * k, i * k + k):
                c[j] = (c[j] - mean) * (w[i] * P[j])
            c[i * k + own] = -others(c + i * k, own, k)
    return change
