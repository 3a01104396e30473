# Takes the JSON of `weft explain` for a GStreamer pipeline, and gives one verdict: whether the
# culprit of the first pattern is one of $elements. A thread that is named after one, such as
# "queue:src", does not count.
(first(.streams[].patterns[] | {kind, culprit, text}) // null) as $answer
| {way: "elements", $program, plant: "element", $elements, $answer,
   verdict: (if $answer == null then "missed"
             elif $answer.culprit // "" | test("\\b(\($elements))\\b(?!:)") then "right"
             else "wrong" end)}
