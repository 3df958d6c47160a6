#include "reader.hpp"

int main() {
  Reader reader; // its constructor stores the address of the vtable
  return reader.next();
}
