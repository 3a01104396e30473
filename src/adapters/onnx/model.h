#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "adapters/onnx/runtime.h"

namespace weft::onnx {

/// What a session was made from: a file, bytes, or neither if the program built the graph.
struct ModelSource {
  const char* path = nullptr;
  std::string_view bytes;
};

struct Model {
  /// The file's, less its extension; or else the graph's.
  std::string name;
  /// Changes with the model's content, and not with its place.
  std::string description;
  /// About how many a run has, if a session's profile of ours needs that, and it can be told.
  std::optional<uint64_t> operators;

  static Model of(const OrtSession* session, const ModelSource& source);
};

}  // namespace weft::onnx
