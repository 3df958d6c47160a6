#include <unistd.h>

long fill(char *text) { return read(0, text, 1); }
