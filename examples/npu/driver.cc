// npu: powers the accelerator on under QEMU, and carries its doorbell and its interrupts.
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdio>
#include <filesystem>
#include <thread>
#include <utility>
#include <vector>

#include "arguments.h"
#include "memory.h"

namespace npu {
namespace {

constexpr const char* kUsage = R"(usage: npu [OPTION...] [MEMORY]
Runs the reference accelerator until Ctrl-C. Its memory is the file MEMORY (/dev/shm/npu0).
  --cores N          compute cores, 1 to 7 (2)
  --trace-memory MB  for Weft's region, 1 to 1024 (32)
  --timer-hz N       the rate of its timer (19200000)
  --timer-bits N     its width, 16 to 64 (64)
  --drift-ppm X      how much faster than its rate it runs (0)
  --wrap-after S     the seconds from each reset until it first wraps
)";

struct Machine {
  std::string path = kDefaultPath;
  npu_settings settings{};
};

Machine parse(int argc, char** argv) {
  double cores = 2, megabytes = 32, hertz = 19.2e6, bits = 64, drift_ppm = 0, wrap_after = 0;
  Machine machine;
  read_arguments(argc, argv, kUsage, machine.path,
                 {{"cores", &cores, 1, NPU_MAX_COMPUTE_CORES},
                  {"trace-memory", &megabytes, 1, 1024},
                  {"timer-hz", &hertz, 1e3, 1e10},
                  {"timer-bits", &bits, 16, 64},
                  {"drift-ppm", &drift_ppm, -1e4, 1e4},
                  {"wrap-after", &wrap_after, 0, 1e6}});
  npu_settings& settings = machine.settings;
  settings = {.compute_cores = static_cast<uint32_t>(cores),
              .trace_bytes = static_cast<uint32_t>(megabytes) << 20,
              .timer_hertz = static_cast<uint64_t>(hertz),
              .timer_bits = static_cast<uint32_t>(bits),
              .timer_drift_ppb = static_cast<int32_t>(drift_ppm * 1000),
              .timer_start = -static_cast<uint64_t>(wrap_after * hertz)};
  if (settings.timer_bits < 64 &&
      static_cast<double>(uint64_t{1} << settings.timer_bits) < hertz / 4)
    throw std::runtime_error(
        "that timer wraps over 4 times a second, too fast for an emulated core");
  std::filesystem::path(machine.path)
      .filename()
      .string()
      .copy(settings.name, sizeof settings.name - 1);
  return machine;
}

/// Returns its descriptor. It is all zeros, as after a power cut.
int create_memory(const std::string& path, off_t bytes) {
  const int memory = open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW, 0600);
  if (memory < 0) throw failure("cannot create " + path);
  if (!try_lock_byte(memory, 0)) throw std::runtime_error("another npu has " + path);
  // Only a dead accelerator's memory, which begins with QEMU's device tree, may be replaced.
  if (uint32_t magic = 0; read(memory, &magic, sizeof magic) > 0 && magic != 0xedfe0dd0 &&
                          (magic != 0 || lseek(memory, 0, SEEK_END) != bytes))
    throw std::runtime_error(path + " is there already, and is not an accelerator's memory");
  if (ftruncate(memory, 0) != 0 || ftruncate(memory, bytes) != 0)
    throw failure("cannot write " + path);
  return memory;
}

pid_t start_qemu(int memory, off_t bytes, uint32_t cores, int uart) {
  const auto images = std::filesystem::read_symlink("/proc/self/exe").parent_path() / NPU_IMAGES;
  std::vector<std::string> words = {"qemu-system-aarch64",
                                    "-nodefaults",
                                    "-nic",
                                    "none",
                                    "-display",
                                    "none",
                                    "-machine",
                                    "virt,gic-version=2,memory-backend=ram",
                                    "-cpu",
                                    "cortex-a53",
                                    "-smp",
                                    std::to_string(1 + cores),
                                    "-m",
                                    std::to_string(bytes >> 20),
                                    "-object",
                                    "memory-backend-file,id=ram,share=on,mem-path=/proc/self/fd/" +
                                        std::to_string(memory) + ",size=" + std::to_string(bytes),
                                    "-chardev",
                                    "socket,id=uart,fd=" + std::to_string(uart),
                                    "-serial",
                                    "chardev:uart",
                                    "-kernel",
                                    "manager.elf",
                                    "-device",
                                    "loader,file=compute.elf"};
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);

  const pid_t qemu = fork();
  if (qemu < 0) throw failure("cannot start QEMU");
  if (qemu > 0) return qemu;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setsid();
  if (chdir(images.c_str()) != 0) {
    std::perror(("cannot find the firmware in " + std::string(images)).c_str());
    _exit(1);
  }
  execvp(pointers[0], pointers.data());
  std::perror("npu: cannot run qemu-system-aarch64");
  _exit(1);
}

void relay_doorbell(npu_shared& shared, int uart) {
  for (uint32_t seen = 0;; sleep_while(shared.doorbell, seen)) {
    if (std::exchange(seen, read_word(shared.doorbell)) != seen &&
        send(uart, "!", 1, MSG_NOSIGNAL) != 1)
      return;
  }
}

void relay_interrupts(npu_shared& shared, int uart, const std::string& path) {
  bool was_ready = false;
  for (char bytes[256]; read(uart, bytes, sizeof bytes) > 0;) {
    ring(shared.interrupts);
    if (!std::exchange(was_ready, true)) std::fprintf(stderr, "npu: ready, at %s\n", path.c_str());
  }
}

int run(const Machine& machine) {
  sigset_t ends;
  sigemptyset(&ends);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGCHLD}) sigaddset(&ends, number);
  sigprocmask(SIG_BLOCK, &ends, nullptr);

  const off_t bytes = off_t{NPU_TRACE_OFFSET} + machine.settings.trace_bytes;
  const int memory = create_memory(machine.path, bytes);
  npu_shared& shared = map_shared(memory);
  shared.settings = machine.settings;
  int uart[2];
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, uart) != 0) throw failure("cannot make the UART");
  const pid_t qemu = start_qemu(memory, bytes, machine.settings.compute_cores, uart[1]);
  close(uart[1]);
  std::thread(relay_doorbell, std::ref(shared), uart[0]).detach();
  std::thread(relay_interrupts, std::ref(shared), uart[0], machine.path).detach();

  int number = 0;
  while (sigwait(&ends, &number) == 0 && number == SIGCHLD) {
    if (waitpid(qemu, nullptr, WNOHANG) != qemu) continue;
    shared.is_ready = 0;
    throw std::runtime_error("QEMU has ended; what the cores traced is still in " + machine.path);
  }
  kill(qemu, SIGKILL);
  waitpid(qemu, nullptr, 0);
  shared.is_ready = 0;
  unlink(machine.path.c_str());
  return 0;
}

}  // namespace
}  // namespace npu

int main(int argc, char** argv) try {
  return npu::run(npu::parse(argc, argv));
} catch (const std::exception& error) {
  std::fprintf(stderr, "npu: %s\n", error.what());
  return 1;
}
