#pragma once

#include <grpcpp/server_context.h>

#include <functional>
#include <memory>
#include <vector>

#include "control/served_device.h"
#include "weft_control.grpc.pb.h"

namespace weft::control {

/// Answers the calls of weft_control.proto, on any number of threads.
class Service final : public v1::TraceControl::Service {
 public:
  Service(std::span<const DeviceAddress> devices, const std::string& output_folder,
          std::string token);

  grpc::Status Configure(grpc::ServerContext* call, const v1::SessionRequest* command,
                         v1::SessionReply* outcome) override;
  grpc::Status Start(grpc::ServerContext* call, const v1::SessionRequest* command,
                     v1::SessionReply* outcome) override;
  grpc::Status Stop(grpc::ServerContext* call, const v1::SessionRequest* command,
                    v1::SessionReply* outcome) override;
  grpc::Status Read(grpc::ServerContext* call, const v1::SessionRequest* command,
                    v1::SessionReply* outcome) override;
  grpc::Status Status(grpc::ServerContext* call, const v1::DevicesRequest* wanted,
                      v1::StatusReply* reply) override;
  grpc::Status List(grpc::ServerContext* call, const v1::DevicesRequest* wanted,
                    v1::ListReply* reply) override;
  grpc::Status Logs(grpc::ServerContext* call, const v1::DevicesRequest* wanted,
                    grpc::ServerWriter<v1::LogBatch>* writer) override;
  grpc::Status Download(grpc::ServerContext* call, const v1::DownloadRequest* name,
                        grpc::ServerWriter<v1::DownloadReply>* writer) override;

 private:
  using Ids = google::protobuf::RepeatedField<uint32_t>;
  enum Default : uint8_t { kFirstDevice, kAllDevices };

  /// Checks the token, and turns what `work` throws into a status.
  grpc::Status answer(const grpc::ServerContext& call, const std::function<void()>& work) const;
  ServedDevice& device(uint32_t qid) const;
  /// In order, and each once.
  std::vector<ServedDevice*> choose(const Ids& qids, Default otherwise) const;
  void take(Step step, const v1::SessionRequest& command, v1::SessionReply& outcome) const;

  std::vector<std::unique_ptr<ServedDevice>> devices_;
  std::string token_;
};

}  // namespace weft::control
