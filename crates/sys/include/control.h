/* The file that Sievert shares with every process of a test. Sievert writes its first part, the plan, and the runtime
 * its second, the notes.
 *
 * It lies in crates/sys, whose build fails if it differs from its Rust twin, src/control/layout.rs. The runtime's
 * folder has a link to it. */
#include <stdint.h>

enum {
    VERSION = 3,
    /* At every site, this alternative is the original code. */
    ORIGINAL = 1,
    /* The plan is read-only, and a page that nothing may touch lies on each side of the notes, so that a mutant's
     * stray writes cannot forge a result. */
    PLAN_SIZE = 32 << 20,
    GUARD_SIZE = 64 << 10,
    NOTES_SIZE = 32 << 20,
    MOST_OFFSETS = 16,
    /* A run that has used less stack than this, in KiB, has not overflowed it. */
    DEEP = 32,

    /* In the plan: a bit for each site, set for the functions that the unmutated test does not enter. In the notes: a
     * list of those that runs have entered all the same. */
    STRANGE_AT = 4096,
    STRAYS_AT = 49 << 19,
    MOST_STRAYS = 1 << 16,

    /* A run that counts how often it reaches each site stops counting at this number. */
    MOST_HITS = 64,
    /* A gate stands at the start of a test function. In the plan: the closed ones, in order. In the notes: the visits
     * of a counting run. No such run is a replay, so the list shares the place of their output. */
    CLOSED_GATES_AT = 30 << 20,
    GATE_VISITS_AT = 26 << 20,
    MOST_GATES = 1 << 16,
    /* In the notes of a run that is no replay: the variables of each program and library, as they were at its exit. */
    VARIABLES_AT = 28 << 20,
    MOST_VARIABLE_WORDS = 1 << 19,

    /* For replays, which are runs without a fork. In the plan: two watches for each. In the notes: their results, and
     * their two output streams. */
    REPLAYS_AT = 28 << 20,
    RESULTS_AT = 25 << 20,
    OUTPUT_AT = 26 << 20,
    OUTPUT_SIZE = 3 << 20,
    /* Limits on the memory that is put back after each replay. */
    MOST_REGIONS = 48,
    MOST_SAVED = 1 << 20,
    /* The statuses of a replay that did what cannot be undone, and of one that took too many steps. */
    NEEDS_FORK = -1,
    OVERRAN = -2,
    /* No process has this id. A library asks for its group, and during a replay is told where the plan is. */
    ASK_FOR_PLAN = 0x7fff51e7
};

/* A moment is the number of steps taken, plus one, so that 0 means never. This bit is set in the moment of a follower
 * that was dropped because following it had become too costly. */
#define GAVE_UP 0x80000000u

/* A site at which the run does more than the original. Its followers are the alternatives whose values are compared
 * with the leader's. */
struct watch {
    uint32_t site;
    uint32_t leader;
    uint32_t first_follower;
    uint32_t followers;
};

/* A range of writable memory. */
struct region {
    uint64_t start;
    uint64_t end;
};

/* Of one replay. */
struct result {
    /* As from wait, or NEEDS_FORK or OVERRAN. */
    int32_t status;
    /* The bytes that it wrote to each output stream. */
    uint32_t written[2];
};

/* A site that a run has reached and the original does not. */
struct stray {
    uint32_t replay;
    uint32_t site;
};

/* One call of a test function. */
struct gate_visit {
    uint32_t gate;
    /* The position, plus one, of the visit within which it was made; 0 for none. */
    uint32_t outer;
    uint64_t frame;
    /* On a clock that only goes forwards. The end is 0 if the function did not return. */
    uint64_t start_nanoseconds;
    uint64_t end_nanoseconds;
};

/* Where an open file stood when the fork server paused. */
struct offset {
    int64_t descriptor;
    int64_t position;
};

/* Fields named `_at` are byte offsets: of watches and followers in the plan, and of the rest in the notes. */
struct plan {
    uint64_t step_limit;
    /* The step at which a fork server pauses to serve again; 0 for none. */
    uint64_t pause;
    uint32_t version;
    /* A child of this process becomes a fork server on this socket; 0 for none. */
    int32_t server_parent;
    int32_t server_socket;
    uint32_t watches;
    uint32_t watches_at;
    uint32_t followers_at;
    /* By follower: the moment at which its value first differed from the leader's. */
    uint32_t dropped_at;
    /* By watch: how many comparisons it has cost. */
    uint32_t spent_at;
    /* By site: the moment at which it was first reached. The offset is 0 if reach is not recorded. */
    uint32_t reached_at;
    uint32_t offsets;
    /* How many runs the next child replays; 0 for one ordinary run. */
    uint32_t replays;
    uint32_t separate_stderr;
    uint32_t regions;
    /* By site: how often it was reached. The offset is 0 if that is not counted. */
    uint32_t hits_at;
    uint32_t closed_gates;
    uint32_t copies_variables;
    struct offset offset[MOST_OFFSETS];
    struct region region[MOST_REGIONS];
};

struct notes {
    /* Handed out in chunks. */
    uint64_t steps;
    /* 1 if the run was ended for passing the limit of steps. */
    uint32_t overrun;
    /* How many comparisons are under way. If a run dies in one, a follower may be to blame. */
    uint32_t comparing;
    /* 1 if only one module counted steps, and only in the thread that the run began with. */
    uint32_t counters;
    /* How many replays have ended. */
    uint32_t replayed;
    /* The most stack that any thread had in use as it entered a mutated function, in KiB. */
    uint32_t depth;
    /* How often a counting run has come to a gate. */
    uint32_t gate_visits;
    /* How many words of variables there were to copy. */
    uint64_t variable_words;
    /* What is switched on in the present replay. */
    struct watch replaying[2];
    /* These two outlast a run: how many strays are listed, and whether a body that was left out has been entered. */
    uint32_t strays;
    uint32_t missed_body;
};

/* The kinds of message: the server has paused at the start, it has paused at a step, or a child of it has ended. */
enum { HELLO, PAUSED, FINISHED };

/* Sievert's requests to the fork server, which are single bytes. */
enum { FORK = 'f', RESUME = 'r' };

/* From the fork server to Sievert. */
struct message {
    int32_t kind;
    /* As from wait if the kind is FINISHED, and otherwise VERSION. */
    int32_t status;
    int32_t has_leftovers;
    int32_t has_timer;
    int64_t cpu_microseconds;
    int64_t peak_kilobytes;
};
