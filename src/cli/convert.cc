#include <fmt/core.h>

#include "analysis/explain/diagnose.h"
#include "base/error.h"
#include "base/output_file.h"
#include "cli/command.h"
#include "cli/frame_choice.h"
#include "cli/trace_input.h"
#include "export/formats.h"

namespace weft {
namespace {

class ConvertCommand final : public Command {
 public:
  Help help() const override {
    return {"convert", "Write a trace for another tool, such as Perfetto",
            "weft convert trace.weft -o trace.pftrace"};
  }

  void declare(Options& options) override {
    options.value("-o,--output", "FILE",
                  "What to write; the extension picks the format: " + export_extensions(),
                  [this](const std::string& path) { output_path_ = path; });
    input_.declare(options);
    frames_.declare(options);
  }

  int run() override {
    if (output_path_.empty()) throw UsageError("name the file to write, as in -o trace.pftrace");
    const ExportFormat* format = find_export_format(output_path_);
    if (format == nullptr) {
      throw UsageError(fmt::format("cannot tell which format {} is to have; end its name in {}",
                                   output_path_, export_extensions()));
    }
    OutputFile output(output_path_);
    const Trace trace = input_.load();
    format->write(trace, output.file(), [&] { return diagnose_frames(trace, frames_.options()); });
    output.commit();
    return 0;
  }

 private:
  TraceInput input_;
  FrameChoice frames_;
  std::string output_path_;
};

}  // namespace

std::unique_ptr<Command> make_convert_command() { return std::make_unique<ConvertCommand>(); }

}  // namespace weft
