#include <dlfcn.h>

#ifndef MODE
#define MODE RTLD_LOCAL
#endif

int stride(void) { return 2; }

static int enter(const char *path, int mode) {
  return ((int (*)(void))dlsym(dlopen(path, RTLD_LAZY | mode), "enter"))();
}

int main(void) {
  enter("./a.so", MODE);
  return enter("./b.so", RTLD_LOCAL) != 4;
}
