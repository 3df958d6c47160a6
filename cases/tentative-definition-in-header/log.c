#include "log.h"

#ifdef FIX
int verbosity;
#endif

void louder(void) { verbosity++; }
