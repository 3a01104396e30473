#include "import/recordings.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "import/common/shelf.h"
#include "import/identify.h"

namespace weft {
namespace {

bool may_be_read_together(const Identity& left, const Identity& right) {
  return left.format->is_own == right.format->is_own && left.group == right.group &&
         (left.origin == right.origin || left.origin.empty() || right.origin.empty());
}

/// For each input, the position of the first of its series.
std::vector<size_t> find_series(std::span<const Identity> inputs) {
  std::vector<size_t> series;
  for (const Identity& input : inputs) {
    const auto first = std::ranges::find_if(inputs, [&](const Identity& other) {
      return may_be_read_together(input, other) && input.series == other.series;
    });
    series.push_back(static_cast<size_t>(first - inputs.begin()));
  }
  return series;
}

using Wish = std::optional<std::string>;

std::vector<Wish> assign_wishes(std::span<const Identity> inputs, std::vector<size_t>& series,
                                const merge::Wishes& wishes) {
  // If nothing else is there to move against, the user means single files.
  if (!wishes.empty() && std::ranges::count(series, 0) == std::ssize(series)) {
    for (size_t index = 0; index < series.size(); ++index) series[index] = index;
  }
  std::vector<Wish> of_input(inputs.size());
  std::vector<Wish> of_series(inputs.size());
  for (size_t index = 0; index < inputs.size(); ++index) {
    const auto own = wishes.by_path.find(inputs[index].path);
    if (own == wishes.by_path.end()) continue;
    of_input[index] = own->second;
    if (!of_series[series[index]]) of_series[series[index]] = own->second;
  }
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (!of_input[index]) of_input[index] = of_series[series[index]];
    if (!of_input[index] && series[index] != 0) of_input[index] = wishes.for_the_rest;
  }
  return of_input;
}

}  // namespace

std::vector<RecordingFiles> gather_recordings(std::span<const std::string> paths,
                                              std::span<const ImportFormat> formats,
                                              const merge::Wishes& wishes) {
  std::vector<Identity> inputs;
  std::set<std::filesystem::path> seen;
  Shelf shelf;
  for (const std::string& path : paths) {
    Identity input = identify(path, formats);
    if (!seen.insert(std::filesystem::weakly_canonical(path)).second) continue;
    input.file = input.format->keeps_files ? shelf.keep(std::move(input.file)) : File();
    inputs.push_back(std::move(input));
  }
  std::vector<size_t> series = find_series(inputs);
  const std::vector<Wish> wish_of = assign_wishes(inputs, series, wishes);

  std::vector<RecordingFiles> recordings;
  std::vector<size_t> members;  // of each recording, the input that knows most of its origin
  for (size_t index = 0; index < inputs.size(); ++index) {
    Identity& input = inputs[index];
    const auto same = std::ranges::find_if(members, [&](size_t other) {
      if (wish_of[index] != wish_of[other]) return false;
      return wish_of[index] ? series[index] == series[other]
                            : may_be_read_together(input, inputs[other]);
    });
    const auto position = static_cast<size_t>(same - members.begin());
    if (position == members.size()) {
      members.push_back(index);
      recordings.push_back({input.path, wish_of[index]});
    }
    if (!input.origin.empty()) members[position] = index;
    Reading& reading = recordings[position].readings[input.format];
    reading.paths.push_back(input.path);
    if (input.format->keeps_files) reading.files.push_back(std::move(input.file));
  }
  return recordings;
}

}  // namespace weft
