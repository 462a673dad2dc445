/** How a mixer in a browser can play, besides `"default"` and `"silent"`. */
export type WebOutput = never;

/** What `mixer.output` has in a browser. */
export interface WebOutputInfo {
  /** The node that the mix comes out of. */
  readonly node?: AudioNode;
}
