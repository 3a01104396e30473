# Without the reports, this is also part of weft-agent, whose exports show critical paths.
file(GLOB sources CONFIGURE_DEPENDS functions/*.cc periods/*.cc pipelines/*.cc python/*.cc)
weft_add_library(explain
  SOURCES
    activity.cc baseline.cc causes.cc clock_errors.cc device_steps.cc diagnose.cc drops.cc
    explanation.cc flow_turns.cc habits.cc index.cc loops.cc losses.cc machine.cc pace.cc
    patterns.cc pieces.cc shares.cc slice_units.cc stated_locks.cc step_loops.cc units.cc walkers.cc
    window_units.cc
    graph/collectives.cc graph/edge.cc graph/edge_table.cc graph/flows.cc graph/forced_turns.cc
    graph/graph.cc graph/hand_overs.cc graph/lock_waits.cc graph/polling.cc graph/readiness.cc
    graph/tasks.cc graph/wake_ups.cc
    machine/cores.cc machine/counters.cc machine/phase.cc machine/quota_signs.cc machine/quotas.cc
    machine/stalls.cc
    path/cpu_waits.cc path/cpus.cc path/element_waits.cc path/own_work.cc path/path.cc
    path/task_edges.cc path/tasks.cc path/thread_edges.cc path/threads.cc path/waiters.cc
    ${sources}
  PUBLIC weft_trace)

if(WEFT_BOARD_ONLY)
  return()
endif()

weft_add_library(explain_replay
  SOURCES
    replay/advice.cc replay/back_pressure.cc replay/change.cc replay/clock_waits.cc replay/cpus.cc
    replay/forecast.cc replay/locks.cc replay/pickups.cc replay/replay.cc replay/script.cc
    replay/settle.cc replay/waits.cc replay/what_if.cc replay/work.cc
  PUBLIC weft_explain)

weft_add_library(explain_report
  SOURCES
    limits.cc
    report/cause_words.cc report/drop_words.cc report/function_words.cc report/gap_words.cc
    report/json.cc report/stream_words.cc report/text.cc
    report/throughput_text.cc report/what_if_json.cc report/what_if_text.cc report/words.cc
    throughput/bottleneck.cc throughput/buffers.cc throughput/checks.cc throughput/idle.cc
    throughput/parts.cc throughput/pauses.cc throughput/quota.cc throughput/ranks.cc
    throughput/resources.cc throughput/spell.cc
  PUBLIC weft_explain weft_explain_replay
  PRIVATE weft_analysis nlohmann_json::nlohmann_json)
