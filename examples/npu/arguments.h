// The command lines of npu and npu-app: numbers, and then the path of the accelerator's memory.
#pragma once

#include <getopt.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

namespace npu {

struct Number {
  const char* option;
  double* value;
  double least;
  double most;
};

/// Exits for --help, and for bad usage.
inline void read_arguments(int argc, char** argv, const char* usage, std::string& path,
                           const std::vector<Number>& numbers) {
  std::vector<option> options;
  options.reserve(numbers.size() + 2);
  for (const Number& number : numbers)
    options.push_back({number.option, required_argument, nullptr, 0});
  options.insert(options.end(), {{"help", no_argument, nullptr, 'h'}, {}});

  for (int index = 0, letter = 0;
       (letter = getopt_long(argc, argv, "h", options.data(), &index)) != -1;) {
    if (letter != 0) {
      std::fputs(usage, letter == 'h' ? stdout : stderr);
      std::exit(letter == 'h' ? 0 : 2);
    }
    const auto& [name, value, least, most] = numbers[static_cast<size_t>(index)];
    char* end = nullptr;
    *value = std::strtod(optarg, &end);
    if (end != optarg && *end == '\0' && *value >= least && *value <= most) continue;
    std::fprintf(stderr, "%s: --%s is \"%s\"; use %.0f to %.0f\n", argv[0], name, optarg, least,
                 most);
    std::exit(2);
  }
  if (optind < argc) path = argv[optind++];
  if (optind == argc) return;
  std::fputs(usage, stderr);
  std::exit(2);
}

}  // namespace npu
