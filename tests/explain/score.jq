# Judges `weft explain --json` by the lines of `planted`, which are in $truth: one object an answer.
(.streams[] | select(.name == "camera").slow | INDEX(.frame)) as $slow
| ([$truth[] | select(.role == "ran_long")] | INDEX(.frame)) as $ran_long
| $truth[]
| select(.role != "ran_long")
| $slow[.frame | tostring].causes[0] as $top
| {frame, role, cause, got: "\($top.kind) \($top.culprit)",
   # Slack may absorb a part of a plant, so the true delay is between that and the frame's lateness.
   is_sized: (if (.planted_ns // 0) == 0 or $top == null then null
     else [.planted_ns, .late_ns] | $top.excess_ns >= 0.8 * min and $top.excess_ns <= 1.2 * max end),
   verdict: (
     if $top == null or $top.kind == "unknown" then "unknown"
     elif .role == "late" then
       # With nothing planted, the program's own code ran longer only where its CPU time says so.
       if ($top.kind | IN("compute", "slice"))
          and all(range($top.origin_frame - 3; $top.origin_frame + 2); $ran_long[tostring] == null)
       then "wrong" else "right" end
     elif $top.kind == .kind and $top.culprit == .culprit then "right"
     else "wrong" end)}
