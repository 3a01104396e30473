#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/helper_program.h"
#include "base/processes.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/page_server.h"
#include "report/page.h"
#include "request/frame_choice.h"
#include "request/report_pages.h"
#include "request/trace_input.h"

namespace weft {
namespace {

constexpr std::string_view kHtml = "text/html; charset=utf-8";

std::string checked_address(const std::string& text) {
  if (text.starts_with("http://") || text.starts_with("https://")) return text;
  throw UsageError(fmt::format("\"{}\" is not an address, such as https://ui.perfetto.dev", text));
}

/// It has no name, so nothing is left behind however the program ends.
File scratch_file(std::string_view content = "") {
  File file = memory_file();
  file.write(content);
  return file;
}

/// Returns whether it started. It gets a session of its own, so that Ctrl-C leaves it open.
bool start_detached(std::string browser, std::string address) {
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&actions, descriptor, "/dev/null", O_RDWR, 0);
  const std::array<char*, 3> arguments = {browser.data(), address.data(), nullptr};
  const int failure =
      posix_spawnp(nullptr, browser.c_str(), &actions, &attributes, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (failure != 0) warn(system_error("cannot start " + browser, failure).what());
  return failure == 0;
}

bool start_browser(const std::string& address) {
  const std::string chosen(variable("BROWSER"));
  if (!chosen.empty() && start_detached(chosen, address)) return true;
  // Without a desktop, xdg-open would start a text browser, which cannot show the page.
  return !(variable("DISPLAY").empty() && variable("WAYLAND_DISPLAY").empty()) &&
         start_detached("xdg-open", address);
}

class OpenCommand final : public Command {
 public:
  Help help() const override {
    return {"open", "Show a trace's report in the browser, or the trace in Perfetto",
            "weft open trace.weft"};
  }

  void declare(Options& options) override {
    input_.declare(options);
    frames_.declare(options);
    options.flag("--perfetto", "Hand the trace to the Perfetto UI, which the browser fetches",
                 in_perfetto_);
    options.value("--perfetto-ui", "URL", "The same, with your own copy of that UI",
                  [this](const std::string& text) { perfetto_ui_ = checked_address(text); });
    options.flag("--no-browser", "Only print the address", no_browser_);
    options.value("--port", "N", "Serve on this port of 127.0.0.1, not on any free one",
                  [this](const std::string& text) { port_ = parse_port(text); });
  }

  int run() override {
    PageServer server(port_);
    add_pages(server);
    server.run([&] {
      fmt::print("{}\n", server.address());
      std::fflush(stdout);
      warn(!no_browser_ && start_browser(server.address())
               ? "opening that in the browser; Ctrl-C ends this"
               : "open that in a browser on this machine, or forward its port with ssh -L; Ctrl-C "
                 "ends this");
    });
    return 0;
  }

 private:
  void add_pages(PageServer& server) const {
    const bool in_perfetto = in_perfetto_ || perfetto_ui_;
    const OutputSettings settings{.inputs = input_.paths(), .frames = frames_.options()};
    File file = scratch_file();
    find_output_format(in_perfetto ? ".pftrace" : ".html")->write(input_.load(), settings, file);
    if (!in_perfetto) return server.add("", kHtml, std::move(file));

    const nlohmann::json handover = {
        {"ui", to_utf8(perfetto_ui_.value_or("https://ui.perfetto.dev"))},
        {"title", title_of(settings.inputs)}};
    server.add("", kHtml, scratch_file(report::perfetto_handover_page()));
    server.add("handover.json", "application/json", scratch_file(handover.dump()));
    server.add("trace.pftrace", "application/octet-stream", std::move(file));
  }

  TraceInput input_;
  FrameChoice frames_;
  bool in_perfetto_ = false;
  bool no_browser_ = false;
  std::optional<std::string> perfetto_ui_;
  uint16_t port_ = 0;
};

}  // namespace

std::unique_ptr<Command> make_open_command() { return std::make_unique<OpenCommand>(); }

}  // namespace weft
