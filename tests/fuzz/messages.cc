// The readers of what a board, the kernel, a ledger and ONNX Runtime say, and of a model. The first
// byte tells which.
#include <fmt/core.h>
#include <linux/perf_event.h>

#include <array>

#include "adapters/onnx/node_count.h"
#include "adapters/onnx/profile_event.h"
#include "adapters/onnx/stdio_file.h"
#include "capture/files/block_writer.h"
#include "capture/ledger.h"
#include "capture/system/ftrace_decoder.h"
#include "capture/system/perf_decoder.h"
#include "capture/system/proc.h"
#include "fuzz/targets.h"
#include "onnx/made_up_model.h"
#include "remote/protocol.h"

namespace weft::fuzz {
namespace {

constexpr std::array kTracepoints = {"sched/sched_switch",
                                     "sched/sched_waking",
                                     "sched/sched_stat_runtime",
                                     "sched/sched_process_exit",
                                     "task/task_newtask",
                                     "task/task_rename",
                                     "irq/irq_handler_entry",
                                     "irq/irq_handler_exit",
                                     "irq/softirq_entry",
                                     "irq/softirq_exit",
                                     "power/cpu_idle",
                                     "power/cpu_frequency",
                                     "irq_vectors/local_timer_entry",
                                     "irq_vectors/local_timer_exit",
                                     "block/block_rq_issue"};
constexpr size_t kEventBytes = 40;
constexpr const char* kStates = R"({ 1, "S" }, { 0x2, "D" }, { 16, "Z" }, { 128, "K" })";

/// Each has the fields of all. Formats are not fuzzed, since libtraceevent parses those.
std::string tracepoint_format(size_t id) {
  std::string text = fmt::format("name: any\nID: {}\nformat:\n", id);
  const auto add = [&](std::initializer_list<const char*> fields, int offset, int size) {
    for (const char* field : fields)
      text += fmt::format("\tfield:{};\toffset:{};\tsize:{};\tsigned:1;\n", field, offset, size);
  };
  add({"short common_type"}, 0, 2);
  add({"char common_flags"}, 2, 1);
  add({"int common_pid"}, 4, 4);
  text += "\n";
  add({"int pid", "int prev_pid", "int irq", "int vec", "int vector", "int cpu_id"}, 8, 4);
  add({"int next_pid", "int next_prio", "int state"}, 12, 4);
  add({"long prev_state", "long runtime", "long clone_flags"}, 16, 8);
  add({"char comm[8]", "char prev_comm[8]", "char next_comm[8]", "char newcomm[8]"}, 24, 8);
  add({"__data_loc char[] name", "__rel_loc char[] near"}, 32, 4);
  return text + "\nprint fmt: \"\"\n";
}

struct Kernel {
  BlockWriter file{[](std::span<const std::byte>) {}};
  SystemSources wanted;
  KernelWriter writer{{.wanted = wanted,
                       .open_stream = [this] { return std::make_unique<SourceStream>(file, 1); },
                       .count_overrun = [](auto...) {}},
                      format::SystemScope{},
                      {}};
};

void read_kernel_events(std::string_view events) {
  Kernel kernel;
  FtraceDecoder decoder(kernel.writer, true);
  for (size_t id = 0; id < kTracepoints.size(); ++id)
    decoder.learn(kTracepoints.at(id), tracepoint_format(id + 1));
  for (size_t at = 0; at < events.size(); at += kEventBytes) {
    decoder.decode(static_cast<uint32_t>(at % 3), Timestamp(static_cast<int64_t>(at)),
                   std::as_bytes(std::span(events.substr(at, kEventBytes))));
  }
  kernel.writer.flush();
}

void read_perf_records(std::string_view text) {
  Kernel kernel;
  std::unordered_set<uint32_t> live;
  PerfDecoder decoder(kernel.writer, true, &live);
  const auto records = std::as_bytes(std::span(text));
  for (const uint32_t cpu : {0U, 1U}) {
    decoder.add_cpu(cpu);
    decoder.unread(cpu).assign(records.begin(), records.end());
  }
  decoder.note_full(0, Timestamp(kSecond));
  for (const int64_t ns : {kMicrosecond, kSecond}) decoder.decode_until(Timestamp(ns));
  kernel.writer.flush();
}

std::string perf_seed() {
  std::string seed = "f";
  for (const uint32_t type : {PERF_RECORD_FORK, PERF_RECORD_COMM, PERF_RECORD_SWITCH,
                              PERF_RECORD_LOST, PERF_RECORD_EXIT}) {
    const std::array<uint32_t, 10> record = {type, 40 << 16, 7, 6, 7, 6, 7, 7, 100 * type, 0};
    seed.append(reinterpret_cast<const char*>(record.data()), sizeof record);
  }
  return seed;
}

void read_frames(std::string_view bytes) {
  remote::FrameReader reader;
  reader.add(bytes);
  while (const auto frame = reader.next()) {
    if (frame->type == remote::FrameType::kJob) remote::Job::decode(frame->payload);
    if (frame->type == remote::FrameType::kOutcome) remote::Outcome::decode(frame->payload);
  }
}

void read_model(std::string bytes) {
  const onnx::StdioFile file(fmemopen(bytes.data(), bytes.size(), "r"));
  if (file) onnx::count_operators(file.get());
}

void read_message(std::string_view input) {
  if (input.empty()) return;
  const std::string rest(input.substr(1));
  switch (input.front()) {
    case 'b': read_frames(rest); break;
    case 'k': read_kernel_events(rest); break;
    case 'f': read_perf_records(rest); break;
    case 'c': parse_cpu_ticks(rest); break;
    case 't': ProcessStat::parse(rest); break;
    case 'l': Ledger::values_in(rest, Ledger::kPid); break;
    case 's': StateBits(rest).state_of(std::ssize(rest)); break;
    case 'p': number_after(rest, "VmRSS"); break;
    case 'o': onnx::ProfileEvent::parse(rest); break;
    case 'm': read_model(rest); break;
    default: break;
  }
}

std::vector<std::string> message_seeds() {
  using remote::FrameType;
  const remote::Job job{.options = {{"--mode", "ring"}}, .command = {"app", "-v"}};
  std::string events = "k";
  for (size_t id = 1; id <= kTracepoints.size(); ++id) {
    std::string event(kEventBytes, '\0');
    event.replace(24, 4, "name");
    event[0] = event[4] = event[8] = event[12] = static_cast<char>(id);
    events += event;
  }
  const std::string profile =
      R"(o{"cat" : "Node","pid" :7,"tid" :8,"dur" :9,"ts" :10,"ph" : "X",)"
      R"("name" :"conv_kernel_time","args" : {"op_name" : "Conv","provider" : "CPU"}},)";
  return {"b" + encode_frame(FrameType::kJob, job.encode()) +
              encode_frame(FrameType::kOutcome, remote::Outcome{"a", "b", {"c"}}.encode()),
          events,
          std::string("s") + kStates,
          "pName:\tapp\nVmRSS:\t  1024 kB\n",
          profile,
          "m" + chain_model(3),
          perf_seed(),
          "ccpu 1\ncpu0 1 2 3 4 5 6 7 8\n",
          "t7 (a b) S 1 7 7 0 -1 4 0 0 0 0 0 0 0 0 20 0 1 0 99",
          std::string("lp7") + '\0'};
}

}  // namespace

std::vector<Target> message_targets() {
  return {{"messages", read_message, nullptr, message_seeds}};
}

}  // namespace weft::fuzz
