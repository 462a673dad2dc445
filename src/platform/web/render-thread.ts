import type { AssetName } from "./asset-table.ts";
import { startWorker } from "./assets.ts";
import type { Device } from "./device.ts";
import type { FromRenderer, ToRenderer } from "./messages.ts";

export interface Figures {
  /** The renderer's latest figures, by `Status`. */
  readonly status: Float64Array;
  /** The renderer's frame that the browser takes next. */
  readonly takenFrame: number;
  readonly underruns: number;
}

/** The page's end of the thread that renders: a worklet or a Worker. */
export interface RenderThread {
  readonly figures: Figures;
  /** How far the renderer may be ahead of the browser. */
  readonly aheadFrames: number;
  readonly sharesMemory: boolean;
  /** The bundle that completes its renderer, unless it starts whole. */
  readonly rest: AssetName | undefined;
  post(message: ToRenderer, transfer?: Transferable[]): void;
  /** Runs a module, where the thread can't import one itself. */
  addModule?(url: string): Promise<void>;
  /** Plays on through another context, after the last has been closed. */
  moveTo(device: Device): Promise<void>;
  stop(): void;
}

export type TakeMessage = (message: FromRenderer) => void;

export async function startRenderWorker(asset: AssetName, take: TakeMessage): Promise<Worker> {
  const worker = await startWorker(asset, "Tutti render");
  worker.onmessage = ({ data }) => take(data);
  worker.onerror = (event) => {
    event.preventDefault();
    take({ type: "failed", message: event.message });
  };
  return worker;
}

/** A processor that throws is never called again. */
export function watchProcessor(node: AudioWorkletNode, take: TakeMessage): void {
  node.onprocessorerror = ({ message }) => take({ type: "failed", message });
}
