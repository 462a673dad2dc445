/** The unit vectors right, up and forward of something that faces −Z with +Y up. */
export const REST_AXES = [1, 0, 0, 0, 1, 0, 0, 0, -1];

/**
 * Turns `offset[0..2]`, from a point to the centre of a box, into the offset to the box's nearest point, and puts that
 * length in `offset[3]`. The box's axes begin at `axes[at]`, and `half` holds half its size along each.
 */
export function towardBox(offset: Float64Array, axes: Float64Array, at: number, half: Float64Array): void {
  for (let axis = 0, i = at; axis < 3; axis++, i += 3) {
    if (half[axis] === 0) continue;
    const along = offset[0] * axes[i] + offset[1] * axes[i + 1] + offset[2] * axes[i + 2];
    const within = Math.max(-half[axis], Math.min(half[axis], along));
    for (let part = 0; part < 3; part++) offset[part] -= within * axes[i + part];
  }
  offset[3] = Math.sqrt(offset[0] * offset[0] + offset[1] * offset[1] + offset[2] * offset[2]);
}
