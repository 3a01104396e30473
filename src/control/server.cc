#include "control/server.h"

#include <fmt/core.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_builder.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/signals.h"
#include "capture/recovery.h"
#include "control/service.h"
#include "control/trace_folder.h"
#include "control/transport.h"

namespace weft::control {
namespace {

std::shared_ptr<grpc::ServerCredentials> credentials_for(const ServerOptions& options) {
  if (options.certificate_file.empty() != options.key_file.empty())
    throw UsageError("--tls-cert and --tls-key go together");
  if (options.key_file.empty()) {
    if (options.endpoint.is_loopback()) return grpc::InsecureServerCredentials();
    throw UsageError(
        fmt::format("{} is not loopback, and so needs TLS; give --tls-cert and --tls-key",
                    options.endpoint.host));
  }
  grpc::SslServerCredentialsOptions tls;
  tls.pem_key_cert_pairs.push_back(
      {read_pem_file(options.key_file), read_pem_file(options.certificate_file)});
  return grpc::SslServerCredentials(tls);
}

std::string prepare_output_folder(const std::string& path) {
  std::error_code failure;
  std::filesystem::create_directories(path, failure);
  if (failure || access(path.c_str(), W_OK | X_OK) != 0)
    throw system_error("cannot write in " + path, failure ? failure.value() : errno);
  return std::filesystem::absolute(path);
}

}  // namespace

void serve(const ServerOptions& options) {
  // Before any thread starts, so that none of them takes a signal.
  const HeldSignals signals;
  silence_grpc();
  const auto credentials = credentials_for(options);
  const std::string token = provide_token(options.token_file, options.group);
  // A trace is no more public than the token that downloads it.
  umask(umask(0) | S_IRWXO);
  const std::string output_folder = prepare_output_folder(options.output_folder);
  for (const std::string& line : recover()) warn(line);

  Service service(options.devices, output_folder, token);
  grpc::ServerBuilder builder;
  int port = 0;
  builder.AddListeningPort(options.endpoint.text(), credentials, &port);
  // Or a second server would take some of the first's calls.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.RegisterService(&service);
  const std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (!server || port == 0) {
    throw Error(
        fmt::format("cannot listen on {}: it is taken, or is not an address of this machine{}",
                    options.endpoint.text(),
                    options.key_file.empty() ? "" : ", or the key is not the certificate's"));
  }

  for (size_t qid = 0; qid < options.devices.size(); ++qid) {
    TraceFolder(output_folder, static_cast<uint32_t>(qid)).remove_unfinished_texts();
    try {
      warn(fmt::format("QID {} is {}", qid, look_at_device(options.devices[qid]).name));
    } catch (const Error& error) {
      warn(fmt::format("QID {} is not there yet: {}", qid, error.what()));
    }
  }
  warn(fmt::format("traces go to {}, and the token is in {}", output_folder, options.token_file));
  warn("listening on " + Endpoint{options.endpoint.host, static_cast<uint16_t>(port)}.text());

  for (;;) {
    if (const auto signal = signals.wait(60 * kSecond); signal && signal->asks_to_stop()) break;
  }
  server->Shutdown(std::chrono::system_clock::now() + std::chrono::milliseconds(200));
}

}  // namespace weft::control
