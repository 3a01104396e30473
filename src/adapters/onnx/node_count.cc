#include "adapters/onnx/node_count.h"

#include <algorithm>
#include <map>
#include <string>

namespace weft::onnx {
namespace {

// The fields' numbers in onnx.proto.
constexpr uint64_t kModelGraph = 7;
constexpr uint64_t kModelFunction = 25;
constexpr uint64_t kGraphNode = 1;
constexpr uint64_t kNodeType = 4;
constexpr uint64_t kNodeAttribute = 5;
constexpr uint64_t kAttributeGraph = 6;
constexpr uint64_t kFunctionName = 1;
constexpr uint64_t kFunctionNode = 7;

/// Of branches within branches, and of calls within functions.
constexpr int kMostDepth = 32;
constexpr uint64_t kMostCounted = 1'000'000;

/// How many nodes there are of each type.
using Census = std::map<std::string, uint64_t>;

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
  constexpr uint64_t kFourBytes = 5;
  while (std::ftell(file) < end) {
    const auto tag = read_varint(file);
    // An attribute's float.
    if (tag && *tag % 8 == kFourBytes && std::fseek(file, 4, SEEK_CUR) == 0) continue;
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

std::string read_name(std::FILE* file, long end) {
  std::string name(std::min<size_t>(256, end - std::ftell(file)), '\0');
  name.resize(std::fread(name.data(), 1, name.size(), file));
  return name;
}

bool read_graph(std::FILE* file, long end, Census& census, int depth);

/// False if it has a graph that it may run more than once, as all but `If` may.
bool read_node(std::FILE* file, long node_end, Census& census, int depth) {
  std::string type;
  bool has_graph = false;
  const auto in_attribute = [&](uint64_t field, long end) {
    if (field != kAttributeGraph) return true;
    has_graph = true;
    return depth < kMostDepth && read_graph(file, end, census, depth + 1);
  };
  const bool is_whole = for_each_field(file, node_end, [&](uint64_t field, long end) {
    if (field == kNodeType) type = read_name(file, end);
    return field != kNodeAttribute || for_each_field(file, end, in_attribute);
  });
  // The runtime works those out beforehand.
  if (!type.starts_with("Constant")) ++census[type];
  return is_whole && (!has_graph || type == "If");
}

bool read_graph(std::FILE* file, long graph_end, Census& census, int depth) {
  return for_each_field(file, graph_end, [&](uint64_t field, long end) {
    return field != kGraphNode || read_node(file, end, census, depth);
  });
}

/// With each call of a function replaced by its nodes.
uint64_t total_of(const Census& census, const std::multimap<std::string, Census>& functions,
                  int depth) {
  if (depth == kMostDepth) return kMostCounted;
  uint64_t total = 0;
  for (const auto& [type, count] : census) {
    uint64_t each = 1;
    for (auto [entry, end] = functions.equal_range(type); entry != end && each < kMostCounted;
         ++entry) {
      each = std::max(each, total_of(entry->second, functions, depth + 1));
    }
    total += count * each;
    if (total >= kMostCounted) return kMostCounted;
  }
  return total;
}

}  // namespace

std::optional<uint64_t> count_operators(std::FILE* model) {
  Census graph;
  std::multimap<std::string, Census> functions;
  const auto in_model = [&](uint64_t part, long part_end) {
    if (part != kModelFunction) return part != kModelGraph || read_graph(model, part_end, graph, 0);
    std::string name;
    Census body;
    const bool is_known = for_each_field(model, part_end, [&](uint64_t field, long end) {
      if (field == kFunctionName) name = read_name(model, end);
      return field != kFunctionNode || read_node(model, end, body, 0);
    });
    // One that wraps the operator of its own name does not call itself.
    if (auto own = body.extract(name)) body[""] += own.mapped();
    functions.emplace(name, std::move(body));
    return is_known;
  };
  if (std::fseek(model, 0, SEEK_END) != 0) return std::nullopt;
  const long size = std::ftell(model);
  const bool is_known = std::fseek(model, 0, SEEK_SET) == 0 &&
                        for_each_field(model, size, in_model) && !graph.empty();
  return is_known ? std::optional(total_of(graph, functions, 0)) : std::nullopt;
}

}  // namespace weft::onnx
