__attribute__((weak)) int quota(void) { return 0; }

int from_a(void) { return quota() + 1; }
