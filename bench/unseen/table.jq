# Takes all the verdicts of one $condition, and gives the rows of its table.
def count(condition): map(select(condition)) | length;
def share(condition): if length == 0 then null else 100 * count(condition) / length end;
def percent: if . == null then "-" else "\(. * 10 | round / 10)%" end;
def right: share(.verdict == "right");

def figures:
  map(select(.role == "planted")) as $planted | map(select(.role == "queued")) as $queued
  | [($planted, $queued | length, (right | percent)),
     (map(select(.verdict == "right")) | share(.well_sized) | percent),
     (share(.verdict == "wrong") | percent)];

def meets_targets:
  (map(select(.role == "planted")) | right) >= 97 and (map(select(.role == "queued")) | right) >= 95
  and share(.verdict == "wrong") < 1;

def frames: map(select(.role != "hidden"));
def not_outweighed: frames | map(select(.outweighed | not));
def row(name): [name, (not_outweighed | figures[]), count(.outweighed), (frames | figures[]),
                count(.role == "hidden")];
def headings: "planted", "right", "queued", "right", "sized", "wrong";

[$condition, headings, "noise", headings, "hidden"],
(group_by(.pipeline)[] | row(.[0].pipeline)),
row("all") + [if not_outweighed | meets_targets then "met" else "MISSED" end]
| @tsv
