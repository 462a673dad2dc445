import { Account } from "../../kernels/cost-meter.ts";
import { FRAMES } from "../../kernels/layout.ts";
import { FIRST_VOICE_CHAIN, NONE } from "../../protocol/commands.ts";
import type { Costs } from "../../protocol/inspection.ts";
import type { Stages } from "../stages.ts";

/** One block in so many is timed. It is odd, so as not to keep step with an effect that works every few blocks. */
const STRIDE = 3;

/** Times the parts of some blocks for the game. A voice's cost is booked after each block, before its slot can change hands. */
export class Profile {
  readonly #stages: Stages;
  readonly #request: number;
  #blocksLeft: number;
  #blocks = 0;
  #timedBlocks = 0;
  /** By `Account`, up to the first effect's. */
  readonly #sums = new Float64Array(Account.FirstEffect);
  readonly #effects = new Map<string, { effect: string; submix: number; load: number }>();
  readonly #origins = new Map<number, { load: number; voices: number }>();

  constructor(stages: Stages, request: number, blocks: number) {
    this.#stages = stages;
    this.#request = request;
    this.#blocksLeft = blocks;
  }

  beginBlock(): void {
    const { costs } = this.#stages.workspace;
    if (this.#blocks % STRIDE !== 0) return;
    costs.latest.fill(0, 0, this.#timedBlocks === 0 ? undefined : Account.FirstEffect);
    costs.isOn = true;
  }

  /** Returns whether it has run its time. */
  endBlock(): boolean {
    const { costs, config } = this.#stages.workspace;
    if (this.#blocks++ % STRIDE === 0) this.#book();
    else if (costs.isOn) costs.latest.fill(0);
    if (!config.shedsLoad) costs.isOn = false;
    return --this.#blocksLeft <= 0;
  }

  reply(): void {
    const { workspace, graph } = this.#stages;
    const per = 1 / Math.max(1, this.#timedBlocks);
    const loadOf = (account: number): number => per * this.#sums[account];
    const submixes = new Map(graph.order.map(({ id }) => [id, loadOf(Account.FirstSubmix + id)]));
    const timed = {
      voices: loadOf(Account.Voices),
      rooms: loadOf(Account.Rooms),
      spatializer: loadOf(Account.Spatializer),
      submixes: [...submixes.values()].reduce((sum, load) => sum + load, 0),
      limiter: loadOf(Account.Limiter),
    };
    const control = Math.max(
      0,
      Object.values(timed).reduce((rest, load) => rest - load, loadOf(Account.Block)),
    );
    const costs: Costs = {
      seconds: (this.#blocks * FRAMES) / workspace.config.sampleRate,
      stages: { control, ...timed },
      submixes,
      effects: Array.from(this.#effects.values(), (each) => ({ ...each, load: per * each.load })),
      origins: new Map(
        Array.from(this.#origins, ([origin, { load, voices }]) => [origin, { load: per * load, voices: per * voices }]),
      ),
    };
    workspace.reply(this.#request, costs);
  }

  #book(): void {
    const { workspace, director, voices, graph } = this.#stages;
    const { latest } = workspace.costs;
    const { slots, count } = director.strips;
    this.#timedBlocks++;
    for (let account = 0; account < this.#sums.length; account++) this.#sums[account] += latest[account];
    for (const { id } of graph.order) this.#bookEffects(id, id);
    // What is done in batches can't be told apart, and is shared out.
    let shared = latest[Account.Voices];
    for (let i = 0; i < count; i++) shared -= latest[Account.FirstVoice + slots[i]];
    for (let i = 0; i < count; i++) {
      const slot = slots[i];
      const booked = this.#origins.get(voices.origin[slot]) ?? { load: 0, voices: 0 };
      this.#origins.set(voices.origin[slot], booked);
      booked.load += latest[Account.FirstVoice + slot] + shared / count;
      booked.voices++;
      latest[Account.FirstVoice + slot] = 0;
      this.#bookEffects(FIRST_VOICE_CHAIN + slot, NONE);
    }
  }

  #bookEffects(chain: number, submix: number): void {
    const { latest } = this.#stages.workspace.costs;
    for (let slot = this.#stages.rack.chains[chain]?.first; slot; slot = slot.next) {
      const key = `${submix} ${slot.name}`;
      const booked = this.#effects.get(key) ?? { effect: slot.name as string, submix, load: 0 };
      if (slot.name) this.#effects.set(key, booked);
      booked.load += latest[Account.FirstEffect + slot.id];
      latest[Account.FirstEffect + slot.id] = 0;
    }
  }
}
