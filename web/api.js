// The server: requests, the token, and the stream of events.

const TOKEN = "gridmatch-token";
/** The code of a failure in which no answer came, so that nobody here knows what the server did. */
export const NO_ANSWER = "no-answer";
/** The version of a source that does not exist. */
export const NO_VERSION = "none";

export class Refusal extends Error {
  /** @param {Failure} failure */
  constructor(failure) {
    super(failure.message);
    this.failure = failure;
  }
}

/** @type {(error: unknown, code: string) => boolean} */
export const hasCode = (error, code) => error instanceof Refusal && error.failure.code === code;

/** It tells of a `change` on the server, of being `unauthorized`, and of another tab's new `identity`. */
export const news = new EventTarget();

/** The token of the user whom this tab shows. It changes only together with what is shown. */
let secret = localStorage.getItem(TOKEN);

export const token = () => secret;

/** @param {string | null} next */
export function setToken(next) {
  secret = next;
  if (next) localStorage.setItem(TOKEN, next);
  else localStorage.removeItem(TOKEN);
}

addEventListener("storage", () => {
  if (localStorage.getItem(TOKEN) === secret) return;
  secret = localStorage.getItem(TOKEN);
  news.dispatchEvent(new Event("identity"));
});

const noAnswer = () =>
  new Refusal({ code: NO_ANSWER, message: "The server does not answer.", help: "Check your connection." });

/**
 * @param {string} route A method and a path.
 * @param {object} request What is unset or empty is left out, and null stands for an empty text.
 * @param {{ signal?: AbortSignal, key?: string }} options
 */
async function send(route, request, { signal, key }) {
  const [method, path] = route.split(" ");
  const set = Object.entries(request).filter(([, value]) => value !== undefined && value !== "");
  const fields = set.map(([name, value]) => [name, value ?? ""]);
  const headers = new Headers({ "gridmatch-zone": Intl.DateTimeFormat().resolvedOptions().timeZone });
  if (secret) headers.set("authorization", `Bearer ${encodeURIComponent(secret)}`);
  if (key) headers.set("idempotency-key", key);
  const body = method === "POST" ? JSON.stringify(Object.fromEntries(fields)) : undefined;
  if (body) headers.set("content-type", "application/json");
  const query = body || fields.length === 0 ? "" : `?${new URLSearchParams(fields)}`;
  const response = await fetch(`.${path}${query}`, { method, headers, body, signal }).catch(() => null);
  if (response?.ok) return response;
  if (response?.status === 401) news.dispatchEvent(new Event("unauthorized"));
  // A failure that is not the server's own comes from a proxy, which may have passed the request on.
  const reply = await response?.json().catch(() => null);
  throw reply?.error ? new Refusal(reply.error) : noAnswer();
}

/**
 * Asks the server something. Changes go through change.js, which gives them a retry key.
 * @template T
 * @param {string} route
 * @param {object} [request]
 * @param {AbortSignal} [signal]
 * @param {string} [key]
 * @returns {Promise<T>}
 */
export async function call(route, request = {}, signal = undefined, key = undefined) {
  const response = await send(route, request, { signal, key });
  return response.json().catch(() => Promise.reject(noAnswer()));
}

/** @type {(route: string, request?: object, signal?: AbortSignal) => Promise<string>} */
export const documentAt = async (route, request = {}, signal = undefined) =>
  (await send(route, request, { signal })).text();

/**
 * Gets all the pages of a list.
 * @template T
 * @param {string} route
 * @param {string} list The key under which a page has its items.
 * @param {object} request
 * @param {AbortSignal} [signal]
 * @returns {Promise<T[]>}
 */
export async function allOf(route, list, request, signal) {
  const items = [];
  /** @type {number | string | undefined} */
  let next;
  do {
    const place = typeof next === "string" ? { cursor: next } : { offset: next };
    /** @type {Record<string, T[]> & { next?: number | string }} */
    const page = await call(route, { ...request, ...place }, signal);
    items.push(...page[list]);
    next = page.next;
  } while (next);
  return items;
}

/** @type {Promise<Vocabulary> | undefined} */
let words;

export function vocabulary() {
  words ??= /** @type {Promise<Vocabulary>} */ (call("GET /v1/vocabulary")).catch((error) => {
    words = undefined;
    throw error;
  });
  return words;
}

/** @param {boolean} touchesSources Whether the change may have brought other classes or properties. */
export function announceChange(touchesSources) {
  if (touchesSources) words = undefined;
  news.dispatchEvent(new Event("change"));
}

/** @param {number} milliseconds */
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/**
 * Turns the event stream into `change` events, at most one a second. EventSource cannot send a token.
 * @param {AbortSignal} signal
 */
async function follow(signal) {
  for (let isFirst = true; !signal.aborted; isFirst = false) {
    try {
      const response = await send("GET /v1/events", {}, { signal });
      const stream = response.body?.pipeThrough(new TextDecoderStream()).getReader();
      if (!isFirst) announceChange(true);
      for (let part = await stream?.read(); part?.value; part = await stream?.read()) {
        if (!part.value.includes("data:")) continue;
        announceChange(/"topic":"(nodes|restore)"|missed/.test(part.value));
        await pause(1000);
      }
    } catch {
      // The page's own requests say what is wrong. This only tries again.
    }
    await pause(1000);
  }
}

/**
 * Follows the server's events while the tab can be seen. A browser has only six connections to a server, so a stream
 * for each hidden tab would leave none for requests.
 * @param {AbortSignal} signal
 */
export function followWhileVisible(signal) {
  let visible = new AbortController();
  function adjust() {
    visible.abort();
    visible = new AbortController();
    if (!document.hidden) follow(AbortSignal.any([signal, visible.signal]));
  }
  document.addEventListener("visibilitychange", adjust, { signal });
  document.addEventListener("visibilitychange", () => document.hidden || announceChange(true), { signal });
  adjust();
}
