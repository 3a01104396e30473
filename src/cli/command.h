// What a command says about itself. Only dispatch.cc includes the parser, which is slow to compile.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace weft {

class Options {
 public:
  virtual ~Options() = default;

  /// `names` is like "-o,--output".
  virtual void flag(const std::string& names, const std::string& help, bool& target) = 0;
  /// Calls `take` for each use, in the order of the command line. It may throw UsageError.
  virtual void value(const std::string& names, const std::string& placeholder,
                     const std::string& help, std::function<void(const std::string&)> take) = 0;
  /// Any number of operands, among the options.
  virtual void operands(const std::string& name, const std::string& help,
                        std::vector<std::string>& target, bool required) = 0;
  /// Everything after "--", untouched.
  virtual void command_line(std::vector<std::string>& target) = 0;
};

/// For an option whose value is kept as it is.
inline auto stored_in(std::string& target) {
  return [&target](const std::string& text) { target = text; };
}

class Command {
 public:
  struct Help {
    std::string name;
    std::string purpose;
    std::string example;
    /// For the line of usage, where the names of the operands say too little.
    std::string operands;
  };

  virtual ~Command() = default;

  virtual Help help() const = 0;
  virtual void declare(Options& options) = 0;
  /// Returns the exit status. Error gives `failure_status`, and UsageError 2.
  virtual int run() = 0;
  virtual int failure_status() const { return 1; }
};

std::unique_ptr<Command> make_record_command();
std::unique_ptr<Command> make_remote_command();
std::unique_ptr<Command> make_summary_command();
std::unique_ptr<Command> make_explain_command();
std::unique_ptr<Command> make_diff_command();
std::unique_ptr<Command> make_query_command();
std::unique_ptr<Command> make_convert_command();
std::unique_ptr<Command> make_open_command();
std::unique_ptr<Command> make_list_command();
std::unique_ptr<Command> make_recover_command();
std::unique_ptr<Command> make_doctor_command();

}  // namespace weft
