from cpython.object cimport PyObject

ctypedef void (*Work)(void* job, int part, int hand) noexcept nogil

cdef struct Team:
    int parts  # into which the work is cut
    int hands  # the threads that may take them, the caller included
    PyObject* tell  # NULL, or a function that the caller gives the number of each of its parts

cdef Team team_of(object given) except *
cdef int share(Work work, Work combine, void* job, Team team) except -1 nogil
cdef int tell(Team team, int part) except -1 nogil


cdef inline Py_ssize_t cut(Py_ssize_t start, Py_ssize_t stop, Team team, int part) noexcept nogil:
    """Where a part of start:stop begins."""
    return start + (stop - start) * part // team.parts
