// A motor's control loop on an absolute timer, at 200 Hz, with a logger in a child process.
#include <math.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "plants.h"

enum { kSamples = 2048, kTaps = 48, kHistoryBytes = 4 << 20, kPeriodNs = 5000000 };

struct Servo {
  float samples[kSamples];
  float filtered[kSamples];
  float offset;
  double current;
  int log;
  char telemetry[256 << 10];
};

NOINLINE static void low_pass(const float* in, float* out) {
  for (int i = kTaps; i < kSamples; ++i) {
    float sum = 0;
    for (int tap = 0; tap < kTaps; ++tap) sum += in[i - tap] * (float)(kTaps - tap);
    out[i] = sum / (kTaps * kTaps);
  }
}

NOINLINE static void read_encoder(struct Servo* servo) {
  for (int i = 0; i < kSamples; ++i) servo->samples[i] = sinf((float)i * 0.01F + servo->offset);
  for (int pass = vary(2, 5); pass > 0; --pass) low_pass(servo->samples, servo->filtered);
}

// Its time is all in a helper that every frame uses.
NOINLINE static void recalibrate(struct Servo* servo) {
  while (plant_lasts(kRareFunction)) {
    low_pass(servo->filtered, servo->samples);
    servo->offset = servo->samples[kSamples / 2];
  }
}

NOINLINE static void solve_current(struct Servo* servo) {
  double current = servo->current;
  for (int round = vary(8, 16); round > 0 || plant_lasts(kLongerFunction); --round) {
    for (int i = 0; i < 2 * kSamples; ++i) {
      current = (current + servo->filtered[i / 2] + 2) / (1 + current * current);
    }
  }
  servo->current = current;
}

NOINLINE static void archive_history(const struct Servo* servo) {
  while (plant_lasts(kPageFaults)) {
    double* history =
        mmap(NULL, kHistoryBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(history != MAP_FAILED, "mmap");
    madvise(history, kHistoryBytes, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < kHistoryBytes / sizeof *history; i += 256) history[i] = servo->current;
    munmap(history, kHistoryBytes);
  }
}

NOINLINE static void send_telemetry(const struct Servo* servo, size_t size) {
  require(write(servo->log, servo->telemetry, size) > 0, "write");
}

NOINLINE void control_step(struct Servo* servo) {
  read_encoder(servo);
  if (plant_begin(kRareFunction)) recalibrate(servo);
  plant_end(kRareFunction);
  plant_begin(kLongerFunction);
  solve_current(servo);
  plant_end(kLongerFunction);
  if (plant_begin(kPageFaults)) archive_history(servo);
  plant_end(kPageFaults);
  send_telemetry(servo, plant_begin(kBlockedWrite) ? sizeof servo->telemetry : 512);
  plant_end(kBlockedWrite);
}

static int start_logger(void) {
  int ends[2];
  require(pipe(ends) == 0, "pipe");
  const pid_t child = fork();
  require(child >= 0, "fork");
  close(ends[child == 0 ? 1 : 0]);
  if (child > 0) return ends[1];
  plant_read_pipe(ends[0]);
  _exit(0);
}

int main(int argc, char** argv) {
  static const struct Plant kPlants[] = {{kRareFunction, "recalibrate"},
                                         {kLongerFunction, "solve_current"},
                                         {kPageFaults, "archive_history"},
                                         {kBlockedWrite, "send_telemetry"}};
  plants_open(argc, argv, kPlants, sizeof kPlants / sizeof *kPlants);
  static struct Servo servo;
  servo.log = start_logger();
  struct timespec due;
  clock_gettime(CLOCK_MONOTONIC, &due);
  while (plants_next_frame()) {
    due.tv_nsec += kPeriodNs;
    due.tv_sec += due.tv_nsec / 1000000000;
    due.tv_nsec %= 1000000000;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
    control_step(&servo);
  }
}
