// Models from floats `x` to floats `y`, each of one element. The numbers are those of onnx.proto.
#pragma once

#include <string>

inline std::string varint(size_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

inline std::string number_field(size_t number, size_t value) {
  return varint(number << 3) + varint(value);
}

inline std::string field(size_t number, const std::string& value) {
  return varint(number << 3 | 2) + varint(value.size()) + value;
}

inline std::string node(const std::string& input, const std::string& output,
                        const std::string& name, const char* type, const char* domain = "") {
  return field(
      1, field(1, input) + field(2, output) + field(3, name) + field(4, type) + field(7, domain));
}

/// Its nodes may also be of the domain `test`.
inline std::string model_of(const char* name, const std::string& nodes) {
  const std::string one_float =
      field(2, field(1, number_field(1, 1) + field(2, field(1, number_field(1, 1)))));
  const std::string graph = nodes + field(2, name) + field(11, field(1, "x") + one_float) +
                            field(12, field(1, "y") + one_float);
  return number_field(1, 8) + field(7, graph) + field(8, number_field(2, 17)) +
         field(8, field(1, "test") + number_field(2, 1));
}

/// Small operators, one after the other, which the runtime does not fuse.
inline std::string chain_model(long operators) {
  std::string nodes;
  for (long i = 0; i < operators; ++i) {
    nodes +=
        node(i == 0 ? "x" : std::to_string(i), i + 1 == operators ? "y" : std::to_string(i + 1),
             "step " + std::to_string(i), "Cos");
  }
  return model_of("chain", nodes);
}
