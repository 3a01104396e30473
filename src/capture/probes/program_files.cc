#include "capture/probes/program_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "base/child_process.h"
#include "base/helper_program.h"
#include "base/processes.h"
#include "base/text.h"
#include "symbols/elf_image.h"

namespace weft::probes {
namespace {

using symbols::ElfImage;

constexpr size_t kMostNamedFiles = 32;
constexpr size_t kMostScriptBytes = 64 * kKiB;

/// The loader that a program asks for; empty for a static one, and for most libraries.
std::string interpreter_of(const ElfImage& image) {
  const symbols::Section* section = image.section(".interp");
  std::array<char, 256> text{};
  if (section == nullptr || section->header.sh_size >= text.size()) return "";
  image.read(
      section->header.sh_addr,
      std::as_writable_bytes(std::span(text.data(), static_cast<size_t>(section->header.sh_size))));
  return text.data();
}

/// Whether it can bring in more code: by the functions that it imports, or if static, has.
/// A launcher such as nice or taskset hands the rest of its command line to execvp, so that does
/// not count if a program follows it there.
bool can_load_more(const ElfImage& image, bool precedes_program) {
  constexpr std::array<std::string_view, 7> kStarts = {"dlopen", "dlmopen",     "execl", "execv",
                                                       "popen",  "posix_spawn", "system"};
  const bool is_static = image.section(".dynamic") == nullptr;
  const symbols::Section* table = image.section(is_static ? ".symtab" : ".dynsym");
  if (table == nullptr) return false;
  Elf_Data* data = elf_getdata(table->handle, nullptr);
  GElf_Sym symbol;
  for (int index = 0; gelf_getsym(data, index, &symbol) != nullptr; ++index) {
    const char* text = elf_strptr(image.elf(), table->header.sh_link, symbol.st_name);
    const std::string_view name = text != nullptr ? text : "";
    if (precedes_program && name == "execvp") continue;
    if ((is_static || symbol.st_shndx == SHN_UNDEF) &&
        std::ranges::any_of(kStarts, [&](auto start) { return name.starts_with(start); })) {
      return true;
    }
  }
  return false;
}

/// As a shell finds it, but without links; empty if it is no regular file.
std::string find_file(const std::string& word) {
  std::error_code failure;
  const auto resolved = [&](const std::string& path) {
    return std::filesystem::is_regular_file(path, failure)
               ? std::filesystem::canonical(path, failure).string()
               : "";
  };
  if (word.find('/') != std::string::npos) return resolved(word);
  const std::string folders = variable("PATH");
  for (const std::string_view folder : split(folders, ':')) {
    const std::string path = std::string(folder) + "/" + word;
    if (access(path.c_str(), X_OK) == 0) return resolved(path);
  }
  return resolved(word);
}

class Forecaster {
 public:
  Forecast run(const std::vector<std::string>& command) {
    if (command.empty() || find_file(command.front()).empty()) return {};
    for (const std::string& word : command) {
      // As after sh -c.
      if (has_shell_ && find_file(word).empty()) scripts_.push_back(word);
      add_word(word);
    }
    size_t last_program = 0;
    for (size_t index = 0; index < forecast_.paths.size(); ++index) {
      if (is_program({.path = forecast_.paths[index]})) last_program = index;
    }
    // NOLINTBEGIN(modernize-loop-convert): these lists grow meanwhile.
    for (size_t index = 0; index < scripts_.size(); ++index)
      add_script(std::string(scripts_[index]));
    for (size_t index = 0, named = forecast_.paths.size(); index < named; ++index)
      add_libraries(std::string(forecast_.paths[index]));
    // NOLINTEND(modernize-loop-convert)
    for (size_t index = 0; index < forecast_.paths.size(); ++index) {
      const auto image = ElfImage::open(forecast_.paths[index]);
      if (image && can_load_more(*image, index < last_program)) forecast_.is_complete = false;
    }
    return forecast_;
  }

 private:
  void add_word(const std::string& word) {
    constexpr std::string_view kSearchPath = "LD_LIBRARY_PATH=";
    if (word.starts_with(kSearchPath)) library_path_ = word.substr(kSearchPath.size());
    // The program may then get other libraries than we find.
    if (word.starts_with("LD_") || word.starts_with("PATH=")) forecast_.is_complete = false;
    if (!words_.insert(word).second || named_files_ == kMostNamedFiles) return;
    const std::string path = find_file(word);

    if (access(path.c_str(), R_OK) != 0) return;
    const bool is_code = access(path.c_str(), X_OK) == 0 || path.find(".so") != std::string::npos;
    if (is_code && ElfImage::open(path)) {
      ++named_files_;
      has_shell_ = has_shell_ || base_name_of(word).ends_with("sh");
      return add_path(path);
    }
    const std::string text = File::open(path, O_RDONLY).read_first(kMostScriptBytes);
    const std::string_view first_line = std::string_view(text).substr(0, text.find('\n'));
    if (!first_line.starts_with("#!") && !(has_shell_ && path.ends_with(".sh"))) return;
    ++named_files_;
    // Only in a shell's script do words name programs.
    const bool is_for_shell =
        !first_line.starts_with("#!") || first_line.find("sh") != std::string::npos;
    scripts_.emplace_back(is_for_shell ? text : first_line);
    folders_.insert(std::filesystem::path(path).parent_path());
  }

  void add_script(std::string text) {
    if (text.starts_with("#!")) text.erase(0, 2);
    for (const std::string_view line : split(text, '\n')) {
      std::string words(line.substr(0, line.find('#')));
      std::ranges::replace_if(
          words,
          [](char letter) {
            return std::string_view("\t\"'`;|&(){}<>").find(letter) != std::string::npos;
          },
          ' ');
      for (const std::string_view word : split(words, ' ')) {
        add_word(std::string(word));
        // As in "$(dirname "$0")/app".
        if (const size_t slash = word.find('/'); slash != std::string::npos) {
          for (const std::string& folder : std::set(folders_))
            add_word(folder + std::string(word.substr(slash)));
        }
      }
    }
  }

  /// Only the loader knows where it finds them. It lists them without running any of their code.
  void add_libraries(const std::string& path) {
    const auto image = ElfImage::open(path);
    const std::string loader = image ? interpreter_of(*image) : "";
    if (loader.empty()) return;
    HelperResult listing{.status = 1};
    if (loader.starts_with("/lib") && access(loader.c_str(), X_OK) == 0) {
      std::vector<std::string> words{loader, "--list", path};
      if (!library_path_.empty())
        words.insert(words.begin() + 1, {"--library-path", library_path_});
      listing = run_helper(words);
    }
    if (listing.status != 0) forecast_.is_complete = false;
    for (const std::string_view line : split(listing.output, '\n')) {
      const size_t arrow = line.find("=> ");
      const size_t begin = arrow == std::string::npos ? 0 : arrow + 3;
      const std::string library(line.substr(begin, line.rfind(" (") - begin));
      if (library.find('/') != std::string::npos) add_path(find_file(library));
    }
  }

  void add_path(const std::string& path) {
    if (!path.empty() && paths_.insert(path).second) forecast_.paths.push_back(path);
  }

  Forecast forecast_;
  std::set<std::string> words_;
  std::set<std::string> paths_;
  std::set<std::string> folders_;
  std::vector<std::string> scripts_;
  std::string library_path_;
  size_t named_files_ = 0;
  bool has_shell_ = false;
};

}  // namespace

CodeFile open_code_file(const std::string& path) {
  auto elf = symbols::ElfFile::open(path);
  if (!elf) return nullptr;
  return std::make_shared<symbols::Binary>(symbols::Binary{.path = path, .elf = std::move(elf)});
}

FileId FileId::of(const symbols::Binary& file) {
  const struct stat& status = file.elf->image().status();
  return {status.st_dev, status.st_ino, status.st_mtim.tv_sec * kSecond + status.st_mtim.tv_nsec};
}

bool is_program(const symbols::Binary& file) {
  return base_name_of(file.path).find(".so") == std::string::npos;
}

bool is_python(const symbols::Binary& file) {
  const std::string name = base_name_of(file.path);
  return name.starts_with("python") || name.starts_with("libpython") ||
         (is_program(file) && std::ranges::count(file.elf->functions(), "Py_Initialize",
                                                 &symbols::Function::symbol) != 0);
}

bool lies_under_python(const symbols::Binary& file) {
  const std::string name = base_name_of(file.path);
  return is_python(file) ||
         std::ranges::any_of(std::array{"libc.", "libc-", "libm.", "libm-", "libpthread", "ld-"},
                             [&](const char* start) { return name.starts_with(start); });
}

std::string base_name_of(const std::string& path) { return path.substr(path.rfind('/') + 1); }

Forecast forecast_files(const std::vector<std::string>& command) {
  return Forecaster().run(command);
}

}  // namespace weft::probes
