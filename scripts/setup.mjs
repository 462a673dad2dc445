// Makes a fresh clone ready to run. It is JavaScript because nothing is installed yet when it runs.
import { execSync } from "node:child_process";
import { existsSync, readdirSync, statSync } from "node:fs";

const run = (command) => execSync(command, { stdio: "inherit" });
const changedAt = (path) => (existsSync(path) ? statSync(path).mtimeMs : 0);
const newestIn = (folder) =>
  Math.max(
    changedAt(folder),
    ...readdirSync(folder, { recursive: true }).map((name) => changedAt(`${folder}/${name}`)),
  );

if (changedAt("node_modules/.package-lock.json") < changedAt("package-lock.json")) {
  run("npm ci --include=dev --ignore-scripts --no-audit --no-fund");
}
// The build's last step writes this.
const builtAt = changedAt("dist/browser/tutti.js");
if (builtAt < Math.max(newestIn("src"), newestIn("scripts"), changedAt("package-lock.json"))) run("npm run build");
