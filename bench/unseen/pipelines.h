#pragma once

#include "run.h"

namespace unseen {

// chains.cc
Pipeline camera();
Pipeline transcoder();
Pipeline jobs();

// parallel.cc
Pipeline pool();
Pipeline stereo();
Pipeline two_streams();

// contended.cc
Pipeline control();
Pipeline interpreter();

// processes.cc
Pipeline lidar();
Pipeline gateway();

// accelerator.cc
Pipeline accelerator();

}  // namespace unseen
