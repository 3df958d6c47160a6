#include "twice.hpp"

template <class T>
  requires Small<T>
T twice(T v) {
  return v + v;
}

template int twice<int>(int);
