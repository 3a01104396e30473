// Every parser of ours, as a function of bytes. `./dev fuzz` gives them to libFuzzer.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace weft::fuzz {

struct Target {
  std::string_view name;
  /// Returns, or throws Error, whatever the input.
  void (*run)(std::string_view input);
  /// The input that stands for a test's file or folder. It is empty, or this throws Error, if that
  /// is for another target.
  std::string (*seed_of)(const std::filesystem::path& path) = nullptr;
  /// For a parser that no file is for.
  std::vector<std::string> (*own_seeds)() = nullptr;
};

std::vector<Target> trace_targets();
std::vector<Target> setting_targets();
std::vector<Target> message_targets();
std::vector<Target> binary_targets();

const std::vector<Target>& all_targets();
/// Throws if there is none.
const Target& find_target(std::string_view name);

/// Whether the target took the input, and did not refuse it.
bool try_input(const Target& target, std::string_view input);

/// An empty folder, until the next call.
std::filesystem::path scratch_folder();
std::string write_file(const std::filesystem::path& path, std::string_view bytes);
/// Decompressed, and no more than a seed may have been made from.
std::string content_of(const std::filesystem::path& path);

}  // namespace weft::fuzz
