import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";

/** Leaves only these shell scripts on the PATH. */
export function usePrograms(scripts: Record<string, string>) {
  const folder = mkdtempSync(join(tmpdir(), "tutti-programs-"));
  for (const [name, text] of Object.entries(scripts))
    writeFileSync(join(folder, name), `#!/bin/sh\nPATH=/usr/bin:/bin\ncd "$(dirname "$0")"\n${text}`, { mode: 0o755 });
  vi.stubEnv("PATH", folder);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    rmSync(folder, { recursive: true });
  });
  return folder;
}
