#include "capture/system/ftrace_cpu.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

extern "C" {
#include <kbuffer.h>
}

#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "capture/system/proc.h"

namespace weft {
namespace {

// kbuffer_missed_events overlooks this flag on a page that begins with a time stamp.
bool follows_overrun(std::span<const std::byte> page) {
  constexpr uint32_t kMissedEvents = uint32_t{1} << 31;
  ByteCursor header(page);
  header.read<uint64_t>();
  return (header.read<uint32_t>() & kMissedEvents) != 0;
}

}  // namespace

std::vector<FtraceCpu> FtraceCpu::open_all(const FtraceInstance& instance) {
  const size_t page_bytes = std::max<size_t>(
      std::strtoul(instance.read("buffer_subbuf_size_kb").c_str(), nullptr, 10) * kKiB,
      static_cast<size_t>(getpagesize()));
  // A 32-bit program may run on a 64-bit kernel.
  const bool has_long_header =
      instance.read("events/header_page").find("data;\toffset:16;") != std::string::npos;

  std::vector<FtraceCpu> cpus;
  for (const uint32_t number : numbered_entries(instance.path("per_cpu"), "cpu")) {
    const std::string path = instance.path(fmt::format("per_cpu/cpu{}/trace_pipe_raw", number));
    File pipe(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC), path);
    if (pipe.descriptor() >= 0) {
      cpus.push_back(FtraceCpu(instance, number, std::move(pipe), page_bytes, has_long_header));
    } else if (errno != ENODEV) {
      throw system_error("cannot open ftrace's buffers");
    }
  }
  return cpus;
}

FtraceCpu::FtraceCpu(const FtraceInstance& instance, uint32_t number, File pipe, size_t page_bytes,
                     bool has_long_header)
    : number_(number),
      pipe_(std::move(pipe)),
      stats_path_(instance.path(fmt::format("per_cpu/cpu{}/stats", number))),
      page_(page_bytes),
      parser_(
          kbuffer_alloc(has_long_header ? KBUFFER_LSIZE_8 : KBUFFER_LSIZE_4, KBUFFER_ENDIAN_LITTLE),
          kbuffer_free) {
  if (!parser_) throw std::bad_alloc();
}

RawEvent FtraceCpu::event() const {
  return {static_cast<const std::byte*>(event_),
          static_cast<size_t>(kbuffer_event_size(parser_.get()))};
}

void FtraceCpu::next() { event_ = kbuffer_next_event(parser_.get(), &time_); }

bool FtraceCpu::load_page() {
  while (event_ == nullptr) {
    if (TEMP_FAILURE_RETRY(read(pipe_.descriptor(), page_.data(), page_.size())) <= 0) return false;
    if (follows_overrun(page_)) count_overrun();
    kbuffer_load_subbuffer(parser_.get(), page_.data());
    bytes_read_ += static_cast<uint64_t>(kbuffer_subbuffer_size(parser_.get()));
    event_ = kbuffer_read_event(parser_.get(), &time_);
  }
  return true;
}

// A page holds the count only if it has room to spare.
void FtraceCpu::count_overrun() {
  const auto total = static_cast<uint64_t>(
      number_after(read_small_file(stats_path_).value_or(""), "overrun").value_or(0));
  overrun_ = overrun_.value_or(0) + total - std::min(total, overwritten_);
  overwritten_ = std::max(total, overwritten_);
}

}  // namespace weft
