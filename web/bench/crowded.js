// crowded.js SLICES: Chrome JSON that is hard on the report. Twelve threads are four deep all the
// time, with 300 names at random, durations over three decades, and an argument on each leaf.
import { writeSync } from "node:fs";

const THREADS = 12;
let seed = 1;
const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;

let events = [];
let made = 0;

/** Returns its end, in microseconds. */
function addSlice(tid, ts, depth) {
  let end = ts + 10 ** (3 * random() - 1);
  for (let child = 0; depth < 3 && child < 3; child++)
    end = addSlice(tid, end + random(), depth + 1);
  const args = depth === 3 ? `,"args":{"rows":${Math.floor(1000 * random())}}` : "";
  const times = `"ts":${ts.toFixed(3)},"dur":${(end + 0.01 - ts).toFixed(3)}`;
  const name = depth === 0 ? "step" : `operator ${Math.floor(300 * random())}`;
  events.push(
    `${made++ ? "," : "["}{"ph":"X","pid":1,"tid":${tid},"name":"${name}",${times}${args}}`,
  );
  return end + 0.02;
}

const clocks = new Array(THREADS).fill(0);
for (let turn = 0; made < Number(process.argv[2]); turn = (turn + 1) % THREADS) {
  clocks[turn] = addSlice(turn + 1, clocks[turn], 0);
  writeSync(1, `${events.join("\n")}\n`);
  events = [];
}
writeSync(1, "]\n");
