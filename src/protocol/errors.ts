/** Why an operation failed. The codes are stable; the messages are not. */
export type TuttiErrorCode =
  | "aborted"
  | "bad-bank"
  | "banned"
  | "closed"
  | "connection-failed"
  | "damaged-file"
  | "decoder-failed"
  | "device-failed"
  | "empty-file"
  | "file-changed"
  | "limit-exceeded"
  | "module-failed"
  | "not-found"
  | "permission-denied"
  | "read-failed"
  | "render-failed"
  | "ticket-refused"
  | "unsupported-format"
  | "voip-failed"
  | "write-failed";

/** A failure to load, decode or record, or to reach a device or a relay. */
export class TuttiError extends Error {
  override readonly name = "TuttiError";
  readonly code: TuttiErrorCode;

  /** A bundle for another thread, or a user's module, carries its own copy of this class. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    return value instanceof Error && value.name === "TuttiError";
  }

  constructor(code: TuttiErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** A `TuttiError` on its way to another thread, since cloning an error loses its class and code. */
export interface PackedError {
  code: TuttiErrorCode;
  message: string;
}

export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown);
}

export function packError(thrown: unknown, fallback: TuttiErrorCode): PackedError {
  return { code: thrown instanceof TuttiError ? thrown.code : fallback, message: messageOf(thrown) };
}

export function unpackError({ code, message }: PackedError): TuttiError {
  return new TuttiError(code, message);
}
