#include "sdk/prctl.h"

#include <sys/prctl.h>

#include "sdk/buffer_memory.h"
#include "sdk/gates.h"
#include "sdk/loaded_objects.h"
#include "sdk/process.h"
#include "sdk/system.h"
#include "sdk/writer.h"

namespace weft::sdk {
namespace {

using namespace format;

constexpr size_t kNameBytes = sizeof ChunkHeader::thread_name;

bool confined;
[[gnu::tls_model("initial-exec")]] __thread char thread_name[kNameBytes];

/// Each thread has its initial-exec variables at the same distance from its pthread_t.
char* name_of(pthread_t thread) {
  const auto address = [](pthread_t of) { return __builtin_bit_cast(uintptr_t, of); };
  return reinterpret_cast<char*>(reinterpret_cast<uintptr_t>(thread_name) -
                                 address(pthread_self()) + address(thread));
}

void remember_name(pthread_t thread, const char* name) {
  char* known = name_of(thread);
  const size_t length = strnlen(name, kNameBytes - 1);
  for (size_t i = 0; i < kNameBytes; ++i) store<kRelaxed>(known[i], i < length ? name[i] : '\0');
  refresh_thread_name();
}

/// Any filter is preceded by PR_SET_NO_NEW_PRIVS, unless the program is privileged.
void prepare_for_sandbox(const Buffer* buffer) {
  if (buffer != nullptr) stock_up(*buffer);
  store<kOrdered>(confined, true);
}

/// Reading the cycle counter is about to raise SIGSEGV, so the rest of the process is marked as
/// lost.
void give_up_tracing() {
  const Buffer* buffer = buffer_if_joined();
  if (buffer == nullptr) return;
  weft_deferral_begin();
  set_paused(*buffer, true);
}

int rename_other_thread(pthread_t thread, const char* name) {
  char path[48];
  snprintf(path, sizeof path, "/proc/self/task/%u/comm", tid_of(thread));
  int cancel_state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  int error = 0;
  if (const Descriptor file(AT_FDCWD, path, O_RDWR);
      file < 0 || write(file, name, strlen(name)) < 0)
    error = errno;
  pthread_setcancelstate(cancel_state, nullptr);
  if (error == 0) remember_name(thread, name);
  return error;
}

}  // namespace

bool is_confined() { return load<kRelaxed>(confined); }

void foresee_sandbox(const Buffer& buffer) {
  if (is_confined() || is_imported("seccomp_load")) prepare_for_sandbox(&buffer);
}

const char* own_thread_name() { return thread_name; }

void learn_own_thread_name() {
  if (!is_confined()) syscall(SYS_prctl, PR_GET_NAME, thread_name, 0L, 0L, 0L);
}

}  // namespace weft::sdk

using namespace weft::sdk;

// Weak, so that a program may have its own. The C library says whether they are noexcept.
#define WEFT_STAND_IN [[gnu::weak, gnu::visibility("default")]]

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): each libc has its own names.
WEFT_STAND_IN int prctl(int option, ...) noexcept(noexcept(prctl(0))) {
  va_list rest;
  va_start(rest, option);
  unsigned long values[4];
  // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): it has just been started.
  for (unsigned long& value : values) value = va_arg(rest, unsigned long);
  va_end(rest);
  if (option == PR_SET_NO_NEW_PRIVS || option == PR_SET_SECCOMP)
    prepare_for_sandbox(buffer_if_joined());
  constexpr unsigned long kStrictMode = 1;
  if ((option == PR_SET_SECCOMP && values[0] == kStrictMode) ||
      (option == PR_SET_TSC && values[0] == PR_TSC_SIGSEGV))
    give_up_tracing();
  const long result = syscall(SYS_prctl, option, values[0], values[1], values[2], values[3]);
  if (option == PR_SET_NAME && result == 0)
    remember_name(pthread_self(), reinterpret_cast<const char*>(values[0]));
  return static_cast<int>(result);
}

WEFT_STAND_IN int pthread_setname_np(pthread_t thread, const char* name) noexcept(
    noexcept(pthread_setname_np(thread, name))) {
  if (strnlen(name, kNameBytes) == kNameBytes) return ERANGE;
  if (pthread_equal(thread, pthread_self()) == 0) return rename_other_thread(thread, name);
  if (syscall(SYS_prctl, PR_SET_NAME, name, 0L, 0L, 0L) != 0) return errno;
  remember_name(thread, name);
  return 0;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
