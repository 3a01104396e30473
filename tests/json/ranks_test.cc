// The profiles of several ranks, which meet in collective operations.
#include <set>

#include "analysis/explain/graph/passes.h"
#include "json/producer_test.h"
#include "support/shared_data.h"

namespace weft::test {
namespace {

class Ranks : public JsonProducer {
 protected:
  struct Rank {
    int number = 0;
    int device = number;
    /// Of its clock.
    double error = 0;
    int first_step = 0;
    std::string group;
  };

  /// Steps take 2 ms. In step 6, rank 1 loads for 5 ms longer, and the others wait for it.
  void add_step(const Rank& rank, int step) {
    const Thread host{100 + rank.number, 100 + rank.number};
    const double ts = 10'000 + 2010 * step + (step > 6 ? 5000 : 0) + rank.error;
    const double end = ts + (step == 6 ? 7000 : 2000);
    const double loaded = ts + 100 + (step == 6 && rank.number == 1 ? 5000 : 0);
    const auto id = [&](int call) { return fmt::format(R"("correlation":{})", 10 * step + call); };
    add(host, "user_annotation", fmt::format("ProfilerStep#{}", step), ts, end - ts);
    add(host, "user_annotation", "load", ts + 5, loaded - ts - 5);
    add(host, "cuda_runtime", "cudaLaunchKernel", loaded + 10, 5, id(1));
    add(host, "cuda_runtime", "cudaLaunchKernel", loaded + 20, 5, id(2));
    add(host, "cuda_runtime", "cudaStreamSynchronize", loaded + 30, end - loaded - 40, id(3));
    add({rank.device, 7}, "kernel", fmt::format("gemm{}", rank.number), loaded + 20, 1000, id(1));
    add({rank.device, 7}, "kernel", "ncclDevKernel_AllReduce", loaded + 1020, end - loaded - 1040,
        id(2) + rank.group);
    add_flow('s', host, "ac2g", 10 * step + 1, loaded + 10);
    add_flow('f', {rank.device, 7}, "ac2g", 10 * step + 1, loaded + 20);
  }
  void add_rank(const Rank& rank) {
    for (int step = rank.first_step; step < 10; ++step) add_step(rank, step);
  }
  void save_rank(const Rank& rank, int world_size = 2) {
    add_rank(rank);
    save_as(
        fmt::format("{}.json", rank.number),
        fmt::format(
            R"("baseTimeNanoseconds":1700000000000000000,"distributedInfo":{{"world_size":{}}})",
            world_size));
  }

  /// Steps in which a rank is as much later than the others as `delay_of(rank, step)` says, in its
  /// kernel or else on its host.
  void add_ranks(int count, bool is_in_kernel, const std::function<double(int, int)>& delay_of) {
    for (int rank = 0; rank < count; ++rank) {
      const Thread host{100 + rank, 100 + rank};
      double ts = 10'000;
      for (int step = 0; step < 12; ++step) {
        double end = ts + 2000;
        for (int any = 0; any < count; ++any) end = std::max(end, ts + 2000 + delay_of(any, step));
        const double loaded = ts + 100 + (is_in_kernel ? 0 : delay_of(rank, step));
        const double joined = ts + 1120 + delay_of(rank, step);
        const auto id = [&](int call) {
          return fmt::format(R"("correlation":{})", 10 * step + call);
        };
        add(host, "user_annotation", fmt::format("ProfilerStep#{}", step), ts, end - ts);
        add(host, "user_annotation", "load", ts + 5, loaded - ts - 5);
        add(host, "cuda_runtime", "cudaLaunchKernel", loaded + 10, 5, id(1));
        add(host, "cuda_runtime", "cudaLaunchKernel", loaded + 20, 5, id(2));
        add(host, "cuda_runtime", "cudaDeviceSynchronize", loaded + 30, end - loaded - 40, id(3));
        add({rank, 7}, "kernel", "gemm", loaded + 20, joined - loaded - 20, id(1));
        add({rank, 7}, "kernel", "ncclDevKernel_AllReduce", joined, end - joined - 20, id(2));
        ts = end + 10;
      }
    }
    save();
  }

  std::string launchers() const {
    return rows(
        "select t.name, pid, device, count(*) from task t join process using (upid) "
        "where t.name like 'gemm%' group by 1, 2, 3");
  }
  /// Of each rank's late step.
  std::string causes(const std::string& arguments) const {
    return explained(
        "[.streams[].slow[] | .frame, (.causes[0] | if .kind == \"unknown\" then .kind else "
        ".culprit end)]",
        arguments);
  }
};

TEST_F(Ranks, AnAllReduceThatWaitsHasTheCauseOfTheLastRank) {
  save_rank({.number = 0, .first_step = 2});
  save_rank({.number = 1, .device = 0, .error = 30});
  EXPECT_EQ(causes("0.json 1.json"), R"([6,"load",6,"load"])");
}

TEST_F(Ranks, ASlowKernelOfAnotherRankIsFoundWhileBothHostsRunAhead) {
  for (const int rank : {0, 1}) {
    const Thread host{100 + rank, 100 + rank};
    double start = 1100;
    for (int step = 0, call = 0; step < 30; ++step) {
      const double ts = 1000 + 100 * step;
      const auto launch = [&](const std::string& kernel, int stream, double from, double to) {
        const std::string id = fmt::format(R"("correlation":{},"stream":{})", ++call, stream);
        add(host, "cuda_runtime", "cudaLaunchKernel", ts + 10 * (1 + (call - 1) % 3), 5, id);
        add({rank, stream}, "kernel", kernel, from, to - from, id);
      };
      const double joined = start + (step == 20 ? 6000 : 1000);
      const double ready = rank == 1 ? joined : start + 1000;
      add(host, "user_annotation", fmt::format("ProfilerStep#{}", step), ts, 90);
      launch("gemm", 7, start, ready);
      launch("ncclDevKernel_AllReduce", 20, ready + 5, joined + 500);
      launch("adam", 7, joined + 505, joined + 700);
      start = joined + 702;
    }
  }
  save();
  EXPECT_EQ(causes("trace.json"), R"([20,"gemm",20,"gemm"])");
}

TEST_F(Ranks, WithoutTheRankThatCameLastTheCauseIsUnknown) {
  save_rank({.number = 0}, 3);
  save_rank({.number = 2}, 3);
  EXPECT_EQ(causes("0.json"), R"([6,"unknown"])");
  EXPECT_EQ(causes("0.json 2.json"), R"([6,"unknown",6,"unknown"])");
}

TEST_F(Ranks, ClocksThatAreApartLinkNothing) {
  save_rank({.number = 0});
  save_rank({.number = 1, .error = 1000});
  EXPECT_EQ(causes("0.json 1.json"), R"([6,"unknown",6,"load"])");
}

TEST_F(Ranks, AWaitThatTheClocksCannotShowIsUnknown) {
  save_rank({.number = 0});
  save_rank({.number = 1});
  EXPECT_EQ(causes("0.json 1.json --align start"), R"([6,"unknown",6,"load"])");
}

constexpr const char* kPatternSizes = "[.streams[].patterns | length]";

TEST_F(Ranks, SlowKernelsOnTwoDevicesAreTwoPatterns) {
  add_ranks(3, true, [](int rank, int step) {
    return (rank == 2 && (step == 3 || step == 10)) || (rank == 0 && step == 8) ? 9000 : 0;
  });
  EXPECT_EQ(explained(kPatternSizes, "trace.json"), "[2,2,2]");
}

TEST_F(Ranks, SlowThreadsOfTwoRanksAreTwoPatterns) {
  add_ranks(3, false, [](int rank, int step) {
    return (rank == 2 && (step == 3 || step == 10)) || (rank == 0 && step == 8) ? 9000 : 0;
  });
  EXPECT_EQ(explained(kPatternSizes, "trace.json"), "[2,2,2]");
}

constexpr const char* kLimits =
    "[.streams[].throughput | .limit, (.resources[0] | .name, (.utilisation * 100 | round))]";

TEST_F(Ranks, OneThatIsAlwaysLastIsTheLimitOfTheOthers) {
  add_ranks(2, true, [](int rank, int) { return rank == 1 ? 3000 : 0; });
  EXPECT_EQ(explained(kLimits, "trace.json"), R"(["rank","GPU 1",60,"bottleneck","stream 7",97])");
}

TEST_F(Ranks, OneThatIsLateOnceIsNoLimitButTheWaitIsNoUse) {
  add_ranks(2, true, [](int rank, int step) { return rank == 1 && step == 6 ? 9000 : 0; });
  EXPECT_EQ(explained(kLimits, "trace.json"),
            R"(["one_at_a_time","stream 7",67,"bottleneck","stream 7",95])");
}

TEST_F(Ranks, AnotherGroupsRankIsNotWaitedFor) {
  save_rank({.number = 0, .group = R"(,"Process Group Name":"1","Group size":2)"}, 4);
  save_rank({.number = 1, .group = R"(,"Process Group Name":"2","Group size":2)"}, 4);
  EXPECT_EQ(causes("0.json 1.json"), R"([6,"unknown",6,"load"])");
}

TEST_F(Ranks, InOneFileKeepTheirKernels) {
  add_rank({.number = 0});
  add_rank({.number = 1});
  save();
  EXPECT_EQ(launchers(), "gemm0,100,GPU 0,10\ngemm1,101,GPU 1,10");
  EXPECT_EQ(
      rows("select count(*) from flow join slice o on o.id = slice_out join slice i on i.id = "
           "slice_in where o.frame_id = (select frame_id from task where id = i.task_id)"),
      "20");
  EXPECT_EQ(causes("trace.json"), R"([6,"load",6,"load"])");
  EXPECT_EQ(causes("trace.json --per 'Profiler*'"), R"([6,"load",6,"load"])");
  expect_to_survive_other_numbers();
}

TEST_F(Ranks, ThatEachCallTheirDeviceZeroHaveOneEach) {
  add_rank({.number = 0});
  add_rank({.number = 1, .device = 0});
  save();
  EXPECT_EQ(launchers(), "gemm0,100,GPU 0 of pid 100,10\ngemm1,101,GPU 0 of pid 101,10");
}

TEST_F(Ranks, WhoseEventsAreMixedAreToldApartByTime) {
  for (int step = 0; step < 10; ++step) {
    add_step({.number = 0, .device = 1}, step);
    add_step({.number = 1, .device = 0}, step);
  }
  save();
  EXPECT_EQ(launchers(), "gemm0,100,GPU 1,10\ngemm1,101,GPU 0,10");
  expect_to_survive_other_numbers();
}

TEST_F(Ranks, RealOnesAndTheStraggler) {
  WEFT_REQUIRE_SHARED_DATA();
  const std::string straggler = shared_data("diagnosis-cases/straggler_rank");
  EXPECT_EQ(causes(straggler + "0.json " + straggler + "1.json"),
            R"([6,"load_batch",6,"load_batch"])");
  output_of("zcat " + shared_data("gpu/ranks") + "/rank-[01].json.gz > trace.json");
  EXPECT_EQ(rows("select pid, device, count(*) from task join process using (upid) group by 1, 2"),
            "4037,GPU 0,1204\n4045,GPU 1,1154");
}

// These files have only some of each rank's kernels, so the n-th of each are not one operation.
TEST_F(Ranks, RealCollectivesAreMatchedByTheirEnds) {
  WEFT_REQUIRE_SHARED_DATA();
  const std::vector files{shared_data("gpu/ranks/rank-0.json.gz"),
                          shared_data("gpu/ranks/rank-1.json.gz")};
  const Trace trace = load_trace(files, {}, foreign_formats());
  explain::Edges edges;
  link_collectives(explain::Index(trace, {}), edges);
  std::multiset<Duration> waits;
  for (const explain::Edge& edge : edges) {
    if (edge.from.lane) waits.insert((edge.to.ts - edge.since) / kMicrosecond);
  }
  EXPECT_EQ(waits, (std::multiset<Duration>{84, 1292, 3302, 4859, 22'328}));
  // Any of the 20 may have waited for one of the 126 other ranks.
  EXPECT_EQ(edges.size(), waits.size() + 20);
}

}  // namespace
}  // namespace weft::test
