import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { matchSpeech, mean } from "./jitter/listen.ts";
import { network } from "./jitter/network.ts";
import { meanDelay, simulate } from "./jitter/simulate.ts";
import { decodeStraight, encodeSpurt, readSpeech, repeatSpurt, type SentPacket } from "./jitter/speech.ts";
import { recoverySeconds, type Score, STALL_ROW, STEADY_ROWS, score, stallOf } from "./jitter/table.ts";
import { printGoal, printHeading, printTable } from "./support/report.ts";

const SPEECH = fileURLToPath(new URL("../../shared/speech", import.meta.url));
const SEEDS = Array.from({ length: 30 }, (_, index) => index + 1);
const HOUR = 3600;

function spread(values: readonly number[], digits: number): string {
  const [middle, least, most] = [mean(values), Math.min(...values), Math.max(...values)].map((x) => x.toFixed(digits));
  return least === most ? middle : `${middle} (${least}-${most})`;
}

async function compareWithNetEq(packets: readonly SentPacket[]): Promise<void> {
  const undisturbed = await decodeStraight(packets);
  const table = [["Network", "Buffer, ms", "NetEq", "Concealed, %", "NetEq", "Dropped, %", "Stretched, %", "Likeness"]];
  const goals: Parameters<typeof printGoal>[] = [];
  for (const row of [...STEADY_ROWS, STALL_ROW]) {
    const scores: Score[] = [];
    for (const seed of SEEDS) scores.push(await score(packets, row, seed));
    const column = (key: Exclude<keyof Score, "call">): number[] => scores.map((each) => each[key]);
    const [buffer, concealed] = [column("bufferMs"), column("concealedPercent")];
    const likeness = mean(matchSpeech(undisturbed, scores[0].call).map(({ correlation }) => correlation));
    const { bufferMs, concealedPercent } = row.netEq;
    table.push([
      row.name,
      ...[spread(buffer, 0), bufferMs.join("-"), spread(concealed, 2), concealedPercent.join("-")],
      ...[mean(column("droppedPercent")), mean(column("stretchedPercent")), likeness].map((x) => x.toFixed(2)),
    ]);

    const isLevel = mean(buffer) <= Math.max(...bufferMs) && mean(concealed) <= Math.max(...concealedPercent);
    const means = `${mean(buffer).toFixed(1)} ms, ${mean(concealed).toFixed(2)}%`;
    goals.push([`${row.name} is level with NetEq or better`, isLevel, means]);
    if (row === STALL_ROW) {
      const worst = Math.max(...scores.map(({ call }, i) => recoverySeconds(call, stallOf(SEEDS[i]).at + 1, 0.1)));
      goals.push(["Under 100 ms within 500 ms of the stall", worst <= 0.5, `within ${(1000 * worst).toFixed(0)} ms`]);
    } else {
      const worst = Math.max(...scores.map((each) => each.droppedPercent + each.stretchedPercent));
      goals.push([`${row.name} drops or stretches under 3%`, worst < 3, `${worst.toFixed(2)}% at worst`]);
    }
  }
  printTable(table);
  console.log("Likeness: the first seed's loud output, correlated with the packets decoded without a network.\n");
  for (const goal of goals) printGoal(...goal);
}

async function driftForAnHour(packets: readonly SentPacket[], ppm: number): Promise<void> {
  const sent = repeatSpurt(packets, HOUR, ppm / 1e6);
  const started = process.cpuUsage();
  const call = await simulate(sent, network({}), { keepAudio: false });
  const core = process.cpuUsage(started).user / 1e4 / HOUR;
  const [early, late] = [meanDelay(call, 0, 300), meanDelay(call, HOUR - 300)].map((seconds) => 1000 * seconds);
  const { concealedFrames, skippedFrames } = call.counters;
  printGoal(
    `An hour at ${ppm} ppm adds no delay`,
    late < early + 1 && concealedFrames + skippedFrames === 0,
    `${early.toFixed(1)} ms in the first 5 minutes and ${late.toFixed(1)} in the last, ` +
      `${concealedFrames + skippedFrames} frames concealed or dropped, ${core.toFixed(2)}% of a core`,
  );
}

printHeading(`jitter: the jitter buffer in simulated time, as the mean and range of ${SEEDS.length} seeds.`);
if (existsSync(SPEECH)) {
  const packets = await encodeSpurt(await readSpeech(SPEECH));
  await compareWithNetEq(packets);
  for (const ppm of [200, -200]) await driftForAnHour(packets, ppm);
} else console.log("Skipped: it needs the recordings in ../shared/speech.");
