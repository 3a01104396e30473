#include <fmt/core.h>

#include <algorithm>

#include "base/units.h"
#include "cli/control_commands.h"
#include "config/values.h"
#include "control/client.h"

namespace weft {
namespace {

class CtlCommand final : public Command {
 public:
  Help help() const override { return ctl_help(); }

  void declare(Options& options) override {
    options.value("-c,--config", "FILE", "The JSON of qaic-trace-ctl; configure needs it",
                  stored_in(request_.config_file));
    options.value(
        "-H,--host", "HOST", "Where weft serve runs (localhost)",
        [this](const std::string& text) { request_.endpoint.host = control::parse_host(text); });
    options.value("-p,--port", "PORT", "Its port (62472)",
                  [this](const std::string& text) { request_.endpoint.port = parse_port(text); });
    options.value("-q,--qid", "ID...", "The devices, as in -q 0 1 2 (0; status and list show all)",
                  [this](const std::string& text) { add_qids(text); });
    options.flag("-v,--verbose", "Say more", request_.verbose);
    options.flag("--json", "Print the server's reply as JSON", request_.json);
    options.value("-o,--output-dir", "DIR", "Where download puts QID_<n>/ (.)",
                  stored_in(request_.output_folder));
    options.value("--token-file", "FILE", "The server's token; found by itself on the same machine",
                  stored_in(request_.token_file));
    options.value("--tls-ca", "FILE", "Use TLS, and trust this authority and not the system's",
                  stored_in(request_.authority_file));
    options.operands("COMMAND",
                     "configure, start, stop, read, status, list, logs or download [NAME...]",
                     words_, false);
  }

  int run() override {
    using Kind = control::ClientRequest::Kind;
    // To the parser, the ids after the first are operands.
    std::erase_if(words_, [&](const std::string& word) {
      const bool is_id = !request_.qids.empty() && to_number(word);
      if (is_id) add_qids(word);
      return is_id;
    });
    if (words_.empty())
      throw UsageError("which command? Use configure, start, stop or read; see weft ctl --help");
    request_.kind = choose<Kind>(words_.front(), {{"configure", Kind::kConfigure},
                                                  {"start", Kind::kStart},
                                                  {"stop", Kind::kStop},
                                                  {"read", Kind::kRead},
                                                  {"status", Kind::kStatus},
                                                  {"list", Kind::kList},
                                                  {"logs", Kind::kLogs},
                                                  {"download", Kind::kDownload}});
    request_.names.assign(words_.begin() + 1, words_.end());
    if (request_.kind != Kind::kDownload && !request_.names.empty())
      throw UsageError(fmt::format("\"{}\" is one word too many; give one command", words_[1]));
    if (request_.kind == Kind::kConfigure && request_.config_file.empty())
      throw UsageError("configure needs -c CONFIG");
    control::carry_out(request_);
    return 0;
  }

 private:
  void add_qids(std::string list) {
    std::ranges::replace(list, ' ', ',');
    for (const std::string_view item : split_list(list)) {
      const auto qid = to_number(item);
      if (!qid || *qid > UINT32_MAX)
        throw UsageError(fmt::format("\"{}\" is no device's id; use numbers, as in -q 0 1", item));
      request_.qids.push_back(static_cast<uint32_t>(*qid));
    }
  }

  control::ClientRequest request_;
  std::vector<std::string> words_;
};

}  // namespace

std::unique_ptr<Command> make_ctl_command() { return std::make_unique<CtlCommand>(); }

}  // namespace weft
