#pragma once

#include "base/error.h"
#include "capture/probes/probe_source.h"
#include "capture/probes/program_files.h"

namespace weft::probes {

class PythonSource;

/// For want of permission, or of support in the kernel.
class NoUprobes : public Error {
 public:
  using Error::Error;
};

/// The source for native functions. `python` is null if no name can mean a Python function, and
/// must otherwise be stopped after it.
std::unique_ptr<ProbeSource> prepare_uprobes(const SystemContext& context, const Forecast& forecast,
                                             PythonSource* python);

}  // namespace weft::probes
