#define API __attribute__((visibility("default")))

#ifdef CONSTANT
struct Step { int by; Step() : by(1) {} };
inline int ticket(int last) { static const Step step; return last + step.by; }
#else
#ifdef VISIBLE
API
#endif
inline int ticket(int) { static int next; return ++next; }
#endif

extern "C" API int from_a(int), from_b(int);
