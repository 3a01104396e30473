#include "adapters/onnx/model.h"

#include <sys/stat.h>

#include <array>
#include <bit>
#include <cinttypes>
#include <cstdio>
#include <cstring>

#include "adapters/onnx/node_count.h"
#include "adapters/onnx/stdio_file.h"

namespace weft::onnx {
namespace {

/// Tells versions of a model apart. It takes a word at a time, since models are large.
class Fingerprint {
 public:
  /// All parts but the last must be whole words.
  void add(std::string_view part) {
    bytes_ += part.size();
    for (size_t at = 0; at < part.size(); at += sizeof hash_) mix(part.substr(at, sizeof hash_));
  }

  std::string text() const {
    if (bytes_ == 0) return {};
    std::array<char, 64> text{};
    std::snprintf(text.data(), text.size(), ", %" PRIu64 " bytes, hash %016" PRIx64, bytes_, hash_);
    return text.data();
  }

 private:
  void mix(std::string_view bytes) {
    uint64_t word = 0;
    std::memcpy(&word, bytes.data(), bytes.size());
    hash_ = (std::rotl(hash_, 29) ^ word) * 0x9e3779b97f4a7c15;
  }

  uint64_t bytes_ = 0;
  uint64_t hash_ = 1;
};

/// Null if there is nothing to read again, as with a pipe.
StdioFile open_model(const ModelSource& source) {
  if (!source.bytes.empty()) {
    return StdioFile(fmemopen(const_cast<char*>(source.bytes.data()), source.bytes.size(), "r"));
  }
  struct stat status{};
  if (source.path == nullptr || stat(source.path, &status) != 0 || !S_ISREG(status.st_mode)) {
    return nullptr;
  }
  return StdioFile(std::fopen(source.path, "re"));
}

Fingerprint fingerprint_of(std::FILE* file) {
  Fingerprint fingerprint;
  std::string part(size_t{1} << 16, '\0');
  while (file != nullptr && std::feof(file) == 0 && std::ferror(file) == 0) {
    const size_t size = std::fread(part.data(), 1, part.size(), file);
    fingerprint.add({part.data(), size});
  }
  return fingerprint;
}

std::string_view stem_of(std::string_view path) {
  path.remove_prefix(path.rfind('/') + 1);
  return path.substr(0, path.rfind('.'));
}

}  // namespace

std::optional<uint64_t> ModelSource::operators() const {
  const StdioFile file = open_model(*this);
  return file ? count_operators(file.get()) : std::nullopt;
}

Model Model::of(std::string graph, const ModelSource& source) {
  if (graph.empty()) graph = "unnamed";
  const std::string_view stem = source.path != nullptr ? stem_of(source.path) : "";
  const StdioFile file = open_model(source);
  return {stem.empty() ? graph : std::string(stem),
          "graph " + graph + fingerprint_of(file.get()).text()};
}

}  // namespace weft::onnx
