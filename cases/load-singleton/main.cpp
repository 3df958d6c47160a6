#include "registry.h"
static int calls;

// Exits 1 if it does not see both of the library's counts.
int main() {
  calls += *add() - *primes();
  return calls + 10 * registry() + shared_total() != 11;
}
