#pragma once
#define API __attribute__((visibility("default")))
#ifdef FIX
API
#endif
inline int &registry() { static int count; return count; }
API inline int &shared_total() { static int count; return count; }
inline const int *primes() { static const int table[] = {2, 3, 5}; return table; }
API const int *add();
