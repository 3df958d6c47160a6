#include "../store/store.h"

extern "C" int filter(const char *text);
extern "C" long fill(char *text);
extern int verbose;

int usage() { return verbose; }

int main(int count, char **words) { return count > 1 ? put(filter(words[1])) + fill(words[1]) : usage(); }
