# The arguments of the `apply` that `dense` and `thin` both offer, checked.

cdef struct Product:
    Operand A
    Operand V  # the vectors, or without them the targets
    Py_ssize_t start
    Py_ssize_t stop
    Team team
    bint forward
    const double* offsets
    const double* targets
    Table back
    char* image
    bint single  # whether the image is float32
    bint finite  # any part may clear it


cdef int read_product(
    Product* P, left, vectors, Py_ssize_t start, Py_ssize_t stop, team, offset, cnp.ndarray image,
    targets, back,
) except -1:
    read_operand(&P.A, left)
    read_operand(&P.V, <cnp.ndarray?>(targets if vectors is None else vectors))
    check_range(start, stop, P.A.rows)
    cdef Py_ssize_t n = P.A.rows, p = P.A.columns, k = P.V.columns
    P.start, P.stop, P.team, P.forward = start, stop, team_of(team), vectors is not None
    if P.forward and P.V.rows != p or p == 0 or k == 0:
        raise ValueError(f"cannot multiply {n} x {p} by {P.V.rows} x {k}")
    P.offsets, P.targets = doubles_of(offset, k), doubles_of(targets, n * k)
    P.back, P.finite = table_of(back, k, p), True
    P.single = image is not None and cnp.PyArray_TYPE(image) == cnp.NPY_FLOAT
    P.image = <char*>vector_of(image, cnp.NPY_FLOAT if P.single else cnp.NPY_DOUBLE, n * k)
    return 0
