// scenes SCENE: runs main → outer → middle → SCENE → ..., and writes to its output what a sampler
// would see at each trap: the registers, the size of the stack's copy, and that copy. At its end it
// copies its mappings to the file "maps".
#define _GNU_SOURCE
#include <alloca.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define APART __attribute__((noipa))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

static char* stack_top;
static volatile int sink;

#ifdef __x86_64__
#define TRAP() __asm__ volatile("int3" ::: "memory")
static void copy_registers(mcontext_t* context, uint64_t* registers) {
  static const int order[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                              REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                              REG_R12, REG_R13, REG_R14, REG_R15};
  for (int index = 0; index < 16; ++index) registers[index] = context->gregs[order[index]];
  registers[32] = context->gregs[REG_RIP];
}
enum { kStackPointer = 7 };
// Both call their argument, and have no tables. One keeps a frame pointer.
__asm__(
    ".type framed, @function; framed: push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret;"
    "framed_end: .size framed, . - framed;"
    ".type frameless, @function; frameless: push %rbx; call *%rdi; pop %rbx; ret;"
    ".size frameless, . - frameless;"
    ".type bare_leaf, @function; bare_leaf: int3; ret; .size bare_leaf, . - bare_leaf");
#else
#define TRAP() __asm__ volatile("brk 0" ::: "memory")
static void copy_registers(mcontext_t* context, uint64_t* registers) {
  memcpy(registers, context->regs, 31 * 8);
  registers[31] = context->sp;
  registers[32] = context->pc;
  context->pc += 4;
}
enum { kStackPointer = 31 };
__asm__(
    ".type framed, @function; framed: stp x29, x30, [sp, -48]!; mov x29, sp; blr x0;"
    "ldp x29, x30, [sp], 48; ret; framed_end: .size framed, . - framed;"
    ".type frameless, @function; frameless: str x30, [sp, -16]!; blr x0; ldr x30, [sp], 16; ret;"
    ".size frameless, . - frameless;"
    ".type bare_leaf, @function; bare_leaf: brk 0; ret; .size bare_leaf, . - bare_leaf;"
    "nop; .type signal_return, @function; signal_return: mov x8, 139; svc 0;"
    ".size signal_return, . - signal_return");
#endif
#define OWN __attribute__((visibility("hidden")))
OWN void framed(void (*)(void));
OWN void frameless(void (*)(void));
OWN void bare_leaf(void);
OWN void signal_return(void);
OWN extern char framed_end[];

static void put(int file, const void* bytes, size_t size) {
  if (write(file, bytes, size) != (ssize_t)size) _exit(1);
}

static volatile int stepping;

static void on_trap(int signal, siginfo_t* details, void* context) {
  (void)signal, (void)details;
  mcontext_t* machine = &((ucontext_t*)context)->uc_mcontext;
  uint64_t words[34] = {0};
  copy_registers(machine, words);
  words[33] = (uint64_t)stack_top - words[kStackPointer];
  put(1, words, sizeof words);
  put(1, (void*)words[kStackPointer], words[33]);
#ifdef __x86_64__
  // With this flag, the thread traps again after one instruction.
  machine->gregs[REG_EFL] = (machine->gregs[REG_EFL] & ~0x100) | (stepping ? 0x100 : 0);
#endif
}

APART static void leaf(void) { TRAP(); }

APART static int compare(const void* left, const void* right) {
  leaf();
  return *(const int*)left - *(const int*)right;
}

APART static void sorting(void) {
  int numbers[] = {2, 1};
  qsort(numbers, 2, sizeof(int), compare);
}

APART static void realigned(void) {
  __attribute__((aligned(128))) volatile char block[128];
  volatile char* more = alloca(sink + 100);
  block[0] = more[0] = 0;
  leaf();
  sink = block[0];
}

APART static void growing(void) {
  volatile char* more = alloca(sink + 100);
  bare_leaf();
  more[0] = 0;
}

APART static void handler(int signal) {
  (void)signal;
  leaf();
  NO_TAIL_CALL();
}

APART static void signalled(void) {
#ifdef __x86_64__
  signal(SIGUSR1, handler);
#else
  // QEMU has no vdso, so bring the code that the kernel keeps there.
  void* action[4] = {handler, (void*)0x04000000 /* SA_RESTORER */, signal_return};
  syscall(SYS_rt_sigaction, SIGUSR1, action, NULL, 8);
#endif
  kill(getpid(), SIGUSR1);
  NO_TAIL_CALL();
}

APART static void generated(void) {
  char* code =
      mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(code, (char*)framed, framed_end - (char*)framed);
  __builtin___clear_cache(code, code + 4096);
  ((void (*)(void (*)(void)))code)(leaf);
  NO_TAIL_CALL();
}

/// Passes through stubs, the loader's lazy binding, the allocator and the vdso.
APART static void stepped(void) {
  stepping = 1;
  TRAP();
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  void* volatile block = malloc(100);
  free(block);
  realigned();
  sink = (int)strtod("1.5e3", NULL);
  stepping = 0;
}

APART static void middle(const char* scene) {
  sink = *(char*)__builtin_frame_address(0) & 0;  // so that it keeps a frame pointer
  if (strcmp(scene, "sorting") == 0) sorting();
  if (strcmp(scene, "realigned") == 0) realigned();
  if (strcmp(scene, "growing") == 0) growing();
  if (strcmp(scene, "signalled") == 0) signalled();
  if (strcmp(scene, "generated") == 0) generated();
  if (strcmp(scene, "stepped") == 0) stepped();
  if (strcmp(scene, "framed") == 0) framed(leaf);
  if (strcmp(scene, "frameless") == 0) frameless(leaf);
  if (strcmp(scene, "bare_leaf") == 0) bare_leaf();
  NO_TAIL_CALL();
}

APART static void outer(const char* scene) {
  middle(scene);
  NO_TAIL_CALL();
}

APART static void* worker(void* unused) {
  stack_top = (char*)pthread_self();
  leaf();
  return unused;
}

int main(int count, char** arguments) {
  if (count != 2) return 2;
  stack_top = (char*)arguments;
  const struct sigaction action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO};
  sigaction(SIGTRAP, &action, NULL);
  outer(arguments[1]);
  pthread_t thread;
  if (strcmp(arguments[1], "thread") == 0 && pthread_create(&thread, NULL, worker, NULL) == 0)
    pthread_join(thread, NULL);

  const int from = open("/proc/self/maps", O_RDONLY);
  const int to = open("maps", O_WRONLY | O_CREAT | O_TRUNC, 0644);
  char text[4096];
  for (ssize_t size; (size = read(from, text, sizeof text)) > 0;) put(to, text, size);
  return 0;
}
