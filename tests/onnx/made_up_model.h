// Models from floats `x` to floats `y`, each of one element. The numbers are those of onnx.proto.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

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

inline std::string tensor(const char* name, size_t type, const std::string& dimensions,
                          const auto& values) {
  const std::string bytes(reinterpret_cast<const char*>(values.data()),
                          values.size() * sizeof values[0]);
  return field(5, dimensions + number_field(2, type) + field(8, name) + field(9, bytes));
}

inline std::string integers(const char* name, const std::vector<int64_t>& values) {
  return tensor(name, 7, number_field(1, values.size()), values);
}

/// `more` is further fields of the node.
inline std::string node_with(const std::string& more, const std::vector<std::string>& inputs,
                             const std::string& output, const std::string& name, const char* type) {
  std::string fields;
  for (const std::string& input : inputs) fields += field(1, input);
  return field(1, fields + field(2, output) + field(3, name) + field(4, type) + more);
}

/// Small operators, one after the other, which the runtime does not fuse.
inline std::string chain(long operators, const std::string& from = "x",
                         const std::string& to = "y") {
  std::string nodes;
  for (long i = 0; i < operators; ++i) {
    nodes += node(i == 0 ? from : to + std::to_string(i),
                  i + 1 == operators ? to : to + std::to_string(i + 1), "step " + std::to_string(i),
                  "Cos");
  }
  return nodes;
}

inline std::string chain_model(long operators) { return model_of("chain", chain(operators)); }

/// Products of matrices, each just large enough for a thread pool to share it.
inline std::string products_model(long products) {
  constexpr int64_t kSide = 64;
  std::string nodes = tensor("w", 1, number_field(1, kSide) + number_field(1, kSide),
                             std::vector<float>(kSide * kSide, 1.0F / kSide)) +
                      integers("square", {kSide, kSide}) + integers("flat", {-1}) +
                      node_with("", {"x", "square"}, "0", "spread", "Expand");
  for (long i = 0; i < products; ++i) {
    nodes += node_with("", {std::to_string(i), "w"}, std::to_string(i + 1),
                       "step " + std::to_string(i), "MatMul");
  }
  return model_of(
      "products",
      nodes + node_with("", {std::to_string(products), "flat"}, "all", "flatten", "Reshape") +
          node("all", "y", "mean", "ReduceMean"));
}

/// A node's attribute: a graph whose inputs and outputs are among `fields`.
inline std::string subgraph(const char* name, const std::string& fields) {
  return field(5, field(1, name) + field(6, fields + field(2, name)) + number_field(20, 5));
}

/// Each of its branches has so many operators.
inline std::string branch_model(long operators) {
  const auto branch = [&](const char* name) {
    return subgraph(name, chain(operators, "x", name) + field(12, field(1, name)));
  };
  const std::string to_bool = field(5, field(1, "to") + number_field(3, 9) + number_field(20, 2));
  return model_of("branch", node_with(to_bool, {"x"}, "test", "test", "Cast") +
                                node_with(branch("then_branch") + branch("else_branch"), {"test"},
                                          "y", "if", "If"));
}

inline std::string loop_model(int64_t turns) {
  const auto input = [](const char* name, size_t type) {
    return field(
        11, field(1, name) +
                field(2, field(1, number_field(1, type) + field(2, field(1, number_field(1, 1))))));
  };
  const std::string body = node("goes_on", "still", "same", "Identity") + chain(1, "a", "b") +
                           input("turn", 7) + input("goes_on", 9) + input("a", 1) +
                           field(12, field(1, "still")) + field(12, field(1, "b"));
  return model_of("loop",
                  integers("turns", {turns}) +
                      node_with(subgraph("body", body), {"turns", "", "x"}, "y", "loop", "Loop"));
}

/// It calls a function of one operator for each of `calls`, in a function of its own.
inline std::string function_model(long calls) {
  const auto function = [](const char* name, const std::string& nodes) {
    return field(25, field(1, name) + field(4, "x") + field(5, "y") + nodes +
                         field(9, number_field(2, 17)) +
                         field(9, field(1, "test") + number_field(2, 1)) + field(10, "test"));
  };
  // A function's nodes have another field's number than a graph's.
  const auto inner = [](const std::string& node) { return varint(7 << 3 | 2) + node.substr(1); };
  std::string nodes;
  for (long i = 0; i < calls; ++i) {
    nodes += inner(node(i == 0 ? "x" : "t" + std::to_string(i),
                        i + 1 == calls ? "y" : "t" + std::to_string(i + 1), "", "One", "test"));
  }
  return model_of("function", node("x", "y", "call", "Many", "test")) + function("Many", nodes) +
         function("One", inner(node("x", "y", "step", "Cos")));
}
