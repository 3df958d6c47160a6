int announce(int version);

int start(void) { return announce(3); }
