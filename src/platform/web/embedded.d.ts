// The build writes these: a thread's bundle as a string.
declare module "*.text.js" {
  const text: string;
  export default text;
}
