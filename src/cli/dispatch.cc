#include "cli/dispatch.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <map>
#include <new>
#include <span>

#include "base/error.h"
#include "base/spelling.h"

namespace weft {
namespace {

constexpr int kBadUsage = 2;

/// CLI11 knows neither what follows "--", nor how many operands we take.
class HelpFormatter final : public CLI::Formatter {
 public:
  explicit HelpFormatter(std::string operands) : operands_(std::move(operands)) {}

  std::string make_usage(const CLI::App* app, std::string name) const override {
    return operands_.empty() ? Formatter::make_usage(app, name)
                             : fmt::format("Usage: {} [OPTIONS] {}\n", name, operands_);
  }

  /// Two spaces always follow, by which the man page tells it from its description.
  std::string make_option_opts(const CLI::Option* option) const override {
    return (option->get_positional() ? "" : Formatter::make_option_opts(option)) + ' ';
  }

 private:
  std::string operands_;
};

/// "weft record"
std::string full_name(const CLI::App& command) {
  return command.get_parent()->get_name() + ' ' + command.get_name();
}

/// One command, bound to the parser.
class Subcommand final : public Options {
 public:
  Subcommand(CLI::App& root, std::unique_ptr<Command> command) : command_(std::move(command)) {
    const Command::Help help = command_->help();
    app_ = root.add_subcommand(help.name, help.purpose);
    app_->footer("Example:\n  " + root.get_name() + help.example.substr(help.example.find(' ')));
    app_->formatter(std::make_shared<HelpFormatter>(help.operands));

    command_->declare(*this);
  }

  void flag(const std::string& names, const std::string& help, bool& target) override {
    app_->add_flag(names, target, help);
  }

  void value(const std::string& names, const std::string& placeholder, const std::string& help,
             std::function<void(const std::string&)> take) override {
    CLI::Option* option =
        app_->add_option(names, help)->type_name(placeholder)->expected(1)->take_all();
    values_[option].take = std::move(take);
  }

  void operands(const std::string& name, const std::string& help, std::vector<std::string>& target,
                bool required) override {
    app_->add_option(name, target, help)->type_name("")->required(required);
  }

  void command_line(std::vector<std::string>& target) override {
    command_line_ = &target;
    app_->prefix_command();
  }

  bool is_named(std::string_view name) const { return app_->get_name() == name; }
  bool takes_command_line() const { return command_line_ != nullptr; }
  bool chosen() const { return app_->parsed(); }
  int failure_status() const { return command_->failure_status(); }

  int run(std::span<char*> after_separator) {
    for (const CLI::Option* option : app_->parse_order()) {
      const auto found = values_.find(option);
      if (found == values_.end()) continue;
      Value& value = found->second;
      give_value(option->get_name(), value.take, option->results().at(value.taken++));
    }
    if (command_line_ != nullptr) {
      if (const auto stray = app_->remaining(); !stray.empty()) {
        throw UsageError(
            stray.front().starts_with('-')
                ? fmt::format("unknown option {}; see {} --help", stray.front(), full_name(*app_))
                : fmt::format("put -- before the command: {} -- {}", full_name(*app_),
                              stray.front()));
      }
      command_line_->assign(after_separator.begin(), after_separator.end());
    }
    return command_->run();
  }

 private:
  struct Value {
    std::function<void(const std::string&)> take;
    size_t taken = 0;
  };

  std::unique_ptr<Command> command_;
  CLI::App* app_;
  std::map<const CLI::Option*, Value> values_;
  std::vector<std::string>* command_line_ = nullptr;
};

UsageError unknown_command(const CLI::App& app, std::string_view given) {
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  const auto nearest = nearest_name(given, names);
  return UsageError(fmt::format(
      "unknown command {}; {}", given,
      nearest ? "did you mean " + *nearest + "?" : "see " + app.get_name() + " --help"));
}

int run(const Program& program, std::span<char*> arguments, int& failure_status) {
  CLI::App app(program.purpose, program.name);
  app.set_version_flag("--version", fmt::format("{} " WEFT_VERSION, program.name));
  app.require_subcommand(0, 1);
  app.footer(
      fmt::format("Each has its own --help. Begin with:\n  {} record -- ./app", program.name));

  std::vector<std::unique_ptr<Subcommand>> commands;
  for (const auto make : program.commands) {
    commands.push_back(std::make_unique<Subcommand>(app, make()));
  }

  // The traced command's words never meet the parser, which would interpret some of them.
  std::span<char*> after_separator;
  if (arguments.size() > 1 && std::ranges::any_of(commands, [&](const auto& command) {
        return command->is_named(arguments[1]) && command->takes_command_line();
      })) {
    const auto separator = std::ranges::find(arguments, std::string_view("--"));
    if (separator != arguments.end()) after_separator = {separator + 1, arguments.end()};
    if (separator != arguments.end() && after_separator.empty())
      throw UsageError("there is no command after --");
    arguments = {arguments.begin(), separator};
  }

  try {
    app.parse(static_cast<int>(arguments.size()), arguments.data());
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    if (chosen.empty() && arguments.size() > 1 && arguments[1][0] != '-') {
      throw unknown_command(app, arguments[1]);
    }
    throw UsageError(fmt::format("{}; see {} --help", error.what(),
                                 chosen.empty() ? app.get_name() : full_name(*chosen.front())));
  }

  for (const auto& command : commands) {
    if (!command->chosen()) continue;
    failure_status = command->failure_status();
    const int status = command->run(after_separator);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      throw system_error("cannot write the result");
    }
    return status;
  }
  std::fputs(app.help().c_str(), stderr);
  return kBadUsage;
}

}  // namespace

int dispatch(const Program& program, std::span<char*> arguments) {
  int failure_status = 1;
  try {
    return run(program, arguments, failure_status);
  } catch (const UsageError& error) {
    warn(error.what());
    return kBadUsage;
  } catch (const std::bad_alloc&) {
    warn(kOutOfMemory);
  } catch (const std::exception& error) {
    warn(error.what());
  }
  return failure_status;
}

}  // namespace weft
