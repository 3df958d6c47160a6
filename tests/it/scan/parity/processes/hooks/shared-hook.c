int quota(void) { return 7; }
