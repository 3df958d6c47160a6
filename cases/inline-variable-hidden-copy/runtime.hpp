#define EXPORT __attribute__((visibility("default")))

struct Runtime {
#ifdef FIX
  EXPORT
#endif
  static inline int devices = 0;

  EXPORT static void start();
};
