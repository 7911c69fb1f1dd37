# Checked access to NumPy arrays, and the few loops that several kernels share. Every pointer that a
# kernel follows comes through here.
#
# Typed memoryviews would do the same at several microseconds a call, which is most of the
# time of a one-row prediction.

cimport numpy as cnp
from libc.math cimport fabs
from libc.string cimport memset

# The floating-point types, and those that the indices of a sparse matrix may have.
ctypedef fused entry:
    double
    float

ctypedef fused index:
    cnp.int32_t
    cnp.int64_t


cdef enum:
    # Bytes between what two hands write: a core prefetches past its own, and steals the other's.
    GAP = 2048


cdef struct Table:  # a float64 matrix with contiguous rows
    double* data
    Py_ssize_t row_step


cdef inline void* vector_of(object array, int kind, Py_ssize_t size) except? NULL:
    """The elements of a contiguous array of this type and size; NULL for None."""
    if array is None:
        return NULL
    cdef cnp.ndarray checked = <cnp.ndarray?>array
    if not (
        cnp.PyArray_EquivTypenums(cnp.PyArray_TYPE(checked), kind)
        and cnp.PyArray_ISCARRAY_RO(checked)
        and cnp.PyArray_SIZE(checked) == size
    ):
        raise ValueError(f"expected {size} contiguous elements of NumPy type number {kind}")
    return cnp.PyArray_DATA(checked)


cdef inline double* doubles_of(object array, Py_ssize_t size) except? NULL:
    return <double*>vector_of(array, cnp.NPY_DOUBLE, size)


cdef inline int floating_kind(cnp.ndarray array, int ndim) except -1:
    """The type number of a float32 or float64 array that can be read by its strides."""
    cdef int kind = cnp.PyArray_TYPE(array)
    if not (
        kind in (cnp.NPY_DOUBLE, cnp.NPY_FLOAT) and cnp.PyArray_ISBEHAVED_RO(array)
        and cnp.PyArray_NDIM(array) == ndim
    ):
        raise ValueError(f"expected an aligned {ndim}-dimensional float32 or float64 array")
    return kind


cdef inline Table table_of(object array, Py_ssize_t rows, Py_ssize_t columns) except *:
    """A writable float64 matrix of this shape; its data is NULL for None."""
    if array is None:
        return Table(NULL, 0)
    cdef cnp.ndarray checked = <cnp.ndarray?>array
    if not (
        cnp.PyArray_TYPE(checked) == cnp.NPY_DOUBLE
        and cnp.PyArray_ISBEHAVED(checked)
        and cnp.PyArray_NDIM(checked) == 2
        and cnp.PyArray_DIM(checked, 0) == rows
        and cnp.PyArray_DIM(checked, 1) == columns
        and (rows == 0 or columns <= 1 or cnp.PyArray_STRIDE(checked, 1) == 8)
    ):
        raise ValueError(f"expected a writable {rows} x {columns} float64 array with whole rows")
    return Table(<double*>cnp.PyArray_DATA(checked), cnp.PyArray_STRIDE(checked, 0) // 8)


cdef inline Table from_row(Table table, Py_ssize_t first) noexcept nogil:
    return Table(table.data + first * table.row_step, table.row_step) if table.data else table


cdef inline Table from_column(Table table, Py_ssize_t first) noexcept nogil:
    return Table(table.data + first, table.row_step) if table.data else table


cdef inline void clear(Table table, Py_ssize_t rows) noexcept nogil:
    if table.data:
        memset(table.data, 0, 8 * rows * table.row_step)


cdef inline void add_table(Table out, Table part, Py_ssize_t rows, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(rows):
        for j in range(width):
            out.data[i * out.row_step + j] += part.data[i * part.row_step + j]


cdef inline Py_ssize_t index_at(const void* indices, bint wide, Py_ssize_t i) noexcept nogil:
    return (<cnp.int64_t*>indices)[i] if wide else (<cnp.int32_t*>indices)[i]


cdef inline int check_range(Py_ssize_t start, Py_ssize_t stop, Py_ssize_t size) except -1:
    """Passes take a range of rows, so that positions past 32 bits can be tested quickly."""
    if not 0 <= start <= stop <= size:
        raise ValueError(f"{start}:{stop} is not within 0:{size}")
    return 0


cdef inline Py_ssize_t round_up(Py_ssize_t size, Py_ssize_t multiple) noexcept nogil:
    return (size + multiple - 1) // multiple * multiple


cdef inline void* scratch(list keep, Py_ssize_t size, bint zeroed) except NULL:
    """Cache-aligned bytes that live as long as `keep`."""
    cdef cnp.npy_intp padded = size + 64
    cdef cnp.ndarray block = cnp.PyArray_EMPTY(1, &padded, cnp.NPY_UINT8, 0)
    keep.append(block)
    if zeroed:
        memset(cnp.PyArray_DATA(block), 0, padded)
    return <void*>((<size_t>cnp.PyArray_DATA(block) + 63) // 64 * 64)


cdef inline Table hand_tables(list keep, int hands, Py_ssize_t rows, Py_ssize_t columns) except *:
    """Room for each hand to have a table of its own, which `table_for` finds.

    Rows are an odd number of cache lines apart, so that they do not share a set.
    """
    cdef Py_ssize_t step = round_up(columns, 8) | 8
    return Table(<double*>scratch(keep, hands * (8 * rows * step + GAP), False), step)


cdef inline Table table_for(Table tables, int hand, Py_ssize_t rows) noexcept nogil:
    return from_column(from_row(tables, hand * rows), hand * (GAP // 8))


cdef inline double largest_size(const entry* x, Py_ssize_t size, Py_ssize_t step) noexcept nogil:
    cdef double[4] largest = [0, 0, 0, 0]
    cdef Py_ssize_t j
    cdef int lane
    for j in range(0, size - 3, 4):
        for lane in range(4):
            largest[lane] = max(largest[lane], fabs(x[(j + lane) * step]))
    for j in range(size - size % 4, size):
        largest[0] = max(largest[0], fabs(x[j * step]))
    return max(largest[0], largest[1], largest[2], largest[3])


cdef inline double strided_dot(
    const double* x, Py_ssize_t x_step, const double* y, Py_ssize_t y_step, Py_ssize_t size
) noexcept nogil:
    cdef double[4] sums = [0, 0, 0, 0]
    cdef Py_ssize_t i
    cdef int lane
    for i in range(0, size - 3, 4):
        for lane in range(4):
            sums[lane] += x[(i + lane) * x_step] * y[(i + lane) * y_step]
    for i in range(size - size % 4, size):
        sums[0] += x[i * x_step] * y[i * y_step]
    return (sums[0] + sums[1]) + (sums[2] + sums[3])
