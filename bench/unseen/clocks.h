// The clocks behind the ground truth. Beside the real time, each thread keeps the time that it
// would be without the plants, and the time that it would be without the machine's noise. Whatever
// a thread waits for carries all three, so a delay follows the work and is lost where there is
// slack.
#pragma once

#include <cstdint>

namespace unseen {

using Ns = int64_t;

constexpr Ns ms(double count) { return static_cast<Ns>(count * 1e6); }

struct Moment {
  Ns real = 0;
  /// Stands still during a plant.
  Ns unplanted = 0;
  /// Advances only by CPU time, intended waits and plants.
  Ns undisturbed = 0;

  static Moment at(Ns time) { return {time, time, time}; }
  Moment after(Ns usual, Ns planted = 0) const {
    return {real + usual + planted, unplanted + usual, undisturbed + usual + planted};
  }
  Moment operator-(const Moment& start) const {
    return {real - start.real, unplanted - start.unplanted, undisturbed - start.undisturbed};
  }
};

/// The later of the two on each clock.
Moment later(const Moment& a, const Moment& b);

class Hog;

/// Starts this thread's clocks. `neighbour` is the hog that shares its CPU, if any.
void start_clocks(const Hog* neighbour);

/// This thread's time. Call it just before blocking, and `resume_at` just after.
Moment now();

/// Says when the thread's wait was over. Any time from then until it runs is noise, or a hog's.
void resume_at(const Moment& moment);

/// Each spends the usual time, and then the planted time.
void compute(Ns usual, Ns planted = 0);
void rest(Ns usual, Ns planted = 0);

void rest_until(const Moment& moment);

/// Calls `io` until that much time has gone, all of it planted but for the waits for a CPU.
void repeat_planted_io(Ns planted, void (*io)());

}  // namespace unseen
