#include "runtime.hpp"

// Exits 1 if it reads a copy of its own.
int main() {
  Runtime::start();
  return Runtime::devices != 2;
}
