// Requests to the server. A failure is an Error whose message can be shown as it is.

export class Unreachable extends Error {}

/** A template tag that keeps each value within its own part of a URL. */
export const url = (parts, ...values) =>
  String.raw({ raw: parts }, ...values.map(encodeURIComponent));

async function request(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Unreachable("zbook does not answer. Check that “zbook serve” is still running.");
  });
  if (response.ok) return response;
  const answer = await response.json().catch(() => null);
  throw new Error(answer?.error?.message ?? `The server answered ${response.status}.`);
}

export const get = async (path) => (await request(path)).json();

export const post = (path, fields = {}) =>
  request(path, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(fields),
  });

export const upload = async (path, file) =>
  (await request(path, { method: "POST", body: file })).json();

export const remove = (path) => request(path, { method: "DELETE" });
