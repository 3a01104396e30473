#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "analysis/summary/report.h"
#include "capture/record_command.h"
#include "capture/recovery.h"
#include "cli/capture_arguments.h"
#include "cli/delivery.h"
#include "cli/preview.h"
#include "cli/subject_arguments.h"
#include "config/dialects.h"
#include "config/option_table.h"
#include "config/values.h"
#include "import/load.h"
#include "remote/bootstrap.h"
#include "remote/client.h"
#include "remote/tracebox_config.h"
#include "request/trace_input.h"

namespace weft {
namespace {

using remote::Backend;

/// The board gets what is read here, with the file that UCP's JSON points to in place of that.
std::string config_text(const std::string& path) {
  if (std::error_code missing; std::filesystem::is_other(path, missing))
    throw UsageError(path + " is a pipe; give -c a file, since it is read twice");
  ConfigFile file = ConfigFile::read(path);
  return dialect_of(file) == Dialect::kUcp ? ucp_trace_config(file).value_or(file).text()
                                           : file.text();
}

class RemoteCommand final : public Command {
 public:
  Help help() const override {
    return {"remote",
            "Record a command, a running process or the whole system of a board, over ssh",
            "weft remote board --workdir /userdata/test -- ./app --frames 1000",
            "[USER@]HOST [-p PID | -- COMMAND...]"};
  }

  void declare(Options& options) override {
    options.operands("HOST", "[USER@]HOST; the user is root unless this or ssh's config names one",
                     hosts_, true);
    options.value("--workdir", "DIR", "Where the command runs (the user's home)",
                  stored_in(job_.workdir));
    options.value("--ssh-option", "OPTION", "KEY=VALUE as for ssh -o, or words such as '-J jump'",
                  [this](const std::string& text) { target_.add_option(text); });
    options.value("--backend", "in_process|system",
                  "Only the program; or the scheduler and memory too",
                  [this](const std::string& text) {
                    job_.backend = choose<Backend>(
                        text, {{"in_process", Backend::kInProcess}, {"system", Backend::kSystem}});
                  });
    options.value("--engine", "weft|tracebox",
                  "Who records: the second is for programs on Horizon's runtime",
                  [this](const std::string& text) {
                    uses_tracebox_ = choose<bool>(text, {{"weft", false}, {"tracebox", true}});
                  });
    options.value("--tracebox", "PATH", "Where that is on the board, if not on its PATH",
                  stored_in(job_.tracebox));
    options.flag("--bpu", "With tracebox: switch BPU trace on for every core, and back",
                 job_.traces_bpu);
    options.value("--agent-dir", "DIR",
                  "Where the agent is kept on the board (in memory, if it can be)",
                  stored_in(agent_folder_));
    options.value("--link-timeout", "TIME", "Each side gives up after this long in silence (10s)",
                  [this](const std::string& text) {
                    job_.link_timeout = std::max(parse_duration(text), kSecond);
                  });
    arguments_.declare(options);
    subject_.declare(options);
  }

  int failure_status() const override { return kCaptureFailed; }

  int run() override {
    if (hosts_.size() > 1)
      throw UsageError(
          fmt::format("put -- before the command: weft remote {} -- {}", hosts_[0], hosts_[1]));
    subject_.check();
    job_.command = subject_.command;
    job_.attached = subject_.pid.value_or(0);
    target_.set_destination(hosts_.front());
    const CaptureConfig config = uses_tracebox_ ? plan_for_tracebox() : plan_for_weft();
    for (const std::string& warning : config.warnings) warn(warning);
    Delivery delivery(config, extension());

    const HeldSignals signals;
    for (const std::string& line : recover()) warn(line);
    const Ledger ledger = claim_output(config.output);
    ledger.note(Ledger::kFromBoard, std::string(extension()));
    LocalFiles files(config, delivery.recording_path(), ledger, job_.command.empty());
    job_.has_terminal = isatty(STDOUT_FILENO) != 0;
    job_.stem = stem_of(config.output);
    job_.next_number = files.next_number();
    job_.taken_numbers = files.taken_numbers();
    job_.can_split = files.can_split();

    remote::Arrival arrival;
    {
      remote::Ssh ssh(target_, signals);
      arrival =
          run_job(ssh, start_agent(ssh, agent_folder_, job_.link_timeout), job_, files, signals);
    }
    if (!arrival.outcome) return salvage(arrival, config, delivery, files, ledger);
    deliver(arrival, config, delivery, files, ledger);
    if (!arrival.status) warn(arrival.failure + ", after the recording was complete");
    return arrival.status.value_or(kCaptureFailed);
  }

 private:
  CaptureConfig plan_for_weft() {
    if (!job_.tracebox.empty() || job_.traces_bpu)
      throw UsageError(
          fmt::format("{} needs --engine tracebox", job_.traces_bpu ? "--bpu" : "--tracebox"));
    std::vector<OptionUse> uses = arguments_.uses();
    if (job_.backend != Backend::kDefault) {
      uses.insert(
          uses.begin(),
          {&find_capture_option("--sources"),
           job_.backend == Backend::kSystem ? "sched,lifetimes,memory,process-memory" : "none"});
    }
    for (const std::vector<OptionUse>& some : {inherited_options(), uses}) {
      for (const auto& [option, value] : some) {
        const std::string name(long_name(*option));
        if (name != "--output")
          job_.options.emplace_back(name, name == "--config" ? config_text(value) : value);
      }
    }
    return config_from_options(uses);
  }

  CaptureConfig plan_for_tracebox() {
    if (subject_.pid) throw UsageError("tracebox cannot attach to a process; leave out --engine");
    std::vector<OptionUse> uses{{&find_capture_option("--output"), "ucp.pftrace"}};
    std::vector<std::string> given;
    std::optional<uint64_t> buffer_bytes;
    for (const OptionUse& use : arguments_.uses()) {
      const std::string name(long_name(*use.option));
      if (name == "--config") {
        given.push_back(use.value);
        continue;
      }
      if (name == "--buffer") {
        at_place(name, [&] { buffer_bytes = parse_buffer_size(use.value); });
      } else if (name == "--duration" || name == "--set" || name == "--restore") {
        job_.options.emplace_back(name, use.value);
      } else if (name != "--output") {
        throw UsageError(
            name + " is not for tracebox, which takes -o, -c, --buffer, --duration and --set");
      }
      uses.push_back(use);
    }
    const CaptureConfig all = config_from_options(uses);
    if (job_.tracebox.empty()) job_.tracebox = "tracebox";
    configure_tracebox(job_, given, all.duration, buffer_bytes);
    return {.output = all.output};
  }

  std::string_view extension() const { return uses_tracebox_ ? ".pftrace" : ".weft"; }

  static Trace load(LocalFiles& files) {
    return load_trace({&files.output().partial_path(), 1}, {}, readable_formats());
  }

  void deliver(const remote::Arrival& arrival, const CaptureConfig& config, Delivery& delivery,
               LocalFiles& files, const Ledger& ledger) const {
    remote::Outcome outcome = *arrival.outcome;
    std::string summary;
    Preview preview;
    // Reading it whole is the check that it has arrived sound.
    try {
      if (files.can_split()) {
        const Trace trace = load(files);
        preview = Preview::of(trace);
        summary = "\n" + summary_as_text(trace) + "\n";
        std::ranges::copy(trace.warnings, std::back_inserter(outcome.problems));
        if (uses_tracebox_ && !job_.command.empty() && !trace.strings.find("dnn"))
          note_missing_records(arrival.status != 0, outcome);
      }
    } catch (const Error& error) {
      throw Error(error.what() + files.abandon());
    }
    if (!outcome.why_void.empty() && delivery.would_replace_a_file())
      return warn(fmt::format("{}, so {} stays as it was", outcome.why_void, config.output));

    for (const std::string& line :
         delivery.save(files, ledger, outcome.contents, preview.program).lines)
      warn(line);
    // Standard output is the command's.
    std::fputs(summary.c_str(), stderr);
    for (const std::string& line : outcome.problems) warn(line);
    if (job_.traces_bpu)
      warn("the BPU's own records need Horizon's hbperfetto, or its ucp_traceprocessor");
    warn(delivery.next_step(preview.can_be_explained));
  }

  void note_missing_records(bool has_failed, remote::Outcome& outcome) const {
    const std::string& program = job_.command.front();
    if (has_failed) outcome.why_void = program + " failed before it left any UCP record";
    outcome.problems.push_back(has_failed
                                   ? outcome.why_void
                                   : program +
                                         " left no UCP records: it does not use Horizon's runtime, "
                                         "or a script hid the HB_UCP_ variables from it; for a "
                                         "program with libweft, leave out --engine tracebox");
  }

  /// What had arrived is a trace too, but replaces no file. If the link has not failed, the user
  /// has been told what has.
  int salvage(const remote::Arrival& arrival, const CaptureConfig& config, Delivery& delivery,
              LocalFiles& files, const Ledger& ledger) const {
    std::string line = arrival.failure;
    const int status = arrival.status.value_or(0) != 0 ? *arrival.status : kCaptureFailed;
    if (arrival.trace_bytes != 0 && status == kCaptureFailed && has_events(files)) {
      std::string path = config.output;
      if (delivery.would_replace_a_file()) {
        do {
          path = recovered_name(job_.stem, extension());
        } while (!files.output().commit_as(path));
      } else {
        delivery.save(files, ledger, "");
      }
      line += fmt::format("{}what had arrived is in {}", line.empty() ? "" : "; ", path);
    } else if (!line.empty() && config.mode != BufferMode::kStream) {
      line += "; only --mode stream sends events before the end";
    }
    if (!line.empty()) warn(line);
    for (const std::string& more : files.describe()) warn(more);
    return status;
  }

  static bool has_events(LocalFiles& files) {
    try {
      if (!files.can_split()) return false;
      const Trace trace = load(files);
      return !trace.tracks.empty() || !trace.sched.empty();
    } catch (const Error&) {
      return false;
    }
  }

  std::vector<std::string> hosts_;
  remote::SshTarget target_;
  std::string agent_folder_;
  bool uses_tracebox_ = false;
  remote::Job job_;
  CaptureArguments arguments_;
  SubjectArguments subject_;
};

}  // namespace

std::unique_ptr<Command> make_remote_command() { return std::make_unique<RemoteCommand>(); }

}  // namespace weft
