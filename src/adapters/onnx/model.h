#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weft::onnx {

/// What a session was made from: a file, bytes, or neither if the program built the graph.
struct ModelSource {
  const char* path = nullptr;
  std::string_view bytes;

  /// About how many a run has at most, if that can be told.
  std::optional<uint64_t> operators() const;
};

struct Model {
  /// The file's, less its extension; or else the graph's.
  std::string name;
  /// Changes with the model's content, and not with its place.
  std::string description;

  /// `graph` is the name of its graph.
  static Model of(std::string graph, const ModelSource& source);
};

}  // namespace weft::onnx
