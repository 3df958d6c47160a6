#include "helper.h"

// Each variant spells LF_INLINE its own way: nothing, inline, static inline, and so on.
LF_INLINE int helper(int value) { return value * 2; }

int entry(int value) { return helper(value) + 1; }
