/* Runs many mutants in one process, by putting its memory and registers back after each. Linked into programs only.
 *
 * That is safe because no system call reaches the kernel unseen. Those that only read are passed on, a few are
 * imitated, and any other ends the run before it is made, so that Sievert repeats that mutant in a fork.
 *
 * A mutant may have overwritten any writable memory of the program, so the handler trusts none: it calls nothing in
 * libc, and finds its state through its own stack. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/ucontext.h>
#include <sys/uio.h>

#include "control.h"

/* glibc's own, whatever the program has put in place of malloc and free. */
extern void *__libc_malloc(size_t size) __attribute__((weak));
extern void __libc_free(void *block) __attribute__((weak));

#pragma GCC visibility push(hidden)

void __sievert_start(void);

/* Offers a fork server before any constructor has run. */
__attribute__((section(".preinit_array"), used)) static void (*const start)(void) = __sievert_start;

#if defined __x86_64__ && defined __LP64__

enum {
    PAGE = 4096,
    HANDLER_STACK = 64 << 10,
    STATE_SIZE = 2 * PAGE,
    /* How much of the stack below its pointer is put back too, so that stale values do not pass from run to run. */
    STACK_MARGIN = 12 << 10,
    /* A replay that needs a larger heap, more output or a higher descriptor than these is made in a fork instead. */
    HEAP = 4 << 20,
    LONGEST_OUTPUT = 256 << 10,
    MOST_DESCRIPTORS = 64,
    /* The kernel's PR_SET_SYSCALL_USER_DISPATCH and SA_RESTORER, which libc's headers may lack. */
    SET_SYSCALL_DISPATCH = 59,
    HAS_RESTORER = 0x04000000
};

/* The handler's state, which lies just above its stack. */
struct replay {
    const struct plan *plan;
    struct notes *notes;
    /* The memory that is put back after each run, and the copy from which that is done. */
    struct region regions[MOST_REGIONS];
    char *saved;
    greg_t registers[NGREG];
    /* The x87 and SSE control words and stack. */
    char float_state[160];
    /* The heap's start, its end as the program sees it, and that end at the start of each run. */
    char *heap, *heap_end, *first_heap_end;
    /* The rest of the heap starts out as zeros. */
    char first_page[PAGE];
    /* By stream: where the next output goes. */
    char *output[2];
    /* The descriptors that this run has opened, by bit. */
    unsigned long opened;
    /* This run may have moved the offset of standard input. */
    int has_read;
    int has_begun;
};
_Static_assert(sizeof(struct replay) <= STATE_SIZE, "the state must fit between the stack and its guard");

/* The only code from which system calls reach the kernel: any call, and the return from a signal (call 15). */
long __sievert_call(long a, long b, long c, long d, long e, long number);
void __sievert_return(void);
extern const char __sievert_calls_end[];
__asm__(".pushsection .text\n"
        "__sievert_call: mov %r9, %rax; mov %rcx, %r10; xor %r9d, %r9d; syscall; ret\n"
        "__sievert_return: mov $15, %eax; syscall; ud2\n"
        "__sievert_calls_end:\n"
        ".popsection");

#define CALL(number, a, b, c, d, e) __sievert_call((long)(a), (long)(b), (long)(c), (long)(d), (long)(e), number)
/* The runs that have not ended by then count as not made. */
#define EXIT() CALL(SYS_exit_group, 0, 0, 0, 0, 0)
#define RESULTS(replay) ((struct result *)((char *)(replay)->notes + RESULTS_AT))
#define OUTPUT(replay, stream) ((char *)(replay)->notes + OUTPUT_AT + (long)(stream) * OUTPUT_SIZE)

static void copy(void *to, const void *from, unsigned long size)
{
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

static void clear(char *from, const char *to)
{
    unsigned long size = to > from ? (unsigned long)(to - from) : 0;
    __asm__ volatile("rep stosb" : "+D"(from), "+c"(size) : "a"(0) : "memory");
}

enum direction { SAVE, RESTORE };

/* Copies every region to its saved place, or back. */
static void transfer(struct replay *replay, enum direction direction)
{
    char *saved = replay->saved;
    for (uint32_t i = 0; i < replay->plan->regions; i++) {
        char *start = (char *)replay->regions[i].start;
        unsigned long size = replay->regions[i].end - replay->regions[i].start;
        if (direction == SAVE)
            copy(saved, start, size);
        else
            copy(start, saved, size);
        saved += size;
    }
}

static void save(struct replay *replay, mcontext_t *context)
{
    uint64_t stack = (uint64_t)context->gregs[REG_RSP];
    for (uint32_t i = 0; i < replay->plan->regions; i++) {
        struct region *region = &replay->regions[i];
        *region = replay->plan->region[i];
        /* Of the stack, only the part in use and a margin below it are saved. */
        if (region->start + STACK_MARGIN < stack && stack < region->end)
            region->start = stack - STACK_MARGIN;
    }
    transfer(replay, SAVE);
    copy(replay->first_page, replay->heap, PAGE);
    CALL(SYS_mprotect, replay->saved, MOST_SAVED, PROT_READ, 0, 0);
    copy(replay->registers, context->gregs, sizeof replay->registers);
    copy(replay->float_state, context->fpregs, sizeof replay->float_state);
}

/* When the handler returns after this, the program is back where `save` found it. */
static void restore(struct replay *replay, mcontext_t *context)
{
    transfer(replay, RESTORE);
    copy(replay->heap, replay->first_page, PAGE);
    clear(replay->heap + PAGE, replay->heap_end);
    replay->heap_end = replay->first_heap_end;
    copy(context->gregs, replay->registers, sizeof replay->registers);
    copy(context->fpregs, replay->float_state, sizeof replay->float_state);
    /* Each round closes the descriptor of the lowest bit, and clears that bit. */
    for (; replay->opened; replay->opened &= replay->opened - 1)
        CALL(SYS_close, __builtin_ctzl(replay->opened), 0, 0, 0, 0);
    if (replay->has_read)
        CALL(SYS_lseek, 0, 0, SEEK_SET, 0, 0);
    replay->has_read = 0;
}

/* Switches the next mutant on, or ends the process when none is left or its output might not fit. */
static void begin(struct replay *replay)
{
    struct notes *notes = replay->notes;
    const struct watch *next = (const struct watch *)((const char *)replay->plan + REPLAYS_AT) + 2L * notes->replayed;
    struct result *result = &RESULTS(replay)[notes->replayed];
    if (notes->replayed >= replay->plan->replays)
        EXIT();
    for (int stream = 0; stream < 2; stream++)
        if (replay->output[stream] + LONGEST_OUTPUT > OUTPUT(replay, stream) + OUTPUT_SIZE)
            EXIT();
    copy(notes->replaying, next, sizeof notes->replaying);
    result->written[0] = 0;
    result->written[1] = 0;
    notes->steps = 0;
    notes->overrun = 0;
    notes->depth = 0;
}

/* Ends this run with `status`, and starts the next. */
static void finish(struct replay *replay, mcontext_t *context, int status)
{
    RESULTS(replay)[replay->notes->replayed++].status = status;
    restore(replay, context);
    begin(replay);
}

/* Imitates writev. Returns 0 if the descriptor is no output stream, or the output is too long. */
static int write_out(struct replay *replay, long descriptor, const struct iovec *pieces, long count, long *total)
{
    int stream = descriptor == 2 && replay->plan->separate_stderr;
    uint32_t *written = &RESULTS(replay)[replay->notes->replayed].written[stream];
    for (*total = 0; count > 0; count--, pieces++) {
        if ((descriptor != 1 && descriptor != 2) || pieces->iov_len > LONGEST_OUTPUT - *written)
            return 0;
        copy(replay->output[stream], pieces->iov_base, pieces->iov_len);
        replay->output[stream] += pieces->iov_len;
        *written += pieces->iov_len;
        *total += (long)pieces->iov_len;
    }
    return 1;
}

/* Imitates brk, within the heap that was reserved at the start. Returns 0 if `end` lies outside it. */
static int move_heap_end(struct replay *replay, char *end, long *result)
{
    /* A null pointer only asks where the end is. */
    if (end) {
        if (end < replay->heap || end > replay->heap + HEAP)
            return 0;
        /* Memory that is given back must be zeros when it is taken again. */
        clear(end, replay->heap_end);
        replay->heap_end = end;
    }
    *result = (long)replay->heap_end;
    return 1;
}

/* Makes or imitates one system call. Returns 0 if its effect could not be undone. */
static int answer(struct replay *replay, const greg_t *registers, long *result)
{
    long number = registers[REG_RAX];
    /* The call's first three arguments. */
    long a = registers[REG_RDI], b = registers[REG_RSI], c = registers[REG_RDX];
    struct iovec piece = {(void *)b, (size_t)c};
    switch (number) {
    case SYS_write:
        return write_out(replay, (int)a, &piece, 1, result);
    case SYS_writev:
        return write_out(replay, (int)a, (const struct iovec *)b, c, result);
    case SYS_brk:
        return move_heap_end(replay, (char *)a, result);
    case SYS_getpgid:
        *result = (long)replay->plan;
        return (int)a == ASK_FOR_PLAN;
    case SYS_openat:
        if ((c & (O_ACCMODE | O_CREAT | O_TRUNC)) != O_RDONLY)
            return 0;
        break;
    case SYS_close:
        if ((unsigned)a >= MOST_DESCRIPTORS || !(replay->opened >> (unsigned)a & 1))
            return 0;
        replay->opened &= ~(1UL << (unsigned)a);
        break;
    case SYS_ioctl:
        /* That is how libc asks whether a stream is a terminal. */
        if ((int)b != TCGETS)
            return 0;
        break;
    case SYS_futex:
        /* There is no other thread to wake. */
        if ((int)b != FUTEX_WAKE_PRIVATE)
            return 0;
        break;
    case SYS_read:
    case SYS_lseek:
        replay->has_read = 1;
        break;
    case SYS_fstat:
    case SYS_newfstatat:
    case SYS_access:
    case SYS_getrandom:
    case SYS_clock_gettime:
        break;
    default:
        return 0;
    }
    *result = CALL(number, a, b, c, registers[REG_R10], registers[REG_R8]);
    if (number == SYS_openat && *result >= MOST_DESCRIPTORS)
        EXIT();
    else if (number == SYS_openat && *result >= 0)
        replay->opened |= 1UL << *result;
    return 1;
}

/* All signals are blocked in here, so a fault of its own ends the process, and the run counts as not made. */
static void handle(int signal, siginfo_t *information, void *pointer)
{
    ucontext_t *context = pointer;
    struct replay *replay = (struct replay *)((char *)context->uc_stack.ss_sp + HANDLER_STACK);
    greg_t *registers = context->uc_mcontext.gregs;
    long result = 0;
    (void)information;
    if (!replay->has_begun) {
        replay->has_begun = 1;
        save(replay, &context->uc_mcontext);
        begin(replay);
    } else if (signal != SIGSYS) {
        /* A crash, since every system call arrives as SIGSYS. Sievert looks into an overflow after a run in a fork. */
        int may_have_overflowed = signal == SIGSEGV && replay->notes->depth >= DEEP;
        finish(replay, &context->uc_mcontext, may_have_overflowed ? NEEDS_FORK : signal);
    } else if (replay->notes->overrun) {
        finish(replay, &context->uc_mcontext, OVERRAN);
    } else if (registers[REG_RAX] == SYS_exit_group) {
        /* That is where wait would put an exit status. */
        finish(replay, &context->uc_mcontext, (int)(registers[REG_RDI] & 0xff) << 8);
    } else if (answer(replay, registers, &result)) {
        registers[REG_RAX] = result;
    } else {
        finish(replay, &context->uc_mcontext, NEEDS_FORK);
    }
}

/* Setting malloc up takes three system calls, which are half of a short run. So it is done once, with a block that is
 * too large for malloc to cache, and leaves the heap as it would be before a first allocation. */
static void start_heap(struct replay *replay)
{
    replay->heap = (char *)CALL(SYS_brk, 0, 0, 0, 0, 0);
    if (__libc_malloc && __libc_free)
        __libc_free(__libc_malloc(PAGE / 2));
    replay->first_heap_end = (char *)CALL(SYS_brk, 0, 0, 0, 0, 0);
    replay->heap_end = replay->first_heap_end;
    /* The real heap now grows to its full size, so that brk need only be imitated. */
    if (CALL(SYS_brk, replay->heap + HEAP, 0, 0, 0, 0) != (long)(replay->heap + HEAP))
        EXIT();
}

/* Maps a guard, the handler's stack and state, another guard, and room for the saved memory. */
static struct replay *map_state(void)
{
    long size = GUARD_SIZE + HANDLER_STACK + STATE_SIZE + GUARD_SIZE + MOST_SAVED;
    char *stack = (char *)CALL(SYS_mmap, 0, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1) + GUARD_SIZE;
    struct replay *replay = (struct replay *)(stack + HANDLER_STACK);
    /* This also fails if the mapping has. */
    if (CALL(SYS_mprotect, stack, HANDLER_STACK + STATE_SIZE, PROT_READ | PROT_WRITE, 0, 0))
        EXIT();
    replay->saved = (char *)replay + STATE_SIZE + GUARD_SIZE;
    if (CALL(SYS_mprotect, replay->saved, MOST_SAVED, PROT_READ | PROT_WRITE, 0, 0))
        EXIT();
    return replay;
}

/* From now on, every crash and every system call of the program goes to `handle`. */
static void install_handler(struct replay *replay)
{
    static const int signals[] = {SIGSYS, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
    /* The kernel's struct sigaction, which differs from libc's. */
    struct {
        void (*handler)(int, siginfo_t *, void *);
        unsigned long flags;
        void (*restorer)(void);
        unsigned long mask;
    } action = {handle, SA_SIGINFO | SA_ONSTACK | HAS_RESTORER, __sievert_return, ~0UL};
    stack_t stack = {(char *)replay - HANDLER_STACK, 0, HANDLER_STACK};
    long exempt_size = __sievert_calls_end - (const char *)__sievert_call;
    if (CALL(SYS_sigaltstack, &stack, 0, 0, 0, 0))
        EXIT();
    for (unsigned i = 0; i < sizeof signals / sizeof *signals; i++)
        if (CALL(SYS_rt_sigaction, signals[i], &action, 0, sizeof action.mask, 0))
            EXIT();
    if (CALL(SYS_prctl, SET_SYSCALL_DISPATCH, 1, __sievert_call, exempt_size, 0))
        EXIT();
}

/* Returns once for each mutant. */
void __sievert_replay(const struct plan *plan, struct notes *notes)
{
    long number = SYS_getpid;
    struct replay *replay = map_state();
    replay->plan = plan;
    replay->notes = notes;
    replay->output[0] = OUTPUT(replay, 0);
    replay->output[1] = OUTPUT(replay, 1);
    start_heap(replay);
    install_handler(replay);
    /* The handler takes this first call as its cue to save everything. */
    __asm__ volatile("syscall" : "+a"(number) : : "rcx", "r11", "memory", "xmm0", "xmm1", "xmm2", "xmm3");
}

#endif
