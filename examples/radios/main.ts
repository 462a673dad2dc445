// npx tsx examples/radios/main.ts [PROGRAMME]: writes radios.wav. The programme is any audio file, or else a jingle.
import { writeFile } from "node:fs/promises";
import { createOfflineMixer, encodeWav } from "tutti-audio";
import { jingle, whoop } from "./broadcast.ts";
import { call, raiseCliff, startStation, switchOn } from "./scene.ts";

const mixer = await createOfflineMixer();
const file = process.argv[2];
const programme = await (file ? mixer.load(file, { stream: true }) : mixer.load(jingle()));
const shout = await mixer.load(whoop());
const take = mixer.master.record();
const listen = (seconds: number, what: string): Promise<unknown> => {
  console.log(`${mixer.time.toFixed(0).padStart(3)} s  ${what}`);
  return mixer.render(seconds);
};

const station = startStation(mixer, programme);
const radios = [switchOn(mixer, station, "kitchen")];
await listen(2, "A kitchen radio plays on your left");
radios.push(switchOn(mixer, station, "pocket"));
await listen(2, "A pocket radio joins in ahead, in step");
radios.push(switchOn(mixer, station, "car"));
await listen(2, "So does a car on your right, with its windows up");
for (const radio of radios) radio.stop({ at: mixer.time + 1.5, fade: 0.3 });
await mixer.render(2);

const cliff = raiseCliff(mixer);
for (const what of ["You call, and the cliff answers from ahead and to the right", "And again"]) {
  call(mixer, shout, cliff);
  await listen(2, what);
}

await writeFile("radios.wav", encodeWav(await take.stop(), { format: "int16" }));
await mixer.close();
console.log("Wrote radios.wav. Hear it with: node dist/cli/main.js play radios.wav");
