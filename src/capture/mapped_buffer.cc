#include "capture/mapped_buffer.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "base/byte_cursor.h"
#include "base/error.h"

namespace weft {

using namespace format;

MappedBuffer::MappedBuffer(const std::string& path, Mode mode)
    : file_(File::open(path, O_RDWR | O_NOFOLLOW)) {
  std::byte start[offsetof(BufferHeader, recording)] = {};
  ByteCursor cursor(std::span(start, file_.read_at(0, start)));
  const bool known =
      cursor.read<uint64_t>() == kBufferMagic && cursor.read<uint32_t>() == kBufferVersion;
  const auto slots = cursor.read<uint32_t>();
  if (!known || slots < kMinSlots || slots > kMaxSlots ||
      file_.size() != Buffer::bytes_for(slots)) {
    throw Error(path + " is no buffer");
  }
  void* base = mmap(nullptr, Buffer::bytes_for(slots), PROT_READ | PROT_WRITE, MAP_SHARED,
                    file_.descriptor(), 0);
  if (base == MAP_FAILED) throw system_error("cannot map " + path);
  buffer_ = Buffer(base, slots, mode);
}

MappedBuffer::~MappedBuffer() { munmap(buffer_.base(), Buffer::bytes_for(buffer_.slot_count())); }

bool MappedBuffer::has_writer() const { return flock(file_.descriptor(), LOCK_EX | LOCK_NB) != 0; }

void MappedBuffer::stop_writer() const {
  store<kOrdered>(buffer_.header().recording, 0);
  fetch_add(buffer_.header().generation, 1);
  fence<kOrdered>();
  for (size_t id = 0; id < kMaxNames; ++id) {
    store<kRelaxed>(buffer_.prefix().gates[id], kGateUndecided);
  }
}

}  // namespace weft
