/** Where a relay's control interface is. Apart from `dial`, whose types would make users install those of `ws`. */
export interface ControlAddress {
  /** `http:` or `https:`, with no slash at the end. */
  url: string;
  token: string;
  ca?: string;
}
