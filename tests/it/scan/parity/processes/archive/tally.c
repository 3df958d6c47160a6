static int total;

int tally(void) { return ++total; }
