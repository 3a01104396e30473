/* plugin_host PLUGIN TIMES: uses a plugin on a thread that ends only after it has been closed.
 * Prints how many buffers are still mapped. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void* use_plugin(void* path) {
  void* plugin = dlopen(path, RTLD_NOW);
  if (plugin == NULL) abort();
  ((void (*)(void))dlsym(plugin, "plugin_work"))();
  dlclose(plugin);
  return NULL;
}

static int mapped_buffers(void) {
  FILE* maps = fopen("/proc/self/maps", "r");
  if (maps == NULL) abort();
  int count = 0;
  for (char line[512]; !feof(maps) && !ferror(maps) && fgets(line, sizeof line, maps) != NULL;) {
    count += strstr(line, ".buffer") != NULL && strstr(line, " 00000000 ") != NULL;
  }
  fclose(maps);
  return count;
}

int main(int argc, char** argv) {
  for (int i = 0; argc == 3 && i < atoi(argv[2]); ++i) {
    pthread_t thread;
    pthread_create(&thread, NULL, use_plugin, argv[1]);
    pthread_join(thread, NULL);
  }
  /* Any fork handler of the plugin's must have gone with it. */
  if (fork() == 0) _exit(0);
  int status = 0;
  wait(&status);
  printf("%d\n", mapped_buffers());
  return status != 0;
}
