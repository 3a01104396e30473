// What a frame is in the profile of a program that drives a GPU.
#include <algorithm>

#include "json/producer_test.h"
#include "support/shared_data.h"

namespace weft::test {
namespace {

class GpuSteps : public Kineto {
 protected:
  /// The host takes 10 us, and the kernel runs as soon as the stream is free.
  void launch(const std::string& kernel, double dur, Thread thread = kMain) {
    const double start = std::max(host_ + 10, device_);
    add_run("kernel", kernel, add_call("cudaLaunchKernel", host_ + 1, 5, thread), start, dur);
    host_ += 10;
    device_ = start + dur;
  }
  void synchronise(const std::string& call = "cudaStreamSynchronize") {
    const double end = std::max(host_, device_) + 5;
    add_call(call, host_, end - host_);
    host_ = end;
  }
  void in_slice(const std::string& name, auto body, Thread thread = kMain) {
    const double start = host_;
    host_ += 5;
    body();
    host_ += 5;
    add(thread, "user_annotation", name, start, host_ - start);
  }
  /// 1,000 us of kernels, of which a layer of the backward pass may take longer.
  void train(double extra = 0) {
    for (int layer = 0; layer < 8; ++layer) {
      launch("conv", 30);
      launch("norm", 20);
    }
    for (int layer = 0; layer < 8; ++layer)
      launch("conv_grad", 70 + (layer == 3 ? extra : 0), kAutograd);
    launch("sgd", 40);
  }

  double host_ = 1000;
  double device_ = 0;
};

TEST_F(GpuSteps, OneStepOfManyLayersIsOneFrame) {
  train();
  save();
  EXPECT_EQ(explained("[.streams[] | .frames, .slow[]]"), "[1]");
  EXPECT_EQ(query("select culprit, dur / 1000 from cause where kind = 'device' order by 2 desc",
                  "trace.json --frame 0"),
            "conv_grad,560\nconv,240\nnorm,160\nsgd,40");
}

TEST_F(GpuSteps, EqualLayersBetweenAnEmbeddingAndAHeadAreNoLoop) {
  launch("embed", 20);
  for (int layer = 0; layer < 24; ++layer) {
    launch("attention", 100);
    launch("mlp", 200);
  }
  launch("head", 400);
  save();
  EXPECT_EQ(explained("[.streams[] | .frames, .slow[]]"), "[1]");
}

TEST_F(GpuSteps, LaunchesAloneShowTheStepsAndNotTheirLayers) {
  for (int step = 0; step < 10; ++step) train(step == 6 ? 3000 : 0);
  save();
  EXPECT_EQ(verdict(), R"([[10,1000,6,"device","conv_grad"]])");
}

TEST_F(GpuSteps, AStepOfAHostThatRunsAheadEndsWithItsKernels) {
  for (int step = 0; step < 60; ++step) {
    in_slice(fmt::format("ProfilerStep#{}", step),
             [&] { launch("gemm", step == 40 ? 5000 : 1000); });
  }
  save();
  const std::string expected = R"([[60,1000,40,"device","gemm"]])";
  EXPECT_EQ(verdict(), expected);
  EXPECT_EQ(verdict("trace.json --per 'ProfilerStep#*'"), expected);
  EXPECT_EQ(explained(".streams[0] | [(.throughput.rate_hz / 20 | round), .slow[0].excess_ns]"),
            "[47,4000000]");
}

TEST_F(GpuSteps, AStallOfTheHostCountsOnlyAsFarAsTheDeviceWaits) {
  for (int step = 0; step < 20; ++step) {
    in_slice("train_step", [&] {
      in_slice("load", [&] { host_ += step == 8 ? 3000 : step == 12 ? 15'000 : 10; });
      train();
    });
  }
  save();
  EXPECT_EQ(verdict(), R"([[20,1000,12,"slice","load"]])");
}

TEST_F(GpuSteps, ACopyBesideTheNextStepDoesNotHoldItsOwnUp) {
  for (int step = 0; step < 10; ++step) {
    in_slice(fmt::format("ProfilerStep#{}", step), [&] {
      launch("gemm", 1000);
      if (step == 4)
        add_run("gpu_memcpy", "save", add_call("cudaMemcpyAsync", host_, 1), device_, 2500, 9);
    });
  }
  save();
  EXPECT_EQ(verdict(), "[[10,1000]]");
}

TEST_F(GpuSteps, TheBackwardThreadWorksForASliceToo) {
  for (int step = 0; step < 10; ++step) {
    in_slice("train_step", [&] {
      launch("gemm", 100);
      in_slice(
          "MmBackward0",
          [&] {
            host_ += step == 3 ? 5000 : 500;
            launch("gemm_grad", step == 7 ? 4000 : 100, kAutograd);
          },
          kAutograd);
      synchronise();
    });
  }
  save();
  EXPECT_EQ(
      explained("[.streams[0].slow[] | .frame, .causes[0].culprit]", "trace.json --per train_step"),
      R"([3,"MmBackward0",7,"gemm_grad"])");
}

TEST_F(GpuSteps, AnEmptyLastStepIsNoFrame) {
  for (int step = 0; step < 5; ++step)
    in_slice(fmt::format("ProfilerStep#{}", step), [&] { train(); });
  in_slice("ProfilerStep#5", [&] { synchronise("cudaDeviceSynchronize"); });
  save();
  EXPECT_EQ(verdict(), "[[5,1000]]");
  EXPECT_TRUE(contains(stats(), "last_step_cut,1"));
}

TEST_F(GpuSteps, StepsWhoseKernelsCameAfterTheRecordingAreLeftOut) {
  for (int step = 0; step < 20; ++step) {
    in_slice(fmt::format("ProfilerStep#{}", step), [&] {
      if (step < 6) return launch("gemm", 1000);
      add_call("cudaLaunchKernel", host_, 1);
    });
  }
  save();
  EXPECT_EQ(verdict(), "[[6,1000]]");
}

TEST_F(GpuSteps, AStepThatWasLeftOutIsNoFrameToAskFor) {
  for (int step = 0; step < 8; ++step) {
    in_slice(fmt::format("ProfilerStep#{}", step), [&] {
      if (step < 6) return launch("gemm", 1000);
      add_call("cudaLaunchKernel", host_, 1);
    });
  }
  save();
  EXPECT_TRUE(contains(run("weft explain trace.json --frame 7").err, "there is no frame 7"));
}

TEST_F(GpuSteps, AWaitWhileAnotherStreamWorksIsNoLateDispatch) {
  for (int step = 0; step < 6; ++step) {
    in_slice(fmt::format("ProfilerStep#{}", step), [&] {
      add_run("kernel", "exchange", add_call("cudaLaunchKernel", host_ + 1, 5), host_ + 20, 11'500,
              20);
      host_ += 10;
      device_ = host_ + 11'000;
      launch("gemm", 1000);
      synchronise();
    });
  }
  save();
  EXPECT_EQ(explained(R"([.checks[] | select(.name == "task_delay").findings[]])"), "[]");
}

TEST_F(GpuSteps, PerTakesAGlobUnlessASliceHasThatName) {
  for (int step = 0; step < 10; ++step) {
    const std::string name = fmt::format("execute_context_{}({})", step, step);
    in_slice(name, [&] {
      add({0, 7}, "gpu_user_annotation", name, host_ + 10, 1000);
      in_slice(step % 2 == 0 ? "x[1]" : "x1", [&] { launch("gemm", step == 7 ? 4000 : 1000); });
      if (step == 0) in_slice("x1", [] {});
      synchronise();
    });
  }
  save();
  const std::string frames = "[.streams[] | .frames, .slow[].frame]";
  EXPECT_EQ(explained(frames, "trace.json --per 'execute_context*'"), "[10,7]");
  EXPECT_EQ(explained(frames, "trace.json --per 'execute_context*' --from 3.5ms"), "[7,7]");
  EXPECT_EQ(explained(frames, "trace.json --per 'x[1]'"), "[5]");
  EXPECT_EQ(explained(".streams[0].frames", "trace.json --per 'x[12]'"), "6");
  EXPECT_EQ(run("weft explain trace.json --per 'nothing*'").status, 1);
}

TEST_F(GpuSteps, AGuessedStepKeepsItsNumberInAWindow) {
  for (int step = 0; step < 30; ++step) {
    in_slice("train_step", [&] {
      train(step == 20 ? 3000 : 0);
      synchronise();
    });
  }
  save();
  EXPECT_EQ(explained("[.streams[0].slow[].frame]", "trace.json --from 10ms"), "[20]");
}

TEST_F(GpuSteps, AKernelThatStartsAsAnotherStreamsEndsWaitedForIt) {
  for (int step = 0; step < 10; ++step) {
    in_slice(fmt::format("ProfilerStep#{}", step), [&] {
      const double upload = step == 5 ? 5000 : 500;
      add_run("gpu_memcpy", "upload", add_call("cudaMemcpyAsync", host_, 1), host_ + 5, upload, 9);
      device_ = host_ + upload + 10;
      launch("gemm", 1000);
      synchronise();
    });
  }
  save();
  EXPECT_EQ(first_cause(5), "transfer,upload");
  EXPECT_TRUE(contains(stats(), "stream_wait_inferred,10"));
}

TEST_F(GpuSteps, FreeingMemoryWaitsForTheDevice) {
  for (int step = 0; step < 10; ++step) {
    in_slice(fmt::format("ProfilerStep#{}", step), [&] {
      launch("gemm", step == 5 ? 5000 : 1000);
      const double end = device_ + (step == 8 ? 3000 : 50);
      add_call("cudaFree", host_, end - host_);
      host_ = end;
    });
  }
  save();
  EXPECT_EQ(first_cause(5), "device,gemm");
  EXPECT_EQ(first_cause(8), "slice,cudaFree");
}

TEST_F(GpuSteps, GraphsWithoutKernelsGiveAWarning) {
  add_run("kernel", "k", add_call("cudaGraphLaunch", 10, 5), 20, 100);
  add_call("cudaGraphLaunch", 200, 5);
  save();
  EXPECT_TRUE(contains(warnings(), "1 of 2 cudaGraphLaunch calls have no kernels"));
}

TEST_F(JsonProducer, ADecimalCommaIsAPointButInAList) {
  given_damaged(R"([{"ph":"X","name":"a","ts":100,25,"dur":3,5,"args":{"x":-2,5,"y":[1,2]}}])");
  EXPECT_EQ(rows("select ts, dur from slice"), "100250,3500");
  EXPECT_EQ(rows("select extract_arg(arg_set_id, 'x'), extract_arg(arg_set_id, 'y[1]') from slice"),
            "-2.5,2");
  EXPECT_EQ(stats(), "decimal_comma,3");
}

class Xla : public JsonProducer {
 protected:
  static constexpr Thread kPython{701, 9};

  Xla() { name_process(701, "/host:CPU"); }
};

TEST_F(Xla, DevicesAreEnginesAndStepsFrames) {
  name_process(1, "/device:GPU:0");
  name_thread({1, 13}, "Stream #13(Compute)");
  name_thread({1, 20}, "XLA Ops");
  double ts = 100;
  for (int step = 0; step < 10; ++step) {
    const double dot = step == 6 ? 5000 : 900;
    const std::string id = fmt::format(R"("correlation_id":"{}")", step);
    add(kPython, "", "train", ts, dot + 100, fmt::format(R"("step_num":"{}")", 100 + step));
    add(kPython, "", "$api.py:3000 block_until_ready", ts + 10, dot + 60);
    add({701, 10}, "", "cuLaunchKernel", ts + 30, 10, id);
    add({1, 13}, "", "gemm_fusion", ts + 60, dot, id);
    add({1, 20}, "", "dot", ts + 60, dot);
    ts += dot + 120;
  }
  save();
  EXPECT_EQ(rows("select device, count(*), count(frame_id), count(wait_ts) from task"),
            "GPU 0,10,10,10");
  EXPECT_EQ(verdict(), R"([[10,1000,106,"device","gemm_fusion"]])");
  expect_to_survive_other_numbers();
}

TEST_F(Xla, StepsWithNoKernelsWhileTheDeviceIsBusyAreStillAStream) {
  name_process(1, "/device:GPU:0");
  name_thread({1, 13}, "Stream #13(Compute)");
  for (int step = 0; step < 6; ++step) {
    const std::string id = fmt::format(R"("correlation_id":"{}")", step);
    add(kPython, "", step < 3 ? "train" : "eval", 1000 * step, 900,
        fmt::format(R"("step_num":{})", step));
    if (step >= 3) continue;
    add(kPython, "", "cuLaunchKernel", 1000 * step + 10, 9, id);
    add({1, 13}, "", "gemm", 100 + 10'000 * step, 9900, id);
  }
  save();
  EXPECT_EQ(output_of("weft explain trace.json --json | jq -c '[.streams[] | .name, .frames]'"),
            R"(["train",3,"eval",3])");
  output_of("weft convert trace.json -o report.html");
}

TEST_F(Xla, OperatorsOnOtherThreadsOfACpuAreTheSteps) {
  double ts = 100;
  for (int step = 0; step < 10; ++step) {
    const double fusion = step == 4 ? 5000 : 900;
    add(kPython, "", fmt::format("train {}", step), ts, fusion + 100,
        fmt::format(R"("step_num":{})", step));
    add({701, 10}, "", "fusion", ts + 50, fusion, R"("hlo_op":"fusion")");
    ts += fusion + 120;
  }
  save();
  EXPECT_EQ(verdict(), R"([[10,1000,4,"slice","fusion"]])");
}

class OtherLoops : public JsonProducer {
 protected:
  void then(const std::string& name, double dur) {
    add({1, 1}, "", name, now_, dur);
    now_ += dur;
  }

 private:
  double now_ = 100;
};

TEST_F(OtherLoops, WhatFollowsALoopIsNotItsLastRound) {
  for (int round = 0; round < 20; ++round) {
    then("read", 300);
    then("detect", 700);
  }
  for (int part = 0; part < 8; ++part) then("flush", 200);
  save();
  EXPECT_EQ(verdict(), "[[20,1000]]");
}

TEST_F(OtherLoops, ALoopThatIsOnlyAPhaseIsNoLoop) {
  for (const std::string pass : {"forward", "backward"}) {
    for (int layer = 0; layer < 8; ++layer) {
      then("conv " + pass, 100);
      then("norm " + pass, 50);
    }
  }
  save();
  EXPECT_EQ(verdict(), "[[1,2400]]");
}

TEST_F(OtherLoops, TasksOfEveryLengthAreNoLoop) {
  for (int task = 0; task < 12; ++task) then("RunTask", 1 << task);
  save();
  EXPECT_EQ(verdict(), "[[1,4095]]");
}

using RealSteps = JsonProducer;

TEST_F(RealSteps, HaveTheirKnownAnswers) {
  WEFT_REQUIRE_SHARED_DATA();
  for (const std::string file :
       {"gpu/rocm_gpu_only.json.gz", "gpu/vllm_decode_graph.json.gz", "gpu/h100_bert.json.gz",
        "diagnosis-cases/one_step_many_layers.json"}) {
    EXPECT_EQ(explained("[.streams[] | .frames, .slow[]]", shared_data(file)), "[1]") << file;
  }
  const std::string cases = shared_data("diagnosis-cases/");
  EXPECT_EQ(verdict(cases + "jax_gpu_steps.json"), R"([[10,2700,6,"device","gemm_fusion_dot"]])");
  const std::string slow_gemm = R"([[10,3000,6,"device","gemm"]])";
  EXPECT_EQ(verdict(cases + "kineto_decimal_comma_args.json"), slow_gemm);
  EXPECT_EQ(verdict(cases + "vllm_step_names.json --per 'execute_context*'"), slow_gemm);
  EXPECT_EQ(query("select count(*), sum(dur) from slice", cases + "tf_decimal_comma_ts.json"),
            "6,1912500");
  EXPECT_EQ(
      explained("[.streams[] | .frames, (.slow[] | select(.frame == 104) | .causes[0].culprit)]",
                shared_data("gpu/jax_cpu.trace.json.gz")),
      R"([12,"ynn_fusion"])");
}

}  // namespace
}  // namespace weft::test
