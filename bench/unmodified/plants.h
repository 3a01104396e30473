// Tells a program when to plant a delay, and logs each one to stdout as a line of JSON.
// Every program takes the same arguments: SEED PLANTS LEAD_MS TAIL_MS. The last two are the calm
// times before the first plant and after the last.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define NOINLINE __attribute__((noinline))

enum PlantType {
  kRareFunction,
  kLongerFunction,
  kPageFaults,
  kSpinLock,
  kAllocator,
  kBlockedWrite,
  kMutex,
  kHog,
};

struct Plant {
  enum PlantType type;
  /// The program's functions that are a right answer, with spaces between them. verdicts.jq adds
  /// those of the C library.
  const char* functions;
};

/// Call it before any other thread or process starts. Each plant must have a type of its own.
void plants_open(int argc, char** argv, const struct Plant* plants, size_t count);
/// Call it before the wait for each frame. False once the run is over.
bool plants_next_frame(void);
/// For a program without frames: sleeps until the next plant is due.
void plants_sleep(void);

/// True if this frame has such a plant, whose time then starts.
bool plant_begin(enum PlantType type);
/// True from the call that announces such a plant until its time is up.
bool plant_lasts(enum PlantType type);
/// Logs the plant, if it began. One that came to under 20 ms is not logged, and is tried again.
void plant_end(enum PlantType type);

/// For a lock's holder: blocks until the next frame has such a plant.
void plant_await(enum PlantType type);
/// Sleeps for as long as such a plant lasts.
void plant_sleep(enum PlantType type);
/// Reads a pipe to its end, and stops reading during each kBlockedWrite.
void plant_read_pipe(int fd);

/// A seeded number from `low` to `high`. Only for the thread that has the frames.
int vary(int low, int high);
/// Exits with the reason if a system call failed.
void require(bool succeeded, const char* what);

#ifdef __cplusplus
}
#endif
