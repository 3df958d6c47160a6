#include "swap.h"

unsigned to_wire(unsigned v) { return swap_bytes(v); }
