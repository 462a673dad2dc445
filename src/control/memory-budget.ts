import { Command } from "../protocol/commands.ts";
import type { SourceEntry } from "./entry.ts";

interface Tenant {
  readonly bytes: number;
  /** Missing for a sound that has no file to come back from. */
  readonly reload: (() => void) | undefined;
}

/** Keeps loaded sounds within a number of bytes, by dropping those that have been idle longest. */
export class MemoryBudget {
  readonly #limit: number;
  /** Least recently used first. */
  readonly #tenants = new Map<SourceEntry, Tenant>();
  #bytes = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  add(entry: SourceEntry, tenant: Tenant): void {
    this.#bytes += tenant.bytes;
    this.#trim();
    this.#tenants.set(entry, tenant);
    entry.onUse = (starts) => {
      if (!this.#tenants.delete(entry)) return;
      this.#tenants.set(entry, tenant);
      if (starts && entry.evicted) {
        entry.evicted = false;
        this.#bytes += tenant.bytes;
        tenant.reload?.();
      }
      this.#trim();
    };
  }

  remove(entry: SourceEntry): void {
    if (!entry.evicted) this.#bytes -= this.#tenants.get(entry)?.bytes ?? 0;
    this.#tenants.delete(entry);
  }

  #trim(): void {
    for (const [entry, { bytes, reload }] of this.#tenants) {
      if (this.#bytes <= this.#limit) return;
      if (!reload || entry.evicted || entry.pinned || entry.voices > 0) continue;
      entry.evicted = entry.wasEvicted = true;
      this.#bytes -= bytes;
      entry.link.send(Command.Evict, entry.id);
    }
  }
}
