# Judges the experiments, and prints the rows of their table with tabs between the cells.
# Each experiment has a name, and the figures `predicted`, `measured` and `unchanged`.
def target: 18;
def tolerance: 0.1;

# The errors in typical time and rate, as shares of what was measured. A missing figure has none.
def errors(guess): . as $experiment
  | [("typical_ns", "rate_hz") as $key | guess[$key] | numbers | . / $experiment.measured[$key] - 1];
def passes(guess): errors(guess) | length == 2 and all(fabs <= tolerance);
def count(guess): map(select(passes(guess))) | length;

def tenths(unit): if . == null then "-" else . / unit * 10 | round | "\(. / 10 | floor).\(. % 10)" end;
def percent: "\(if . < 0 then "-" else "+" end)\(fabs | tenths(0.01))%";
def cells: (.typical_ns | tenths(1e6)), (.rate_hz | tenths(1)), (.p99_ns | tenths(1e6)), .missed // "-";
def verdict:
  "\(if passes(.predicted) then "right" else "WRONG" end): "
  + (errors(.predicted) | if length == 2 then "time \(.[0] | percent), rate \(.[1] | percent)" else "no prediction" end);

["Experiment", "", "typical ms", "rate Hz", "p99 ms", "missed"],
(.[] | [.name, "predicted", (.predicted | cells), verdict],
       ["  " + .about, "measured", (.measured | cells)],
       ["", "unchanged", (.unchanged | cells)]),
["Within \(tolerance * 100)% in typical time and rate", "\(count(.predicted)) of \(length)", "target \(target)", "", "", "",
 if count(.predicted) >= target then "met" else "MISSED" end],
["  by predicting no change", "\(count(.unchanged)) of \(length)"]
| @tsv
