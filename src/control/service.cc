#include "control/service.h"

#include <fmt/format.h>

#include <future>
#include <list>
#include <set>

#include "base/text.h"
#include "config/dialects.h"
#include "control/access.h"
#include "control/messages.h"
#include "control/refusal.h"

namespace weft::control {
namespace {

/// gRPC refuses a status of over 8 kB, in which a byte may take three.
constexpr size_t kLongestMessage = 2000;
constexpr auto kLogPeriod = std::chrono::milliseconds(10);

grpc::Status failure(grpc::StatusCode code, const std::exception& error) {
  return {code, to_utf8(std::string_view(error.what()).substr(0, kLongestMessage))};
}

SessionConfig read_config(const v1::SessionRequest& command, std::vector<std::string>& warnings) {
  ConfigFile file = ConfigFile::of(command.config_name().empty() ? "config" : command.config_name(),
                                   command.config());
  CaptureConfig config;
  apply_qaic_config(file, config);
  file.move_warnings_to(warnings);
  warnings.resize(std::min<size_t>(warnings.size(), 100));
  return {file.text(), std::move(config.devices)};
}

/// Of the last of `devices`. Twins are numbered, so that their traces can be read together.
std::string distinct_name(std::span<const DeviceAddress> devices) {
  const std::string name = look_at_device(devices.back()).name;
  const auto twins = std::ranges::count_if(devices, [&](const DeviceAddress& other) {
    try {
      return look_at_device(other).name == name;
    } catch (const Error&) {
      return false;
    }
  });
  return twins > 1 ? fmt::format("{} #{}", name, twins) : name;
}

}  // namespace

Service::Service(std::span<const DeviceAddress> devices, const std::string& output_folder,
                 std::string token)
    : token_(std::move(token)) {
  for (uint32_t qid = 0; qid < devices.size(); ++qid) {
    const auto name = [so_far = std::vector(devices.begin(), devices.begin() + qid + 1)] {
      return distinct_name(so_far);
    };
    devices_.push_back(std::make_unique<ServedDevice>(qid, devices[qid], output_folder, name));
  }
}

grpc::Status Service::answer(const grpc::ServerContext& call,
                             const std::function<void()>& work) const {
  const auto [first, last] = call.client_metadata().equal_range("authorization");
  if (std::none_of(first, last, [&](const auto& entry) {
        return is_same_token({entry.second.data(), entry.second.size()}, "Bearer " + token_);
      })) {
    return {grpc::UNAUTHENTICATED, first == last ? "there is no token" : "the token is wrong"};
  }
  try {
    work();
    return grpc::Status::OK;
  } catch (const UsageError& error) {
    return failure(grpc::INVALID_ARGUMENT, error);
  } catch (const NotFound& error) {
    return failure(grpc::NOT_FOUND, error);
  } catch (const OutOfOrder& error) {
    return failure(grpc::FAILED_PRECONDITION, error);
  } catch (const std::exception& error) {
    return failure(grpc::ABORTED, error);
  }
}

ServedDevice& Service::device(uint32_t qid) const {
  if (qid < devices_.size()) return *devices_[qid];
  throw NotFound(
      fmt::format("there is no device {}; the server has {}", qid,
                  devices_.size() == 1 ? "only 0" : fmt::format("0 to {}", devices_.size() - 1)));
}

std::vector<ServedDevice*> Service::choose(const Ids& qids, Default otherwise) const {
  std::set<uint32_t> wanted(qids.begin(), qids.end());
  for (uint32_t qid = 0; qids.empty() && qid < (otherwise == kAllDevices ? devices_.size() : 1);
       ++qid)
    wanted.insert(qid);
  std::vector<ServedDevice*> chosen;
  chosen.reserve(wanted.size());
  for (const uint32_t qid : wanted) chosen.push_back(&device(qid));
  return chosen;
}

void Service::take(Step step, const v1::SessionRequest& command, v1::SessionReply& outcome) const {
  const std::vector<ServedDevice*> chosen = choose(command.qids(), kFirstDevice);
  std::vector<std::string> warnings;
  const SessionConfig config = step == Step::kConfigure || !command.config().empty()
                                   ? read_config(command, warnings)
                                   : SessionConfig();
  if (step != Step::kConfigure) warnings.clear();

  // Every call locks in the order of the ids.
  std::vector<std::unique_lock<std::mutex>> locks;
  for (ServedDevice* device : chosen) {
    locks.push_back(device->reserve());
    device->check(step, config);
  }
  // Together, so that their traces begin and end together.
  std::map<uint32_t, std::future<ServedDevice::Result>> results;
  for (ServedDevice* device : chosen)
    results[device->qid()] =
        std::async(std::launch::async, &ServedDevice::take, device, step, config);
  std::vector<std::string> failures;
  for (const ServedDevice* device : chosen) {
    try {
      const ServedDevice::Result result = results[device->qid()].get();
      const ServedDevice::Status status = device->status();
      v1::SessionReply::Device& reply = *outcome.add_devices();
      reply.set_qid(device->qid());
      reply.set_state(describe(status.state));
      reply.set_sink(status.sink);
      for (const std::string& path : result.paths) reply.add_paths(to_utf8(path));
      for (const std::string& line : std::exchange(warnings, {})) reply.add_warnings(to_utf8(line));
      for (const std::string& line : result.warnings) reply.add_warnings(to_utf8(line));
    } catch (const std::exception& error) {
      failures.push_back(fmt::format("QID {}: {}", device->qid(), error.what()));
    }
  }
  if (failures.empty()) return;
  if (failures.size() < chosen.size()) failures.emplace_back("the other devices did it");
  throw Error(fmt::format("{}", fmt::join(failures, "; ")));
}

grpc::Status Service::Configure(grpc::ServerContext* call, const v1::SessionRequest* command,
                                v1::SessionReply* outcome) {
  return answer(*call, [&] { take(Step::kConfigure, *command, *outcome); });
}

grpc::Status Service::Start(grpc::ServerContext* call, const v1::SessionRequest* command,
                            v1::SessionReply* outcome) {
  return answer(*call, [&] { take(Step::kStart, *command, *outcome); });
}

grpc::Status Service::Stop(grpc::ServerContext* call, const v1::SessionRequest* command,
                           v1::SessionReply* outcome) {
  return answer(*call, [&] { take(Step::kStop, *command, *outcome); });
}

grpc::Status Service::Read(grpc::ServerContext* call, const v1::SessionRequest* command,
                           v1::SessionReply* outcome) {
  return answer(*call, [&] { take(Step::kRead, *command, *outcome); });
}

grpc::Status Service::Status(grpc::ServerContext* call, const v1::DevicesRequest* wanted,
                             v1::StatusReply* reply) {
  return answer(*call, [&] {
    for (ServedDevice* device : choose(wanted->qids(), kAllDevices))
      fill_status(*device, *reply->add_devices());
  });
}

grpc::Status Service::List(grpc::ServerContext* call, const v1::DevicesRequest* wanted,
                           v1::ListReply* reply) {
  return answer(*call, [&] {
    for (const ServedDevice* device : choose(wanted->qids(), kAllDevices))
      (*reply->add_devices() = describe(look_at_device(device->address()))).set_qid(device->qid());
  });
}

grpc::Status Service::Logs(grpc::ServerContext* call, const v1::DevicesRequest* wanted,
                           grpc::ServerWriter<v1::LogBatch>* writer) {
  return answer(*call, [&] {
    std::list<ServedDevice::Follower> followers;
    for (ServedDevice* device : choose(wanted->qids(), kFirstDevice))
      followers.emplace_back(*device);
    for (bool is_open = writer->Write({}); is_open && !call->IsCancelled();
         std::this_thread::sleep_for(kLogPeriod)) {
      v1::LogBatch batch;
      for (auto& follower : followers) add_lines(follower, batch);
      if (batch.lines_size() != 0) is_open = writer->Write(batch);
    }
  });
}

grpc::Status Service::Download(grpc::ServerContext* call, const v1::DownloadRequest* name,
                               grpc::ServerWriter<v1::DownloadReply>* writer) {
  return answer(*call, [&] {
    const File file = device(name->qid()).folder().open(name->name());
    v1::DownloadReply piece;
    std::string& data = *piece.mutable_data();
    for (uint64_t offset = 0;; offset += data.size()) {
      data.resize(kMiB);
      data.resize(file.read_at(offset, std::as_writable_bytes(std::span(data))));
      if (data.empty() || !writer->Write(piece)) return;
    }
  });
}

}  // namespace weft::control
