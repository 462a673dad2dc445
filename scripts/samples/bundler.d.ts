/** Vite's way to ask for the URL of a module's bundle. */
declare module "*?worker&url" {
  const url: string;
  export default url;
}

/** TypeScript reads a bank as JSON, and the samples have no such files beside them. */
declare module "*.bank.json" {
  const bank: { version: number };
  export default bank;
}
