/* host now|lazy|deep PLUGIN...: loads each plugin, or says why it cannot. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char** argv) {
  const int mode = *argv[1] == 'n' ? RTLD_NOW : RTLD_LAZY | (*argv[1] == 'd' ? RTLD_DEEPBIND : 0);
  for (int i = 2; i < argc; ++i) {
    if (dlopen(argv[i], mode) == NULL) puts(dlerror());
  }
  return 0;
}
