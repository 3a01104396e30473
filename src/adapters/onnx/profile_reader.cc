#include "adapters/onnx/profile_reader.h"

#include <cstdlib>

namespace weft::onnx {

bool read_profile(std::FILE* profile, const std::function<void(ProfileEvent&)>& visit) {
  struct Line {
    char* text = nullptr;
    size_t capacity = 0;
    ~Line() { std::free(text); }
  } line;
  bool has_ended = false;
  for (ssize_t size = 0; (size = getline(&line.text, &line.capacity, profile)) > 0;) {
    const std::string_view text(line.text, size);
    has_ended = text == "]\n";
    if (auto event = ProfileEvent::parse(text)) visit(*event);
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

weft_clock open_clock(const char* name, int64_t begin_ns, int64_t end_ns, int64_t error_ns) {
  const weft_clock clock = weft_clock_open(name, 1'000'000'000, 64);
  for (const int64_t ns : {begin_ns, end_ns}) {
    weft_clock_sync(clock, ns - error_ns, ns, ns + error_ns);
  }
  return clock;
}

}  // namespace weft::onnx
