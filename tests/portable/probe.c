/* Prints what it finds of OpenCL and ONNX Runtime, each way in which programs look for them. It
 * serves as a program and as a plugin. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

__attribute__((weak)) void clFinish(void);
__attribute__((weak)) void clSVMAlloc(void);
__attribute__((weak)) void OrtGetApiBase(void);

/* Prints 1 for a function, and 0 for none and an error. */
static void show(const void* found) {
  putchar((found != NULL) == (dlerror() != NULL) ? '?' : '0' + (found != NULL));
}

static void probe(const char* name, void (*weak)(void)) {
  printf("%s:%d", name, weak != NULL);
  show(dlsym(RTLD_DEFAULT, name));
  show(dlsym(RTLD_NEXT, name));
  show(dlsym(dlopen(NULL, RTLD_LAZY), name));
  putchar(' ');
}

__attribute__((constructor)) static void probe_all(void) {
  if (dlerror() != NULL) puts("an error is left over");
  probe("clFinish", clFinish);
  probe("clSVMAlloc", clSVMAlloc);
  probe("OrtGetApiBase", OrtGetApiBase);
  printf("libweft:%d\n", dlopen("libweft.so.0", RTLD_LAZY | RTLD_NOLOAD) != NULL);
  dlerror();
}

int main(void) { return 0; }
