#include "ring.h"

bool ring_push(struct ring *ring, unsigned char byte)
{
    if (ring->count == RING_CAPACITY)
        return false;
    ring->bytes[(ring->first + ring->count) % RING_CAPACITY] = byte;
    ring->count++;
    return true;
}

bool ring_pop(struct ring *ring, unsigned char *byte)
{
    if (ring->count == 0)
        return false;
    *byte = ring->bytes[ring->first];
    ring->first = (ring->first + 1) % RING_CAPACITY;
    ring->count--;
    return true;
}

void ring_skip(struct ring *ring, size_t count)
{
    unsigned char unused;
    while (count > 0 && ring_pop(ring, &unused))
        count--;
}
