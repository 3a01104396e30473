#include "control/client.h"

#include <fmt/format.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <filesystem>

#include "base/output_file.h"
#include "base/text.h"
#include "config/dialects.h"
#include "control/replies.h"
#include "control/trace_folder.h"
#include "control/transport.h"
#include "weft_control.grpc.pb.h"

namespace weft::control {
namespace {

using Kind = ClientRequest::Kind;
using Stub = v1::TraceControl::Stub;

class Client {
 public:
  explicit Client(const ClientRequest& request);

  void take_step(const v1::SessionRequest& command);
  void show_status() { print(status(request_.qids), request_); }
  void list();
  void follow_logs();
  void download();

 private:
  /// With the token.
  std::unique_ptr<grpc::ClientContext> new_call() const;
  void check(const grpc::Status& status) const;
  v1::DevicesRequest devices(const std::vector<uint32_t>& qids) const;
  v1::StatusReply status(const std::vector<uint32_t>& qids);
  void download_file(uint32_t qid, const std::string& name);

  const ClientRequest& request_;
  bool uses_tls_;
  std::vector<std::string> tokens_;
  std::unique_ptr<Stub> stub_;
};

Client::Client(const ClientRequest& request)
    : request_(request),
      uses_tls_(!request.endpoint.is_loopback() || !request.authority_file.empty()) {
  // This machine's own tokens are for no other.
  if (!request.endpoint.is_loopback() && request.token_file.empty()) {
    throw UsageError(fmt::format("{} is not loopback; give a copy of its token with --token-file",
                                 request.endpoint.host));
  }
  tokens_ = read_tokens(request.token_file);

  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetMaxReceiveMessageSize(256 << 20);
  grpc::SslCredentialsOptions tls;
  if (!request.authority_file.empty()) tls.pem_root_certs = read_pem_file(request.authority_file);
  if (uses_tls_ && request.endpoint.host == "localhost")
    arguments.SetSslTargetNameOverride("localhost");
  stub_ = v1::TraceControl::NewStub(grpc::CreateCustomChannel(
      "dns:///" + request.endpoint.text(),
      uses_tls_ ? grpc::SslCredentials(tls) : grpc::InsecureChannelCredentials(), arguments));
  if (request.verbose)
    warn(fmt::format("calling {}{}", request.endpoint.text(), uses_tls_ ? " with TLS" : ""));
}

std::unique_ptr<grpc::ClientContext> Client::new_call() const {
  auto call = std::make_unique<grpc::ClientContext>();
  for (const std::string& token : tokens_) call->AddMetadata("authorization", "Bearer " + token);
  return call;
}

void Client::check(const grpc::Status& status) const {
  const std::string server = request_.endpoint.text();
  const std::string& message = status.error_message();
  if (request_.verbose && !status.ok())
    warn(fmt::format("gRPC status {}: {}", static_cast<int>(status.error_code()), message));
  switch (status.error_code()) {
    case grpc::OK: return;
    case grpc::INVALID_ARGUMENT: throw UsageError(message);
    case grpc::NOT_FOUND:
    case grpc::FAILED_PRECONDITION:
    case grpc::ABORTED: throw Error(message);
    case grpc::UNAUTHENTICATED:
      throw Error(
          fmt::format("the server at {} {}; name its token with --token-file, as a user who "
                      "may read that",
                      server, tokens_.empty() ? "needs a token" : "refuses the token"));
    case grpc::UNAVAILABLE:
    case grpc::CANCELLED:
      if (message.find("failed to connect") == message.npos && message.find("DNS") == message.npos)
        throw Error(fmt::format("the server at {} has gone", server));
      if (message.find("Connection refused") != message.npos || message.find("DNS") != message.npos)
        throw Error(fmt::format("no server answers at {}; start one with weft serve", server));
      throw Error(fmt::format(
          "cannot reach a server at {}{}; -v tells more", server,
          uses_tls_ ? " with TLS: is its certificate for that name, and signed by --tls-ca?"
                    : ": if it has TLS, give --tls-ca"));
    default: throw Error(fmt::format("the server at {} failed: {}", server, message));
  }
}

v1::DevicesRequest Client::devices(const std::vector<uint32_t>& qids) const {
  v1::DevicesRequest devices;
  devices.mutable_qids()->Add(qids.begin(), qids.end());
  return devices;
}

void Client::take_step(const v1::SessionRequest& command) {
  constexpr std::array kCalls = {&Stub::Configure, &Stub::Start, &Stub::Stop, &Stub::Read};
  v1::SessionReply outcome;
  check(
      (*stub_.*kCalls.at(static_cast<size_t>(request_.kind)))(new_call().get(), command, &outcome));
  print(outcome, request_);
}

v1::StatusReply Client::status(const std::vector<uint32_t>& qids) {
  v1::StatusReply reply;
  check(stub_->Status(new_call().get(), devices(qids), &reply));
  return reply;
}

void Client::list() {
  v1::ListReply reply;
  check(stub_->List(new_call().get(), devices(request_.qids), &reply));
  print(reply, request_);
}

void Client::follow_logs() {
  const auto call = new_call();
  const auto reader = stub_->Logs(call.get(), devices(request_.qids));
  v1::LogBatch batch;
  if (reader->Read(&batch)) warn("following the DIAG logs; Ctrl-C ends it");
  while (reader->Read(&batch)) {
    print(batch, request_);
    if (std::fflush(stdout) != 0) throw system_error("cannot write the logs");
  }
  check(reader->Finish());
}

void Client::download_file(uint32_t qid, const std::string& name) {
  v1::DownloadRequest wanted;
  wanted.set_qid(qid);
  wanted.set_name(to_utf8(name));
  const auto call = new_call();
  const auto reader = stub_->Download(call.get(), wanted);
  v1::DownloadReply piece;
  bool has_piece = reader->Read(&piece);
  if (!has_piece) check(reader->Finish());
  // Nor may a server name a path outside our folder.
  if (!is_trace_name(name)) throw Error(excerpt(name) + " is not the name of a trace");

  const std::string folder = TraceFolder(request_.output_folder, qid).path();
  std::error_code shows_in_the_file;
  std::filesystem::create_directories(folder, shows_in_the_file);
  OutputFile output(folder + "/" + name, Readers::kOwner);
  while (has_piece) {
    output.file().write(piece.data());
    has_piece = reader->Read(&piece);
    if (!has_piece) check(reader->Finish());
  }
  output.commit();
  fmt::print("{}/{}\n", printable(folder), name);
}

void Client::download() {
  const v1::StatusReply reply = status(request_.qids.empty() ? std::vector{0U} : request_.qids);
  for (const v1::DeviceStatus& device : reply.devices()) {
    for (const std::string& name : request_.names) download_file(device.qid(), name);
    if (!request_.names.empty()) continue;
    if (device.state() == v1::DeviceStatus::AWAITING_READ)
      throw Error(fmt::format("QID {} still has its trace; read must come first", device.qid()));
    if (device.files().empty()) {
      throw Error(
          fmt::format("QID {} has no trace yet; {} must come first", device.qid(),
                      device.state() == v1::DeviceStatus::RUNNING ? "stop" : "start and stop"));
    }
    const std::string& last = device.files().rbegin()->name();
    for (const v1::DeviceStatus::File& file : device.files()) {
      if (file.name().starts_with(last.substr(0, last.find('.'))))
        download_file(device.qid(), file.name());
    }
  }
}

/// The config is read here too, so that its errors need no server.
v1::SessionRequest command_for(const ClientRequest& request) {
  v1::SessionRequest command;
  command.mutable_qids()->Add(request.qids.begin(), request.qids.end());
  if (request.config_file.empty()) return command;
  ConfigFile file = ConfigFile::read(request.config_file);
  CaptureConfig config;
  apply_qaic_config(file, config);
  command.set_config(file.text());
  command.set_config_name(to_utf8(request.config_file));
  return command;
}

}  // namespace

void carry_out(const ClientRequest& request) {
  silence_grpc();
  const v1::SessionRequest command = command_for(request);
  Client client(request);
  switch (request.kind) {
    case Kind::kStatus: return client.show_status();
    case Kind::kList: return client.list();
    case Kind::kLogs: return client.follow_logs();
    case Kind::kDownload: return client.download();
    default: return client.take_step(command);
  }
}

}  // namespace weft::control
