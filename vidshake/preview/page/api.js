// Calls to the server. Addresses are relative, so each carries the token of the page's own.

const POLL_MS = 120;

export class ApiError extends Error {
  /** The status is 0 where the server did not answer. */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

async function call(name, options) {
  const response = await fetch(name, options).catch(() => {
    throw new ApiError("The preview has stopped. Run vidshake preview again.", 0);
  });
  if (!response.ok) throw new ApiError((await response.json()).error, response.status);
  return response;
}

export const getJson = async (name) => (await call(name)).json();

export const getBytes = async (name) => (await call(name)).arrayBuffer();

export async function post(name, sent = {}) {
  const headers = { "Content-Type": "application/json" };
  return (await call(name, { method: "POST", headers, body: JSON.stringify(sent) })).json();
}

/** Follows a background task to its end. Gives its last status, or null if it was cancelled. */
export async function watch(task, onProgress) {
  for (;;) {
    const status = await getJson(`tasks/${task}`);
    if (status.state === "failed") throw new Error(status.error);
    if (status.state !== "running") return status.state === "done" ? status : null;
    onProgress(status.share);
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}
