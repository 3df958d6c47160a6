int width(void) { return 1; }

int from_a(void) { return width(); }
