#ifdef HIDE
__attribute__((visibility("hidden")))
#endif
int width(void) { return 2; }

int from_b(void) { return width(); }
