#pragma once

#include <span>

#include "plant.h"

namespace planted {

/// A device with a copy engine and compute engines, played by threads that sleep. It lies in shared
/// memory, so that another process can queue tasks too.
class Accelerator {
 public:
  /// How the engines report: as they go, on their threads; or afterwards, with their own times.
  enum class Reporting { kThreads, kTimes };

  static Accelerator& in_shared_memory();

  void start(int engines, Reporting reporting, int64_t operator_ns);
  int engines() const { return engines_; }

  /// An upload, and a network that depends on it. Returns once the result is there.
  void infer(std::span<const Frame> frames);
  /// Holds every compute engine for that long.
  void submit_bulk(int64_t ns);

 private:
  struct Job {
    weft_task task{};
    Plant plant;
    int64_t bulk_ns = 0;
    weft_task then{};
    Semaphore* finished = nullptr;
  };

  class JobQueue {
   public:
    JobQueue() { lock_.release(); }
    void push(const Job& job);
    Job pop();

   private:
    Semaphore lock_;
    Semaphore count_;
    std::array<Job, 256> jobs_;
    size_t pushed_ = 0;
    size_t popped_ = 0;
  };

  struct Operator {
    const char* name;
    int64_t ns;
  };

  void run(weft_task task, weft_engine engine, int64_t ns,
           std::span<const Operator> operators = {}) const;
  void serve_copy(weft_engine engine);
  void serve_compute(weft_engine engine);

  JobQueue copies_;
  JobQueue networks_;
  int engines_ = 0;
  Reporting reporting_{};
  int64_t operator_ns_ = 0;
};

}  // namespace planted
