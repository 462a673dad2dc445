import { createServer } from "node:http";

/**
 * Serves `files` (name to bytes) on loopback, with range requests unless told otherwise. `gate` is awaited before each
 * answer, and an answer is broken off if it returns false.
 */
export async function serveFiles(files, { ranges = true, gate = async (_request) => true } = {}) {
  let bytesSent = 0;
  const server = createServer(async (request, response) => {
    if (!(await gate(request))) return response.destroy();
    let name = "";
    try {
      name = decodeURIComponent(request.url.slice(1).split("?")[0]);
    } catch {
      return response.writeHead(400).end();
    }
    const bytes = files[name];
    if (!bytes) return response.writeHead(404).end("<html>Not found</html>");
    const range = ranges && request.headers.range?.match(/bytes=(\d+)-(\d+)/);
    const part = range ? bytes.subarray(Number(range[1]), Number(range[2]) + 1) : bytes;
    const span = range && {
      "content-range": `bytes ${range[1]}-${Number(range[1]) + part.length - 1}/${bytes.length}`,
    };
    bytesSent += part.length;
    return response.writeHead(range ? 206 : 200, { "content-length": part.length, ...span }).end(part);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  return {
    url: `http://127.0.0.1:${server.address().port}/`,
    bytesSent: () => bytesSent,
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}
