// The shared library that does all the work of `player`.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace codec {

class Decoder {
 public:
  void decode(int blocks);

 private:
  void conceal_errors();
  void parse_tags();

  std::vector<int32_t> samples_ = std::vector<int32_t>(16384, 1);
  std::vector<std::string> tags_;
};

}  // namespace codec
