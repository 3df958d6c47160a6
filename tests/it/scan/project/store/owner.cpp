#include "store.h"

static int reserved;

#ifndef FIXED
inline
#endif
__attribute__((noinline)) int reserve(int size)
{
    return reserved += size;
}

int capacity() { return reserve(0); }
