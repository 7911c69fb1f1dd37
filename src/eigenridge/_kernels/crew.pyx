"""Helper threads that share the parts of one kernel call.

They never take the GIL, and stay awake for a moment after each job, so a pass of a few dozen
microseconds gains from them. The caller does whatever they do not take, so none is ever waited for
unless it is at work.
"""

from cpython.pythread cimport (
    WAIT_LOCK, PyThread_acquire_lock, PyThread_allocate_lock, PyThread_release_lock,
    PyThread_start_new_thread, PyThread_type_lock,
)
from libc.stdint cimport int64_t
from libc.string cimport memset


cdef extern from *:
    """
    #ifdef _WIN32
    __declspec(dllimport) int __stdcall SwitchToThread(void);
    #define sched_yield SwitchToThread
    #else
    #include <sched.h>
    #endif
    #ifndef __linux__
    #define sched_getcpu() -1
    #endif
    """
    int sched_yield() nogil
    int sched_getcpu()
    unsigned long PyThread_get_thread_native_id() nogil

    int IN_ORDER "__ATOMIC_SEQ_CST"
    int64_t load "__atomic_load_n"(int64_t*, int) nogil
    void store "__atomic_store_n"(int64_t*, int64_t, int) nogil
    int64_t exchange "__atomic_exchange_n"(int64_t*, int64_t, int) nogil
    int64_t add "__sync_fetch_and_add"(int64_t*, int64_t) nogil
    bint swap_if "__sync_bool_compare_and_swap"(int64_t*, int64_t, int64_t) nogil

cdef enum:
    MOST_HANDS = 64
    MOST_PARTS = 1 << 20
    LOOKS = 200  # for work, between two offers of the core to other threads
    PATIENCE = 1500  # such offers before a helper sleeps: about a millisecond


cdef struct Helper:
    PyThread_type_lock bell
    int64_t asleep
    int64_t native_id


cdef struct Board:
    int64_t offer  # hands * MOST_PARTS + the parts not yet taken: one word, so that they agree
    int64_t finished
    int64_t in_use
    int64_t at_work  # helpers
    int64_t closed
    Work work
    Work combine
    void* job
    int parts
    int64_t hired
    int64_t started
    int64_t placement
    Helper[MOST_HANDS] helpers  # by hand; the caller is hand 0


cdef Board board


cdef Team team_of(object given) except *:
    """From (parts, hands), or (parts, hands, tell), which must outlive the result."""
    cdef tuple fields = <tuple?>given
    if len(fields) < 2:
        raise ValueError("a team has parts and hands")
    cdef Team team = Team(fields[0], fields[1], NULL)
    if len(fields) > 2:
        function = fields[2]
        team.tell = <PyObject*>function
    if not 0 < team.hands <= team.parts < MOST_PARTS:
        raise ValueError(f"cannot share {team.parts} parts among {team.hands} threads")
    return team


cdef int tell(Team team, int part) except -1 nogil:
    """Python code runs here, so Ctrl-C is seen."""
    if team.tell:
        with gil:
            (<object>team.tell)(part)
    return 0


cdef inline int64_t offer_for(int hand) noexcept nogil:
    """Zero if there is nothing for this hand to take."""
    cdef int64_t offer = load(&board.offer, IN_ORDER)
    return offer if offer % MOST_PARTS and hand < offer // MOST_PARTS else 0


cdef void await_finished(int parts) noexcept nogil:
    cdef int looks = 0
    while load(&board.finished, IN_ORDER) < parts:
        looks = (looks + 1) % LOOKS
        if looks == 0:
            sched_yield()


cdef int take_part(int hand) noexcept nogil:
    """Do a part and return its number; -1 if there is none for this hand."""
    cdef int64_t offer = offer_for(hand)
    while offer and not swap_if(&board.offer, offer, offer - 1):
        offer = offer_for(hand)
    if not offer:
        return -1
    cdef int part = board.parts - offer % MOST_PARTS
    board.work(board.job, part, hand)
    if board.combine:
        await_finished(part)
        board.combine(board.job, part, hand)
    add(&board.finished, 1)
    return part


cdef bint help_out(int hand) noexcept nogil:
    add(&board.at_work, 1)
    cdef bint helped = not load(&board.closed, IN_ORDER) and take_part(hand) >= 0
    add(&board.at_work, -1)
    return helped


cdef void serve(void* place) noexcept nogil:
    cdef Helper* helper = <Helper*>place
    cdef int hand = helper - board.helpers, idle
    store(&helper.native_id, PyThread_get_thread_native_id(), IN_ORDER)
    add(&board.started, 1)
    while True:
        idle = 0
        while idle < LOOKS * PATIENCE:
            idle = 1 if offer_for(hand) and help_out(hand) else idle + 1
            if idle % LOOKS == 0:
                sched_yield()
        store(&helper.asleep, 1, IN_ORDER)
        if not (offer_for(hand) and swap_if(&helper.asleep, 1, 0)):
            PyThread_acquire_lock(helper.bell, WAIT_LOCK)


cdef int share(Work work, Work combine, void* job, Team team) except -1 nogil:
    """Call `work` for each part, and then on the same thread, unless it is NULL, `combine`.

    Parts are combined one at a time, in order. A hand has one part at a time.
    """
    cdef int i
    if min(team.hands, team.parts) <= 1 or not swap_if(&board.in_use, 0, 1):
        for i in range(team.parts):
            work(job, i, 0)
            if combine:
                combine(job, i, 0)
            tell(team, i)
        return 0
    board.work, board.combine, board.job = work, combine, job
    board.parts, board.finished = team.parts, 0
    store(&board.offer, <int64_t>team.hands * MOST_PARTS + team.parts, IN_ORDER)
    for i in range(1, min(team.hands, team.parts, load(&board.hired, IN_ORDER) + 1)):
        if swap_if(&board.helpers[i].asleep, 1, 0):
            PyThread_release_lock(board.helpers[i].bell)
    try:
        i = take_part(0)
        while i >= 0:
            tell(team, i)
            i = take_part(0)
    finally:  # After Ctrl-C, the parts that nobody has taken are withdrawn.
        await_finished(team.parts - exchange(&board.offer, 0, IN_ORDER) % MOST_PARTS)
        store(&board.in_use, 0, IN_ORDER)
    return 0


def current_core():
    """The core that runs this thread on Linux; -1 elsewhere."""
    return sched_getcpu()


def hire(int count):
    """Start helpers until there are this many, or the system refuses.

    Tells whether more have started, or the caller is on another core, since the last call.
    """
    cdef Helper* helper
    while board.hired < min(count, MOST_HANDS - 1):
        helper = &board.helpers[board.hired + 1]
        if not helper.bell:
            helper.bell = PyThread_allocate_lock()
            if not helper.bell:
                break
            PyThread_acquire_lock(helper.bell, WAIT_LOCK)
        if <long>PyThread_start_new_thread(serve, helper) == -1:
            break
        add(&board.hired, 1)
    cdef int64_t before = board.placement
    board.placement = (sched_getcpu() + 1) * MOST_HANDS + load(&board.started, IN_ORDER)
    return board.placement != before


def native_ids():
    """Of the helpers that have started."""
    return [
        board.helpers[i].native_id
        for i in range(1, board.hired + 1)
        if load(&board.helpers[i].native_id, IN_ORDER)
    ]


def dismiss():
    """For the end of the process, which may kill a caller whose job the helpers still read."""
    store(&board.closed, 1, IN_ORDER)
    with nogil:
        while load(&board.at_work, IN_ORDER):
            sched_yield()


def forget_helpers():
    """For the child of a fork, which has none."""
    memset(&board, 0, sizeof(board))
