#include "adapters/onnx/profile_reader.h"

#include <algorithm>
#include <cstdlib>

namespace weft::onnx {

bool read_profile(std::FILE* profile, const std::function<void(ProfileEvent&)>& visit) {
  struct Line {
    char* text = nullptr;
    size_t capacity = 0;
    ~Line() { std::free(text); }
  } line;
  bool has_ended = false;
  // An event has several lines if its name does.
  std::string entry;
  for (ssize_t size = 0; (size = getline(&line.text, &line.capacity, profile)) > 0;) {
    const std::string_view text(line.text, size);
    has_ended = entry.empty() && text == "]\n";
    if (entry.empty() && !text.starts_with('{')) continue;
    entry += text;
    if (!ProfileEvent::is_whole(entry)) continue;
    if (auto event = ProfileEvent::parse(entry)) visit(*event);
    entry.clear();
  }
  return has_ended;
}

void record_operator(const ProfileEvent& event, weft_frame frame, weft_clock clock,
                     int64_t begin_ns, int64_t end_ns, Caveats& caveats) {
  caveats.note_provider(event.provider);
  WEFT_THREAD_SLICE_AT(event.tid, frame, clock, begin_ns, end_ns, "onnx", event.node.c_str(),
                       WEFT_STR("op_type", event.op_type.c_str()),
                       WEFT_STR("provider", event.provider.c_str()));
}

void record_own_time(uint32_t tid, weft_clock clock, int64_t begin_ns, int64_t end_ns) {
  // Just after, so that it does not hold an operator of no length.
  WEFT_THREAD_SLICE_AT(tid, weft_frame{}, clock, std::min(begin_ns + 1, end_ns), end_ns, "onnx",
                       WEFT_ONNX_OWN_SLICE);
}

weft_clock open_clock(const char* name, int64_t begin_ns, int64_t end_ns, int64_t error_ns) {
  const weft_clock clock = weft_clock_open(name, 1'000'000'000, 64);
  for (const int64_t ns : {begin_ns, end_ns}) {
    weft_clock_sync(clock, ns - error_ns, ns, ns + error_ns);
  }
  return clock;
}

}  // namespace weft::onnx
