#include "adapters/gstreamer/frame.h"

#include <algorithm>
#include <set>
#include <utility>

namespace weft::gstreamer {
namespace {

/// A deadline may be this much shorter, or longer, than what was measured for a frame.
constexpr Ns kMostShortening = kMillisecond / 20;
constexpr Ns kMostLengthening = 2 * kMillisecond;

struct StreamNames {
  std::mutex mutex;
  std::set<std::string> taken;
};

/// Never destroyed, since pipelines may run on while the program exits.
StreamNames& stream_names() {
  static auto* const names = new StreamNames;
  return *names;
}

/// A sink that shows frames by the clock says best whether they are on time. Another branch, such
/// as one that records, counts only once it is late itself.
bool outranks(const Arrival& one, const Arrival& other) {
  const auto counts = [](const Arrival& arrival) {
    return arrival.shown != 0 || (arrival.due != 0 && arrival.time > arrival.due);
  };
  return std::pair(counts(one), one.time) >= std::pair(counts(other), other.time);
}

}  // namespace

Stream::Stream(const std::string& name, bool is_live) : name_(name), is_live_(is_live) {
  const std::lock_guard lock(stream_names().mutex);
  for (int number = 2; !stream_names().taken.insert(name_).second; ++number)
    name_ = name + " #" + std::to_string(number);
}

Stream::~Stream() {
  const std::lock_guard lock(stream_names().mutex);
  stream_names().taken.erase(name_);
}

Ns Stream::settle_deadline(Ns wanted) {
  const Ns latest = deadline_;
  if (latest >= wanted - kMostShortening &&
      latest <= wanted + std::min(wanted / 32, kMostLengthening)) {
    return latest;
  }
  deadline_ = wanted;
  return wanted;
}

Frame::Frame(std::shared_ptr<Stream> stream, Start start)
    : stream_(std::move(stream)),
      start_(start),
      handle_(weft_frame_begin_at(weft_stream_open(stream_->name().c_str(), stream_->deadline()),
                                  start.number, start.begin)),
      has_users_deadline_(stream_->deadline() == 0 && handle_.due_ns_ != 0),
      last_seen_(start.begin) {}

Frame::~Frame() {
  if (!left_out_by_.empty() && !arrival_) {
    drop(left_out_by_.c_str(), "by design");
  } else {
    end();
  }
}

void Frame::arrive(const Arrival& arrival) {
  if (arrival.shown != 0) {
    stream_->is_paced = true;
    if (start_.stamped != 0) stream_->latency = std::max<Ns>(0, arrival.shown - start_.stamped);
  }
  const std::lock_guard lock(mutex_);
  if (!arrival_ || outranks(arrival, *arrival_)) arrival_ = arrival;
}

Ns Frame::due_by_clock() const {
  const std::lock_guard lock(mutex_);
  return arrival_ && arrival_->shown != 0 ? arrival_->due : 0;
}

void Frame::leave_out(const char* element) {
  const std::lock_guard lock(mutex_);
  left_out_by_ = element;
}

// The reader knows these two instants; see trace/pipeline_facts.h.
void Frame::notice_full(const char* queue) const {
  if (!stream_->is_live()) return;
  WEFT_INSTANT(kCategory, "queue full", WEFT_STR("stream", stream_->name().c_str()),
               WEFT_INT("frame", start_.number), WEFT_STR("element", queue));
}

void Frame::drop(const char* element, const char* reason) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(has_ended_, true)) return;
  WEFT_INSTANT(kCategory, "drop", WEFT_STR("stream", stream_->name().c_str()),
               WEFT_INT("frame", start_.number), WEFT_STR("element", element),
               WEFT_STR("reason", reason));
  weft_frame_drop(handle_);
}

void Frame::end() {
  const std::lock_guard lock(mutex_);
  if (std::exchange(has_ended_, true)) return;
  const Ns time = std::max(begin(), arrival_ ? arrival_->time : last_seen_.load());
  Ns due = 0;
  if (arrival_ && arrival_->due > begin() && (arrival_->shown != 0 || !has_users_deadline_)) {
    due = begin() + stream_->settle_deadline(arrival_->due - begin());
  } else if (const Ns usual = stream_->deadline(); usual != 0) {
    // No sink has said when it was due. If its source runs ahead of the clock, that may be any
    // time.
    due = stream_->is_live() ? begin() + usual : std::max(begin() + usual, time);
  }
  weft_frame_end_at(handle_, time, due);
}

void Frame::pass_through(const void* app_source) {
  const std::lock_guard lock(mutex_);
  app_sources_.push_back(app_source);
  arrival_.reset();
}

bool Frame::has_passed_through(const void* app_source) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::count(app_sources_, app_source) != 0;
}

bool Frame::has_passed_through_any() const {
  const std::lock_guard lock(mutex_);
  return !app_sources_.empty();
}

}  // namespace weft::gstreamer
