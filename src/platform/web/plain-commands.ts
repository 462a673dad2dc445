import { NOW } from "../../control/time.ts";
import { Command, MASTER, NONE, Resampler, Table, VoiceColumn } from "../../protocol/commands.ts";
import type { RenderConfig } from "../../protocol/config.ts";

export type CommandTest = (code: number, values: Float64Array) => boolean;

/** No more voices than this can overload a renderer, so none of them has to become virtual. */
const MOST_PLAIN_VOICES = 32;

/**
 * Tests whether the first part of a browser's renderer can carry out a command. It plays a few sounds from memory into
 * the master at once, with a volume, pitch and pan.
 * `scripts/browser/late-parts.ts` lists the code that these never reach.
 */
export const plainCommands =
  ({ maxVoices, sampleRate }: RenderConfig): CommandTest =>
  (code, values) => {
    switch (code) {
      case Command.Tween: {
        const [frame, table, row, column, target] = values;
        // Every voice is given first values for its filters and its occlusion.
        const isIdle = target === (column === VoiceColumn.Lowpass ? sampleRate / 2 : 0);
        const isOfVoice = table === Table.Voice && (column <= VoiceColumn.Pan || isIdle);
        return frame === NOW && (isOfVoice || (table === Table.Submix && row === MASTER));
      }
      case Command.Start:
      case Command.Stop:
        return values[0] === NOW;
      case Command.CreateVoice:
        // A slot is new only when all below it are in use.
        return (
          values[0] < Math.min(maxVoices, MOST_PLAIN_VOICES) && values[2] === MASTER && values[3] === Resampler.Sinc
        );
      case Command.Assign:
        return values[3] === NONE;
      case Command.DefineAttenuation:
      case Command.LoadClip:
      case Command.Suspend:
      case Command.Close:
        return true;
      default:
        return false;
    }
  };

/** Whether a command only sets up an effect, so that without it the sound plays dry. */
export const setsUpEffect: CommandTest = (code, values) =>
  code === Command.DefineEffect || code === Command.AddEffect || (code === Command.Tween && values[1] === Table.Effect);
