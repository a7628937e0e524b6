/* Linked into every program and shared library that is built from schemata; each has a hidden copy of its own.
 *
 * It does nothing when Sievert's control file is absent. It calls the kernel directly and allocates nothing, because
 * the program may replace or count any function of libc, and it never changes errno. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/prctl.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "control.h"
#include "prelude.h"

#ifdef SYS_mmap2
#define SYS_map SYS_mmap2
#else
#define SYS_map SYS_mmap
#endif

enum {
    STEP_CHUNK = 1024,
    /* The stack's depth is noted each time that it has grown by this many bytes. */
    DEPTH_CHUNK = 8 << 10,
    LARGEST_STACK = 1 << 30,
    /* After this many comparisons at a site, running its followers for real is as cheap as following them. */
    FOLLOWING_BUDGET = 200000,
    NO_MORE_FOLLOWERS = 0x3fff,
    TRAPPED = 0x40000000
};

/* Unlike fork, it runs no pthread_atfork handlers. */
extern pid_t _Fork(void) __attribute__((weak));
extern pthread_t pthread_self(void) __attribute__((weak));

#pragma GCC visibility push(hidden)

/* Absent in libraries, and on processors for which it is not written. */
extern void __sievert_replay(const struct plan *plan, struct notes *notes) __attribute__((weak));

volatile unsigned short __sievert_state[SIEVERT_SITES];
volatile long __sievert_steps;
char *volatile __sievert_floor = (char *)-1;

static const struct plan *plan;
static struct notes *notes;
static int is_alone;
static uint64_t granted;
static long counting_thread;
static int is_server;
/* The kernel puts the program's name at the top of the first thread's stack. */
static uintptr_t first_stack;

#define IN_PLAN(type, field) ((const type *)((const char *)plan + plan->field))
#define IN_NOTES(field) ((uint32_t *)((char *)notes + plan->field))

static void map_control(void)
{
    long size = PLAN_SIZE + GUARD_SIZE + NOTES_SIZE + GUARD_SIZE;
    long file = syscall(SYS_openat, AT_FDCWD, SIEVERT_CONTROL, O_RDWR | O_CLOEXEC);
    char *base = file < 0 ? MAP_FAILED : (char *)syscall(SYS_map, 0L, size, PROT_NONE, MAP_SHARED, file, 0L);
    if (file >= 0)
        syscall(SYS_close, file);
    if (base == MAP_FAILED)
        return;
    syscall(SYS_mprotect, base, (long)PLAN_SIZE, PROT_READ);
    syscall(SYS_mprotect, base + PLAN_SIZE + GUARD_SIZE, (long)NOTES_SIZE, PROT_READ | PROT_WRITE);
    notes = (struct notes *)(base + PLAN_SIZE + GUARD_SIZE);
    if (((const struct plan *)base)->version == VERSION)
        plan = (const struct plan *)base;
}

static int attached(void)
{
    if (!plan && !is_alone) {
        int saved = errno;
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

/* Forks a child for each request, and returns in that child, or in the server when it is told to resume. */
static void serve(int kind)
{
    struct itimerval timer;
    struct message message = {kind, VERSION, 0, 0, 0, 0};
    int socket = plan->server_socket, which;
    char request;
    for (which = ITIMER_REAL; which <= ITIMER_PROF; which++)
        if (syscall(SYS_getitimer, which, &timer) == 0 && (timer.it_value.tv_sec || timer.it_value.tv_usec))
            message.has_timer = 1;
    while (syscall(SYS_write, socket, &message, sizeof message) > 0 && syscall(SYS_read, socket, &request, 1L) > 0) {
        struct rusage usage;
        uint32_t i;
        pid_t child;
        /* Forks share file offsets, so the last child has moved ours. */
        for (i = 0; i < plan->offsets; i++)
            syscall(SYS_lseek, (long)plan->offset[i].descriptor, (long)plan->offset[i].position, SEEK_SET);
        if (request == 'r')
            return;
        child = _Fork ? _Fork() : fork();
        if (child == 0) {
            is_server = 0;
            syscall(SYS_close, socket);
            syscall(SYS_setpgid, 0, 0);
            for (i = 0; kind == PAUSED && i < plan->watches; i++)
                __sievert_state[IN_PLAN(struct watch, watches_at)[i].site] = 0;
            if (plan->replays && __sievert_replay)
                __sievert_replay(plan, notes);
            return;
        }
        if (child < 0 || syscall(SYS_wait4, child, &message.status, 0, &usage) < 0)
            break;
        message.kind = FINISHED;
        message.has_leftovers = syscall(SYS_wait4, -1, 0L, WNOHANG | __WALL, 0L) >= 0;
        message.cpu_microseconds = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * (int64_t)1000000 +
                                   usage.ru_utime.tv_usec + usage.ru_stime.tv_usec;
        message.peak_kilobytes = usage.ru_maxrss;
    }
    syscall(SYS_exit_group, 1);
}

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

void __sievert_descend(void)
{
    if (!attached()) {
        __sievert_floor = 0;
        return;
    }
    __sievert_floor = (char *)__builtin_frame_address(0) - DEPTH_CHUNK;
    note_depth();
}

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
    if (is_server && plan->pause > granted + 1 && plan->pause - (granted + 1) < chunk)
        chunk = plan->pause - (granted + 1);
    if (plan->reached_at && counting_thread != syscall(SYS_gettid)) {
        counting_thread = syscall(SYS_gettid);
        __atomic_add_fetch(&notes->counters, counting_thread == syscall(SYS_getpgid, 0) ? 1 : 2, __ATOMIC_RELAXED);
    }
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
    uint32_t count = __atomic_load_n(&notes->strays, __ATOMIC_RELAXED);
    if (count < MOST_STRAYS && (count = __atomic_fetch_add(&notes->strays, 1, __ATOMIC_RELAXED)) < MOST_STRAYS)
        strays[count] = (struct stray){notes->replayed, site};
}

/* Notes that the site is reached, and finds its watch. A site without one is not asked about again. */
static const struct watch *visit(unsigned site)
{
    static const struct watch *latest;
    const struct watch *watch = latest;
    uint32_t low = 0, high = !attached() ? 0 : plan->replays ? 2 : plan->watches;
    if (watch && watch->site == site && __sievert_state[site] != 0)
        return watch;
    if (plan && plan->reached_at && !IN_NOTES(reached_at)[site])
        IN_NOTES(reached_at)[site] = moment();
    if (plan && ((const uint8_t *)plan)[STRANGE_AT + site / 8] >> site % 8 & 1)
        note_stray(site);
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        watch = (plan->replays ? notes->replaying : IN_PLAN(struct watch, watches_at)) + middle;
        if (watch->site == site) {
            __sievert_state[site] = watch->leader == ORIGINAL ? UINT16_MAX : (unsigned short)watch->leader;
            return latest = watch;
        }
        if (watch->site < site)
            low = middle + 1;
        else
            high = middle;
    }
    __sievert_state[site] = ORIGINAL;
    return 0;
}

int __sievert_choose(unsigned site)
{
    return __sievert_state[site] > ORIGINAL || visit(site);
}

/* The first follower from `index` on that has always agreed with the leader; `followers` if there is none. */
static uint32_t next_follower(const struct watch *watch, uint32_t index)
{
    while (index < watch->followers && IN_NOTES(dropped_at)[watch->first_follower + index])
        index++;
    return index;
}

static int has_followers(const struct watch *watch)
{
    uint32_t *spent, index;
    if (watch->followers == 0)
        return 0;
    spent = IN_NOTES(spent_at) + (watch - IN_PLAN(struct watch, watches_at));
    if (*spent == UINT32_MAX)
        return 0;
    *spent += watch->followers;
    if (*spent <= FOLLOWING_BUDGET && next_follower(watch, 0) < watch->followers)
        return 1;
    for (index = 0; (index = next_follower(watch, index)) < watch->followers;)
        IN_NOTES(dropped_at)[watch->first_follower + index] = moment() | GAVE_UP;
    *spent = UINT32_MAX;
    return 0;
}

/* Drives __SV_EACH. `turn` is the previous result: the alternative that was just computed into values[0], and above
 * it 0 for the leader or a follower's index plus one. values[1] keeps the leader's value. */
int __sievert_next(unsigned site, int turn, void *values, unsigned size)
{
    volatile char *value = values, *leaders = value + size;
    uint32_t index = (uint32_t)(turn & ~TRAPPED) >> 16, byte;
    int differs = turn & TRAPPED;
    const struct watch *watch;
    if (index == NO_MORE_FOLLOWERS)
        return -1;
    if (!(watch = visit(site)))
        return 0;
    if (turn == 0 && has_followers(watch)) {
        __atomic_add_fetch(&notes->comparing, 1, __ATOMIC_RELAXED);
        return (int)watch->leader;
    }
    if (turn == 0 && watch->leader != ORIGINAL)
        return NO_MORE_FOLLOWERS << 16 | (int)watch->leader;
    if (turn == 0) {
        __sievert_state[site] = ORIGINAL;
        return 0;
    }
    for (byte = 0; byte < size; byte++) {
        if (index == 0)
            leaders[byte] = value[byte];
        differs |= value[byte] != leaders[byte];
        value[byte] = leaders[byte];
    }
    if (differs)
        IN_NOTES(dropped_at)[watch->first_follower + index - 1] = moment();
    index = next_follower(watch, index);
    if (index < watch->followers)
        return (int)(index + 1) << 16 | IN_PLAN(uint16_t, followers_at)[watch->first_follower + index];
    __atomic_sub_fetch(&notes->comparing, 1, __ATOMIC_RELAXED);
    return watch->leader == ORIGINAL ? 0 : -1;
}
