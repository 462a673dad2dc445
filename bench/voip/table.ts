import { printTable } from "../support/report.ts";
import type { Crowd } from "./one-relay.ts";

export const TRANSPORT_NAMES = { udp: "UDP", ws: "WebSocket", webrtc: "data channel" };

export const percent = (share: number, digits = 0): string => `${(100 * share).toFixed(digits)}%`;
export const ms = (milliseconds: number): string => `${milliseconds.toFixed(1)} ms`;

type Rows = Record<string, (crowd: Crowd) => string>;

const ROWS: Rows = {
  "Talkers heard, each": ({ talkersHeard }) => talkersHeard.toFixed(1),
  "Packets a second, out / in": ({ down, up }) => `${down.packets.toFixed(0)} / ${up.packets.toFixed(0)}`,
  "CPU, of one core": ({ cpu }) => percent(cpu),
  Loss: ({ loss }) => percent(loss, 3),
  "Added delay, median": ({ delay }) => ms(delay.median),
  "Added delay, p99": ({ delay }) => ms(delay.p99),
  "Left the transport": ({ strays }) => `${strays}`,
  "Generator's lag, p99": ({ generator }) => ms(generator.lag),
  "Generator's CPU": ({ generator }) => percent(generator.cpu),
};

export function printCrowds(crowds: Crowd[], moreRows: Rows = {}): void {
  printTable([
    ["Players", ...crowds.map(({ players, scheme }) => `${players}, ${TRANSPORT_NAMES[scheme]}`)],
    ...Object.entries({ ...ROWS, ...moreRows }).map(([name, show]) => [name, ...crowds.map(show)]),
  ]);
}
