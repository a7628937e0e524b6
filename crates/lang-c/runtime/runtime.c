/* Linked into every program and shared library that is built from schemata; each has a hidden copy of its own.
 *
 * It does nothing when Sievert's control file is absent. It calls the kernel directly and allocates nothing, because
 * the program may replace or count any function of libc, and it never changes errno.
 *
 * prelude.h has the macros that call it. control.h, in crates/sys/include, describes the plan and the notes. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <linux/prctl.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "control.h"
#include "prelude.h"

#ifdef SYS_mmap2
#define SYS_map SYS_mmap2
#else
#define SYS_map SYS_mmap
#endif

enum {
    /* Steps are handed out in chunks, so that most cost only a decrement. */
    STEP_CHUNK = 1024,
    /* The stack's depth is noted each time that it has grown by this many bytes. */
    DEPTH_CHUNK = 8 << 10,
    /* A greater depth means that the code runs on a stack of its own making. */
    LARGEST_STACK = 1 << 30,
    /* After this many comparisons at a site, running its followers for real is as cheap as following them. */
    FOLLOWING_BUDGET = 200000
};

/* A turn is one pass through the switch of __SV_EACH, which depends on these values. Its low 16 bits are the
 * alternative to compute. The 14 above them say whose turn it is: the leader's, or else a follower's, as its index plus
 * one. */
enum {
    WHOSE_SHIFT = 16,
    LEADERS_TURN = 0,
    /* The leader's turn when nobody follows it, so that there is nothing to compare. */
    ONLY_TURN = 0x3fff,
    /* The program sets this bit if a follower has reached a trap. */
    TRAPPED = 0x40000000,
    /* In place of a turn, these end the loop. */
    RUN_ORIGINAL = 0,
    USE_LEADERS_VALUE = -1
};

#define TURN(whose, alternative) ((int)((uint32_t)(whose) << WHOSE_SHIFT | (alternative)))

/* In __sievert_state: the runtime has yet to look the site up. */
enum { UNVISITED = 0 };

/* Unlike fork, it runs no pthread_atfork handlers. */
extern pid_t _Fork(void) __attribute__((weak));
extern pthread_t pthread_self(void) __attribute__((weak));
extern void cmocka_set_test_filter(const char *pattern) __attribute__((weak));

#pragma GCC visibility push(hidden)

/* Absent in libraries, and on processors for which it is not written. */
extern void __sievert_replay(const struct plan *plan, struct notes *notes) __attribute__((weak));

/* The path of the control file, from settings.c. */
extern const char __sievert_control[];
/* The length of __sievert_state, from there too. */
extern const unsigned __sievert_sites;
/* The linker puts the header of this program or library here. */
extern const ElfW(Ehdr) __ehdr_start __attribute__((weak));

volatile long __sievert_steps;
volatile long __sievert_floor = __LONG_MAX__;

static const struct plan *plan;
static struct notes *notes;
/* There is no control file: the program runs outside Sievert. */
static int is_alone;
/* The steps that this copy of the runtime has handed out. Those in __sievert_steps are yet to be taken. */
static uint64_t granted;
/* The thread that last took a chunk of steps. */
static long counting_thread;
static int is_server;
static const struct watch *latest_watch;
/* The kernel puts the program's name at the top of the first thread's stack. */
static uintptr_t first_stack;

/* The arrays at the offsets that the plan gives in its fields named `_at`. */
#define IN_PLAN(type, field) ((const type *)((const char *)plan + plan->field))
#define IN_NOTES(field) ((uint32_t *)((char *)notes + plan->field))

/* Sets `plan` and `notes`, if there is a control file of this version. */
static void map_control(void)
{
    long size = PLAN_SIZE + GUARD_SIZE + NOTES_SIZE + GUARD_SIZE;
    long file = syscall(SYS_openat, AT_FDCWD, __sievert_control, O_RDWR | O_CLOEXEC);
    char *base;
    if (file < 0)
        return;
    base = (char *)syscall(SYS_map, 0L, size, PROT_NONE, MAP_SHARED, file, 0L);
    syscall(SYS_close, file);
    if (base == MAP_FAILED)
        return;
    syscall(SYS_mprotect, base, (long)PLAN_SIZE, PROT_READ);
    syscall(SYS_mprotect, base + PLAN_SIZE + GUARD_SIZE, (long)NOTES_SIZE, PROT_READ | PROT_WRITE);
    notes = (struct notes *)(base + PLAN_SIZE + GUARD_SIZE);
    if (((const struct plan *)base)->version == VERSION)
        plan = (const struct plan *)base;
}

/* Whether there is a plan. The first call looks for it. */
static int attached(void)
{
    if (!plan && !is_alone) {
        int saved = errno;
        /* A replay may not map a file, so there this call returns the program's mapping. Elsewhere it fails. */
        long mapped = syscall(SYS_getpgid, ASK_FOR_PLAN);
        if (mapped == -1) {
            map_control();
        } else {
            plan = (const struct plan *)mapped;
            notes = (struct notes *)(mapped + PLAN_SIZE + GUARD_SIZE);
        }
        first_stack = getauxval(AT_EXECFN);
        is_alone = !plan;
        errno = saved;
    }
    return !is_alone;
}

/* Early, before the program can give up the right to open files. */
__attribute__((constructor)) static void attach(void)
{
    attached();
}

/* The steps taken so far, plus one: 0 in the notes means never. */
static uint32_t moment(void)
{
    uint64_t taken = granted - (uint64_t)__sievert_steps;
    return taken < INT32_MAX ? (uint32_t)taken + 1 : INT32_MAX;
}

/* A fork does not inherit these timers. */
static int has_interval_timer(void)
{
    struct itimerval timer;
    for (int which = ITIMER_REAL; which <= ITIMER_PROF; which++)
        if (syscall(SYS_getitimer, which, &timer) == 0 && (timer.it_value.tv_sec || timer.it_value.tv_usec))
            return 1;
    return 0;
}

/* Forks share file offsets, so the last child has moved ours. */
static void restore_file_offsets(void)
{
    for (uint32_t i = 0; i < plan->offsets; i++)
        syscall(SYS_lseek, (long)plan->offset[i].descriptor, (long)plan->offset[i].position, SEEK_SET);
}

/* Turns a new child of the server into a run. `kind` says where the server has paused. */
static void become_run(int kind, int socket)
{
    is_server = 0;
    syscall(SYS_close, socket);
    /* A run that takes too many steps ends its whole group, which must spare the server. */
    syscall(SYS_setpgid, 0, 0);
    /* On its way here, the server may have found these sites unwatched. */
    if (kind == PAUSED)
        for (uint32_t i = 0; i < plan->watches; i++)
            __sievert_state[IN_PLAN(struct watch, watches_at)[i].site] = UNVISITED;
    if (plan->replays && __sievert_replay)
        __sievert_replay(plan, notes);
}

/* Waits for a run, and describes its end in `message`. Returns 0 if that fails. */
static int await_run(pid_t child, struct message *message)
{
    struct rusage usage;
    if (syscall(SYS_wait4, child, &message->status, 0, &usage) < 0)
        return 0;
    message->kind = FINISHED;
    message->has_leftovers = syscall(SYS_wait4, -1, 0L, WNOHANG | __WALL, 0L) >= 0;
    message->cpu_microseconds = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * (int64_t)1000000 +
                                usage.ru_utime.tv_usec + usage.ru_stime.tv_usec;
    message->peak_kilobytes = usage.ru_maxrss;
    return 1;
}

/* Forks a child for each request, and returns in that child, or in the server when it is told to resume. */
static void serve(int kind)
{
    struct message message = {.kind = kind, .status = VERSION, .has_timer = has_interval_timer()};
    int socket = plan->server_socket;
    char request;
    while (syscall(SYS_write, socket, &message, sizeof message) > 0 && syscall(SYS_read, socket, &request, 1L) > 0) {
        pid_t child;
        restore_file_offsets();
        if (request == RESUME)
            return;
        child = _Fork ? _Fork() : fork();
        if (child == 0) {
            become_run(kind, socket);
            return;
        }
        if (child < 0 || !await_run(child, &message))
            break;
    }
    syscall(SYS_exit_group, 1);
}

/* A program calls this before any constructor. It becomes a fork server here if Sievert has started it as one. */
void __sievert_start(void)
{
    int saved = errno;
    if (attached() && plan->server_parent && plan->server_parent == syscall(SYS_getppid)) {
        is_server = 1;
        /* Orphans come to the server, so one call tells whether a run left a process behind. */
        syscall(SYS_prctl, PR_SET_CHILD_SUBREAPER, 1L, 0L, 0L, 0L);
        serve(HELLO);
    }
    errno = saved;
}

/* A schema's frames are larger than the original's, so Sievert must know if a run may have died of that. */
static void note_depth(void)
{
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    /* The descriptor of any other thread lies at the top of its stack. That of the first lies below its stack. */
    uintptr_t descriptor = pthread_self ? (uintptr_t)pthread_self() : 0;
    uintptr_t depth = (descriptor > here ? descriptor : first_stack) - here;
    if (depth < LARGEST_STACK && depth / 1024 > notes->depth)
        notes->depth = (uint32_t)(depth / 1024);
}

static void descend(void)
{
    if (!attached()) {
        __sievert_floor = 0;
        return;
    }
    __sievert_floor = __SV_HEIGHT - DEPTH_CHUNK / 2;
    note_depth();
}

/* Keeps `counters` at 1 only while one module counts steps, and only in the run's first thread. */
static void note_counting_thread(void)
{
    long thread = syscall(SYS_gettid);
    if (thread == counting_thread)
        return;
    counting_thread = thread;
    __atomic_add_fetch(&notes->counters, thread == syscall(SYS_getpgid, 0) ? 1 : 2, __ATOMIC_RELAXED);
}

/* The last chunk of steps is used up. Grants another, from which the present step is taken, or ends the run. */
void __sievert_refill(void)
{
    int saved = errno;
    uint64_t chunk = STEP_CHUNK;
    if (!attached()) {
        __sievert_steps = __LONG_MAX__;
        return;
    }
    while (is_server && plan->pause == granted + 1)
        serve(PAUSED);
    /* The floor serves only the lowest of several threads' stacks. */
    note_depth();
    /* A shorter chunk brings the server back here just at its next pause. */
    if (is_server && plan->pause > granted + 1 && plan->pause - (granted + 1) < chunk)
        chunk = plan->pause - (granted + 1);
    if (plan->reached_at)
        note_counting_thread();
    if (__atomic_add_fetch(&notes->steps, chunk, __ATOMIC_RELAXED) > plan->step_limit) {
        notes->overrun = 1;
        syscall(SYS_kill, 0, SIGKILL);
    }
    granted += chunk;
    __sievert_steps = (long)chunk - 1;
    errno = saved;
}

void __sievert_miss_body(void)
{
    if (attached())
        notes->missed_body = 1;
    __builtin_trap();
}

static void note_stray(unsigned site)
{
    struct stray *strays = (struct stray *)((char *)notes + STRAYS_AT);
    uint32_t position;
    /* Once the list is full, the count stays put, so that it cannot wrap round. */
    if (__atomic_load_n(&notes->strays, __ATOMIC_RELAXED) >= MOST_STRAYS)
        return;
    position = __atomic_fetch_add(&notes->strays, 1, __ATOMIC_RELAXED);
    if (position < MOST_STRAYS)
        strays[position] = (struct stray){notes->replayed, site};
}

static void note_reached(unsigned site)
{
    const uint8_t *strange = (const uint8_t *)plan + STRANGE_AT;
    if (plan->reached_at && !IN_NOTES(reached_at)[site])
        IN_NOTES(reached_at)[site] = moment();
    if ((strange[site / 8] >> (site % 8)) & 1)
        note_stray(site);
}

/* Counts a hit of the site, if this run counts them. Returns whether the next must be counted too. */
static int needs_further_hits(unsigned site)
{
    return plan && plan->hits_at && __atomic_add_fetch(&IN_NOTES(hits_at)[site], 1, __ATOMIC_RELAXED) < MOST_HITS;
}

/* A binary search among the watches of this run. */
static const struct watch *find_watch(unsigned site)
{
    const struct watch *watches = plan->replays ? notes->replaying : IN_PLAN(struct watch, watches_at);
    uint32_t low = 0;
    uint32_t high = plan->replays ? 2 : plan->watches;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (watches[middle].site == site)
            return &watches[middle];
        if (watches[middle].site < site)
            low = middle + 1;
        else
            high = middle;
    }
    return 0;
}

/* Notes that the site is reached, and finds its watch. A site without one is not asked about again. */
static const struct watch *visit(unsigned site)
{
    const struct watch *watch = latest_watch;
    if (watch && watch->site == site && __sievert_state[site] != UNVISITED)
        return watch;
    watch = 0;
    if (attached()) {
        note_reached(site);
        watch = find_watch(site);
    }
    if (!watch) {
        if (!needs_further_hits(site))
            __sievert_state[site] = ORIGINAL;
        return 0;
    }
    /* If the original leads, any other state keeps the program asking, for the sake of the followers. */
    __sievert_state[site] = watch->leader == ORIGINAL ? UINT16_MAX : (unsigned short)watch->leader;
    latest_watch = watch;
    return watch;
}

/* Whether the site is watched. If so, its state says which alternative runs. */
int __sievert_choose(unsigned site)
{
    return __sievert_state[site] > ORIGINAL || visit(site);
}

/* The slow way through __SV_ENTER. The step comes before the site, since a run may be forked at that step. */
void __sievert_enter(unsigned site)
{
    if (__SV_HEIGHT < __sievert_floor)
        descend();
    if (__sievert_steps < 0)
        __sievert_refill();
    if (__sievert_state[site] == UNVISITED)
        visit(site);
}

/* The first follower from `index` on that has always agreed with the leader; `followers` if there is none. */
static uint32_t next_follower(const struct watch *watch, uint32_t index)
{
    while (index < watch->followers && IN_NOTES(dropped_at)[watch->first_follower + index])
        index++;
    return index;
}

/* Whether any follower is left to compare. Once they have cost more than the budget, all are dropped. */
static int has_followers(const struct watch *watch)
{
    uint32_t *spent;
    if (watch->followers == 0)
        return 0;
    spent = IN_NOTES(spent_at) + (watch - IN_PLAN(struct watch, watches_at));
    /* This value marks a watch that has none left. */
    if (*spent == UINT32_MAX)
        return 0;
    *spent += watch->followers;
    if (*spent <= FOLLOWING_BUDGET && next_follower(watch, 0) < watch->followers)
        return 1;
    for (uint32_t index = next_follower(watch, 0); index < watch->followers; index = next_follower(watch, index + 1))
        IN_NOTES(dropped_at)[watch->first_follower + index] = moment() | GAVE_UP;
    *spent = UINT32_MAX;
    return 0;
}

static int first_turn(const struct watch *watch, unsigned site)
{
    if (has_followers(watch)) {
        __atomic_add_fetch(&notes->comparing, 1, __ATOMIC_RELAXED);
        return TURN(LEADERS_TURN, watch->leader);
    }
    if (watch->leader != ORIGINAL)
        return TURN(ONLY_TURN, watch->leader);
    /* The original leads and nobody follows any more, so the program need not ask again. */
    __sievert_state[site] = ORIGINAL;
    return RUN_ORIGINAL;
}

/* Drives __SV_EACH: returns the turn that follows `turn`, which is 0 at first. `values` has room for two values of
 * `size` bytes. The last turn has computed the first of them, and the second keeps the leader's. */
int __sievert_next(unsigned site, int turn, void *values, unsigned size)
{
    /* Volatile, or the compiler might call libc for the loop below. */
    volatile char *value = values;
    volatile char *leaders_value = value + size;
    uint32_t whose = (uint32_t)(turn & ~TRAPPED) >> WHOSE_SHIFT;
    int differs = turn & TRAPPED;
    const struct watch *watch;
    uint32_t next;
    if (whose == ONLY_TURN)
        return USE_LEADERS_VALUE;
    watch = visit(site);
    if (!watch)
        return RUN_ORIGINAL;
    if (turn == 0)
        return first_turn(watch, site);

    /* Whoever's turn it was, the program is left with the leader's value. */
    for (uint32_t byte = 0; byte < size; byte++) {
        if (whose == LEADERS_TURN)
            leaders_value[byte] = value[byte];
        differs |= value[byte] != leaders_value[byte];
        value[byte] = leaders_value[byte];
    }
    if (differs)
        IN_NOTES(dropped_at)[watch->first_follower + whose - 1] = moment();

    next = next_follower(watch, whose);
    if (next < watch->followers)
        return TURN(next + 1, IN_PLAN(uint16_t, followers_at)[watch->first_follower + next]);
    __atomic_sub_fetch(&notes->comparing, 1, __ATOMIC_RELAXED);
    return watch->leader == ORIGINAL ? RUN_ORIGINAL : USE_LEADERS_VALUE;
}

#include "parts.h"
