# Takes the JSON of `weft explain`, and adds a verdict to each plant in $truth:
#   right    the first cause names a right function, or for a hog, the hog
#   wrong    it names another
#   unnamed  it names none
#   missed   the plant is in no late frame

# The library's functions that are right for a plant too, under each of glibc's names for them.
def library: {
  "spin lock": "pthread_spin_lock",
  "blocked write": "write|fwrite",
  "allocator": "malloc|c?free|int_malloc|int_free\\w*|malloc_consolidate|unlink_chunk|operator (new|delete)"
}[.];

# Without template arguments, anonymous namespaces, and suffixes such as ".isra.0" or "@GLIBC_2.34".
def plain:
  gsub("\\(anonymous namespace\\)::|[.@].*"; "") | until(test("<[^<>]*>") | not; gsub("<[^<>]*>"; ""));

def is_right_for($plant):
  plain | IN($plant.functions | splits(" "))
  or (($plant.plant | library) as $names | $names and test("^_*(GI_+)?(libc_|IO_)?(\($names))$"));

def overlap($plant): ([.ts + .dur_ns, $plant.end_ts] | min) - ([.ts, $plant.ts] | max);

# The late frame that has most of the plant, whatever its causes. It must have half, except that
# a hog may run for long before a frame is due.
def frame_of($plant):
  (if $plant.plant == "hog" then 0 else ($plant.end_ts - $plant.ts) / 2 end) as $least
  | map(select(overlap($plant) > $least)) | min_by(-overlap($plant));

def verdict($plant):
  if . == null then "missed"
  elif $plant.plant == "hog" then
    if .kind == "preempted" and .culprit == "hog" then "right"
    elif .kind == null or .kind == "unknown" then "unnamed"
    else "wrong" end
  elif .function == null then "unnamed"
  elif .function | is_right_for($plant) then "right"
  else "wrong" end;

[.streams[] | .name as $stream | .slow[]
 | {$stream, frame, ts, dur_ns} + (.causes[0] | {kind, culprit, function, stack})] as $late
| $truth[] as $plant
| ($late | frame_of($plant)) as $answer
| {$way, $program, verdict: ($answer | verdict($plant)),
   right_kind: ($answer.kind | IN($plant.kinds | splits(" ")))}
  + $plant + {$answer}
