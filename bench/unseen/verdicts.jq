# Takes the JSON of `weft explain`, and adds a verdict to each line of $truth that is about a frame.
# A frame that explain leaves out, or gives no cause, counts as unknown.

# A task ahead is known by its name alone, without the process that follows it in brackets.
def culprit: if .kind == "queue" then .culprit | split(" (")[0] else .culprit end;

(reduce (.streams[] | .name as $stream | .slow[] | ["\($stream) \(.frame)", .causes[0]]) as [$frame, $cause]
  ({}; .[$frame] = $cause)) as $answers
| $truth[]
| if .role == "hidden" then . else
    $answers["\(.stream) \(.frame)"] as $answer
    | .answer = ($answer | {kind, culprit, excess_ns})
    | .verdict = if $answer == null or $answer.kind == "unknown" then "unknown"
                 elif $answer.kind == .kind and ($answer | culprit) == .culprit then "right"
                 else "wrong" end
    | .well_sized = (.verdict == "right" and ($answer.excess_ns - .size_ns | fabs) <= 0.2 * .size_ns)
  end
