#ifndef STORE_H
#define STORE_H
#define STORE_API __attribute__((visibility("default")))

int reserve(int size);
int capacity();
STORE_API int put(int size);

// Both are mergeable copies that another unit needs, and both are guaranteed.
template <class T> T twice(T value);
struct Shape {
    virtual ~Shape();
    virtual int sides() const { return 0; }
};
#endif
