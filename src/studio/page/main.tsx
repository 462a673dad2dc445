// The studio's page.
import { effect, signal } from "@preact/signals";
import { type JSX, render } from "preact";
import { useErrorBoundary } from "preact/hooks";
import plotStyles from "uplot/dist/uPlot.min.css";
import { STUDIO_PORT } from "../messages.ts";
import { BankView, chosen } from "./bank/view.tsx";
import type { Session } from "./session.ts";
import styles from "./studio.css";
import { Studio } from "./studio.ts";
import { MapView } from "./views/map.tsx";
import { MixerView } from "./views/mixer.tsx";
import { Status } from "./views/status.tsx";
import { TimelineView } from "./views/timeline.tsx";
import { VoicesView } from "./views/voices.tsx";
import { Empty, finishTyping, isTyping } from "./widgets.tsx";

const OF_A_GAME: Record<string, (props: { session: Session }) => JSX.Element> = {
  Mixer: MixerView,
  Voices: VoicesView,
  Map: MapView,
  Timeline: TimelineView,
};
const TABS = [...Object.keys(OF_A_GAME), "Bank"];

const studio = new Studio();
const tab = signal(TABS.find((name) => `#${name.toLowerCase()}` === location.hash) ?? TABS[0]);
effect(() => history.replaceState(null, "", `#${tab.value.toLowerCase()}`));

function NoGame(): JSX.Element {
  const port = Number(location.port) === STUDIO_PORT ? "" : `, { port: ${location.port} }`;
  return (
    <Empty>
      <h2>No game has joined</h2>
      <p>A game that is built with Tutti's Vite plugin joins by itself. In any other, add this, and run it:</p>
      <pre>{`import { connectStudio } from "tutti-audio/studio";\n\nconnectStudio(mixer${port});`}</pre>
      {studio.drafts.value.length > 0 && <p>The Bank view works with no game.</p>}
    </Empty>
  );
}

function Shown(): JSX.Element {
  const [error] = useErrorBoundary();
  const { session } = studio.watched.value ?? {};
  const View = OF_A_GAME[tab.value];
  if (error) return <Empty>This view could not show what it was sent: {String(error)}</Empty>;
  return !View ? <BankView studio={studio} /> : session ? <View session={session} /> : <NoGame />;
}

function App(): JSX.Element {
  const { games, watched, isOnline, drafts } = studio;
  const step = (event: KeyboardEvent): void => {
    const by = { ArrowRight: 1, ArrowLeft: TABS.length - 1 }[event.key];
    if (!by) return;
    tab.value = TABS[(TABS.indexOf(tab.value) + by) % TABS.length];
    document.getElementById(tab.value)?.focus();
  };
  return (
    <>
      <header class="bar">
        <h1>
          Tutti <span>Studio</span>
        </h1>
        <div role="tablist" aria-label="Views" onKeyDown={step}>
          {TABS.map((name, i) => (
            <button
              type="button"
              role="tab"
              id={name}
              title={`Press ${i + 1}`}
              aria-selected={tab.value === name}
              tabIndex={tab.value === name ? 0 : -1}
              onClick={() => (tab.value = name)}
            >
              {name}
              {name === "Bank" && drafts.value.some(({ isChanged }) => isChanged.value) && (
                <i class="unsaved" title="There are unsaved changes" />
              )}
            </button>
          ))}
        </div>
        {watched.value && (
          <select
            aria-label="Game"
            value={watched.value.game.id}
            onChange={({ currentTarget }) => studio.watch(games.value[currentTarget.selectedIndex])}
          >
            {games.value.map(({ id, name }) => (
              <option value={id}>{name}</option>
            ))}
          </select>
        )}
        {watched.value ? (
          <Status session={watched.value.session} />
        ) : (
          <p class={isOnline.value ? "faint" : "problem"}>
            {isOnline.value ? "Waiting for a game" : "The server has stopped. Run tutti studio again."}
          </p>
        )}
      </header>
      <main aria-labelledby={tab.value}>
        <Shown key={`${tab.value} ${tab.value === "Bank" || watched.value?.game.id}`} />
      </main>
    </>
  );
}

addEventListener("keydown", async (event) => {
  const isCommand = event.ctrlKey || event.metaKey;
  if (!isTyping(event) && !isCommand && !event.altKey) tab.value = TABS[Number(event.key) - 1] ?? tab.value;
  if (!isCommand || event.key !== "s") return;
  event.preventDefault();
  finishTyping(event);
  const changed = studio.drafts.value.filter(({ isChanged }) => isChanged.value);
  await Promise.all(changed.map((draft) => draft.save()));
  const failed = changed.find(({ problem }) => problem.value);
  if (failed && chosen.value.url !== failed.url && studio.drafts.value.length > 1) chosen.value = { url: failed.url };
  if (failed) tab.value = "Bank";
});
addEventListener("beforeunload", (event) => {
  if (studio.drafts.value.some(({ isChanged }) => isChanged.value)) event.preventDefault();
});

const sheet = new CSSStyleSheet();
sheet.replaceSync(plotStyles + styles);
document.adoptedStyleSheets = [sheet];
render(<App />, document.body);
