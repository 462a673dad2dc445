import { type DeviceInfo, listDevices } from "../outputs.ts";
import { findBackends } from "../voip/microphone/node/backends.ts";
import { type Command, UsageError } from "./command.ts";
import { describeOptions, type Options, on, parse } from "./options.ts";
import { describeFormat, printable } from "./terminal.ts";

const OPTIONS = {
  json: { reader: on, help: "Print the list as JSON" },
  help: { short: "h", reader: on, help: "Show this" },
} satisfies Options;

const HELP = `Usage: tutti devices [options]

Lists outputs and inputs, with a * at the defaults. A game chooses an output with
createMixer({ output: { type: TYPE, device: ID } }), and an input with
createMicrophone({ backend: TYPE, device: ID }).

Options:
${describeOptions(OPTIONS)}`;

/** An input's type is the microphone's backend. */
type Row = Omit<DeviceInfo, "type"> & { readonly type: string };

async function findInputs(): Promise<Row[]> {
  const found = await findBackends();
  return found.flatMap(({ name, devices }) =>
    devices.map((device) => ({ kind: "input", type: name, ...device, channels: 1 })),
  );
}

function table(title: string, found: readonly Row[]): string {
  if (found.length === 0) return `${title}: none found`;
  const rows = [
    [" ", "TYPE", "ID", "NAME", "FORMAT"],
    ...found.map(({ isDefault, type, id, name, sampleRate, channels }) => {
      const format = sampleRate && channels ? describeFormat(sampleRate, channels) : "";
      return [isDefault ? "*" : " ", type, printable(id), printable(name), format];
    }),
  ];
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  const lines = rows.map((row) => row.map((cell, column) => cell.padEnd(widths[column])).join("  "));
  return [`${title}:`, ...lines.map((line) => line.trimEnd())].join("\n");
}

export const devices: Command = {
  summary: "List the audio outputs and inputs",
  async run(args) {
    const { values, files } = parse(args, OPTIONS, {});
    if (values.help) return console.log(HELP);
    if (files.length > 0) throw new UsageError(`devices takes no "${files[0].name}"; see --help`);
    const [all, inputs] = await Promise.all([listDevices(), findInputs()]);
    const outputs = all.filter(({ kind }) => kind === "output");
    if (values.json) console.log(JSON.stringify([...outputs, ...inputs], undefined, 2));
    else console.log(`${table("Outputs", outputs)}\n\n${table("Inputs", inputs)}`);
  },
};
