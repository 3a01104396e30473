// Which engines and stalls the capture wants.
#pragma once

#include <weft/weft.h>

namespace weft::sdk {

/// Takes the catalogue's id of a kEngineName note. Rules apply only to engines that are known.
void remember_engine(uint16_t id);

bool records_engine(weft_engine engine);
bool records_stall(weft_engine engine, weft_stall_kind kind);

}  // namespace weft::sdk
