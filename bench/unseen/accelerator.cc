// A pipeline around a simulated accelerator, which stamps its work by a counter of its own.
#include "actors.h"
#include "links.h"
#include "pipelines.h"
#include "stages.h"

namespace unseen {
namespace {

constexpr const char* kDevice = "npu";
constexpr std::string_view kForeignTask = "bulk";

/// A frame's two tasks, or a foreign task of a given length.
struct Command {
  Item item;
  weft_task upload = {}, network = {};
  Ns foreign_length = 0;
  Moment submitted;
};

/// Works out when the hardware would have done each command, which no load on the host changes.
class Npu {
 public:
  explicit Npu(Run& run) : run_(run) {}

  /// Returns when the command has finished.
  void execute(const Command& command) {
    Moment ready = command.submitted.after(kDispatch);
    if (!command.foreign_length) ready = upload(command, ready);
    const Moment start = later(ready, core_free_).after(kDispatch);
    core_free_ = command.foreign_length ? start.after(0, command.foreign_length)
                                        : run_operators(command, start);
    rest_until(core_free_);
    weft_task_run_at(command.network, core_, clock_, ticks(start), ticks(core_free_));
  }

  void sync_clock() const {
    const uint64_t before = weft_now_ns();
    const uint64_t counter = ticks(Moment::at(real_time()));
    weft_clock_sync(clock_, before, counter, weft_now_ns());
  }

 private:
  static constexpr Ns kDispatch = ms(0.02);
  static constexpr Ns kTick = 40;

  static uint64_t ticks(const Moment& moment) { return static_cast<uint32_t>(moment.real / kTick); }

  Moment upload(const Command& command, const Moment& ready) {
    const Moment start = later(ready, dma_free_);
    dma_free_ =
        start.after(run_.varied(ms(0.6), command.item), run_.planted("upload", command.item));
    rest_until(dma_free_);
    weft_task_run_at(command.upload, dma_, clock_, ticks(start), ticks(dma_free_));
    return dma_free_;
  }

  Moment run_operators(const Command& command, Moment time) {
    for (const auto& [name, usual] :
         {std::pair{"conv1", ms(1.1)}, {"attention", ms(2)}, {"softmax", ms(0.5)}}) {
      const Moment start = time;
      time = time.after(run_.varied(usual, command.item), run_.planted(name, command.item));
      const Moment stalled = time;
      if (name == std::string_view("conv1")) {
        time = time.after(ms(0.1), run_.planted("memory", command.item));
      }
      rest_until(time);
      if (time.real > stalled.real) {
        weft_stall_at(command.network, core_, WEFT_STALL_MEMORY, clock_, ticks(stalled),
                      ticks(time));
      }
      WEFT_SLICE_AT(command.network, core_, clock_, ticks(start), ticks(time), "npu", name);
    }
    return time;
  }

  Run& run_;
  weft_device device_ = weft_device_open(kDevice);
  weft_engine dma_ = weft_engine_open(device_, "dma");
  weft_engine core_ = weft_engine_open(device_, "core");
  weft_clock clock_ = weft_clock_open("npu timer", ms(1000) / kTick, 32);
  Moment dma_free_, core_free_;
};

void await_task(weft_task task, auto& completions) {
  weft_task_wait(task);
  completions.pop();
  weft_task_done(task);
  weft_task_release(task);
}

void run_accelerator(Run& run) {
  // From a tick until the frame's network could start. A foreign task is longer by as much.
  constexpr Ns kLead = ms(2);
  const weft_device device = weft_device_open(kDevice);
  const auto commands = open_pipe<Command>();
  const auto foreign_completions = open_pipe<Command>();
  Queue<Command> submitted, completions;

  const Process backup("backup", [&] {
    for (const Plant& plant : run.plants()) {
      if (plant.cause->culprit != kForeignTask) continue;
      rest_until(Moment::at(run.tick(plant.frame)));
      Command command = {.network = weft_task_create("bulk")};
      command.foreign_length = kLead + run.planted(kForeignTask, {.number = plant.frame});
      weft_task_submit(command.network, device);
      command.submitted = now();
      commands[1].push(command);
      await_task(command.network, foreign_completions[0]);
    }
    commands[1].finish();
  });
  const auto drive = [&] {
    Npu npu(run);
    for (int clients = 2; clients > 0;) {
      npu.sync_clock();
      const auto command = commands[0].pop();
      if (!command) {
        --clients;
        continue;
      }
      npu.execute(*command);
      if (command->foreign_length) {
        foreign_completions[1].push(command);
      } else {
        completions.push(command);
      }
    }
  };
  const auto feed = [&] {
    for (int number = 0; number < run.frames(); ++number) {
      Command command = {.item = run.begin_when_due(number, Run::kUnstamped)};
      WEFT_FRAME_SCOPE(command.item.frame);
      run.step("letterbox", ms(1.4), command.item);
      command.upload = weft_task_create_as("upload", WEFT_TASK_TRANSFER);
      command.network = weft_task_create("segment");
      weft_task_depend(command.network, command.upload);
      weft_task_submit(command.upload, device);
      weft_task_submit(command.network, device);
      command.submitted = now();
      commands[1].push(command);
      submitted.push(command);
    }
    commands[1].finish();
    submitted.finish();
  };
  const auto collect = [&] {
    while (const auto command = submitted.pop()) {
      WEFT_FRAME_SCOPE(command->item.frame);
      await_task(command->network, completions);
      weft_task_release(command->upload);
      run.step("contours", ms(1.1), command->item);
      run.end(command->item);
    }
  };
  const std::jthread threads[] = {spawn("npu-driver", drive), spawn("feeder", feed),
                                  spawn("collector", collect)};
}

}  // namespace

/// One thread submits an upload and a network, and another collects. A backup shares the core.
Pipeline accelerator() {
  return {.name = "accelerator",
          .run = run_accelerator,
          .period = ms(8),
          .latency = ms(7),
          .causes = {{"device", "attention"},
                     {"queue", kForeignTask},
                     {"transfer", "upload"},
                     {"stall", "memory"},
                     {"compute", "contours"},
                     {"device", "softmax"}}};
}

}  // namespace unseen
