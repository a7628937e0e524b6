/* These tests pass, but none calls ring_skip. Sievert finds the gap. */
#include <string.h>

#include "ring.h"

static bool starts_empty(struct ring *ring)
{
    unsigned char byte;
    return !ring_pop(ring, &byte);
}

static bool keeps_order(struct ring *ring)
{
    unsigned char first, second;
    return ring_push(ring, 'a') && ring_push(ring, 'b') && ring_pop(ring, &first) && ring_pop(ring, &second) &&
           first == 'a' && second == 'b' && starts_empty(ring);
}

static bool refuses_when_full(struct ring *ring)
{
    for (int i = 0; i < RING_CAPACITY; i++)
        if (!ring_push(ring, 'x'))
            return false;
    return !ring_push(ring, 'x');
}

int main(int argc, char **argv)
{
    struct ring ring = {0};
    const char *name = argc > 1 ? argv[1] : "";
    if (strcmp(name, "starts_empty") == 0)
        return !starts_empty(&ring);
    if (strcmp(name, "keeps_order") == 0)
        return !keeps_order(&ring);
    if (strcmp(name, "refuses_when_full") == 0)
        return !refuses_when_full(&ring);
    return 2;
}
