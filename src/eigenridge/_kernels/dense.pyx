"""Products with a dense matrix that is centred and scaled while it is packed.

Built once per SIMD level and per precision of the panels.
"""

cimport numpy as cnp
from libc.math cimport sqrt
from libc.stdlib cimport llabs as abs
from libc.string cimport memcpy, memset

from arrays cimport (
    GAP, Table, add_table, check_range, clear, doubles_of, from_column, from_row, hand_tables,
    round_up, scratch, table_for, table_of, vector_of,
)
from eigenridge._kernels.crew cimport Team, Work, cut, share, team_of, tell
from simd cimport (
    DOUBLES, TILE_ROWS, VECTOR_BYTES, ZERO, lane_of, load, load_integers, prefetch, set_lane, splat,
    to_single, total_of, vdouble, vsingle, widen,
)

import numpy as np

cnp.import_array()

include "operand.pxi"
include "arguments.pxi"
include "tiles.pxi"
include "packing.pxi"
include "packing_down.pxi"
include "storing.pxi"
include "dense_sums.pxi"
include "dense_narrow.pxi"
include "dense_apply.pxi"
include "cholesky.pxi"
include "substitution.pxi"


def write_rows(left, out not None):
    """Write the whole operand to `out`."""
    cdef Operand A
    read_operand(&A, left)
    cdef Table target = table_of(out, A.rows, A.columns)
    cdef Py_ssize_t top, first, height, width, i, j
    cdef double* row
    cdef list keep = []
    cdef Panel panel = Panel(<real*>scratch(keep, 32 * 144 * sizeof(real), False), STRIP, 1, 144)
    with nogil:
        for top in range(0, A.rows, 32):
            for first in range(0, A.columns, 144):
                height, width = min(32, A.rows - top), min(144, A.columns - first)
                pack(&A, Window(top, height, first, width), panel, NO_SUMS)
                for i in range(height):
                    row = target.data + (top + i) * target.row_step + first
                    for j in range(width):
                        row[j] = panel.data[i * 144 + j]
