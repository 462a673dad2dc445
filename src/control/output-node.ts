/** Where a mixer in Node can play, besides `"default"` and `"silent"`. */
export type NodeOutput = never;
