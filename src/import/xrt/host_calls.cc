#include "import/xrt/host_calls.h"

#include <algorithm>
#include <array>

namespace weft::xrt {
namespace {

struct LayerNames {
  std::string_view thread;
  std::string_view category;
};

const LayerNames& names_of(Layer layer) {
  static constexpr auto kNames = std::to_array<LayerNames>({{"OpenCL API", "opencl"},
                                                            {"Low-overhead OpenCL API", "opencl"},
                                                            {"Native API", "native"},
                                                            {"HAL API", "hal"},
                                                            {"User events", "user"}});
  return kNames.at(static_cast<size_t>(layer));
}

}  // namespace

HostCalls::HostCalls(Spans& spans, RunBuilder& run) : run_(run) {
  for (Span* call : spans.of_kind(SpanKind::kCall)) {
    const StringId category = run.text(names_of(call->layer).category);
    call->slice = run.builder.add(call->to_slice(track_of(call->layer), category));
    calls_.push_back(call->slice);
  }

  // The user's ranges go around the calls that the user made, so that a path can be followed there.
  const Layer topmost = tracks_.empty() ? Layer::kUser : tracks_.begin()->first;
  const StringId user = run.text(names_of(Layer::kUser).category);
  for (const Span& span : spans.all) {
    if (span.kind == SpanKind::kRange) {
      run.builder.add(span.to_slice(track_of(topmost), user));
    } else if (span.kind == SpanKind::kMarker) {
      run.builder.add(Instant{span.ts, span.name, user, track_of(topmost), span.args});
    }
  }
}

std::vector<SliceId> HostCalls::named(std::initializer_list<std::string_view> names) const {
  std::vector<StringId> ids(names.size());
  std::ranges::transform(names, ids.begin(),
                         [&](std::string_view name) { return run_.builder.find_text(name); });
  std::vector<SliceId> found;
  std::ranges::copy_if(calls_, std::back_inserter(found), [&](SliceId call) {
    return std::ranges::find(ids, run_.builder[call].name) != ids.end();
  });
  return found;
}

TrackId HostCalls::track_of(Layer layer) {
  TrackId& track = tracks_[layer];
  if (!track) {
    track = run_.builder.track_of(
        run_.builder.add_thread({.upid = run_.process, .name = run_.text(names_of(layer).thread)}));
  }
  return track;
}

}  // namespace weft::xrt
