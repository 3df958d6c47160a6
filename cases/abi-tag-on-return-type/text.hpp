#ifdef OLD_ABI
struct Text {
  const char *bytes;
};
#else
struct __attribute__((abi_tag("v2"))) Text {
  const char *bytes;
  long size;
};
#endif

Text describe(int code);
