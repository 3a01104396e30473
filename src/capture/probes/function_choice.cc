#include "capture/probes/function_choice.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "base/error.h"

namespace weft::probes {
namespace {

/// What we bring into the program is no part of it.
bool is_wefts_own(const symbols::Binary& file) {
  const std::string name = base_name_of(file.path);
  return name.starts_with("libweft-") || name.starts_with("libweft.so");
}

/// Each has its own descriptor, which is slow to close, and slows each start of the program.
constexpr size_t kMostFunctionsOfGlob = 200;
constexpr size_t kMostRememberedPaths = 1024;

/// These have a function's name, but to run them is not to call it.
bool is_fragment(std::string_view symbol) {
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{".cold", ".resolver", "._omp_fn", ".omp_outlined",
                                              ".__part"},
      [&](std::string_view mark) { return symbol.find(mark) != std::string_view::npos; });
}

std::string listed(const std::set<std::string>& names) {
  constexpr size_t kMostListed = 4;
  std::vector<std::string> shown(names.begin(), names.end());
  shown.resize(std::min(shown.size(), kMostListed));
  const size_t rest = names.size() - shown.size();
  return fmt::format("{}{}", fmt::join(shown, ", "),
                     rest == 0 ? "" : fmt::format(" and {} more", rest));
}

}  // namespace

FunctionChooser::FunctionChooser(const SystemSources& wanted, Tell tell, WishTest may_be_python)
    : tell_(std::move(tell)), may_be_python_(std::move(may_be_python)) {
  wishes_.reserve(wanted.frame_functions.size() + wanted.probe_globs.size());
  for (const std::string& text : wanted.frame_functions)
    wishes_.push_back({text, true, {text, false}});
  for (const std::string& text : wanted.probe_globs) wishes_.push_back({text, false, {text, true}});
}

void FunctionChooser::yield_if(const WishTest& is_taken) {
  for (Wish& wish : wishes_) {
    if (wish.has_yielded || !is_taken(wish.text)) continue;
    wish.has_yielded = wish.is_settled = true;
    std::erase_if(wish.matches, [&](const Match& match) { return !wish.may_be_in(*match.file); });
  }
}

bool FunctionChooser::has_yielded_all() const {
  return std::ranges::all_of(
      wishes_, [](const Wish& wish) { return wish.has_yielded && wish.is_for_frames; });
}

bool FunctionChooser::Wish::may_be_in(const symbols::Binary& file) const {
  if (pattern.file().empty() && is_wefts_own(file)) return false;
  return !was_refused && pattern.allows_file(file.path) &&
         !(has_yielded && (is_for_frames || lies_under_python(file)));
}

void FunctionChooser::consider(const CodeFile& file) {
  if (paths_.size() < kMostRememberedPaths && !is_wefts_own(*file)) paths_.push_back(file->path);
  for (Wish& wish : wishes_) {
    if (!wish.may_be_in(*file)) continue;
    for (const symbols::Function& function : file->elf->functions()) {
      const FunctionPattern::Match match = wish.pattern.match(function.symbol);
      if (match == FunctionPattern::kNone || is_fragment(function.symbol)) continue;
      // The user's Sim::step is meant before the C library's step.
      wish.matches.push_back({file, function, symbols::function_name(function.symbol),
                              (is_program(*file) ? FunctionPattern::kInFull : 0) + match});
    }
  }
}

void FunctionChooser::keep_best(Wish& wish, std::vector<Match>& matches) {
  std::erase_if(matches, [&](const Match& match) {
    return !wish.meaning.empty() && without_template_arguments(match.name) != wish.meaning;
  });
  if (matches.empty()) return;
  const int best = std::ranges::max(matches | std::views::transform(&Match::rank));
  std::erase_if(matches, [&](const Match& match) { return match.rank < best; });
  if (!wish.meaning.empty()) return;

  std::set<std::string> meanings;
  std::set<std::string> overloads;
  for (const Match& match : matches) {
    meanings.insert(without_template_arguments(match.name));
    overloads.insert(match.name + parameters_of(match.function.symbol));
  }
  if (meanings.size() > 1) {
    throw UsageError(fmt::format("--per {} is ambiguous: it may be {}; give one of these names",
                                 wish.text, listed(meanings)));
  }
  wish.meaning = *meanings.begin();
  if (overloads.size() > 1) {
    tell_(fmt::format("--per {} takes the calls of {}; to take one alone, give it in full",
                      wish.text, listed(overloads)));
  }
}

void FunctionChooser::settle(Wish& wish) {
  std::vector<Match> matches = std::exchange(wish.matches, {});
  wish.is_settled = true;
  // In case it throws.
  wish.was_refused = true;
  if (wish.is_for_frames) keep_best(wish, matches);
  std::set<std::string> names;
  for (const Match& match : matches) names.insert(match.name);
  if (names.size() > kMostFunctionsOfGlob) {
    throw UsageError(fmt::format(
        "{} matches {} functions, and at most {} can be probed; narrow it, or give its file, as "
        "in {}:{}",
        wish.text, format_count(names.size()), kMostFunctionsOfGlob,
        base_name_of(matches.front().file->path), wish.pattern.name()));
  }
  wish.was_refused = false;
  wish.matches = std::move(matches);
}

std::vector<Choice> FunctionChooser::choose() {
  for (Wish& wish : wishes_) {
    try {
      if (!wish.matches.empty()) settle(wish);
    } catch (const UsageError& error) {
      if (!may_be_python_(wish.text)) throw;
      wish.refusal = error.what();
    }
  }

  std::vector<Choice> choices;
  std::map<std::pair<const void*, std::string>, size_t> positions;
  // Code that has several names is probed under the first.
  std::set<std::pair<const void*, uint64_t>> taken;
  for (Wish& wish : wishes_) {
    for (const Match& match : std::exchange(wish.matches, {})) {
      if (!taken.emplace(match.file.get(), match.function.address).second) continue;
      wish.paths.insert(match.file->path);
      const std::string stream = wish.is_for_frames ? wish.text : "";
      const auto [position, is_new] =
          positions.try_emplace({match.file.get(), match.name + '\n' + stream}, choices.size());
      if (is_new) choices.push_back({match.file, match.name, stream, {}, wish.text});
      choices[position->second].bodies.push_back(match.function);
    }
  }
  return choices;
}

MissingFunction FunctionChooser::explain_no_calls(const std::string& stream) const {
  return {explain_uncalled(stream, std::ranges::find(wishes_, stream, &Wish::text)->paths, paths_),
          true, stream};
}

std::vector<MissingFunction> FunctionChooser::explain_lacks(bool is_at_end) {
  std::vector<MissingFunction> lacks;
  for (Wish& wish : wishes_) {
    if (is_at_end && !wish.refusal.empty()) lacks.push_back({wish.refusal, true, wish.text});
    if (wish.is_settled || (!is_at_end && may_be_python_(wish.text))) continue;
    lacks.push_back(explain_missing(wish.text, wish.pattern, paths_));
    lacks.back().wish = wish.text;
    wish.is_settled = lacks.back().is_likely_mistake;
  }
  return lacks;
}

}  // namespace weft::probes
