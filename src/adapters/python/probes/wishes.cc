#include "adapters/python/probes/wishes.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>

namespace weft::python::probes {
namespace {

using namespace format;

constexpr unsigned kRankShift = 56;
/// Each process makes its own, and a few are enough for a message.
constexpr uint32_t kMostPassedOverNotes = 8;

struct Wish {
  std::string text;
  bool is_for_frames;
  Pattern pattern;
};

PythonProbes* shared;
/// Never freed, since a daemon thread may run during the exit.
std::vector<Wish>& wishes = *new std::vector<Wish>;

PythonProbes* map_shared_file() {
  const char* folder = std::getenv("WEFT_CAPTURE");
  if (folder == nullptr) return nullptr;
  const int file =
      open((std::string(folder) + '/' + kPythonProbesFile).c_str(), O_RDWR | O_CLOEXEC);
  if (file < 0) return nullptr;
  void* memory = MAP_FAILED;
  if (lseek(file, 0, SEEK_END) == static_cast<off_t>(sizeof(PythonProbes)))
    memory = mmap(nullptr, sizeof(PythonProbes), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  return memory != MAP_FAILED ? static_cast<PythonProbes*>(memory) : nullptr;
}

void add_note(PythonNote::Kind kind, const Candidate& function, const Fit& fit,
              uint64_t time_ns = weft_now_ns()) {
  const uint32_t index = fetch_add(shared->note_count, 1);
  if (index >= PythonProbes::kMostNotes) return;
  PythonNote& note = shared->notes[index];
  note.wish = fit.wish;
  note.rank = fit.rank;
  note.time_ns = time_ns;
  function.file.copy(note.file, sizeof note.file - 1);
  function.name.copy(note.function, sizeof note.function - 1);
  __atomic_store(&note.kind, &kind, kRelease);
}

/// A spawned child spells the script's path in another way.
std::string real_path_of(const std::string& path) {
  const std::unique_ptr<char, decltype(&std::free)> real(realpath(path.c_str(), nullptr),
                                                         std::free);
  return real ? real.get() : path;
}

void list_name(const std::string& line) {
  if (load<kRelaxed>(shared->name_bytes) >= sizeof shared->names) return;
  const size_t start = fetch_add(shared->name_bytes, static_cast<uint32_t>(line.size()));
  if (start + line.size() <= sizeof shared->names) line.copy(shared->names + start, line.size());
}

void raise_best_rank(const Candidate& function, PythonOrigin origin, Fit fit) {
  fit.rank = static_cast<uint16_t>(python_rank(origin, false));
  uint32_t& best = shared->wishes[fit.wish].best_rank;
  for (uint32_t seen = 0; (seen = load<kRelaxed>(best)) < fit.rank;) {
    if (replace(best, seen, fit.rank) && fit.stream.id != 0)
      add_note(PythonNote::kLoaded, function, fit);
  }
}

bool gets_frames(const Candidate& function, const Fit& fit) {
  PythonWish& wish = shared->wishes[fit.wish];
  if (fit.rank < std::max(load<kRelaxed>(wish.best_rank), load<kRelaxed>(wish.least_rank)))
    return false;
  const uint64_t own = uint64_t{fit.rank} << kRankShift | function.hash >> (64 - kRankShift);
  for (;;) {
    const uint64_t meaning = load<kRelaxed>(wish.meaning);
    if (meaning >> kRankShift >= fit.rank) return meaning == own;
    // Before any other thread can begin a frame of it.
    const uint64_t time_ns = weft_now_ns();
    if (replace(wish.meaning, meaning, own)) add_note(PythonNote::kChosen, function, fit, time_ns);
  }
}

}  // namespace

bool read_wishes() {
  shared = map_shared_file();
  if (shared == nullptr) return false;
  const size_t count = std::min<size_t>(shared->wish_count, PythonProbes::kMostWishes);
  for (size_t index = 0; index < count; ++index) {
    const PythonWish& wish = shared->wishes[index];
    const std::string text(wish.text, strnlen(wish.text, sizeof wish.text));
    wishes.push_back({text, wish.is_for_frames != 0, {text, wish.is_for_frames == 0}});
  }
  store<kRelaxed>(shared->was_read, 1);
  return true;
}

bool wants_frames() { return std::ranges::any_of(wishes, &Wish::is_for_frames); }

Candidate consider(const SourceFile& file, const std::string& qualified_name) {
  if (file.origin == PythonOrigin::kProgram)
    list_name(file.base_name + ':' + qualified_name + '\n');
  Candidate function;
  for (size_t index = 0; index < wishes.size(); ++index) {
    const Wish& wish = wishes[index];
    if (const uint32_t rank = wish.pattern.rank_of(file, qualified_name)) {
      function.fits.push_back(
          {static_cast<uint16_t>(index), static_cast<uint16_t>(rank),
           wish.is_for_frames ? weft_stream_open(wish.text.c_str(), 0) : weft_stream{}});
    }
  }
  if (function.fits.empty()) return function;
  function.name = qualified_name;
  function.file = file.base_name;
  function.hash = std::hash<std::string>()(real_path_of(file.path) + ':' + qualified_name);
  for (const Fit& fit : function.fits) raise_best_rank(function, file.origin, fit);
  return function;
}

Verdict judge_call(const Candidate& function, std::atomic<bool>& was_passed_over) {
  Verdict verdict;
  for (const Fit& fit : function.fits) {
    PythonWish& wish = shared->wishes[fit.wish];
    if (fit.stream.id != 0) {
      if (verdict.for_frames != nullptr) continue;
      if (!gets_frames(function, fit)) {
        if (!was_passed_over.exchange(true) &&
            fetch_add(wish.passed_over_notes[fit.rank], 1) < kMostPassedOverNotes) {
          add_note(PythonNote::kPassedOver, function, fit);
        }
        continue;
      }
      verdict.for_frames = &fit;
    }
    verdict.is_slice = true;
    if (load<kRelaxed>(wish.was_called) == 0) store<kRelaxed>(wish.was_called, 1);
  }
  return verdict;
}

Frame::Frame(const Fit& fit) : fit_(fit) {
  const uint64_t number = fetch_add(shared->wishes[fit.wish].frames[fit.rank], 1);
  handle_ = weft_frame_begin(fit.stream, number);
  if (handle_.due_ns_ == 0) return;
  // If the place is taken, an older frame is still open, and is the one to watch.
  OpenPythonFrame& place =
      shared->open_frames[(number + fit.stream.id) % PythonProbes::kMostOpenFrames];
  if (!replace(place.begin_ns, 0, OpenPythonFrame::kFilling)) return;
  place.number = number;
  place.wish = fit.wish;
  place.rank = fit.rank;
  store<kRelease>(place.begin_ns, weft_now_ns());
  place_ = &place;
}

void Frame::end() {
  is_open_.store(false, std::memory_order_relaxed);
  // One that a better function has replaced misses no deadline.
  const PythonWish& wish = shared->wishes[fit_.wish];
  const bool is_replaced = fit_.rank < load<kRelaxed>(wish.best_rank) ||
                           fit_.rank < load<kRelaxed>(wish.meaning) >> kRankShift;
  weft_frame_end(is_replaced ? weft_frame{handle_.id, 0} : handle_);
  if (place_ != nullptr) store<kRelease>(place_->begin_ns, 0);
}

void report_switch_off(const Candidate& function) {
  add_note(PythonNote::kSwitchedOff, function, {});
}

void report_pause() {
  store<kRelaxed>(shared->last_pause_begin_ns, weft_now_ns());
  fetch_add(shared->pauses_begun, 1);
}

void report_end_of_pause() {
  store<kRelaxed>(shared->last_pause_end_ns, weft_now_ns());
  fetch_add(shared->pauses_ended, 1);
}

}  // namespace weft::python::probes
