#pragma once

#include <cstdio>
#include <memory>

namespace weft::onnx {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

using StdioFile = std::unique_ptr<std::FILE, CloseFile>;

}  // namespace weft::onnx
