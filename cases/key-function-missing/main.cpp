#include "shape.hpp"

int main() {
  Shape shape;
  return shape.sides() != 4;
}
