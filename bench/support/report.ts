import { cpus } from "node:os";

export function printHeading(title: string): void {
  console.log(`\n${title}\n${cpus()[0]?.model.trim() ?? "Unknown processor"}, Node ${process.versions.node}\n`);
}

/** The first row holds the headings. The first column is set to the left, and the others to the right. */
export function printTable(rows: readonly (readonly string[])[]): void {
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  for (const row of rows) {
    console.log(row.map((cell, i) => (i === 0 ? cell.padEnd(widths[i]) : cell.padStart(widths[i]))).join("   "));
  }
  console.log();
}

/** A goal that is missed fails the run. */
export function printGoal(goal: string, met: boolean, measured: string): void {
  console.log(`${met ? "met   " : "MISSED"}  ${goal}: ${measured}`);
  if (!met) process.exitCode = 1;
}
