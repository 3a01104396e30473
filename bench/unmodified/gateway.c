// A message gateway on timerfd and epoll, at 125 Hz. It skips the ticks that it misses.
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "plants.h"

enum { kRoutes = 4096, kFragments = 2000, kPeriodNs = 8000000 };

static struct {
  pthread_spinlock_t lock;
  uint32_t routes[kRoutes];
  uint32_t sessions[kRoutes];
  uint32_t checksum;
  void* fragments[kFragments];
  int uplink[2];
  unsigned char batch[192 << 10];
} gateway;

static inline uint32_t mix(uint32_t value) { return (value ^ (value >> 15)) * 2654435761U + 1; }

NOINLINE static void parse_messages(int count) {
  uint32_t checksum = gateway.checksum;
  for (int i = 0; i < count * 1500; ++i) checksum = mix(checksum + gateway.batch[i % 1500]);
  gateway.checksum = checksum;
}

NOINLINE static void look_up_route(void) {
  pthread_spin_lock(&gateway.lock);
  const uint32_t route = gateway.routes[gateway.checksum % kRoutes];
  pthread_spin_unlock(&gateway.lock);
  gateway.checksum += route;
}

NOINLINE static void recompute_routes(void) {
  while (plant_lasts(kSpinLock)) {
    for (int i = 1; i < kRoutes; ++i) gateway.routes[i] = mix(gateway.routes[i - 1]);
  }
}

static int by_age(const void* a, const void* b) {
  const uint32_t left = *(const uint32_t*)a;
  const uint32_t right = *(const uint32_t*)b;
  return (left > right) - (left < right);
}

// The compiler inlines it, and its time is in the C library's sort.
static void expire_sessions(void) {
  while (plant_lasts(kRareFunction)) {
    for (int i = 0; i < kRoutes; ++i) gateway.sessions[i] = mix(gateway.sessions[i] + (uint32_t)i);
    qsort(gateway.sessions, kRoutes, sizeof *gateway.sessions, by_age);
  }
}

NOINLINE static void reassemble(void) {
  uint32_t choice = gateway.checksum;
  do {
    for (int i = 0; i < 500; ++i) {
      choice = mix(choice);
      void** fragment = &gateway.fragments[choice % kFragments];
      free(*fragment);
      *fragment = malloc(200 + (choice >> 21));
    }
  } while (plant_lasts(kAllocator));
}

NOINLINE static void flush_uplink(size_t size) {
  require(write(gateway.uplink[1], gateway.batch, size) > 0, "write");
}

NOINLINE void on_tick(void) {
  parse_messages(vary(100, 500));
  plant_begin(kSpinLock);
  look_up_route();
  plant_end(kSpinLock);
  plant_begin(kAllocator);
  reassemble();
  plant_end(kAllocator);
  if (plant_begin(kRareFunction)) expire_sessions();
  plant_end(kRareFunction);
  if (plant_begin(kBlockedWrite)) {
    flush_uplink(sizeof gateway.batch);
  } else if (vary(0, 3) == 0) {
    flush_uplink(4096);
  }
  plant_end(kBlockedWrite);
}

static void* serve_routing(void* unused) {
  while (true) {
    plant_await(kSpinLock);
    pthread_spin_lock(&gateway.lock);
    recompute_routes();
    pthread_spin_unlock(&gateway.lock);
  }
  return unused;
}

static void* serve_uplink(void* unused) {
  plant_read_pipe(gateway.uplink[0]);
  return unused;
}

int main(int argc, char** argv) {
  static const struct Plant kPlants[] = {{kSpinLock, "look_up_route recompute_routes"},
                                         {kAllocator, "reassemble"},
                                         {kRareFunction, "expire_sessions"},
                                         {kBlockedWrite, "flush_uplink"}};
  plants_open(argc, argv, kPlants, sizeof kPlants / sizeof *kPlants);
  pthread_spin_init(&gateway.lock, PTHREAD_PROCESS_PRIVATE);
  require(pipe(gateway.uplink) == 0, "pipe");
  pthread_t thread;
  require(pthread_create(&thread, NULL, serve_routing, NULL) == 0, "pthread_create");
  require(pthread_create(&thread, NULL, serve_uplink, NULL) == 0, "pthread_create");

  const int timer = timerfd_create(CLOCK_MONOTONIC, 0);
  const struct itimerspec period = {{0, kPeriodNs}, {0, kPeriodNs}};
  require(timerfd_settime(timer, 0, &period, NULL) == 0, "timerfd_settime");
  const int poller = epoll_create1(0);
  struct epoll_event event = {.events = EPOLLIN};
  require(epoll_ctl(poller, EPOLL_CTL_ADD, timer, &event) == 0, "epoll_ctl");
  while (plants_next_frame()) {
    uint64_t ticks = 0;
    if (epoll_wait(poller, &event, 1, -1) == 1 && read(timer, &ticks, sizeof ticks) > 0) on_tick();
  }
}
