#include "../store/store.h"

int secret();
int started();
int scale(long value);
int forgotten(int value);
int total = 1;

int main() { return secret() + started() + scale(1) + forgotten(2) + capacity(); }
