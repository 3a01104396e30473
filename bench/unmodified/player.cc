// A player at 50 Hz, whose work is in a shared library. It sleeps for what is left of each period.
#include <chrono>
#include <thread>

#include "codec.h"
#include "plants.h"

int main(int argc, char** argv) {
  static constexpr Plant kPlants[] = {{kAllocator, "codec::Decoder::parse_tags"},
                                      {kRareFunction, "codec::Decoder::conceal_errors"},
                                      {kLongerFunction, "codec::resample"},
                                      {kPageFaults, "codec::fill_seek_cache"}};
  plants_open(argc, argv, kPlants, std::size(kPlants));
  codec::Decoder decoder;
  for (auto began = std::chrono::steady_clock::now(); plants_next_frame();) {
    std::this_thread::sleep_until(began + std::chrono::milliseconds(20));
    began = std::chrono::steady_clock::now();
    decoder.decode(vary(20, 40));
  }
}
