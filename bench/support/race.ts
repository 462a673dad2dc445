import { Bench } from "tinybench";

/** A stretch of output, and what it cost. */
export interface Lap {
  readonly channels: readonly Float32Array[];
  readonly cpuMilliseconds: number;
}

/** An engine that is set up to render a scene. */
export interface Runner {
  readonly name: string;
  lap(): Promise<Lap>;
  close(): Promise<void> | void;
}

export interface Result {
  /** Nanoseconds of CPU for an output frame. */
  readonly best: number;
  readonly median: number;
  readonly lastOutput: readonly Float32Array[];
}

/** A peer that this machine does not have. */
export class Missing extends Error {}

/** Resolves with `undefined`, and says so, if the peer is missing. */
export async function unlessMissing<T>(name: string, open: () => Promise<T>): Promise<T | undefined> {
  try {
    return await open();
  } catch (error) {
    if (!(error instanceof Missing)) throw error;
    console.log(`Skipped ${name}: ${error.message}`);
    return undefined;
  }
}

export const median = (values: readonly number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Counts all threads of this process, so an engine pays for its garbage. */
export async function timed(render: () => Promise<Float32Array[]> | Float32Array[]): Promise<Lap> {
  const before = process.cpuUsage();
  const channels = await render();
  const { user, system } = process.cpuUsage(before);
  return { channels, cpuMilliseconds: (user + system) / 1000 };
}

/** Runs one lap of each in turn, again and again, so that a change in the machine's speed meets all alike. */
export async function race(runners: readonly Runner[], rounds: number): Promise<Map<Runner, Result>> {
  const bench = new Bench({ iterations: 1, time: 0, warmup: false, throws: true });
  const outputs: (readonly Float32Array[])[] = [];
  const costs: number[][] = runners.map(() => []);
  for (const [index, runner] of runners.entries()) {
    bench.add(`${index}: ${runner.name}`, async () => {
      const { channels, cpuMilliseconds } = await runner.lap();
      outputs[index] = channels;
      return { overriddenDuration: cpuMilliseconds / channels[0].length };
    });
  }
  // Round 0 warms the compilers up.
  for (let round = 0; round <= rounds; round++) {
    bench.reset();
    for (const [index, { result }] of (await bench.run()).entries()) {
      if (round > 0 && result.state === "completed") costs[index].push(result.latency.mean * 1e6);
    }
  }
  return new Map(
    runners.map((runner, index) => {
      return [runner, { best: Math.min(...costs[index]), median: median(costs[index]), lastOutput: outputs[index] }];
    }),
  );
}
