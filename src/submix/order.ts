import type { Submix } from "./submix.ts";

/**
 * The order in which to process submixes: children before their parents, and a sidechain before its listener unless
 * that closes a loop. Ties keep the order of `submixes`, so that sums are rounded alike on every host.
 */
export function processingOrder(
  submixes: readonly Submix[],
  master: Submix,
  sidechainsOf: (submix: Submix) => Submix[],
): Submix[] {
  const order = new Set<Submix>();
  const path: Submix[] = [];
  const visit = (submix: Submix): void => {
    if (order.has(submix)) return;
    path.push(submix);
    for (const child of submixes) if (child.parent === submix || child.oldParent === submix) visit(child);
    for (const source of sidechainsOf(submix)) if (!path.some((waiting) => waiting.feeds(source))) visit(source);
    path.pop();
    order.add(submix);
  };
  visit(master);
  return [...order];
}
