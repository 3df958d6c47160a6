int level;

void raise_level(void) { ++level; }
