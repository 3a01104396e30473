# Takes all the verdicts, and gives the rows of their tables.
def share(condition): 100 * (map(select(condition)) | length) / length;
def percent: "\(. * 10 | round / 10)%";
def headings(name): [], [name, "plants", "right", "wrong", "unnamed", "missed", "kind"];
def row(name):
  [name, length,
   (("right", "wrong", "unnamed", "missed") as $verdict | share(.verdict == $verdict) | percent),
   (if .[0] | has("right_kind") then share(.right_kind) | percent else "-" end)];
def rows(key): group_by(key)[] | row(.[0] | key);
def total($target):
  row("all") + ["\($target)% right:", if share(.verdict == "right") >= $target then "met" else "MISSED" end];
def part(condition): map(select(condition)) | select(length > 0);

(part(.plant != "hog" and .plant != "element")
 | headings("plant"), rows(.plant), headings("program"), rows(.program), headings("way"), rows(.way), total(95)),
(part(.plant == "hog") | headings("beside a hog"), rows(.program), total(95)),
(part(.plant == "element") | headings("GStreamer"), rows(.program), total(100))
| @tsv
