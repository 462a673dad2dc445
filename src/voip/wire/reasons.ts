/** Why a connection ended or was refused. On the wire, each is its index. */
export const END_REASONS = [
  "left", // The client said goodbye.
  "lost", // Nothing was heard, or the transport closed.
  "moved", // The same client connected again, here or to another relay.
  "shutdown", // The relay is closing.
  "overflow", // Control messages piled up, or one was too long or not JSON.
  "full", // The relay has no room.
  "invalid", // The relay cannot read the ticket: it is forged, or made with another secret.
  "version", // The two ends speak different versions of the protocol.
  "expired", // The ticket or the reconnect secret is too old.
  "used", // The ticket has admitted another client.
  "replaced", // A newer ticket of the same player was used.
  "revoked", // The game kicked or removed the player.
] as const;

export type EndReason = (typeof END_REASONS)[number];

/** After these, no relay will take the client back without a new ticket. */
export function isFinal(reason: EndReason): boolean {
  return reason === "expired" || reason === "used" || reason === "replaced" || reason === "revoked";
}
