// Asking the recorder for something, through the buffer.
#pragma once

#include "format/buffer.h"

namespace weft::sdk {

/// The longest that a program waits for a file.
constexpr uint64_t kPatienceNs = 2'000'000'000;

/// Whether the recorder has this among its orders.
inline bool is_ordered(const format::Buffer& buffer, format::OrderFlag flag) {
  return (format::load<format::kRelaxed>(buffer.control().orders.flags) & flag) != 0;
}

/// Returns the request's serial, or 0 if the queue is full. It never waits.
uint32_t post_request(const format::Buffer& buffer, const format::Request& request);
/// The same, for a request whose moment the ring must keep. It wakes the recorder.
void post_trigger(const format::Buffer& buffer, const format::Request& request);

/// False if the recorder has certainly gone.
bool signal_recorder(const format::Orders& orders, uint64_t own_pid_namespace, int signal);
bool has_recorder(const format::Buffer& buffer);
/// It sleeps long while little happens. For a process in a sandbox, it comes by itself a little
/// later.
void wake_recorder();

/// The number of the file that the recorder wrote for that request; 0 if none, or not in time.
uint32_t await_answer(const format::Buffer& buffer, uint32_t serial);
/// Tells the recorder that this process is about to exit. Returns false if the capture goes on
/// without it, and else waits for the file.
bool take_leave(const format::Buffer& buffer);
/// Whether the recorder has completed its file, in time.
bool await_recorder(const format::Buffer& buffer);

}  // namespace weft::sdk
