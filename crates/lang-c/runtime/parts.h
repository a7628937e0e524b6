/* The end of runtime.c, whose variables it uses: what lets a part of a test run without the others, and shows what it
 * has left behind. */

/* CMocka's filter is a function, which a test program seldom calls. Such a program often mocks getenv. */
__attribute__((constructor)) static void pass_filter_to_cmocka(void)
{
    static const char name[] = "SIEVERT_CMOCKA_FILTER=";
    if (!cmocka_set_test_filter)
        return;
    for (char **variable = environ; variable && *variable; variable++) {
        size_t length = 0;
        while (name[length] && (*variable)[length] == name[length])
            length++;
        if (!name[length])
            cmocka_set_test_filter(*variable + length);
    }
}

#define GATE_VISITS ((struct gate_visit *)((char *)notes + GATE_VISITS_AT))

/* The position, plus one, of the visit of the test function that is running. */
static uint32_t present_visit;

static uint64_t nanoseconds(void)
{
    struct timespec now = {0, 0};
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000u + (uint64_t)now.tv_nsec;
}

/* Returns the visit's position plus one, or 0 if the list is full. */
static int note_visit(unsigned gate, uint64_t frame)
{
    uint32_t position = __atomic_fetch_add(&notes->gate_visits, 1, __ATOMIC_RELAXED);
    if (position >= MOST_GATES)
        return 0;
    /* A function that has been left by longjmp shows only in that its frame is gone. */
    while (present_visit && GATE_VISITS[present_visit - 1].frame <= frame)
        present_visit = GATE_VISITS[present_visit - 1].outer;
    GATE_VISITS[position] = (struct gate_visit){gate, present_visit, frame, nanoseconds(), 0};
    present_visit = position + 1;
    return (int)present_visit;
}

static int is_closed(unsigned gate)
{
    const uint32_t *closed = (const uint32_t *)((const char *)plan + CLOSED_GATES_AT);
    uint32_t low = 0;
    uint32_t high = plan->closed_gates;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (closed[middle] < gate)
            low = middle + 1;
        else
            high = middle;
    }
    return low < plan->closed_gates && closed[low] == gate;
}

/* See gates.h. */
int __sievert_enter_gate(unsigned gate, void *frame)
{
    if (!attached())
        return 0;
    if (is_closed(gate))
        return -1;
    return plan->hits_at ? note_visit(gate, (uintptr_t)frame) : 0;
}

void __sievert_leave_gate(int visit)
{
    GATE_VISITS[visit - 1].end_nanoseconds = nanoseconds();
    present_visit = GATE_VISITS[visit - 1].outer;
}

/* Whether the byte at `address` is one of the runtime's own that a mutant changes by merely running. */
static int is_own(uintptr_t address)
{
#define HOLDS(start, size) (address - (uintptr_t)(start) < (size))
    return HOLDS(__sievert_state, __sievert_sites * sizeof *__sievert_state) ||
           HOLDS(&__sievert_steps, sizeof __sievert_steps) || HOLDS(&__sievert_floor, sizeof __sievert_floor) ||
           HOLDS(&granted, sizeof granted) || HOLDS(&latest_watch, sizeof(void *)) ||
           HOLDS(&counting_thread, sizeof counting_thread);
#undef HOLDS
}

static void copy_segment(uintptr_t start, uintptr_t size)
{
    uint64_t words = (size + start % 8 + 7) / 8;
    uint64_t first = __atomic_fetch_add(&notes->variable_words, words, __ATOMIC_RELAXED);
    /* Volatile, or the compiler might call libc for the loop below. */
    volatile uint8_t *copy = (uint8_t *)notes + VARIABLES_AT + first * 8;
    if (first + words > MOST_VARIABLE_WORDS)
        return;
    for (uintptr_t byte = 0, from = start - start % 8; byte < words * 8; byte++)
        copy[byte] = is_own(from + byte) ? 0 : ((const uint8_t *)from)[byte];
}

/* Lets Sievert see whether a mutant has left something behind that a later case could have found. */
__attribute__((destructor)) static void copy_variables(void)
{
    const ElfW(Phdr) * segments;
    uintptr_t bias = 0;
    if (!plan || !plan->copies_variables || !&__ehdr_start)
        return;
    segments = (const ElfW(Phdr) *)((const char *)&__ehdr_start + __ehdr_start.e_phoff);
    for (unsigned i = 0; i < __ehdr_start.e_phnum; i++) {
        if (segments[i].p_type == PT_LOAD && segments[i].p_offset == 0)
            bias = (uintptr_t)&__ehdr_start - segments[i].p_vaddr;
        if (segments[i].p_type == PT_LOAD && (segments[i].p_flags & PF_W))
            copy_segment(bias + segments[i].p_vaddr, segments[i].p_memsz);
    }
}
