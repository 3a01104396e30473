#include "cli/line_editor.h"

#include <histedit.h>

#include <atomic>
#include <clocale>
#include <csignal>
#include <cstdio>
#include <new>
#include <utility>

#include "base/text.h"

namespace weft {
namespace {

constexpr int kHistoryEntries = 1000;

std::atomic<bool> interrupted = false;

/// With `restart`, a system call goes on after Ctrl-C; without, it fails.
void catch_interrupts(bool restart) {
  struct sigaction action{};
  action.sa_handler = [](int) { interrupted = true; };
  action.sa_flags = restart ? SA_RESTART : 0;
  sigaction(SIGINT, &action, nullptr);
}

EditLine* open_editor() {
  // In the C locale, libedit drops what is not ASCII.
  std::setlocale(LC_CTYPE, "C.UTF-8");
  // The prompt goes to stderr, so that results can be sent to a file.
  return el_init("weft", stdin, stderr, stderr);
}

char* prompt_of(EditLine* editor) {
  void* prompt = nullptr;
  el_get(editor, EL_CLIENTDATA, &prompt);
  return static_cast<std::string*>(prompt)->data();
}

}  // namespace

LineEditor::LineEditor() : history_(history_init(), history_end), editor_(open_editor(), el_end) {
  if (!history_ || !editor_) throw std::bad_alloc();
  HistEvent event;
  history(history_.get(), &event, H_SETSIZE, kHistoryEntries);
  history(history_.get(), &event, H_SETUNIQUE, 1);
  el_set(editor_.get(), EL_HIST, history, history_.get());
  el_set(editor_.get(), EL_CLIENTDATA, &prompt_);
  el_set(editor_.get(), EL_PROMPT, prompt_of);
  el_set(editor_.get(), EL_EDITOR, "emacs");
  el_set(editor_.get(), EL_SIGNAL, 1);
  el_set(editor_.get(), EL_BIND, "^R", "em-inc-search-prev", nullptr);
  el_set(editor_.get(), EL_BIND, "^I", "ed-insert", nullptr);  // or pasted tabs vanish
  el_source(editor_.get(), nullptr);
}

LineEditor::~LineEditor() { std::signal(SIGINT, SIG_DFL); }

std::optional<std::string> LineEditor::read_line(std::string prompt) {
  prompt_ = std::move(prompt);
  interrupted = false;
  catch_interrupts(false);
  int length = 0;
  const char* typed = el_gets(editor_.get(), &length);
  catch_interrupts(true);
  if (typed == nullptr) {
    std::fputc('\n', stderr);
    return std::nullopt;
  }
  std::string line = typed;
  if (line.ends_with('\n')) line.pop_back();
  return line;
}

void LineEditor::remember(const std::string& entry) {
  HistEvent event;
  if (!trim(entry).empty()) history(history_.get(), &event, H_ENTER, entry.c_str());
}

bool LineEditor::take_interrupt() { return interrupted.exchange(false); }

}  // namespace weft
