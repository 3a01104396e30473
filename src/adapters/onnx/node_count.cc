#include "adapters/onnx/node_count.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace weft::onnx {
namespace {

// The fields' numbers in onnx.proto.
constexpr uint64_t kModelGraph = 7;
constexpr uint64_t kModelFunction = 25;
constexpr uint64_t kGraphNode = 1;
constexpr uint64_t kNodeType = 4;

std::optional<uint64_t> read_varint(std::FILE* file) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const int byte = std::fgetc(file);
    if (byte == EOF) break;
    value |= static_cast<uint64_t>(byte & 0x7f) << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

/// Calls `visit` with the number and end of each field that has a length, in a protobuf message
/// that reaches to `end`. It seeks past their content, so weights cost nothing. False if the
/// message is damaged, or `visit` says so.
bool for_each_field(std::FILE* file, long end, const auto& visit) {
  constexpr uint64_t kVarint = 0;
  constexpr uint64_t kWithLength = 2;
  while (std::ftell(file) < end) {
    const auto tag = read_varint(file);
    const auto value = read_varint(file);
    if (!tag || !value) return false;
    if (*tag % 8 == kVarint) continue;
    const long begin = std::ftell(file);
    if (*tag % 8 != kWithLength || begin < 0 || begin > end ||
        *value > static_cast<uint64_t>(end - begin)) {
      return false;
    }
    const long field_end = begin + static_cast<long>(*value);
    if (!visit(*tag / 8, field_end) || std::fseek(file, field_end, SEEK_SET) != 0) return false;
  }
  return true;
}

}  // namespace

std::optional<uint64_t> count_operators(std::FILE* model) {
  uint64_t count = 0;
  const auto in_node = [&](uint64_t field, long end) {
    if (field != kNodeType) return true;
    std::array<char, 16> start{};
    const size_t size = std::min<size_t>(start.size(), end - std::ftell(model));
    const std::string_view type(start.data(), std::fread(start.data(), 1, size, model));
    // The runtime works those out beforehand.
    if (!type.starts_with("Constant")) ++count;
    return type != "Loop" && type != "Scan" && type != "If" && type != "SequenceMap" &&
           !type.ends_with("Search") && type != "Sampling";
  };
  const auto in_graph = [&](uint64_t field, long end) {
    return field != kGraphNode || for_each_field(model, end, in_node);
  };
  const auto in_model = [&](uint64_t field, long end) {
    return field == kModelGraph ? for_each_field(model, end, in_graph) : field != kModelFunction;
  };
  if (std::fseek(model, 0, SEEK_END) != 0) return std::nullopt;
  const long size = std::ftell(model);
  const bool is_known =
      std::fseek(model, 0, SEEK_SET) == 0 && for_each_field(model, size, in_model) && count != 0;
  return is_known ? std::optional(count) : std::nullopt;
}

}  // namespace weft::onnx
