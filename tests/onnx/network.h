#pragma once

#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

/// A session with one input and one output, of floats, and a made-up input for it.
class Network {
 public:
  explicit Network(Ort::Session session)
      : session_(std::move(session)),
        input_name_(session_.GetInputNameAllocated(0, allocator_).get()),
        output_name_(session_.GetOutputNameAllocated(0, allocator_).get()) {
    std::vector<int64_t> shape =
        session_.GetInputTypeInfo(0).GetTensorTypeAndShapeInfo().GetShape();
    std::ranges::replace(shape, -1, 1);
    input_ = Ort::Value::CreateTensor<float>(allocator_, shape.data(), shape.size());
    std::fill_n(input_.GetTensorMutableData<float>(),
                input_.GetTensorTypeAndShapeInfo().GetElementCount(), 0.5F);
  }

  Ort::Session& session() { return session_; }
  const char* input_name() const { return input_name_.c_str(); }
  const char* output_name() const { return output_name_.c_str(); }
  const Ort::Value& input() const { return input_; }

  /// Returns the first number of the last output.
  float run(long times = 1, const Ort::RunOptions& options = {}) {
    const char* input = input_name();
    const char* output = output_name();
    float first = 0;
    for (long i = 0; i < times; ++i) {
      first = *session_.Run(options, &input, &input_, 1, &output, 1)[0].GetTensorData<float>();
    }
    return first;
  }

 private:
  Ort::AllocatorWithDefaultOptions allocator_;
  Ort::Session session_;
  std::string input_name_;
  std::string output_name_;
  Ort::Value input_{nullptr};
};
