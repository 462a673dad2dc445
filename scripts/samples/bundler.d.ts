/** Vite's way to ask for the URL of a module's bundle. */
declare module "*?worker&url" {
  const url: string;
  export default url;
}
