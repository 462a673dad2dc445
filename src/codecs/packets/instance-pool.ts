import { TuttiError } from "../../protocol/errors.ts";

/** Each idle instance holds well under 1 MB of real memory, within 17 to 29 MB of address space. */
const MAX_IDLE = 6;

/** One decoder's hold on an instance. */
interface Lease<Instance> {
  /** Runs some work on the instance. One that has thrown may be corrupt, and is never lent again. */
  use<Result>(work: (instance: Instance) => Result | Promise<Result>): Promise<Result>;
  release(): void;
}

/**
 * Keeps WebAssembly decoders for the next file that needs the same setup. The garbage collector counts all that an
 * instance reserves, so making one for each short sound would cost more than decoding it.
 */
export class InstancePool<Instance> {
  /** The longest idle first. An instance that drops off is freed whole by the garbage collector. */
  readonly #idle: { setup: string; instance: Instance }[] = [];

  async lease(setup: string, create: () => Promise<Instance>): Promise<Lease<Instance>> {
    const index = this.#idle.findLastIndex((entry) => entry.setup === setup);
    let instance: Instance | undefined = index < 0 ? await create() : this.#idle.splice(index, 1)[0].instance;
    let reusable = true;
    return {
      async use(work) {
        if (!instance) throw new TuttiError("closed", "the decoder has been closed");
        const before = reusable;
        reusable = false;
        const result = await work(instance);
        reusable = before;
        return result;
      },
      release: () => {
        if (instance && reusable) this.#idle.push({ setup, instance });
        if (this.#idle.length > MAX_IDLE) this.#idle.shift();
        instance = undefined;
      },
    };
  }
}
