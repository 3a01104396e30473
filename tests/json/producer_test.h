// Writes the traces of the programs whose habits the reader knows.
#pragma once

#include <fmt/core.h>

#include <random>
#include <utility>

#include "json/json_test.h"

namespace weft::test {

class JsonProducer : public JsonTest {
 protected:
  struct Thread {
    int pid;
    int tid;
  };

  void add(Thread thread, const std::string& category, const std::string& name, double ts,
           double dur, const std::string& args = "") {
    json_ += fmt::format(
        R"({{"ph":"X","cat":"{}","name":"{}","pid":{},"tid":{},"ts":{},"dur":{},"args":{{{}}}}},)"
        "\n",
        category, name, thread.pid, thread.tid, ts, dur, args);
  }
  void add_flow(char phase, Thread thread, const std::string& category, int id, double ts,
                const std::string& args = "") {
    json_ += fmt::format(
        R"({{"ph":"{}","cat":"{}","id":{},"pid":{},"tid":{},"ts":{},"bp":"e","args":{{{}}}}},)"
        "\n",
        phase, category, id, thread.pid, thread.tid, ts, args);
  }
  void name_thread(Thread thread, const std::string& name) {
    json_ += fmt::format(
        R"({{"ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":"{}"}}}},)",
        thread.pid, thread.tid, name);
  }
  void name_process(int pid, const std::string& name) {
    json_ += fmt::format(R"({{"ph":"M","name":"process_name","pid":{},"args":{{"name":"{}"}}}},)",
                         pid, name);
  }
  void save() { given_damaged(json_); }
  /// Writes the events so far as a file of their own, with these members, and begins another.
  void save_as(const std::string& file, const std::string& members) {
    json_.resize(json_.rfind(','));
    write(file, fmt::format(R"({{{},"traceEvents":{}]}})", members, std::exchange(json_, "[")));
  }

  /// Of `weft explain ARGUMENTS --json`.
  std::string explained(const std::string& filter,
                        const std::string& arguments = "trace.json") const {
    return output_of("weft explain " + arguments + " --json | jq -c '" + filter + "'");
  }
  /// For each stream: how many frames, the typical time in microseconds, and each slow frame with
  /// its first cause.
  std::string verdict(const std::string& arguments = "trace.json") const {
    return explained(
        "[.streams[] | [.frames, (.typical_ns / 1000 | round), "
        "(.slow[] | .frame, (.causes[0] | .kind, .culprit))]]",
        arguments);
  }

  std::string first_cause(int frame) const {
    return rows(
        fmt::format("select kind, culprit from cause where number = {} and rank = 1", frame));
  }

  /// Whatever its numbers become, the file is read and every task has its run.
  void expect_to_survive_other_numbers() {
    const char* const numbers[] = {"0",
                                   "-1",
                                   "7",
                                   "4611686018427387",
                                   "-4611686018427387",
                                   "1e400",
                                   "9223372036854775807",
                                   "-9223372036854775808",
                                   "null",
                                   "\"x\""};
    std::mt19937 random(3);
    for (int round = 0; round < 300; ++round) {
      std::string json = json_;
      for (int change = 0; change < 8; ++change) {
        const size_t at = json.find(':', random() % json.size());
        if (at == std::string::npos || json[at + 1] < '0' || json[at + 1] > '9') continue;
        json.replace(at + 1, json.find_first_of(",}", at) - at - 1,
                     numbers[random() % std::size(numbers)]);
      }
      const Trace trace = load(json);
      ASSERT_EQ(trace.tasks.size(), trace.task_runs.size()) << json;
      for (const FrameScope scope : trace.frame_scopes.rows()) ASSERT_GE(scope.dur, 0) << json;
    }
  }

 private:
  std::string json_ = "[";
};

class Kineto : public JsonProducer {
 protected:
  static constexpr Thread kMain{50, 50};
  static constexpr Thread kAutograd{50, 51};

  void add_step(int number, double ts, double dur) {
    add(kMain, "user_annotation", fmt::format("ProfilerStep#{}", number), ts, dur);
  }
  int add_call(const std::string& name, double ts, double dur, Thread thread = kMain) {
    add(thread, "cuda_runtime", name, ts, dur, fmt::format(R"("correlation":{})", ++correlation_));
    return correlation_;
  }
  void add_run(const std::string& category, const std::string& name, int call, double ts,
               double dur, int stream = 7, const std::string& more = "") {
    add({0, stream}, category, name, ts, dur,
        fmt::format(R"("stream":{},"context":1,"correlation":{}{})", stream, call, more));
  }

  /// Ten steps of 10 ms, of which one has a slow kernel and another a slow backward operator.
  void add_training() {
    double ts = 1000;
    for (int step = 0; step < 10; ++step) {
      const double gemm = step == 4 ? 20'000 : 3000;
      const double backward = step == 7 ? 15'000 : 3000;
      add(kMain, "cpu_op", "aten::mm", ts + 10, 90);
      add_run("kernel", "gemm", add_call("cudaLaunchKernel", ts + 20, 5), ts + 30, gemm);
      add_call("cudaStreamSynchronize", ts + 100, gemm - 60);
      const double pass = ts + gemm + 100;
      add(kAutograd, "cpu_op", "autograd::engine::evaluate_function: MmBackward0", pass, backward);
      add_run("kernel", "grad", add_call("cudaLaunchKernel", pass + 10, 5, kAutograd), pass + 20,
              50);
      add(kMain, "user_annotation", "Optimizer.step", pass + backward + 20, 3800);
      add_step(step, ts, gemm + backward + 4000);
      ts += gemm + backward + 4010;
    }
  }

 private:
  int correlation_ = 0;
};

}  // namespace weft::test
