#include "capture/files/numbered_files.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <filesystem>

namespace weft {

namespace fs = std::filesystem;

NumberedFiles::NumberedFiles(std::string stem) : stem_(std::move(stem)) {}

std::vector<uint32_t> NumberedFiles::existing() const {
  std::vector<uint32_t> numbers;
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(fs::absolute(stem_).parent_path(), unreadable)) {
    const std::string name = entry.path().filename();
    uint32_t number = 0;
    std::from_chars(name.data() + (name.rfind('-') + 1), name.data() + name.size(), number);
    if (fs::path(path_of(number)).filename() == name) numbers.push_back(number);
  }
  std::ranges::sort(numbers);
  // One with seven digits, and no forerunner, is more likely a date.
  for (size_t i = 0; i < numbers.size(); ++i) {
    if (numbers[i] >= 1'000'000 && (i == 0 || numbers[i] != numbers[i - 1] + 1)) numbers.resize(i);
  }
  return numbers;
}

void NumberedFiles::adopt_existing(Series& series) const {
  const std::vector<uint32_t> numbers = existing();
  series.numbers.assign(numbers.begin(), numbers.end());
}

uint32_t NumberedFiles::next_number() {
  if (last_number_ == 0) {
    for (const uint32_t number : existing()) last_number_ = number;
  }
  while (access(path_of(++last_number_).c_str(), F_OK) == 0) {
  }
  return last_number_;
}

std::string NumberedFiles::path_of(uint32_t number) const {
  return fmt::format("{}-{:03}.weft", stem_, number);
}

void NumberedFiles::add_to(Series& series, uint32_t number) const {
  ++series.written;
  if (series.keep == SIZE_MAX && series.numbers.size() > 1) series.numbers.pop_back();
  series.numbers.push_back(number);
  for (; series.numbers.size() > series.keep; series.numbers.pop_front()) {
    unlink(path_of(series.numbers.front()).c_str());
    ++series.removed;
  }
}

}  // namespace weft
