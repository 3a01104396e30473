// What a command says about itself. Only dispatch.cc includes the parser, which is slow to compile.
#pragma once

#include <memory>
#include <string>

#include "request/options.h"

namespace weft {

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
