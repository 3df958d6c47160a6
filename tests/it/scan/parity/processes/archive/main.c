#ifdef INCLUDED
#include "tally.c"
#endif

int tally(void), from_a(void);

int main(void) { tally(); return from_a() != 2; }
