/* All that differs between the runtimes of two builds. The rest can thus be compiled once for many. */
#pragma GCC visibility push(hidden)

const char __sievert_control[] = SIEVERT_CONTROL;
const unsigned __sievert_sites = SIEVERT_SITES;
volatile unsigned short __sievert_state[SIEVERT_SITES];

#pragma GCC visibility pop
