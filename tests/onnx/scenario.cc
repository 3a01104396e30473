// onnx_scenario NAME [MODEL]: the ways in which programs use the runtime.
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weft/weft.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <future>
#include <iterator>
#include <map>
#include <thread>

#include "made_up_model.h"
#include "network.h"

namespace {

const char* model_path;

void check(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "onnx_scenario: failed: %s\n", what);
  _exit(1);
}

Ort::Env& environment() {
  static Ort::Env instance(ORT_LOGGING_LEVEL_FATAL);
  return instance;
}

Ort::SessionOptions with_threads(int count) {
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(count);
  return options;
}

Network load(const Ort::SessionOptions& options = with_threads(1)) {
  return Network({environment(), model_path, options});
}

/// An operator that records a scope of its own, which shows where and when it truly ran.
struct Witness : Ort::CustomOpBase<Witness, Witness> {
  static void* CreateKernel(const OrtApi&, const OrtKernelInfo*) {
    return std::make_unique<Witness>().release();
  }
  static const char* GetName() { return "Witness"; }
  static size_t GetInputTypeCount() { return 1; }
  static size_t GetOutputTypeCount() { return 1; }
  static auto GetInputType(size_t) { return ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT; }
  static auto GetOutputType(size_t) { return ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT; }

  static void Compute(OrtKernelContext* context) {
    WEFT_SCOPE("test", "witness");
    *Ort::KernelContext(context).GetOutput(0, {1}).GetTensorMutableData<float>() = 1;
    // In a parallel loop, if the session has a pool.
    const auto part = [](void*, size_t index) {
      if (index == 0 && action != nullptr) action();
    };
    Ort::KernelContext(context).ParallelFor(part, 2, 0, nullptr);
  }

  static inline void (*action)() = nullptr;
};

/// A Relu, a Witness with a name that needs escapes, and so many `more` operators.
std::string witness_model(long more) {
  return model_of("witness", node("x", "a", "first", "Relu") +
                                 node("a", more > 0 ? "b" : "y", R"(a "b" \)", "Witness", "test") +
                                 chain(more, "b"));
}

Network build(const std::string& model, const Ort::SessionOptions& options = with_threads(1)) {
  return Network({environment(), model.data(), model.size(), options});
}

Network build_with_witness(const std::string& model, Ort::SessionOptions options) {
  static const Witness witness;
  static Ort::CustomOpDomain domain = [] {
    Ort::CustomOpDomain created("test");
    created.Add(&witness);
    return created;
  }();
  options.Add(domain);
  return build(model, options);
}

Network build_witness(Ort::SessionOptions options = with_threads(1), long more = 0) {
  return build_with_witness(witness_model(more), std::move(options));
}

Ort::Session build_with_editor() {
  const Ort::TensorTypeAndShapeInfo tensor(ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, {1});
  const auto values = [&](const char* name) {
    std::vector<Ort::ValueInfo> list;
    list.emplace_back(name, Ort::TypeInfo::CreateTensorInfo(tensor.GetConst()).GetConst());
    return list;
  };
  auto inputs = values("x");
  auto outputs = values("y");
  Ort::Node node("Relu", "", "only", {"x"}, {"y"});
  Ort::Graph graph;
  graph.SetInputs(inputs);
  graph.SetOutputs(outputs);
  graph.AddNode(node);
  Ort::Model model({{"", 18}});
  model.AddGraph(graph);
  return {environment(), model, with_threads(1)};
}

Ort::SessionOptions parallel(int threads_in_operators = 1) {
  Ort::SessionOptions options = with_threads(threads_in_operators);
  options.SetExecutionMode(ORT_PARALLEL).SetInterOpNumThreads(3);
  return options;
}

void run_async(Network& network, int times) {
  const char* input = network.input_name();
  const char* output = network.output_name();
  const Ort::RunOptions options;
  struct Request {
    Ort::Value output{nullptr};
    std::promise<bool> succeeded;
    std::future<bool> result = succeeded.get_future();
  };
  std::vector<Request> requests(times);
  for (Request& request : requests) {
    network.session().RunAsync(
        options, &input, &network.input(), 1, &output, &request.output, 1,
        [](void* data, OrtValue**, size_t count, OrtStatus* status) {
          std::promise<bool> succeeded = std::move(static_cast<Request*>(data)->succeeded);
          succeeded.set_value(status == nullptr && count == 1);
        },
        &request);
  }
  for (Request& request : requests) check(request.result.get(), "the callback's result");
}

void run_on_two_threads(Network network, long times) {
  const std::jthread other([&] { network.run(times); });
  network.run(times);
}

void all_creations() {
  std::ifstream file(model_path, std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  const Ort::SessionOptions options = with_threads(1);
  const Ort::PrepackedWeightsContainer weights;
  std::vector<Ort::Session> sessions;
  sessions.emplace_back(environment(), model_path, Ort::SessionOptions(nullptr));
  sessions.emplace_back(environment(), model_path, options, weights);
  sessions.emplace_back(environment(), bytes.data(), bytes.size(), options);
  sessions.emplace_back(environment(), bytes.data(), bytes.size(), options, weights);
  sessions.push_back(Ort::Session::CreateModelEditorSession(environment(), model_path, options));
  sessions.push_back(
      Ort::Session::CreateModelEditorSession(environment(), bytes.data(), bytes.size(), options));
  for (const size_t edited : {4, 5}) {
    Ort::ThrowOnError(
        Ort::GetModelEditorApi().FinalizeModelEditorSession(sessions[edited], options, nullptr));
  }
  sessions.push_back(build_with_editor());
  for (Ort::Session& session : sessions) Network(std::move(session)).run();
  load().run();
}

void binding() {
  Network network = load();
  Ort::IoBinding binding(network.session());
  binding.BindInput(network.input_name(), network.input());
  binding.BindOutput(network.output_name(),
                     Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault));
  for (int i = 0; i < 3; ++i) network.session().Run({}, binding);
}

void own_frames() {
  Network network = build_witness(with_threads(2));
  Network helped = build_witness(parallel());
  const weft_frame frame = weft_frame_begin(weft_stream_open("camera", 0), 41);
  {
    WEFT_FRAME_SCOPE(frame);
    network.run();
    run_async(network, 1);
    helped.run();
  }
  weft_frame_end(frame);
}

std::string end_profile(Network& network) {
  return network.session().EndProfilingAllocated(Ort::AllocatorWithDefaultOptions()).get();
}

/// Prints the name of the first of two profiles. The runtime ends the second by itself.
void own_profile() {
  Ort::SessionOptions options = with_threads(1);
  Network ended = load(options.EnableProfiling("ended").Clone());
  options.EnableProfiling("released");
  Network released = load(options);
  options.DisableProfiling();
  Network plain = load(options);
  check(end_profile(plain).empty(), "no profile where none was asked for");
  check(plain.session().GetProfilingStartTimeNs() == 0, "no start time there");
  for (Network* network : {&ended, &released, &plain}) network->run(2);
  std::puts(end_profile(ended).c_str());
  check(end_profile(ended).empty(), "a profile ends once");
  check(chdir("/") == 0, "chdir");
}

void failures() {
  try {
    const Ort::Session session(environment(), "absent.onnx", with_threads(1));
  } catch (const Ort::Exception& error) {
    std::puts(error.what());
  }
  Network network = load();
  const char* wrong = "no such name";
  try {
    network.session().Run({}, &wrong, &network.input(), 1, &wrong, 1);
  } catch (const Ort::Exception& error) {
    std::puts(error.what());
  }
  try {
    run_async(network, 1);
  } catch (const Ort::Exception& error) {
    std::puts(error.what());
  }
  network.run();
}

/// The session outlives the environment, whose log is told when a profile ends.
void never_released() {
  const Ort::Env own(ORT_LOGGING_LEVEL_INFO);
  static Network* const leaked =
      std::make_unique<Network>(Ort::Session(own, model_path, with_threads(1))).release();
  leaked->run(3);
}

void act_in_fourth_run(void (*action)()) {
  Network network = build_witness();
  network.run(3);
  Witness::action = action;
  network.run();
}

void exit_beside_run() {
  static std::promise<void> hangs;
  std::thread(act_in_fourth_run, [] {
    hangs.set_value();
    for (;;) pause();
  }).detach();
  hangs.get_future().wait();
  std::exit(7);
}

void forks() {
  Network network = load();
  network.run(2);
  for (const int runs : {0, 3}) {
    const pid_t child = fork();
    if (child == 0) {
      network.run(runs);
      return;
    }
    int status = 0;
    check(waitpid(child, &status, 0) == child && status == 0, "the child's status");
  }
  network.run(2);
}

/// As a daemon does, it closes all descriptors, and then has files of its own under their numbers.
void reused_descriptors() {
  std::vector<int> descriptors(20);
  {
    Network network = load();
    network.run();
    closefrom(3);
    for (int& descriptor : descriptors) {
      descriptor = open("own", O_WRONLY | O_CREAT | O_APPEND, 0600);
    }
  }
  for (const int descriptor : descriptors) check(write(descriptor, "x", 1) == 1, "write");
}

/// Its error, if it fails.
std::string try_run(Network& network, const Ort::RunOptions& options) {
  try {
    network.run(1, options);
    return "ok";
  } catch (const Ort::Exception& error) {
    return error.what();
  }
}

/// Runs `during` while another thread's run with the same options stands in its Witness.
/// Returns how that run ended.
std::string beside_a_run(Network& network, const Ort::RunOptions& options, const auto& during) {
  static std::promise<void> stands;
  static std::promise<void> may_go;
  Witness::action = [] {
    Witness::action = nullptr;
    stands.set_value();
    may_go.get_future().wait();
  };
  std::string outcome;
  std::jthread other([&] { outcome = try_run(network, options); });
  stands.get_future().wait();
  during();
  may_go.set_value();
  other.join();
  return outcome;
}

/// Prints what each setting does to a run whose options are in use already.
void shared_options() {
  Network network = build_witness(with_threads(1), /*more=*/1);
  static Ort::RunOptions options;
  options.SetRunTag("tagged").SetRunLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL);
  beside_a_run(network, options, [&] {
    std::puts(try_run(network, options).c_str());
    // From a signal handler, in the middle of the run.
    std::signal(SIGUSR1, [](int) { options.SetTerminate(); });
    Witness::action = [] { raise(SIGUSR1); };
    std::puts(try_run(network, options).c_str());
    Witness::action = nullptr;
    std::puts(try_run(network, options).c_str());
    options.UnsetTerminate();
    std::puts(try_run(network, options).c_str());
  });
  options.AddConfigEntry("memory.enable_memory_arena_shrinkage", "no such device");
  std::puts(try_run(network, options).c_str());
}

/// Run 2 begins while run 1 is using the pool. Run 0 `fails` before it has reached an operator.
void beside_a_parallel_loop(bool fails) {
  Network network = build_witness(with_threads(2));
  Ort::RunOptions first;
  if (fails) first.SetTerminate();
  try_run(network, first);
  std::puts(beside_a_run(network, {}, [&] { network.run(); }).c_str());
  // Time enough to pay for a profile.
  usleep(300'000);
  network.run();
}

/// A model that is too large to be profiled is using the pool when a small one first runs.
void shared_pool() {
  const Ort::Env own(Ort::ThreadingOptions().SetGlobalIntraOpNumThreads(2),
                     ORT_LOGGING_LEVEL_FATAL);
  const auto sharing = [] {
    Ort::SessionOptions options;
    options.DisablePerSessionThreads();
    return options;
  };
  Network large = build_witness(sharing(), 1000);
  std::puts(beside_a_run(large, {}, [&] { build(chain_model(3), sharing()).run(); }).c_str());
}

void beside_a_slow_run() {
  Network network = build_witness();
  std::puts(beside_a_run(network, {}, [&] { network.run(2000); }).c_str());
}

void mask_alarm(int how) {
  sigset_t alarm;
  sigemptyset(&alarm);
  sigaddset(&alarm, SIGALRM);
  pthread_sigmask(how, &alarm, nullptr);
}

/// A run stalls just as the profiler takes up an operator, while other runs fill the profile. That
/// moment is long here, since the runtime has to copy a huge name.
void stalls(bool is_async) {
  static std::atomic<bool> is_stalled = false;
  static std::atomic<bool> may_go = false;
  mask_alarm(SIG_BLOCK);
  std::signal(SIGALRM, [](int) {
    is_stalled = true;
    // Not for ever, since it may have stalled elsewhere, with a lock.
    for (int wait = 0; wait < 2000 && !may_go; ++wait) poll(nullptr, 0, 1);
  });
  Witness::action = [] {
    Witness::action = nullptr;
    mask_alarm(SIG_UNBLOCK);
    ualarm(500, 0);
  };
  Network network = build_with_witness(
      model_of("stalls", node("x", "a", "first", "Witness", "test") +
                             node("a", "b", std::string(16 << 20, 'n'), "Cos") + chain(690, "b")),
      with_threads(is_async ? 2 : 1));
  const std::jthread other([&] { is_async ? run_async(network, 1) : void(network.run()); });
  while (!is_stalled) usleep(100);
  network.run(2);
  may_go = true;
}

void shapes() {
  for (const std::string& model : {loop_model(50), branch_model(10), branch_model(1000),
                                   function_model(10), function_model(1000)}) {
    build(model).run();
  }
}

void odd_names() {
  build(model_of("odd", node("x", "a", "two\nlines", "Cos") + node("a", "y", "}},\n]\n{", "Cos")))
      .run();
}

void threads_share_options() {
  Network network = build_witness();
  const Ort::RunOptions options;
  const std::jthread other([&] { network.run(500, options); });
  network.run(500, options);
}

#if ORT_API_VERSION >= 25
void own_run_profile() {
  Network network = build_witness();
  Ort::RunOptions options;
  network.run(1, options);
  options.EnableProfiling("own");
  network.run(1, options);
  options.DisableProfiling();
  network.run(1, options);
}
#endif

/// From here on, opening, making or removing a file kills the process.
void forbid_files() {
  std::array<sock_filter, 6> filter{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                     BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 3, 0),
                                     BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_memfd_create, 2, 0),
                                     BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_unlinkat, 1, 0),
                                     BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
                                     BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)}};
  const sock_fprog program{filter.size(), filter.data()};
  check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0,
        "seccomp");
}

void sandboxed() {
  {
    Network network = build_witness();
    network.run(2);
    forbid_files();
    network.run(3);
  }
  // A leak checker would open files.
  _exit(0);
}

/// The runtime escapes nothing in its profile. So with this name, the operator's line reads as it
/// does on a GPU, which the tests do not have.
void on_gpu() {
  const char* name =
      R"(conv_kernel_time","args" : {"op_name" : "Conv","provider" : "CUDAExecutionProvider"})";
  build(model_of("gpu", node("x", "y", name, "Relu"))).run(3);
}

/// Each of two requests submits itself again from its callback, on the pool's only thread. So one
/// of them is always under way.
void async_chains() {
  static Network* network = nullptr;
  struct Chain {
    const char* input = network->input_name();
    const char* output_name = network->output_name();
    Ort::RunOptions options;
    Ort::Value output{nullptr};
    int runs_left = 200;
    std::promise<void> done;

    void submit() {
      network->session().RunAsync(
          options, &input, &network->input(), 1, &output_name, &output, 1,
          [](void* data, OrtValue**, size_t, OrtStatus* status) {
            check(status == nullptr, "a run's status");
            Chain& chain = *static_cast<Chain*>(data);
            if (--chain.runs_left > 0) return chain.submit();
            std::promise<void>(std::move(chain.done)).set_value();
          },
          this);
    }
  };
  Network own = build(chain_model(100), with_threads(2));
  network = &own;
  std::array<Chain, 2> chains;
  const std::array ends{chains[0].done.get_future(), chains[1].done.get_future()};
  for (Chain& chain : chains) chain.submit();
  for (const auto& end : ends) end.wait();
  network = nullptr;
}

void snapshot_early() {
  Network network = build(chain_model(100));
  network.run(2);
  check(weft_snapshot() == 1, "a snapshot");
}

void snapshot_late() {
  Network network = build(chain_model(100));
  network.run(3000);
  // Time enough to pay for a profile.
  usleep(500'000);
  network.run();
  check(weft_snapshot() == 1, "a snapshot");
}

}  // namespace

int main(int argc, char** argv) try {
  const std::map<std::string, void (*)()> scenarios{
      {"all_creations", all_creations},
      {"binding", binding},
      {"own_frames", own_frames},
      {"own_profile", own_profile},
      {"failures", failures},
      {"never_released", never_released},
      {"forks", forks},
      {"exit_beside_run", exit_beside_run},
      {"reused_descriptors", reused_descriptors},
      {"shared_options", shared_options},
      {"threads_share_options", threads_share_options},
#if ORT_API_VERSION >= 25
      {"own_run_profile", own_run_profile},
#endif
      {"sandboxed", sandboxed},
      {"snapshot_early", snapshot_early},
      {"snapshot_late", snapshot_late},
      {"async_chains", async_chains},
      {"on_gpu", on_gpu},
      {"beside_a_parallel_loop", [] { beside_a_parallel_loop(false); }},
      {"beside_a_parallel_loop_after_failure", [] { beside_a_parallel_loop(true); }},
      {"shared_pool", shared_pool},
      {"beside_a_slow_run", beside_a_slow_run},
      {"stalls", [] { stalls(false); }},
      {"stalls_async", [] { stalls(true); }},
      {"shapes", shapes},
      {"odd_names", odd_names},
      {"parallel_with_pool", [] { build_witness(parallel(2)).run(); }},
      {"witness", [] { build_witness().run(1000); }},
      {"threads", [] { run_on_two_threads(build_witness(), 500); }},
      {"overlapping", [] { run_on_two_threads(load(), 10); }},
      {"parallel", [] { build_witness(parallel()).run(100); }},
      {"parallel_overlapping", [] { run_on_two_threads(build_witness(parallel()), 500); }},
      {"async",
       [] {
         Network network = build_witness(with_threads(3));
         run_async(network, 100);
       }},
      {"exit",
       [] {
         Network network = load();
         network.run(3);
         std::exit(7);
       }},
      {"exit_in_run", [] { act_in_fourth_run([] { std::exit(7); }); }},
      {"killed", [] { act_in_fourth_run([] { raise(SIGKILL); }); }}};
  check(argc > 1 && scenarios.contains(argv[1]), "a known name");
  model_path = argv[2];
  scenarios.at(argv[1])();
} catch (const std::exception& error) {
  check(false, error.what());
}
