// Seeded properties: what the reader rebuilds is what was simulated, however it was exported.
#include "tiovx/simulation.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <random>
#include <set>

#include "base/error.h"
#include "import/load.h"
#include "support/shell.h"

namespace weft::test {
namespace {

using Lines = std::multiset<std::string>;

/// As `Simulation::runs`, or without graph and frame; only those that are complete.
Lines runs_of(const Trace& trace, bool with_frames = true) {
  Lines lines;
  for (const TaskRun run : trace.task_runs.rows()) {
    if (run.incomplete) continue;
    const Task task = trace.tasks[run.task_id];
    const Frame frame = task.frame_id ? trace.frames[task.frame_id] : Frame();
    lines.insert(
        (with_frames ? fmt::format("{},{},", trace.strings[frame.stream], frame.number) : "") +
        fmt::format("{},{},{},{}", trace.strings[task.name], trace.strings[run.engine],
                    run.ts.ns() / kMicrosecond, (run.ts + run.dur).ns() / kMicrosecond));
  }
  return lines;
}

bool depends_on(const Trace& trace, TaskId task, std::string_view input) {
  return std::ranges::any_of(trace.task_deps.rows(), [&](const TaskDep& link) {
    return link.task_id == task && (trace.strings[trace.tasks[link.after_task_id].name] == input ||
                                    depends_on(trace, link.after_task_id, input));
  });
}

void expect_true_edges(const Trace& trace, const SimulatedGraph& graph) {
  for (const SimulatedNode& node : graph.nodes) {
    const auto names = trace.tasks.column<&Task::name>();
    const auto task = std::ranges::find(names, trace.strings.find(node.subject.name));
    ASSERT_NE(task, names.end());
    for (const size_t input : node.inputs) {
      EXPECT_TRUE(depends_on(trace, TaskId(task - names.begin()), graph.nodes[input].subject.name))
          << node.subject.name << " after node " << input;
    }
  }
}

class Simulated : public ShellTest {
 protected:
  Trace load(const std::vector<std::string>& files) const {
    std::vector<std::string> paths;
    paths.reserve(files.size());
    for (const std::string& bytes : files) {
      const std::string name = fmt::format("{}.bin", paths.size());
      write(name, bytes);
      paths.push_back(path(name));
    }
    return load_trace(paths, {}, foreign_formats());
  }
};

TEST_F(Simulated, StructureIsRebuilt) {
  for (uint32_t seed = 0; seed < 200 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::vector<SimulatedGraph> graphs = random_graphs(seed);
    if (seed % 3 == 0) graphs[0].period_us = 0;  // it runs free
    const Simulation truth = simulate(graphs, {30, 1, seed % 2 * 80'000}, seed);
    const Trace trace = load({log_file(truth.table, truth.records)});

    EXPECT_EQ(trace.warnings, std::vector<std::string>());
    EXPECT_TRUE(runs_of(trace) == Lines(truth.runs.begin(), truth.runs.end()));
    for (const SimulatedGraph& graph : graphs) expect_true_edges(trace, graph);
    for (const TaskDep link : trace.task_deps.rows()) {
      const Task task = trace.tasks[link.task_id];
      const Frame frame = trace.frames[task.frame_id];
      const Frame earlier = trace.frames[trace.tasks[link.after_task_id].frame_id];
      ASSERT_EQ(frame.stream, earlier.stream);
      ASSERT_GE(frame.number, earlier.number);
      ASSERT_GE(*task.start_ts, *trace.tasks[link.after_task_id].finish_ts);
    }
    for (const Slice slice : trace.slices.rows()) {
      if (trace.strings[slice.category] != "kernel") continue;
      ASSERT_TRUE(slice.task_id);
      ASSERT_EQ(slice.task_id, trace.slices[slice.parent_id].task_id);
    }
  }
}

TEST_F(Simulated, PeriodicExportsInAnyOrderEqualTheWhole) {
  for (uint32_t seed = 0; seed < 100 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Simulation truth = simulate(random_graphs(seed), {}, seed);
    std::vector<std::string> files;
    for (size_t from = 0, to = 0; from < truth.records.size(); from = to) {
      to += 3 + random() % 400;
      files.push_back(log_file(truth.table, part_of(truth.records, from, to), 'x'));
    }
    std::ranges::shuffle(files, random);
    files.front() += files.back();

    const Trace trace = load(files);
    EXPECT_TRUE(runs_of(trace) == Lines(truth.runs.begin(), truth.runs.end()));
    EXPECT_TRUE(trace.losses.empty());
    ASSERT_EQ(trace.warnings.size(), 1U);
    EXPECT_TRUE(contains(trace.warnings.front(), "read them once"));
  }
}

TEST_F(Simulated, FullQueueIsALossAndInventsNoRun) {
  for (uint32_t seed = 0; seed < 200 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Simulation truth = simulate(random_graphs(seed), {}, seed);
    const size_t size = truth.records.size();
    size_t full = size / 2 + random() % (size / 8);
    // With nothing under way, a gap looks like a pause.
    while (truth.records[full - 1].is_end != 0) ++full;
    const size_t resumed = full + size / 8 + random() % (size / 8);
    const Trace trace = load({log_file(truth.table, part_of(truth.records, 0, full)),
                              log_file(truth.table, part_of(truth.records, resumed))});

    ASSERT_EQ(trace.losses.size(), 1U);
    const Loss loss = trace.losses[Id<Loss>(0)];
    EXPECT_EQ(loss.ts.ns() / kMicrosecond, static_cast<int64_t>(truth.records[full - 1].us));
    const Trace whole = load({log_file(truth.table, truth.records)});
    EXPECT_TRUE(std::ranges::includes(runs_of(whole, false), runs_of(trace, false)));
    for (const Frame frame : trace.frames.rows()) {
      EXPECT_TRUE(!frame.dur || std::ranges::any_of(whole.frames.rows(), [&](const Frame& real) {
        return real.ts == frame.ts && real.dur == frame.dur &&
               whole.strings[real.stream] == trace.strings[frame.stream];
      }));
    }
  }
}

TEST_F(Simulated, ExplainNamesThePlant) {
  for (uint32_t seed = 0; seed < 60; ++seed) {
    const std::vector<SimulatedGraph> graphs = random_graphs(seed);
    const Plant plant{30, seed % graphs[0].nodes.size(), 120'000};
    const Simulation truth = simulate(graphs, plant, seed);
    write("log.bin", log_file(truth.table, truth.records));

    const SimulatedNode& node = graphs[0].nodes[plant.node];
    const Subject& culprit = node.kernel_event.type == kUnused ? node.subject : node.kernel_event;
    EXPECT_EQ(output_of("weft explain log.bin --json | jq -r '.streams[] | select(.name == "
                        "\"front\") | .slow[] | select(.frame == 30).causes[0] | .kind, .culprit'"),
              "device\n" + culprit.name)
        << "seed " << seed;
  }
}

TEST_F(Simulated, ExplainNamesThePlantForFramesThatWaitForItsBuffers) {
  const auto stage = [](uint64_t number, const char* name, uint64_t us) {
    SimulatedNode node{{kNode, 0x7000 + number * 0x600, name},
                       {kTarget, number, fmt::format("DSP-{}", number)},
                       us};
    if (number > 0) node.inputs = {number - 1};
    return node;
  };
  const SimulatedGraph graph{"front",
                             {1, 2, 3, 4, 5, 6},
                             1'000'000,
                             10'000,
                             60,
                             {stage(0, "scale", 2000), stage(1, "prepare", 3000),
                              stage(2, "net", 6000), stage(3, "draw", 1000)},
                             2};
  const Simulation truth = simulate({graph}, {30, 2, 45'000}, 1);
  write("log.bin", log_file(truth.table, truth.records));
  EXPECT_EQ(query("select kind, culprit, origin_frame, count(*) > 5 from cause where rank = 1 "
                  "group by 1, 2, 3",
                  "log.bin"),
            "device,net,30,1");
  EXPECT_EQ(query("select distinct a.name, b.name, a.frame_id - b.frame_id from task_dep join task "
                  "a on a.id = task_id join task b on b.id = after_task_id where a.frame_id != "
                  "b.frame_id order by 1",
                  "log.bin"),
            "prepare,net,2\nscale,prepare,2");
  // Both edges, in all frames but the first two.
  EXPECT_EQ(query("select value from stats where name = 'tiovx_buffer_wait_inferred'", "log.bin"),
            "116");
}

TEST_F(Simulated, AmpleBuffersAreNeverWaitedFor) {
  for (uint32_t seed = 0; seed < 200; ++seed) {
    std::vector<SimulatedGraph> graphs = random_graphs(seed);
    if (seed % 3 == 0) graphs[0].period_us = 0;
    for (SimulatedGraph& graph : graphs) graph.buffers = graph.ids.size();
    const Simulation truth = simulate(graphs, {30, 1, seed % 2 * 80'000}, seed);
    const Trace trace = load({log_file(truth.table, truth.records)});
    const auto crosses_frames = [&](const TaskDep& link) {
      return trace.tasks[link.task_id].frame_id != trace.tasks[link.after_task_id].frame_id;
    };
    EXPECT_FALSE(std::ranges::any_of(trace.task_deps.rows(), crosses_frames)) << "seed " << seed;
  }
}

TEST_F(Simulated, BuffersAreFoundWhereTheReaderSharesTheTarget) {
  const Subject shared{kTarget, 0, "DSP-1"};
  const Simulation truth = simulate({{"front",
                                      {1, 2, 3, 4},
                                      1'000'000,
                                      0,
                                      40,
                                      {{{kNode, 0x7000, "scale"}, shared, 1000},
                                       {{kNode, 0x7600, "prepare"}, shared, 2000, {0}},
                                       {{kNode, 0x8000, "net"}, {kTarget, 1, "DSP-2"}, 6000, {1}}},
                                      1}},
                                    {}, 1);
  write("log.bin", log_file(truth.table, truth.records));
  EXPECT_EQ(query("select a.name, b.name, count(*) from task_dep join task a on a.id = task_id "
                  "join task b on b.id = after_task_id where a.frame_id = b.frame_id + 1 "
                  "group by 1, 2",
                  "log.bin"),
            "prepare,net,39\nscale,prepare,39");
  EXPECT_TRUE(contains(output_of("weft explain log.bin"), "is the 1 buffer from prepare to net;"));
}

TEST_F(Simulated, DamageNeverCrashes) {
  size_t loaded = 0;
  for (uint32_t seed = 0; seed < 400; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Simulation truth = simulate(random_graphs(seed), {}, seed);
    std::string bytes = log_file(truth.table, part_of(truth.records, 0, 300));
    if (seed % 3 == 0) bytes.resize(1 + random() % bytes.size());
    if (seed % 2 == 0) bytes += log_file(truth.table, part_of(truth.records, 250, 500));
    for (uint32_t flips = random() % 64; flips > 0; --flips) {
      bytes[random() % bytes.size()] = static_cast<char>(random() >> (random() % 32));
    }
    try {
      const Trace trace = load({bytes});
      for (const Slice slice : trace.slices.rows()) ASSERT_GE(slice.dur, 0);
      loaded += trace.tasks.size() > 20;
    } catch (const Error& error) {
      EXPECT_TRUE(contains(error.what(), "0.bin"));
    }
  }
  EXPECT_GT(loaded, 250U);
}

}  // namespace
}  // namespace weft::test
