#include "swap.h"

unsigned to_wire(unsigned v);

int main(void) { return swap_bytes(to_wire(0x1234)) != 0x1234; }
