#include "store.h"

int put(int size)
{
    Shape shape;
    return reserve(twice(size)) + shape.sides();
}
