# From an operand's type number to its C type, for the `read_stored` and `Sink` of the includer.

cdef void read_window(const Operand* A, Window window, Sink sink) noexcept nogil:
    if A.kind == cnp.NPY_DOUBLE:
        read_stored(<double*>A.data, A, window, sink)
    elif A.kind == cnp.NPY_FLOAT:
        read_stored(<float*>A.data, A, window, sink)
    elif A.kind == cnp.NPY_INT64:
        read_stored(<cnp.int64_t*>A.data, A, window, sink)
    elif A.kind == cnp.NPY_INT32:
        read_stored(<cnp.int32_t*>A.data, A, window, sink)
    elif A.kind == cnp.NPY_INT16:
        read_stored(<cnp.int16_t*>A.data, A, window, sink)
    elif A.kind == cnp.NPY_UINT16:
        read_stored(<cnp.uint16_t*>A.data, A, window, sink)
    elif A.kind == cnp.NPY_INT8:
        read_stored(<cnp.int8_t*>A.data, A, window, sink)
    elif A.kind == cnp.NPY_UINT32:
        read_stored(<cnp.uint32_t*>A.data, A, window, sink)
    elif A.kind == cnp.NPY_UINT64:
        read_stored(<cnp.uint64_t*>A.data, A, window, sink)
    elif A.kind == cnp.NPY_FLOAT16:
        read_stored(<Half*>A.data, A, window, sink)
    else:
        read_stored(<cnp.uint8_t*>A.data, A, window, sink)
