/* Opens every file that holds a mutant schema. It must be valid in every dialect of C and C++. */
#if !defined(__SV_ON) && !defined(__ASSEMBLER__)
/* A constructor that the compiler writes is noexcept only if its members' default values are, with their sites. */
#if defined(__cplusplus) && __cplusplus >= 201103L
#define __SV_NOTHROW noexcept
#else
#define __SV_NOTHROW __attribute__((__nothrow__))
#endif
#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(hidden)
/* By site: 0 if the runtime must be asked, 1 if the original runs unwatched, else the alternative that runs. */
extern volatile unsigned short __sievert_state[];
/* Both are volatile because the runtime changes them even inside functions that are declared pure. */
extern volatile long __sievert_steps;
void __sievert_refill(void) __SV_NOTHROW;
/* A function whose frame lies below this height tells the runtime how deep the stack has become. */
extern volatile long __sievert_floor;
void __sievert_enter(unsigned) __SV_NOTHROW;
/* Stands for the body of a function that this unit was thought not to use. */
void __sievert_miss_body(void) __attribute__((__noreturn__));
int __sievert_choose(unsigned) __SV_NOTHROW;
int __sievert_next(unsigned, int, void *, unsigned) __SV_NOTHROW;
#if defined(__cplusplus) && __cplusplus >= 201103L
/* A constexpr function may call this, but the compiler cannot evaluate the call. So a value that was computed at
 * compile time is now computed at run time, with its mutants, or else the schema does not compile. */
__attribute__((__always_inline__)) constexpr bool __sievert_is_watched(unsigned site) noexcept
{
    return site != ~0U && __sievert_state[site] != 1;
}
#endif
#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

/* Without optimisation the hint only makes more code. */
#ifdef __OPTIMIZE__
#define __SV_RARELY(condition) __builtin_expect(condition, 0)
#else
#define __SV_RARELY(condition) (condition)
#endif

#define __SV_WATCHED(site) __SV_RARELY(__sievert_state[site] != 1)
#define __SV_ON(site) (__SV_WATCHED(site) && __sievert_choose(site))
#define __SV_REACH(site) (__SV_WATCHED(site) ? (void)__sievert_choose(site) : (void)0)
#define __SV_ON_IN_CONSTEXPR(site) (__sievert_is_watched(site) && __sievert_choose(site))
#define __SV_REACH_IN_CONSTEXPR(site) ((void)__SV_ON_IN_CONSTEXPR(site))

/* A loop that the compiler evaluates takes no steps. */
#if defined(__cplusplus) && defined(__has_builtin)
#if __has_builtin(__builtin_is_constant_evaluated)
#define __SV_STEP                                                                                                      \
    (!__builtin_is_constant_evaluated() && __SV_RARELY(--__sievert_steps < 0) ? __sievert_refill() : (void)0)
#endif
#endif
#ifndef __SV_STEP
#define __SV_STEP (__SV_RARELY(--__sievert_steps < 0) ? __sievert_refill() : (void)0)
#endif

/* Half of the frame's address, so that the difference of two always fits in a long. */
#define __SV_HEIGHT ((long)((unsigned long)__builtin_frame_address(0) >> 1))
/* Starts a function: takes a step, looks at the stack, and reaches the site of the body. Each gives a negative number
 * if it needs the runtime, so that one branch serves all three. */
#define __SV_ENTER(site)                                                                                               \
    (__SV_RARELY((--__sievert_steps | (__SV_HEIGHT - __sievert_floor) | (__sievert_state[site] - 1L)) < 0)             \
         ? __sievert_enter(site)                                                                                       \
         : (void)0)

/* Runs the switch once for each value that the runtime asks for. Afterwards __sv_k is 0 if the original is to run;
 * otherwise __sv_v[0] holds the mutant's value. */
#define __SV_EACH(site)                                                                                                \
    int __sv_k = 0;                                                                                                    \
    while ((__sv_k = __sievert_next(site, __sv_k, __sv_v, sizeof *__sv_v)) > 0)                                        \
        switch (__sv_k & 0xffff)

/* A trap inside __SV_EACH. In a follower's turn it only tells the runtime, through a bit of __sv_k. */
#define __SV_TRAP ((unsigned)(__sv_k >> 16) - 1 < 0x3ffe ? (void)(__sv_k |= 0x40000000) : __builtin_trap())
#endif
