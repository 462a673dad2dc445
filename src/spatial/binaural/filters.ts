/** What `load` hands to the render thread. */
export interface BinauralFilters {
  /** From each channel of the field to the left ear, at the mixer's rate. All have the same length. */
  readonly leftEar: readonly Float32Array[];
  /** The share of pink noise's power that orders 0 to 3 each bring to the ears, over all directions. */
  readonly orderShares: Float64Array;
}
