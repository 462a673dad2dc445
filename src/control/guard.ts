/** Runs the game's code. What it throws goes to `report`, and so does the rejection of a promise that it returns. */
export function callGuarded(call: () => unknown, report: (thrown: unknown) => void): void {
  try {
    const result = call();
    if (result instanceof Promise) result.catch(report);
  } catch (thrown) {
    report(thrown);
  }
}
