#include <getopt.h>

#include <charconv>
#include <cstdio>
#include <optional>
#include <string_view>

#include "network.h"
#include "pipeline.h"

namespace {

constexpr const char* kUsage = R"(usage: infer [OPTION]...
Classifies the pictures of a simulated camera with OpenCL. To trace it: weft record -- infer

  --frame-count N   how many pictures to take (300)
  --thread-num N    inference workers, 1 to 64 (2)
  --picture-side N  pixels, 256 to 4096 (640)
  --fps RATE        pictures a second; 0 runs free, and drops none (100)
  --deadline-ms MS  the time that a frame may take; 0 for no deadline (10)
)";

constexpr option kOptions[] = {{"frame-count", required_argument, nullptr, 'n'},
                               {"frame_count", required_argument, nullptr, 'n'},
                               {"thread-num", required_argument, nullptr, 't'},
                               {"thread_num", required_argument, nullptr, 't'},
                               {"picture-side", required_argument, nullptr, 's'},
                               {"fps", required_argument, nullptr, 'f'},
                               {"deadline-ms", required_argument, nullptr, 'd'},
                               {"help", no_argument, nullptr, 'h'},
                               {}};

template <class Number>
bool parse(const char* name, Number& value, int least, int most) {
  const std::string_view text = optarg;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error == std::errc() && end == text.end() && value >= least && value <= most) return true;
  std::fprintf(stderr, "infer: --%s is \"%s\"; use a number from %d to %d\n", name, optarg, least,
               most);
  return false;
}

/// Returns an exit status if there is nothing to run.
std::optional<int> parse_options(int argc, char** argv, infer::Options& options) {
  bool valid = true;
  for (int letter = 0; valid && (letter = getopt_long(argc, argv, "h", kOptions, nullptr)) >= 0;) {
    switch (letter) {
      case 'n': valid = parse("frame-count", options.frame_count, 1, 1'000'000'000); break;
      case 't': valid = parse("thread-num", options.thread_num, 1, 64); break;
      case 's': valid = parse("picture-side", options.picture_side, 256, 4096); break;
      case 'f': valid = parse("fps", options.fps, 0, 1'000'000); break;
      case 'd': valid = parse("deadline-ms", options.deadline_ms, 0, 1'000'000); break;
      case 'h': std::fputs(kUsage, stdout); return 0;
      default: valid = false;
    }
  }
  if (valid && optind == argc) return std::nullopt;
  if (valid) std::fputs(kUsage, stderr);
  return 2;
}

}  // namespace

int main(int argc, char** argv) {
  infer::Options options;
  if (const auto status = parse_options(argc, argv, options)) return *status;
  try {
    const infer::Result result = infer::run_pipeline(options);
    std::printf("infer: %d of %d frames classified correctly, %d dropped, %.1f frames a second\n",
                result.correct, result.classified, result.dropped,
                result.classified / result.seconds);
    return result.correct == result.classified ? 0 : 1;
  } catch (const cl::Error& error) {
    std::fprintf(stderr,
                 "infer: OpenCL gave error %d in %s; is a driver such as pocl-opencl-icd "
                 "installed?\n",
                 error.err(), error.what());
    return 1;
  }
}
