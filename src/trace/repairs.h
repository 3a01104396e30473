// Every repair and guess that a reader can make. Each is counted in `stats`, and the manual
// explains it. To add one, add a line here, and one to its format's table in docs/.
#pragma once

#include <cstdint>
#include <string_view>

namespace weft {

/// From the least to the most that it matters.
enum class Severity : uint8_t {
  kNote,    // normal, or of no consequence
  kGuess,   // the file does not say, so this may be wrong
  kRepair,  // the file was wrong, and what it meant is kept
  kLoss     // something that happened is not in the trace
};

struct RepairKind {
  std::string_view name;
  Severity severity;
  /// What happened, said of one case.
  std::string_view words;
  /// What the user can do about it; empty if nothing.
  std::string_view remedy;
};

namespace registry {

using enum Severity;

inline constexpr RepairKind kRepairs[] = {
    // Any format
    {"truncated_input", kLoss, "the file is cut short; read what is whole"},
    {"compression_broken", kLoss,
     "the compressed data is cut short or damaged; read what came before"},
    {"malformed_event", kLoss, "skipped a malformed event"},
    {"event_beyond_limit", kLoss, "refused an event that is beyond a limit"},
    {"negative_duration", kLoss, "left out a slice of negative duration"},
    {"begin_without_end", kRepair, "a slice never ends; it is kept, as incomplete"},
    {"end_without_begin", kLoss, "ignored an end that has no begin"},
    {"invalid_utf8_replaced", kRepair, "replaced invalid UTF-8 with U+FFFD"},
    {"overlapping_slices", kNote, "kept a slice that partly overlaps another on its track"},
    {"flow_without_start", kNote, "a flow ends that never began, so it has no arrow"},
    {"flow_without_end", kNote, "a flow never ends, so it has no arrow"},
    {"flow_point_outside_slice", kNote, "a flow passes outside any slice, so it has no arrow there",
     "put it inside a scope"},
    {"flow_within_slice", kNote, "a flow stays within one slice, so it has no arrow"},
    {"flow_ends_before_start", kGuess,
     "a flow ends just before it begins; took that for an error of the clocks"},
    {"switch_missing", kLoss,
     "the kernel did not report a switch of threads, so their states are unknown there"},
    {"wake_moved_after_sleep", kNote,
     "a thread was woken on its way to sleep; moved the wake-up to just after that"},
    {"merge_threads_joined", kNote, "joined a thread that two traces share"},
    {"merge_sched_replaced", kNote, "used another trace's scheduler data in place of this one's",
     "name the better trace first"},

    {"symbols_mismatched", kNote, "a binary has another build id, so it gave no names",
     "give --symbols the build that ran"},

    // Weft's own files
    {"samples_lost", kLoss, "the kernel had no room for a call stack", "lower --stacks"},
    {"probe_switched_off", kLoss, "a function was called too often to be probed any longer",
     "probe one of its callers"},
    {"block_missing", kLoss, "a block of the file is damaged or gone",
     "name all parts of the recording, or copy it again"},
    {"bytes_unreadable", kLoss, "skipped a byte that belongs to no whole block",
     "copy the file again"},
    {"block_unknown", kLoss, "skipped a block of a later version", "use a newer Weft"},
    {"record_unknown", kLoss, "skipped an event of a later version", "use a newer Weft"},
    {"record_malformed", kRepair, "an event is shorter than it should be; read the rest as zeros"},
    {"name_missing", kRepair, "a name is not in the file, so its number is shown",
     "name all parts of the recording"},
    {"scope_begin_missing", kRepair,
     "a scope began before what was kept, so its arguments are unknown"},
    {"time_ran_backwards", kRepair,
     "time ran backwards on a thread; moved the event after the one before"},
    {"time_beyond_chunk", kRepair,
     "an event is far later than its neighbours; moved it back to them"},
    {"frame_begins_in_future", kNote, "a frame was said to begin in the future; kept it as given",
     "give its time as weft_now_ns does"},
    {"negative_duration_clamped", kRepair, "something ended before it began, and now lasts 0",
     "check the times that the program gives"},
    {"frame_begin_missing", kLoss, "a frame began before what was kept, so its work has no frame"},
    {"task_missing", kLoss, "a task is mentioned, and is not in the trace"},
    {"frame_ended_twice", kRepair, "a frame was ended twice; one end counts",
     "end each frame once"},
    {"task_args_replaced", kRepair, "a task was given arguments twice; the last count",
     "give them all at once"},
    {"task_start_without_finish", kRepair,
     "a task's run never finishes; it is kept, as incomplete"},
    {"task_finish_without_start", kLoss, "ignored the finish of a run that has no start"},
    {"task_run_moved_after_submit", kRepair,
     "by the device's clock a task ran before it was submitted; moved it later",
     "call weft_clock_sync more often"},
    {"task_run_moved_before_done", kRepair,
     "by the device's clock a task ran after it was done; moved it earlier",
     "call weft_clock_sync more often"},
    {"clock_sync_rejected", kRepair, "ignored a reading of a clock that ran backwards",
     "open a new clock when a device restarts"},
    {"clock_guessed", kGuess, "a clock has too few syncs, so times on it are a guess",
     "call weft_clock_sync"},
    {"core_damaged", kLoss, "left out a core whose part of the dump is damaged",
     "dump the whole region again"},
    {"process_not_joined", kNote,
     "a process or thread of another pid namespace could not be told among the kernel's",
     "give its container --pid=host"},

    // Text logs
    {"text_line_foreign", kNote, "skipped a line that is not Weft's"},
    {"text_line_bad", kLoss, "skipped a bad line", "mend the line that the warning names"},
    {"text_line_missing", kLoss, "a line of the log is missing"},
    {"text_log_without_end", kLoss, "the log was cut or filtered"},
    {"text_frame_without_line", kGuess,
     "a frame is known only by its name, and starts at its first mention",
     "keep the lines of frames"},
    {"text_task_without_line", kGuess, "a task is known only by its name and its runs",
     "keep the lines of tasks"},
    {"text_flow_without_slice", kLoss, "left out a flow whose slice is not in the log"},
    {"text_field_unknown", kLoss, "ignored a field that this version does not know",
     "use a newer Weft"},

    // JSON
    {"invalid_escape", kRepair, "kept a backslash that begins no escape"},
    {"raw_control_character", kRepair, "kept a control character that was not escaped"},
    {"lone_surrogate", kRepair, "replaced half a surrogate pair with U+FFFD"},
    {"stray_comma", kRepair, "ignored a stray comma"},
    {"decimal_comma", kRepair, "read a number with a decimal comma"},
    {"non_finite_number", kRepair, "kept a number that JSON does not allow"},
    {"unquoted_text", kRepair, "kept an argument that lacks its quotes, as text"},
    {"malformed_member", kLoss, "skipped a malformed part of the file"},
    {"counter_not_a_number", kLoss, "left out a counter's value that is no number"},
    {"event_without_time", kGuess,
     "moved an event from time 0, far before the rest, to the trace's start"},
    {"system_trace_not_read", kLoss, "systemTraceEvents is not read",
     "for the kernel's events, record in Perfetto's format"},
    {"time_bases_differ", kGuess, "joined traces count from different times",
     "to align them, give them as separate files"},
    {"phase_not_read", kNote, "skipped an object, sample or memory dump"},
    {"kineto_synchronisation", kGuess, "took a synchronising call to wait for the tasks before it"},
    {"kineto_blocking_copy", kGuess, "took a call to wait for its copy"},
    {"kineto_blocked_launch", kGuess, "took a slow launch to wait for room in a full queue"},
    {"kineto_backward_pass", kGuess, "took a backward pass on another thread for part of its step"},
    {"kineto_stream_wait", kGuess, "took one stream to wait for another"},
    {"stream_wait_inferred", kGuess, "took a task to wait for one that ended as it started"},
    {"xla_pool_operator", kGuess, "took operators on another thread for part of their step"},
    {"last_step_cut", kGuess, "made no frame of a last step that is empty, or cut short"},
    {"graph_without_kernels", kLoss, "the kernels of a graph's launch are not in the file"},
    {"kineto_launch_missing", kNote, "a task's launch is not in the file, so it has no step",
     "profile CPU activity too"},
    {"kineto_run_before_launch", kRepair,
     "a task starts before its launch, by an error of the clocks; it counts as submitted then"},
    {"onnx_pool_operator", kGuess,
     "took an operator on a pool's thread for part of the run around it"},
    {"qaic_inference", kGuess, "took overlapping work of several cores for one inference"},
    {"qaic_wait", kGuess, "made a wait from an operator's time to synchronise"},

    // Perfetto
    {"damaged_data", kLoss, "skipped damaged data, up to the next packet"},
    {"packets_lost", kLoss, "the tracer lost packets", "give it larger buffers next time"},
    {"buffer_full", kLoss, "a buffer filled up, so the trace lacks its end",
     "raise buffers.size_kb"},
    {"kernel_overrun", kLoss, "the kernel lost events",
     "raise ftrace_config.buffer_size_kb next time"},
    {"packet_without_state", kLoss, "skipped a packet that depends on lost ones",
     "with a ring buffer, set incremental_state_config.clear_period_ms"},
    {"interned_text_missing", kLoss, "a name or value refers to text that the file lacks"},
    {"clock_not_linked", kGuess,
     "no snapshot links an event's clock to the trace's; kept its own reading"},
    {"clock_not_defined", kLoss, "skipped an event whose clock no snapshot defines"},
    {"export_not_restored", kRepair,
     "several of Weft's exports are joined in one file, so their frames and tasks stay slices",
     "give them as separate files"},
    {"machine_not_aligned", kGuess,
     "the trace is of several machines, whose times may not line up"},
    {"trace_concatenated", kNote, "the file holds a further trace"},
    {"vendor_field_not_read", kNote, "skipped a statistic that Perfetto does not define"},
    {"packet_not_read", kNote, "skipped a kind of packet that Weft does not read"},
    {"track_event_not_read", kNote, "skipped a kind of track event that Weft does not read"},
    {"ftrace_event_not_read", kNote, "skipped a kind of kernel event that Weft does not read"},
    {"statistic_not_read", kNote, "skipped a kind of statistic that Weft does not read"},
    {"typed_argument_not_read", kNote, "skipped an argument that has a schema of its own"},
    {"track_not_described", kRepair, "a track has no descriptor, and so no name",
     "with a ring buffer, set incremental_state_config.clear_period_ms"},
    {"extra_counter_without_track", kLoss, "left out a counter's value that has no track"},
    {"marker_without_thread", kLoss, "left out a marker that the idle task wrote"},
    {"interrupt_without_entry", kNote, "ignored the end of an interrupt that began out of sight"},
    {"ucp_task_inferred", kGuess, "made a task from UCP's slices"},
    {"ucp_task_partial", kNote, "only some stages of a UCP task are in the trace"},

    // TIOVX
    {"tiovx_target_inferred", kGuess, "took a node to run on the target that was busy around it"},
    {"tiovx_target_unknown", kNote,
     "a node ran on no known target, so it has an engine of its own"},
    {"tiovx_graph_inferred", kGuess,
     "took a node to belong to the graph that was running around it"},
    {"tiovx_graph_guessed", kGuess, "a node fits several graphs alike; chose one"},
    {"tiovx_dependency_inferred", kGuess,
     "took a node to wait for another, from the order in which they run"},
    {"tiovx_buffer_wait_inferred", kGuess,
     "took a node to need a buffer that an earlier frame held"},
    {"tiovx_completion_inferred", kGuess,
     "took the end of a frame to wait for a node that ran on the host's target"},
    {"tiovx_graph_too_large", kNote, "a graph has too many nodes to find their dependencies"},
    {"tiovx_id_unnamed", kRepair, "the name table lacks a name, so its number is shown"},
    {"tiovx_record_out_of_order", kNote,
     "a record is earlier than the one before, which is normal"},
    {"tiovx_gap", kLoss,
     "records are missing, as the queue was full or an export is not among the inputs",
     "export more often, and name all the files"},
    {"tiovx_stale_record", kRepair, "left out a record of an older export that this one overwrote",
     "give each export a new name"},
    {"tiovx_export_repeated", kNote, "another input has these records too; read them once"},
    {"tiovx_unrelated_run", kGuess,
     "by its times or names this log is of another run, so it gets a device of its own; the two "
     "share no clock that Weft knows of"},
    {"tiovx_name_damaged", kLoss, "ignored a damaged entry of the name table"},

    // XRT
    {"xrt_link_inferred", kGuess, "linked a host call to the device's work by their order"},
    {"xrt_run_inferred", kGuess,
     "took a kernel to run between the calls that start it and wait for it"},
    {"xrt_frame_inferred", kGuess, "took a repeating series of calls for a frame"},
    {"xrt_call_unlinked", kNote, "a call could not be linked to the device's work"},
    {"xrt_span_in_two_files", kNote, "read once what two files both have"},
    {"xrt_transfer_in_two_layers", kNote, "read once a transfer that two layers both report"},
    {"xrt_transfer_repeats_call", kNote, "left out a transfer that only repeats its call"},
    {"xrt_dependency_repeated", kNote, "left out a dependency that was there already"},
    {"xrt_dependency_unresolved", kLoss, "left out a dependency that names no task"},
    {"xrt_event_type_unknown", kNote, "kept an event of an unknown type as a slice"},
    {"xrt_file_missing", kLoss, "a file of the run is missing"},
    {"xrt_file_empty", kLoss, "the file is empty"},
    {"xrt_file_unreadable", kLoss, "left out a file that is unreadable, or not as XRT writes it"},
    {"xrt_file_of_other_run", kNote, "left out a file of another run"},
    {"xrt_file_of_other_type", kNote, "left out a listed file that is no trace"},
    {"xrt_file_old_format", kLoss,
     "this is the Timeline Trace of XRT 2020.2 or earlier, an old format that Weft does not read",
     "record again with XRT 2021.1 or later"},
    {"xrt_run_summary_unreadable", kRepair,
     "cannot read the run summary; read the files beside it"},
    {"xrt_aie_config_unreadable", kLoss, "cannot read the runtime config"},
    {"xrt_aie_stream_unused", kNote, "left out a blank file of packets"},
    {"xrt_aie_stream_unnamed", kLoss,
     "no aie_event_runtime_config.json names the events of this tile, so they are shown by slot, "
     "with no functions or stalls"},
    {"xrt_aie_unsynchronised", kGuess,
     "no aie_event_timestamps.bin places these events on the host's timeline",
     "set enable_system_timeline in xrt.ini"},
    {"xrt_aie_word_skipped", kLoss, "skipped a word that is in no packet"},
    {"xrt_aie_stream_damaged", kLoss,
     "skipped frames that are unknown, cut, or before the stream's start"},
    {"xrt_aie_stream_restarted", kLoss, "the tile's trace starts anew, so events may be missing"},
    {"xrt_aie_execution_trace", kLoss, "left out an execution trace, whose format is not public"},
    {"xrt_aie_repeats_folded", kRepair,
     "too many repeated pulses; each further train of them is one slice"},
    {"xrt_aie_addresses_unused", kLoss,
     "left out a trace of addresses, as no other stream gives their times"},
    {"xrt_aie_addresses_out_of_step", kLoss,
     "calls and their addresses disagree, so later functions have no names"},
    {"xrt_aie_return_without_call", kNote,
     "ignored the return of a function that began before the trace"},
    {"xrt_aie_sync_frame", kGuess, "took a long idle gap for 262,143 cycles"},
    {"xrt_aie_timer_sample", kNote, "placed the tiles' events by a reading of their timer"},
    {"xrt_aie_timer_sample_unused", kNote,
     "ignored a reading of the timer from before its reset, or after it stopped"},
};

}  // namespace registry

/// Null for a name that only another version of Weft knows, as its exports may hold.
constexpr const RepairKind* find_repair(std::string_view name) {
  for (const RepairKind& kind : registry::kRepairs) {
    if (kind.name == name) return &kind;
  }
  return nullptr;
}

/// One of the registry, written as its name: `builder.count("stray_comma")`. Any other name does
/// not compile.
struct Repair : RepairKind {
  consteval Repair(const char* registered) : RepairKind(*find_repair(registered)) {}
  /// For a reader that knows more of the cause.
  consteval Repair(const char* registered, std::string_view better_words)
      : RepairKind(*find_repair(registered)) {
    words = better_words;
  }
};

}  // namespace weft
