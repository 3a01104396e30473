#include "symbols/bpf.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>

namespace weft::bpf {
namespace {

/// Of the instructions, as packaging/NOTICE grants it. The kernel keeps the functions that they
/// call for programs that may be used under the GPL.
constexpr const char* kLicence = "Dual BSD/GPL";

uint32_t number_of(const File& file) { return static_cast<uint32_t>(file.descriptor()); }

/// The kernel wants every byte that `fill` does not set to be zero.
int ask(int command, const auto& fill) {
  bpf_attr request;
  std::memset(&request, 0, sizeof request);
  fill(request);
  return call(command, &request, sizeof request);
}

bool copy_value(int command, const File& map, uint32_t index, const void* value) {
  return ask(command, [&](bpf_attr& request) {
           request.map_fd = number_of(map);
           request.key = pointer_to(&index);
           request.value = pointer_to(value);
         }) == 0;
}

}  // namespace

int call(int command, void* request, size_t size) {
  return static_cast<int>(syscall(SYS_bpf, command, request, size));
}

File make_map(bpf_map_type type, uint32_t entries, uint32_t value_bytes, uint32_t flags) {
  const int descriptor = ask(BPF_MAP_CREATE, [&](bpf_attr& request) {
    request.map_type = type;
    request.key_size = sizeof(uint32_t);
    request.value_size = value_bytes;
    request.max_entries = entries;
    request.map_flags = flags;
  });
  return {descriptor, "a BPF map"};
}

bool write(const File& map, uint32_t index, const void* value) {
  return copy_value(BPF_MAP_UPDATE_ELEM, map, index, value);
}

bool read(const File& map, uint32_t index, void* value) {
  return copy_value(BPF_MAP_LOOKUP_ELEM, map, index, value);
}

bool freeze(const File& map) {
  return ask(BPF_MAP_FREEZE, [&](bpf_attr& request) { request.map_fd = number_of(map); }) == 0;
}

File load_program(bpf_prog_type type, std::span<const bpf_insn> code, uint32_t attach_type) {
  const int descriptor = ask(BPF_PROG_LOAD, [&](bpf_attr& request) {
    request.prog_type = type;
    request.expected_attach_type = attach_type;
    request.insns = pointer_to(code.data());
    request.insn_cnt = static_cast<uint32_t>(code.size());
    request.license = pointer_to(kLicence);
  });
  return {descriptor, "a BPF program"};
}

bool run(const File& program, uint64_t argument) {
  return ask(BPF_PROG_TEST_RUN, [&](bpf_attr& request) {
           request.test.prog_fd = number_of(program);
           request.test.ctx_in = pointer_to(&argument);
           request.test.ctx_size_in = sizeof argument;
         }) == 0;
}

}  // namespace weft::bpf
