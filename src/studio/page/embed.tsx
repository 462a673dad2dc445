// The views in somebody else's page, each in a shadow root, with the mixer beside them.
import { type JSX, render } from "preact";
import type { Mixer } from "../../control/mixer.ts";
import { Probe } from "../probe.ts";
import { Session } from "./session.ts";
import styles from "./studio.css";
import { MapPicture } from "./views/map.tsx";
import { MixerView } from "./views/mixer.tsx";
import { Status } from "./views/status.tsx";
import { VoicesView } from "./views/voices.tsx";

/** A session with a mixer of this page. */
export function sessionWith(mixer: Mixer): { session: Session; close(): void } {
  const session: Session = new Session((body) => void probe.receive(body));
  const probe = new Probe(mixer, (message) => session.receive(message));
  void probe.receive({ watched: true });
  return {
    session,
    close() {
      probe.stop();
      session.close();
    },
  };
}

export function embed(
  mixer: Mixer,
  { mapWidth, ...places }: Partial<Record<"status" | "mixer" | "voices" | "map", HTMLElement>> & { mapWidth?: number },
): () => void {
  const { session, close } = sessionWith(mixer);
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(styles);
  const views: Record<string, JSX.Element> = {
    status: <Status session={session} />,
    mixer: <MixerView session={session} />,
    voices: <VoicesView session={session} />,
    map: <MapPicture session={session} fixedWidth={mapWidth} />,
  };
  const roots = Object.entries(places).map(([name, place]) => {
    const root = place.appendChild(document.createElement("div")).attachShadow({ mode: "open" });
    root.adoptedStyleSheets = [sheet];
    render(views[name], root);
    return root;
  });
  return () => {
    for (const root of roots) render(null, root);
    for (const { host } of roots) host.remove();
    close();
  };
}
