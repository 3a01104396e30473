#include "json/producer_test.h"

namespace weft::test {
namespace {

TEST_F(Kineto, ExplainNamesASlowKernelAndASlowBackwardOperator) {
  add_training();
  save();
  EXPECT_EQ(warnings(), "");
  EXPECT_EQ(rows("select count(*), count(distinct frame_id), count(submit_ts) from task"),
            "20,10,20");
  EXPECT_EQ(rows("select count(*) from slice where frame_id is null"), "0");
  EXPECT_EQ(first_cause(4), "device,gemm");
  EXPECT_EQ(first_cause(7), "slice,autograd::engine::evaluate_function: MmBackward0");
  EXPECT_EQ(stats(), "kineto_backward_pass,10\nkineto_synchronisation,10");
}

TEST_F(Kineto, OnlyWorkIsOnAnEngine) {
  add_step(1, 0, 100);
  const int launch = add_call("cudaLaunchKernel", 10, 5);
  add_run("kernel", "k", launch, 120, 10);
  add_run("gpu_memset", "Memset", 99, 140, 10);
  add({0, 7}, "gpu_user_annotation", "ProfilerStep#1", 120, 30);
  add_run("cuda_sync", "Stream Sync", 98, 100, 60);
  add({-1, 0}, "overhead", "Buffer Flush", 5, 50);
  save();
  EXPECT_EQ(
      rows("select s.name, kind, device, t.name, frame_id from slice s join track t on t.id = "
           "track_id where kind != 'thread' order by ts, dur"),
      "Buffer Flush,async,,profiler,\nStream Sync,async,,GPU 0 stream 7 waits,\n"
      "k,engine,GPU 0,stream 7,0\nProfilerStep#1,async,,GPU 0 stream 7 annotations,\n"
      "Memset,engine,GPU 0,stream 7,");
  EXPECT_EQ(rows("select name, kind, submit_ts from task"), "k,compute,10000\nMemset,transfer,");
  EXPECT_EQ(rows("select (select count(*) from frame), count(*) from process"), "1,1");
  EXPECT_TRUE(contains(stats(), "kineto_launch_missing,1"));
}

TEST_F(Kineto, ArrowsGoToTheKernelOfTheirCorrelationId) {
  for (const double dur : {10, 30}) {
    const int call = add_call("cudaLaunchKernel", dur, 5);
    add_run("kernel", fmt::format("k{}", dur), call, 100, dur);
    add_flow('s', kMain, "ac2g", call, dur);
    add_flow('f', {0, 7}, "ac2g", call, 100);
  }
  save();
  EXPECT_EQ(rows("select o.ts, i.name from flow join slice o on o.id = slice_out join slice i on "
                 "i.id = slice_in order by 1"),
            "10000,k10\n30000,k30");
}

TEST_F(Kineto, CallsWaitForTheirOwnStreamAndStreamsForEachOther) {
  add_run("kernel", "a", add_call("cudaLaunchKernel", 10, 5), 20, 100);
  const int record = add_call("cudaEventRecord", 16, 1);
  add_run("kernel", "beside", add_call("cudaLaunchKernel", 18, 1), 120, 32);
  add_run("cuda_sync", "Stream Wait Event", add_call("cudaStreamWaitEvent", 20, 1), 20, 1, 9,
          fmt::format(R"(,"wait_on_stream":7,"wait_on_cuda_event_record_corr_id":{})", record));
  add_run("kernel", "b", add_call("cudaLaunchKernel", 30, 5), 121, 29, 9);
  add_run("cuda_sync", "Stream Sync", add_call("cudaStreamSynchronize", 40, 115), 40, 115, 9);
  add_run("gpu_memcpy", "copy", add_call("cudaMemcpyAsync", 200, 50), 210, 30);
  save();
  EXPECT_EQ(rows("select name, wait_ts, done_ts from task"),
            "a,,\nbeside,,\nb,40000,155000\ncopy,200000,250000");
  EXPECT_EQ(rows("select * from task_dep"), "2,0");
  EXPECT_EQ(stats(), "kineto_blocking_copy,1\nkineto_stream_wait,1\nkineto_synchronisation,1");
}

TEST_F(Kineto, ALaunchIntoAFullQueueWaitsForTheDevice) {
  constexpr int kQueue = 1000;
  constexpr int kLaunchesPerStep = 800;
  const auto finish = [](int kernel) { return 20 + 100.0 * (kernel + 1); };
  double ts = 0;
  for (int step = 0, kernel = 0; step < 5; ++step) {
    const double start = ts;
    for (; kernel < (step + 1) * kLaunchesPerStep; ++kernel) {
      const double end = std::max(ts, kernel < kQueue ? 0 : finish(kernel - kQueue)) + 5;
      add_run("kernel", "k", add_call("cudaLaunchKernel", ts, end - ts), finish(kernel - 1), 100);
      ts = end + 5;
    }
    add_step(step, start, ts - start);
  }
  save();
  EXPECT_EQ(verdict(), "[[5,80000]]");
  // The device has finished 110 kernels by the time that the queue is full.
  EXPECT_EQ(stats(), "kineto_blocked_launch,2890");
}

TEST_F(Kineto, AProgramMayHaveTheNumberOfItsDevice) {
  add({1, 1}, "user_annotation", "ProfilerStep#3", 0, 100);
  add({1, 1}, "xpu_runtime", "urEnqueueKernelLaunch", 10, 5, R"("correlation":4)");
  add({1, 7}, "kernel", "k", 8, 5, R"("correlation":4)");
  save();
  EXPECT_EQ(rows("select device, frame_id, submit_ts from task"), "GPU 1,0,8000");
  EXPECT_EQ(stats(), "kineto_run_before_launch,1");
}

TEST_F(Kineto, SurvivesAnyNumbers) {
  add_training();
  expect_to_survive_other_numbers();
}

using OnnxProfile = JsonProducer;

TEST_F(OnnxProfile, RunsAreFramesAndNodesOperators) {
  for (int run = 0; run < 8; ++run) {
    const double ts = run * 10'000;
    const double conv = run == 5 ? 5000 : 1000;
    add({1, 1}, "Node", "conv_kernel_time", ts + 10, conv, R"("op_name":"Conv")");
    add({1, 2}, "Node", "relu_kernel_time", ts + 10, 50, R"("op_name":"Relu")");
    add({-1, -1}, "Kernel", "sgemm", ts + 20, 5, R"("stream":"13")");
    add({1, 1}, "Session", "model_run", ts, conv + 20);
  }
  save();
  EXPECT_EQ(first_cause(5), "slice,conv_kernel_time");
  EXPECT_EQ(
      rows("select extract_arg(arg_set_id, 'op_type') op, count(distinct frame_id) from slice "
           "where op is not null group by 1"),
      "Conv,8\nRelu,8");
  EXPECT_EQ(rows("select device, engine, count(*) from task_run"), "GPU,stream 13,8");
  EXPECT_EQ(stats(), "onnx_pool_operator,8");
  expect_to_survive_other_numbers();
}

class QaicOpstats : public JsonProducer {
 protected:
  /// On two cards at once, weights are copied while the matrix engine waits for them.
  void add_inference(double ts, double copy) {
    for (const int card : {0, 1}) {
      const Thread core{card, 0}, dma{card, 1}, hmx{card, 2};
      const double took = card == 1 ? copy : 80;
      add(core, "", "Core execution", ts, took + 52);
      add(dma, "", "aiccopytovtcm", ts + 1, took,
          R"("oc":"1","opName":"load","opKind":" aiccopytovtcm ")");
      add(hmx, "", "sync HMX", ts, 0, fmt::format(R"("oc":1,"opSyncDurUs":"{}")", took + 1.5));
      add(hmx, "", "aicconvolutiond32", ts + took + 2, 40, R"("oc":1,"opName":"conv")");
      add(hmx, "", "barrier HMX", ts + took + 42, 10, R"("oc":2)");
      add_flow('s', dma, "true", 5, ts + 1, R"("oc":1)");
      add_flow('f', hmx, "true", 5, ts + took + 1, R"("oc":"1")");
    }
  }
  void name_threads() {
    for (const int card : {0, 1}) {
      const std::string core = fmt::format("QAicGraph_slice{}_Core_3", card);
      name_thread({card, 0}, core);
      name_thread({card, 1}, core + "_DMAIssue");
      name_thread({card, 2}, core + "_HMX");
    }
  }
};

TEST_F(QaicOpstats, OnlyOperatorsAreWork) {
  add_inference(0, 100);
  name_threads();
  for (const int tid : {3, 4}) {
    name_thread({0, tid}, "QAicGraph_slice0_Core_3_HVX");
    add({0, tid}, "", "add", 5, 10, R"("oc":9)");
  }
  name_thread({9, 9}, "P2P");
  add({9, 9}, "", "send", 5, 7, R"("oc":1,"PortDescription":"0->1")");
  save();
  EXPECT_EQ(warnings(), "");
  EXPECT_EQ(rows("select t.device, t.name, task.kind, sum(dur) / 1000 from slice s join track t on "
                 "t.id = track_id left join task on task.id = task_id where t.kind = 'engine' "
                 "group by 1, 2"),
            "card 0,core 3 DMAIssue,transfer,80\ncard 0,core 3 HMX,compute,40\n"
            "card 0,core 3 HVX,compute,10\ncard 0,core 3 HVX #2,compute,10\n"
            "card 1,core 3 DMAIssue,transfer,100\ncard 1,core 3 HMX,compute,40\n"
            "card links,P2P,transfer,7");
  EXPECT_EQ(rows("select dur from slice where name = 'sync HMX' order by 1"), "81500\n101500");
  EXPECT_EQ(rows("select name, device, dur from stall join task on id = task_id order by 2"),
            "conv,card 0,81500\nconv,card 1,101500");
  EXPECT_EQ(rows("select a.name, a.device, b.name, b.device from task_dep join task a on a.id = "
                 "task_id join task b on b.id = after_task_id order by 2"),
            "conv,card 0,load,card 0\nconv,card 1,load,card 1");
  EXPECT_EQ(rows("select o.dur, i.ts from flow join slice o on o.id = slice_out join slice i on "
                 "i.id = slice_in order by 1"),
            "80000,82000\n100000,102000");
  EXPECT_EQ(rows("select distinct extract_arg(arg_set_id, 'opKind') from task where name = 'load'"),
            "aiccopytovtcm");
  EXPECT_EQ(rows("select count(*), dur, (select count(*) from thread) from frame"), "1,152000,0");
  EXPECT_EQ(stats(), "qaic_inference,1\nqaic_wait,2");
}

TEST_F(QaicOpstats, ExplainFollowsAWaitToTheSlowCopy) {
  name_threads();
  for (int inference = 0; inference < 8; ++inference) {
    add_inference(inference * 1000, inference == 6 ? 600 : 100);
  }
  save();
  EXPECT_EQ(first_cause(6), "transfer,aiccopytovtcm");
  expect_to_survive_other_numbers();
}

}  // namespace
}  // namespace weft::test
