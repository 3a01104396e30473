#pragma once

namespace infer {

struct Options {
  int frame_count = 300;
  int thread_num = 2;
  int picture_side = 640;
  double fps = 100;  // 0: as fast as the pipeline takes them
  double deadline_ms = 10;
};

struct Result {
  int classified = 0;
  int correct = 0;
  int dropped = 0;
  double seconds = 0;
};

/// camera → preprocess → `thread_num` × infer → postprocess, each on a thread of its own.
Result run_pipeline(const Options& options);

}  // namespace infer
