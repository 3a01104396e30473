// A pipeline with known times, as Weft's text log.

export const MS = 1e6;
export const PERIOD = 20 * MS;

const seconds = (ns) => (100 + ns / 1e9).toFixed(9);

/**
 * Each frame takes 5 ms of its 10: 2 in `resize`, and 3 in the task `detect` on an NPU. In the
 * frames that `slowResize` and `slowDetect` name, that part takes 10 ms more.
 */
export function pipeline({
  frames = 60,
  slowResize = [20],
  slowDetect = [45],
  steps = 0,
  resize = 2 * MS,
  deadline = 10 * MS,
  more = [],
} = {}) {
  const thread = "app/7/camera/8";
  const track = `track_id=thread/${thread}`;
  const events = [...more];
  for (let number = 0; number < frames; number++) {
    const ts = number * PERIOD;
    const frame = `frame_id=video/${number}`;
    const own = resize + (slowResize.includes(number) ? 10 * MS : 0);
    const run = 3 * MS + (slowDetect.includes(number) ? 10 * MS : 0);
    const [start, end] = [seconds(ts + own), seconds(ts + own + run)];
    const task = `detect/${number}`;
    const stages = Object.entries({
      create: start,
      submit: start,
      wait: start,
      done: end,
      release: end,
    })
      .map(([stage, time]) => `${stage}_ts=${time} ${stage}_utid=${thread}`)
      .join(" ");
    const status = deadline && own + run > deadline ? "missed" : "ok";
    events.push(
      [
        ts,
        `frame id=video/${number} dur=${own + run} ${deadline ? `deadline_ns=${deadline}` : ""} status=${status} begin_utid=${thread} end_utid=${thread}`,
      ],
      [ts, `frame_scope dur=${own + run} ${track} ${frame}`],
      [
        ts,
        `slice dur=${own} name=resize category=dnn ${track} ${frame} arg/rows=${number} arg/layout="nhwc"`,
      ],
      [ts, `counter track_id=counter/app/7/mem/pool value=${number + 0.5}`],
      [
        ts + own,
        `task id=${task} upid=app/7 ${frame} device=npu start_ts=${start} finish_ts=${end} ${stages}`,
      ],
      [
        ts + own,
        `task_run task_id=${task} device=npu engine=core0 dur=${run} track_id=engine/npu/core0`,
      ],
    );
    for (let step = 0; step < steps; step++) {
      const dur = 1000 + (((number * 31 + step) ** 2 * 7919) % 9001);
      events.push([
        ts + 1 + step * 15_000,
        `slice dur=${dur} name=tile category=dnn ${track} ${frame}`,
      ]);
    }
  }
  const lines = [
    [0, `begin version=1 origin_ts=${seconds(0)}`],
    ...events.sort(([a], [b]) => a - b),
  ];
  lines.push([frames * PERIOD, `end lines=${lines.length + 1}`]);
  return lines.map(([ts, text]) => `weft ${seconds(ts)} ${text} ;\n`).join("");
}
