#include <fmt/format.h>
#include <unistd.h>

#include "analysis/json.h"
#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/programs/listing.h"
#include "capture/programs/user_folders.h"
#include "cli/command.h"

namespace weft {
namespace {

void print_names(const std::string& heading, const std::set<std::string>& names) {
  fmt::print("  {}\n", printable(fmt::format("{}: {}", heading, fmt::join(names, ", "))));
}

void print_text(const ListedProgram& program) {
  fmt::print(
      "{} (pid {}, uid {}), {}, with a buffer of {}\n", printable(program.name), program.pid,
      program.uid,
      program.recorder == 0 ? "dormant" : fmt::format("recorded by process {}", program.recorder),
      format_size(program.buffer_bytes));
  for (const auto& [category, events] : program.events_by_category)
    print_names("category " + category, events);
  if (!program.log_sources.empty()) print_names("logs", program.log_sources);
  if (!program.streams.empty()) print_names("streams", program.streams);
  for (const auto& [device, engines] : program.engines_by_device)
    print_names("device " + device, engines);
}

void print_json(const std::vector<ListedProgram>& programs) {
  Json listed = Json::array();
  for (const ListedProgram& program : programs) {
    listed.push_back({{"pid", program.pid},
                      {"uid", program.uid},
                      {"name", program.name},
                      {"cmdline", program.command},
                      {"buffer_bytes", program.buffer_bytes},
                      {"recorder_pid", program.recorder == 0 ? Json() : Json(program.recorder)},
                      {"categories", program.events_by_category},
                      {"log_sources", program.log_sources},
                      {"streams", program.streams},
                      {"devices", program.engines_by_device}});
  }
  fmt::print("{}\n", dump({{"schema_version", kSchemaVersion}, {"programs", listed}}, 2));
}

class ListCommand final : public Command {
 public:
  Help help() const override {
    return {"list", "Show the programs that have WEFT_SYSTEM=1, with their categories and events",
            "weft list"};
  }

  void declare(Options& options) override { options.flag("--json", "Print JSON", json_); }

  int run() override {
    sweep_reusable_buffers();
    const std::vector<ListedProgram> programs = list_programs();
    if (json_) {
      print_json(programs);
    } else if (programs.empty()) {
      warn(fmt::format("no program{} is waiting; start one with WEFT_SYSTEM=1",
                       geteuid() == 0 ? "" : " of yours"));
    } else {
      for (const ListedProgram& program : programs) print_text(program);
    }
    return 0;
  }

 private:
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_list_command() { return std::make_unique<ListCommand>(); }

}  // namespace weft
