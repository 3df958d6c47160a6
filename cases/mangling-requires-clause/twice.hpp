template <class T>
concept Small = sizeof(T) <= 8;

template <class T>
  requires Small<T>
T twice(T v);
