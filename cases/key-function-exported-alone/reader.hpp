#define EXPORT __attribute__((visibility("default")))

#ifdef FIX
struct EXPORT Reader {
  virtual int next();
};
#else
struct Reader {
  EXPORT virtual int next();
};
#endif
