/* A queue of bytes with a fixed capacity. */
#ifndef RING_H
#define RING_H

#include <stdbool.h>
#include <stddef.h>

enum { RING_CAPACITY = 4 };

struct ring {
    unsigned char bytes[RING_CAPACITY];
    size_t first;
    size_t count;
};

bool ring_push(struct ring *ring, unsigned char byte);
bool ring_pop(struct ring *ring, unsigned char *byte);
/* Drops up to `count` of the oldest bytes. */
void ring_skip(struct ring *ring, size_t count);

#endif
