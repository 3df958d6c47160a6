int tally(void);

int from_a(void) { return tally(); }
