// A server's replies, as `weft ctl` prints them.
#pragma once

#include "control/client.h"
#include "weft_control.pb.h"

namespace weft::control {

void print(const v1::SessionReply& outcome, const ClientRequest& request);
void print(const v1::StatusReply& reply, const ClientRequest& request);
void print(const v1::ListReply& reply, const ClientRequest& request);
void print(const v1::LogBatch& batch, const ClientRequest& request);

}  // namespace weft::control
