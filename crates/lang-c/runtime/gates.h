/* Opens every source of tests that has gates. It must be valid in every dialect of C and C++. */
#ifndef __SV_GATE
#ifdef __cplusplus
extern "C" {
#endif
/* Returns -1 if the gate is closed. A positive result must be handed back when the test function returns. Both are
 * weak, so that a program which is linked without the runtime finds every gate open. */
int __sievert_enter_gate(unsigned gate, void *frame) __attribute__((__weak__));
void __sievert_leave_gate(int visit) __attribute__((__weak__));
#ifdef __cplusplus
}
#endif

static __attribute__((__unused__)) void __sievert_pass_back(const int *visit)
{
    if (*visit > 0)
        __sievert_leave_gate(*visit);
}

/* Stands at the start of a test function. The statement that follows runs if the gate is closed. With alloca, gcc
 * does not inline the function, so it has a frame of its own. */
#define __SV_GATE(gate)                                                                                                \
    int __sv_visit __attribute__((__cleanup__(__sievert_pass_back))) =                                                 \
        __sievert_enter_gate ? __sievert_enter_gate(gate, __builtin_alloca(1)) : 0;                                    \
    if (__sv_visit < 0)
#endif
