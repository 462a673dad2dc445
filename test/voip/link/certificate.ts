import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connect } from "node:tls";

/** A new self-signed key and certificate for 127.0.0.1. */
export function makeCertificate() {
  const folder = mkdtempSync(join(tmpdir(), "tutti-tls-"));
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key -out cert -days 1";
  const names = "-subj /CN=relay -addext subjectAltName=IP:127.0.0.1";
  try {
    execFileSync("openssl", `${request} ${names}`.split(" "), { cwd: folder, stdio: "ignore" });
    return { key: readFileSync(join(folder, "key"), "utf8"), cert: readFileSync(join(folder, "cert"), "utf8") };
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** Whether a new connection to a port of this machine is shown that certificate. */
export async function serves(url: string, cert: string) {
  const socket = connect({ host: "127.0.0.1", port: Number(new URL(url).port), ca: cert });
  const isTrusted = await once(socket, "secureConnect").then(
    () => true,
    () => false,
  );
  socket.destroy();
  return isTrusted;
}
