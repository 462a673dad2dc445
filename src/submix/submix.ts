import { ROW } from "../kernels/layout.ts";
import { Rows } from "../kernels/rows.ts";
import type { Workspace } from "../kernels/workspace.ts";

export interface SubmixSend {
  readonly id: number;
  readonly target: Submix;
  /** Blocks until it has faded out and goes, or −1. */
  leaveBlocks: number;
}

/** A node of the graph. Every submix has the output's channel count. */
export class Submix {
  readonly id: number;
  /** It keeps its last block until the next begins. */
  readonly rows: Rows;
  /** A copy of its last block, made once an effect listens to it as a sidechain. */
  sidechain: Rows | undefined = undefined;
  parent: Submix | undefined;
  /** The parent that it is being crossfaded away from. */
  oldParent: Submix | undefined = undefined;
  crossfadeBlocks = 0;
  sends: SubmixSend[] = [];
  /** Whether anything has been added to its rows in this block. */
  fed = false;
  /** Whether its rows hold sound. */
  sounding = false;
  /** Blocks until it passes sound unchanged and can be taken out, or −1 if it is not being removed. */
  dissolveBlocks = -1;
  /** The address of its volume's ramp. */
  readonly gain: number;
  readonly #workspace: Workspace;

  constructor(workspace: Workspace, id: number, parent: Submix | undefined) {
    this.#workspace = workspace;
    this.id = id;
    this.parent = parent;
    // An effect may make stereo of a mono submix, before it is folded back.
    this.rows = this.#silentRows(Math.max(2, workspace.config.channels));
    this.gain = workspace.memory.allot(2);
  }

  listenTo(): void {
    this.sidechain ??= this.#silentRows(this.#workspace.config.channels);
  }

  /** Whether it is `other`, or lies below it in the tree. */
  isWithin(other: Submix): boolean {
    return this === other || this.parent?.isWithin(other) === true || this.oldParent?.isWithin(other) === true;
  }

  /** Where its sound goes next. */
  get outputs(): Submix[] {
    return [this.parent ?? [], this.oldParent ?? [], this.sends.map(({ target }) => target)].flat();
  }

  /** Whether its sound reaches `other` by any way, or it is `other`. */
  feeds(other: Submix): boolean {
    const reached = new Set<Submix>([this]);
    for (const submix of reached) for (const output of submix.outputs) reached.add(output);
    return reached.has(other);
  }

  dispose(): void {
    const { memory } = this.#workspace;
    memory.free(this.gain, 2);
    for (const rows of [this.rows, this.sidechain]) if (rows) memory.free(rows.address, rows.count * ROW);
  }

  #silentRows(count: number): Rows {
    const rows = new Rows(this.#workspace.memory, count);
    this.#workspace.kernels.clear(rows.address, count * ROW);
    return rows;
  }
}

/**
 * The order in which to process submixes: each before its parent and the targets of its sends, and a sidechain before its listener unless
 * that closes a loop. Ties keep the order of `submixes`, so that sums are rounded alike on every host.
 */
export function processingOrder(
  submixes: readonly Submix[],
  master: Submix,
  sidechainsOf: (submix: Submix) => Submix[],
): Submix[] {
  const order = new Set<Submix>();
  const path: Submix[] = [];
  const inputs = new Map(submixes.map((submix) => [submix, [] as Submix[]]));
  for (const submix of submixes) for (const output of submix.outputs) inputs.get(output)?.push(submix);
  const visit = (submix: Submix): void => {
    if (order.has(submix)) return;
    path.push(submix);
    for (const input of inputs.get(submix) ?? []) visit(input);
    for (const source of sidechainsOf(submix)) if (!path.some((waiting) => waiting.feeds(source))) visit(source);
    path.pop();
    order.add(submix);
  };
  visit(master);
  return [...order];
}
