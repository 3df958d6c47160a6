#include <dlfcn.h>

int announce(int version) { return version != 3; }

int main(void) {
  void *plugin = dlopen("./plugin.so", RTLD_LAZY);
  if (!plugin) return 2;
  return ((int (*)(void))dlsym(plugin, "start"))();
}
