#include "base/error.h"
#include "base/units.h"
#include "cli/control_commands.h"
#include "control/server.h"

namespace weft {
namespace {

class ServeCommand final : public Command {
 public:
  Help help() const override { return serve_help(); }

  void declare(Options& options) override {
    options.value(
        "--device", "[NAME=]PATH[:OFFSET[:SIZE]]",
        "A firmware's region; the first is QID 0, the next QID 1, ...",
        [this](const std::string& text) { server_.devices.push_back(DeviceAddress::parse(text)); });
    options.value("--output-dir", "DIR", "Where QID_<n>/ goes (" + server_.output_folder + ")",
                  stored_in(server_.output_folder));
    options.value(
        "-H,--host", "ADDRESS", "Where to listen (localhost); any other needs TLS",
        [this](const std::string& text) { server_.endpoint.host = control::parse_host(text); });
    options.value("-p,--port", "PORT", "62472 by default; 0 takes any that is free",
                  [this](const std::string& text) { server_.endpoint.port = parse_port(text); });
    options.value("--token-file", "FILE", "Made if it is missing (" + server_.token_file + ")",
                  stored_in(server_.token_file));
    options.value("--group", "GROUP", "Whose members may read the token", stored_in(server_.group));
    options.value("--tls-cert", "FILE", "The server's certificate chain, as PEM",
                  stored_in(server_.certificate_file));
    options.value("--tls-key", "FILE", "Its private key", stored_in(server_.key_file));
  }

  int run() override {
    if (server_.devices.empty()) throw UsageError("name at least one device with --device PATH");
    control::serve(server_);
    return 0;
  }

 private:
  control::ServerOptions server_;
};

}  // namespace

std::unique_ptr<Command> make_serve_command() { return std::make_unique<ServeCommand>(); }

}  // namespace weft
