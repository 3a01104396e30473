// Writes the files of an XRT run, as XRT would.
#pragma once

#include <fmt/core.h>

#include <bit>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace weft::test {

inline constexpr std::string_view kNativeRows = R"(Group_Start,Native API Host Trace
Dynamic_Row,1,Native XRT API Calls,API Events
Dynamic_Row,2,Reads,Read Transfers
Dynamic_Row,3,Writes,Write Transfers
Group_End,Native API Host Trace
)";

inline constexpr std::string_view kOpenClRows = R"(Group_Start,OpenCL Host Trace
Dynamic_Row,1,General,API Events not associated with a Queue
Static_Row,2,Queue 0x50,API events associated with the command queue
Dynamic_Row,3,Read,Read data transfers from global memory to host
Dynamic_Row,4,Write,Write data transfer from host to global memory
Dynamic_Row,5,Copy,Copy data transfers from global memory to global memory
Dynamic_Row_Summary,6,card:design:mm2s,Kernel Enqueue
Group_End,OpenCL Host Trace
)";

inline constexpr std::string_view kDeviceRows = R"(Group_Start,card
Group_Start,design.xclbin
Group_Start,Compute Unit mm2s_1,Activity in accelerator mm2s:mm2s_1
Dynamic_Row_Summary,1,Executions,Execution in accelerator mm2s_1
Group_Summary_Start,Stall,Stalls in accelerator mm2s_1
Static_Row,2,External Memory Stall, Stalls from accessing external memory
Group_End,Stall
Group_Start,gmem,Data Transfers between mm2s_1 and Global Memory
Static_Row,3,Read Channel,Read Data Transfers
Group_End,gmem
Group_Start,mm2s_1/s-ai_engine_0/S00_AXIS,AXI Stream transaction
Static_Row,4,Stream Activity,AXI Stream transactions
Static_Row,5,Link Stall
Static_Row,6,Link Starve
Group_End,mm2s_1/s-ai_engine_0/S00_AXIS
Group_End,mm2s_1
Group_Start,Compute Unit s2mm_1,Activity in accelerator s2mm:s2mm_1
Dynamic_Row_Summary,7,Executions,Execution in accelerator s2mm_1
Group_End,s2mm_1
Group_End,design.xclbin
Group_End,card
)";

/// A sectioned CSV. Times are in microseconds.
class Csv {
 public:
  Csv(std::string_view rows, uint64_t first_id, int pid = 70)
      : rows_(rows), next_id_(first_id), pid_(pid) {}

  /// `type` has the start's extra cells after it. Returns the start's id; the end's is the next.
  uint64_t span(int64_t begin, int64_t end, int row, std::string_view type) {
    const uint64_t id = edge(0, begin, row, type);
    edge(id, end, row, type.substr(0, type.find(',')));
    return id;
  }
  uint64_t edge(uint64_t start_id, int64_t us, int row, std::string_view type) {
    events += fmt::format("{},{},{}.{:03}000,{},{}\n", next_id_, start_id, us / 1000, us % 1000,
                          row, type);
    return next_id_++;
  }
  void call(int64_t begin, int64_t end, const std::string& name, int row = 1) {
    span(begin, end, row, (name.starts_with("cl") ? "OPENCL_API_CALL" : "API_CALL") + cell(name));
  }
  /// A comma, and the text's number in MAPPING.
  std::string cell(const std::string& text) {
    return fmt::format(",{}", mapping_.try_emplace(text, mapping_.size() + 1).first->second);
  }

  std::string text() const {
    std::string mapping;
    for (const auto& [name, number] : mapping_) mapping += fmt::format("{},{}\n", number, name);
    const bool is_device = rows_.starts_with("Group_Start,card");
    return fmt::format(
        "HEADER\nVTF File Version,1.1\nVTF File Type,{:d}\nPID,{}\nGenerated on,2024-11-28 10:00:00"
        "\nResolution,ms\n{}\nSTRUCTURE\n{}\nMAPPING\n{}\nEVENTS\n{}\nDEPENDENCIES\n{}\n",
        is_device, pid_, is_device ? "Platform,card\n" : "", rows_, mapping, events, dependencies);
  }

  std::string events;
  std::string dependencies;

 private:
  std::string rows_;
  uint64_t next_id_;
  int pid_;
  std::map<std::string, size_t> mapping_;
};

inline std::string run_summary(const std::vector<std::string>& files, int pid = 70) {
  std::string list;
  for (const std::string& name : files) {
    list += fmt::format(R"({}{{"name": "{}", "type": "{}"}})", list.empty() ? "" : ",", name,
                        name.starts_with("aie") ? "AIE_EVENT_TRACE" : "VP_TRACE");
  }
  return fmt::format(
      R"({{"schema_version": {{"major": "1"}}, "generation": {{"PID": "{}"}}, "files": [{}]}})",
      pid, list);
}

/// The frames of one AI Engine trace unit.
class Stream {
 public:
  Stream(uint32_t type, uint32_t column, uint32_t row, uint64_t timer, bool has_addresses = false)
      : header_(column << 21 | row << 16 | type << 12), now_(timer) {
    if (std::popcount(header_) % 2 == 0) header_ |= 1U << 31;
    frame((has_addresses ? 0xf1ULL : 0xf0ULL) << 56 | timer, 8);
  }

  void frame(uint64_t bits, int size) {
    for (int i = size - 1; i >= 0; --i) bytes_.push_back(static_cast<uint8_t>(bits >> 8 * i));
  }
  /// The slot is high from that cycle on.
  void pulse(uint64_t slot, uint64_t cycle, uint64_t length = 1) {
    for (; cycle - now_ > 0x3ffff; now_ += 0x3ffff) frame(0xff, 1);
    frame(0xa00000 | slot << 18 | (cycle - now_ - 1), 3);
    if (length > 1) frame(slot << 4, 1);
    for (int64_t left = static_cast<int64_t>(length) - 2; left > 0; left -= 1023) {
      frame(0xd800 | std::min<uint64_t>(left, 1023), 2);
    }
    now_ = cycle + length - 1;
  }
  void visit(uint64_t slot, uint64_t address) {
    frame(0xc4000000 | 1U << (18 + slot) | address, 4);
  }

  std::string text() const {
    std::vector<uint8_t> bytes = bytes_;
    bytes.resize((bytes.size() + 27) / 28 * 28, 0xfe);
    std::string lines;
    for (size_t i = 0; i < bytes.size(); i += 4) {
      if (i % 28 == 0) lines += fmt::format("{:#x}\n", header_);
      lines += fmt::format("{:#x}\n", uint32_t{bytes[i]} << 24 | bytes[i + 1] << 16 |
                                          bytes[i + 2] << 8 | bytes[i + 3]);
    }
    return lines + "\n";
  }

 private:
  uint32_t header_;
  uint64_t now_;
  std::vector<uint8_t> bytes_;
};

// The slots of aie_config.
inline constexpr int kCallSlot = 0;
inline constexpr int kReturnSlot = 1;
inline constexpr int kLockStallSlot = 2;
inline constexpr int kStreamStallSlot = 3;

/// For tiles in row 1, with the holes that XRT leaves in its JSON.
inline std::string aie_config(const std::vector<int>& columns) {
  std::string tiles;
  for (const int column : columns) {
    tiles += fmt::format(R"({}{{"column": {}, "row": 1, "event_trace_name": ,
      "core_trace_config": {{"trace_mode": 1, "traced_events": [35, 36, 0, 0, 0, 0, 0, 0],
        "PortTraceConfig": {{"names": [ , ]}},
        "BroadcastTraceConfig": {{"internal_events_broadcast": [0, 0, 24, 26, 36, 35]}}}},
      "memory_trace_config": {{"traced_events": [112, 111, 110, 109, 21, 0, 0, 0]}}}})",
                         tiles.empty() ? "" : ",", column);
  }
  return fmt::format(R"({{"EventTraceConfigs": [{{"TraceConfig": {{"TileTraceConfig": [{}],
    "InterfaceTileTraceConfig": [{{"column": 6, "row": 0, "traced_events": [75, 76]}}]}}}}]}})",
                     tiles);
}

/// A first-generation timer of 1,000 MHz that reads `offset` more than the host's nanoseconds.
inline std::string aie_timestamps(uint64_t offset, uint64_t every_ns, uint32_t samples) {
  std::string bytes = "AMD AIE DATA 01";
  const auto put = [&](auto... values) {
    (bytes.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
  };
  bytes.resize(64);
  put(1U, 1U, 1U, 0U, 1000.0, 32 + 36 * samples, 0U);
  put(0xc1fc1fc1U, 1U, 36 * samples, 0U, uint64_t{0}, uint64_t{0});
  for (uint64_t i = 1; i <= samples; ++i) {
    put(777U, i * every_ns - 200, i * every_ns + 200, i * every_ns + offset, 0U, 0U);
  }
  return bytes;
}

}  // namespace weft::test
