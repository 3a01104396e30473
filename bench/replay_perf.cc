// replay_perf FILE: unwinds the raw samples of `perf record -e cpu-clock:u --call-graph dwarf`, and
// compares each with what `perf script` gives on the standard input; see bench/stack_agreement.
// It prints figures, and on the standard error each stack that differs.
#include <fmt/format.h>
#include <linux/perf_event.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <ctime>
#include <iostream>
#include <map>

#include "base/byte_cursor.h"
#include "base/file.h"
#include "symbols/unwind.h"

namespace {

using namespace weft;
using namespace weft::symbols;

/// Each frame is "OFFSET (FILE)", as perf prints it.
using Lines = std::vector<std::string>;

struct Record {
  perf_event_header header;
  uint64_t time;
  ByteCursor body;
};

/// By "TID SECONDS.NANOSECONDS:".
std::map<std::string, Lines> read_perf_stacks() {
  std::map<std::string, Lines> stacks;
  Lines* stack = nullptr;
  for (std::string line; std::getline(std::cin, line);) {
    if (line.empty() || line.find("ffffffffffffffff") != std::string::npos) continue;
    const size_t first = line.find_first_not_of("\t ");
    if (line[0] != '\t') {
      const size_t time = line.find_first_not_of(' ', line.find(' ', first));
      stack =
          &stacks[std::to_string(std::stoi(line)) + " " + line.substr(time, line.find(':') - time)];
    } else if (stack != nullptr) {
      if (line.ends_with(" (deleted))")) line.replace(line.rfind(" ("), line.size(), ")");
      // perf takes code that is in no file to be in /tmp/perf-PID.map.
      stack->push_back(line.ends_with(".map)") ? "generated" : line.substr(first));
    }
  }
  return stacks;
}

std::vector<Record> records_by_time(ByteCursor data) {
  std::vector<Record> records;
  while (!data.at_end()) {
    const auto header = data.read<perf_event_header>();
    const ByteCursor body = data.take(header.size - sizeof header);
    if (header.type >= PERF_RECORD_MAX) continue;
    const size_t time_at = header.type == PERF_RECORD_SAMPLE ? 16 : body.rest().size() - 8;
    records.push_back({header, ByteCursor(body.rest().subspan(time_at)).read<uint64_t>(), body});
  }
  std::ranges::stable_sort(records, {}, &Record::time);
  return records;
}

double cpu_us() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) * 1e6 + static_cast<double>(now.tv_nsec) / 1e3;
}

std::string line_of(const CodeAddress& frame) {
  if (frame.binary == nullptr) return "generated";
  const auto& elf = frame.binary->elf;
  return fmt::format("{:x} ({})", elf ? *elf->file_offset_of(frame.address) : frame.address,
                     frame.binary->path);
}

/// perf has other names for anonymous memory that can be executed.
bool is_data(const std::string& frame) {
  return std::ranges::any_of(std::array{"([unknown])", "(//anon)", "([heap])", "([stack])"},
                             [&](const char* memory) { return frame.ends_with(memory); });
}

class Replay {
 public:
  explicit Replay(uint64_t perf_mask) : perf_mask_(perf_mask) {}

  void add(Record record) {
    ByteCursor& body = record.body;
    if (record.header.type == PERF_RECORD_SAMPLE) return add_sample(body);
    const auto [pid, parent] = body.read<std::array<pid_t, 2>>();
    if (record.header.type == PERF_RECORD_FORK && pid != parent)
      space_of(pid) = space_of(parent).fork(pid);
    if (record.header.type == PERF_RECORD_COMM &&
        (record.header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0)
      space_of(pid).clear();
    if (record.header.type != PERF_RECORD_MMAP2 ||
        (record.header.misc & PERF_RECORD_MISC_MMAP_DATA) != 0)
      return;
    const auto [begin, size, offset] = body.read<std::array<uint64_t, 3>>();
    const auto [major, minor] = body.read<std::array<uint32_t, 2>>();
    const uint64_t inode = body.read<std::array<uint64_t, 3>>()[0];
    space_of(pid).map(
        {begin, begin + size, offset, std::string(body.text(8)), "", makedev(major, minor), inode});
  }

  void print() const {
    for (const auto& [name, value] : figures_) fmt::print("{} {}\n", name, value);
  }

 private:
  AddressSpace& space_of(pid_t pid) {
    return spaces_.try_emplace(pid, binaries_, pid).first->second;
  }

  Registers read_registers(ByteCursor& body) const {
    const auto abi = body.read<uint64_t>();
    std::vector<uint64_t> values;
    for (uint64_t bit = 1; bit != 0 && abi != 0; bit <<= 1) {
      const uint64_t value = (perf_mask_ & bit) != 0 ? body.read<uint64_t>() : 0;
      if ((Registers::perf_mask() & bit) != 0) values.push_back(value);
    }
    return Registers::from_perf(abi, values);
  }

  void add_sample(ByteCursor& body) {
    body.take(8);  // ip
    const auto [pid, tid] = body.read<std::array<pid_t, 2>>();
    const auto time = body.read<std::array<uint64_t, 3>>()[0];  // then address and period
    body.take(8 * body.read<uint64_t>());                       // the kernel's frames
    const Registers registers = read_registers(body);
    const auto copy = body.take(body.read<uint64_t>()).rest();
    const auto stack = copy.first(copy.empty() ? 0 : body.read<uint64_t>());

    constexpr int kRepeats = 50;
    AddressSpace& space = space_of(pid);
    const double began = cpu_us();
    unwind(space, registers, stack, stack_);
    const double unwound = cpu_us();
    for (int repeat = 0; repeat < kRepeats; ++repeat) unwind(space, registers, stack, stack_);
    figures_["warm_us"] += (cpu_us() - unwound) / kRepeats;
    figures_["first_us"] += unwound - began;
    name_new_frames();
    compare(fmt::format("{} {}.{:09}", tid, time / 1'000'000'000, time % 1'000'000'000));
  }

  void name_new_frames() {
    for (const CodeAddress& frame : stack_.frames) {
      if (frame.binary == nullptr || !frame.binary->elf) continue;
      if (named_[{frame.binary->id, frame.address}]++ > 0) continue;
      const double began = cpu_us();
      frame.binary->elf->locate(frame.address);
      figures_["naming_us"] += cpu_us() - began;
    }
  }

  void compare(const std::string& sample) {
    Lines ours;
    ours.reserve(stack_.frames.size());
    for (const CodeAddress& frame : stack_.frames) ours.push_back(line_of(frame));
    Lines& theirs = perf_stacks_[sample];
    // Where code has no tables, perf guesses, and may print a word of data as a caller.
    const auto guess = std::ranges::find_if(theirs, is_data);
    figures_["guessed"] += guess != theirs.end() ? 1 : 0;
    theirs.erase(guess, theirs.end());
    const auto [our_rest, their_rest] = std::ranges::mismatch(ours, theirs);
    const char* verdict = their_rest != theirs.end() ? "shorter" : "same";
    if (our_rest != ours.end()) verdict = their_rest != theirs.end() ? "other" : "longer";
    figures_[verdict] += 1;
    figures_["samples"] += 1;
    figures_["frames"] += static_cast<double>(ours.size());
    figures_["complete"] += stack_.complete ? 1 : 0;
    if (ours == theirs) return;
    fmt::print(stderr, "{} {}{}\n  both: {}\n  weft: {}\n  perf: {}\n", sample, verdict,
               stack_.complete ? ", complete" : "", fmt::join(ours.begin(), our_rest, " "),
               fmt::join(our_rest, ours.end(), " "), fmt::join(their_rest, theirs.end(), " "));
  }

  uint64_t perf_mask_;
  std::map<std::string, Lines> perf_stacks_ = read_perf_stacks();
  Binaries binaries_;
  std::map<pid_t, AddressSpace> spaces_;
  CallStack stack_;
  std::map<std::pair<uint64_t, uint64_t>, int> named_;
  std::map<std::string, double> figures_;
};

}  // namespace

int main(int count, char** arguments) {
  const std::string file = count == 2 ? read_small_file(arguments[1]).value_or("") : "";
  if (!file.starts_with("PERFILE2")) {
    fmt::print(stderr, "usage: perf script ... | replay_perf perf.data\n");
    return 2;
  }
  const auto bytes = std::as_bytes(std::span(file));
  // After the magic and two sizes come the offset and size of the events, and of the records.
  const auto header = ByteCursor(bytes).read<std::array<uint64_t, 7>>();
  Replay replay(ByteCursor(bytes.subspan(header[3])).read<perf_event_attr>().sample_regs_user);
  for (const Record& record : records_by_time(ByteCursor(bytes.subspan(header[5], header[6]))))
    replay.add(record);
  replay.print();
}
