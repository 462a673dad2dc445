// Bundled and run in a process of its own. Prints the bytes allocated for each block, once warm.
import { getHeapStatistics } from "node:v8";
import { binauralRig, silence } from "./binaural-rig.ts";

const { processor } = await binauralRig(8000);
const decoder = processor.createDecoder();
const [field, output] = [silence(16, 128), silence(2, 128)];
const [direction, gains] = [Float64Array.of(0.3, 0.4, 0.5), new Float64Array(16)];

function bytesFor(blocks: number) {
  globalThis.gc();
  const start = getHeapStatistics().used_heap_size;
  for (let block = 0; block < blocks; block++) {
    processor.encode(direction, gains);
    decoder.process(field, output, block & 1 ? 128 : 50);
  }
  return getHeapStatistics().used_heap_size - start;
}

console.log(Math.min(...Array.from({ length: 10 }, () => bytesFor(2000))) / 2000);
