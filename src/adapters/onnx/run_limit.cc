#include "adapters/onnx/run_limit.h"

#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace weft::onnx {
namespace {

std::optional<uint64_t> read_run_limit() {
  const char* text = std::getenv("WEFT_ONNX_RUNS");
  if (text == nullptr || *text == '\0') return std::nullopt;
  const char* end = text + std::strlen(text);
  uint64_t limit = 0;
  const auto [rest, error] = std::from_chars(text, end, limit);
  if (error == std::errc() && rest == end) return limit;
  std::fputs("weft: WEFT_ONNX_RUNS is no whole number, so it is ignored\n", stderr);
  return std::nullopt;
}

}  // namespace

std::optional<uint64_t> run_limit() {
  static const std::optional<uint64_t> limit = read_run_limit();
  return limit;
}

}  // namespace weft::onnx
