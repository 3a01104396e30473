#include "adapters/onnx/model.h"

#include <sys/stat.h>

#include <array>
#include <bit>
#include <cinttypes>
#include <cstdio>
#include <cstring>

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

Fingerprint fingerprint_of(const ModelSource& source) {
  Fingerprint fingerprint;
  fingerprint.add(source.bytes);
  struct stat status{};
  // A pipe cannot be read twice.
  if (source.path == nullptr || stat(source.path, &status) != 0 || !S_ISREG(status.st_mode)) {
    return fingerprint;
  }
  if (const StdioFile file{std::fopen(source.path, "re")}) {
    std::string part(size_t{1} << 16, '\0');
    while (std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
      const size_t size = std::fread(part.data(), 1, part.size(), file.get());
      fingerprint.add({part.data(), size});
    }
  }
  return fingerprint;
}

std::string graph_name(const OrtSession* session) {
  OrtModelMetadata* metadata = nullptr;
  if (!succeeds(runtime->SessionGetModelMetadata(session, &metadata))) return {};
  std::string name = text_from(runtime->ModelMetadataGetGraphName, metadata);
  runtime->ReleaseModelMetadata(metadata);
  return name;
}

std::string_view stem_of(std::string_view path) {
  path.remove_prefix(path.rfind('/') + 1);
  return path.substr(0, path.rfind('.'));
}

}  // namespace

Model Model::of(const OrtSession* session, const ModelSource& source) {
  std::string graph = graph_name(session);
  if (graph.empty()) graph = "unnamed";
  const std::string_view stem = source.path != nullptr ? stem_of(source.path) : "";
  return {stem.empty() ? graph : std::string(stem),
          "graph " + graph + fingerprint_of(source).text()};
}

}  // namespace weft::onnx
