const within = (a, b, range) =>
  a && b && range > 0 && (a.x - b.x) ** 2 + (a.y - b.y) ** 2 + (a.z - b.z) ** 2 <= range ** 2;

const nameOf = (channel) => channel?.name ?? channel;
const may = ({ channels }, right: string, name: string) =>
  channels.some((each) => nameOf(each) === name && each[right] !== false);

/** Who hears whom, with no index and no memory. */
export function routesTo(talker, listener, wished: string[], proximity: boolean) {
  if (talker === listener || talker.room !== listener.room || talker.muted || talker.serverMute || talker.spectator)
    return [];
  if (listener.deafened || listener.blocked.includes(talker.id)) return [];
  if (talker.clientBlocks?.includes(listener.id) || listener.clientBlocks?.includes(talker.id)) return [];
  const layers = [listener.layer ?? "default", ...(listener.hearsLayers ?? [])];
  if (!listener.spectator && !layers.includes(talker.layer ?? "default")) return [];
  const shared = wished
    .map(nameOf)
    .filter((name) => may(talker, "speak", name) && may(listener, "listen", name))
    .sort();
  const near = proximity ? talker.loudspeakers.filter((l) => within(l.position, listener.position, l.range)) : [];
  const routes = {
    channels: shared.length > 0 || listener.spectator ? shared : undefined,
    position: proximity && within(talker.position, listener.position, talker.range) ? talker.position : undefined,
    loudspeakers: near.length > 0 ? near.map((each) => each.id).sort() : undefined,
  };
  return Object.values(routes).some(Boolean) ? [{ from: talker.id, ...routes }] : [];
}
