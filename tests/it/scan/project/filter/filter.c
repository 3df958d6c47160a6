#include "filter.h"
#include <stdlib.h>

#ifdef FIXED
static
#endif
inline int smooth(int value)
{
    return value / 2;
}

/* Only a namesake of what io.c takes from the C library. */
static int read(const char *text) { return atoi(text); }

int filter(const char *text) { return clamp(smooth(read(text))); }
