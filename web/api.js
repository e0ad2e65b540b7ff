// The server: requests, the token, and the stream of events.

const TOKEN = "gridmatch-token";

export class Refusal extends Error {
  /** @param {Failure} failure */
  constructor(failure) {
    super(failure.message);
    this.failure = failure;
  }
}

/** It tells of a `change` on the server, and of being `unauthorized`. */
export const news = new EventTarget();

export const token = () => localStorage.getItem(TOKEN);

/** @param {string | null} secret */
export const setToken = (secret) => (secret ? localStorage.setItem(TOKEN, secret) : localStorage.removeItem(TOKEN));

/** @type {(route: string, request?: object, signal?: AbortSignal) => Promise<Response>} */
async function send(route, request = {}, signal = undefined) {
  const [method, path] = route.split(" ");
  const fields = Object.entries(request).filter(([, value]) => value !== undefined && value !== "");
  const headers = new Headers({ "gridmatch-zone": Intl.DateTimeFormat().resolvedOptions().timeZone });
  if (token()) headers.set("authorization", `Bearer ${encodeURIComponent(token() ?? "")}`);
  const body = method === "POST" ? JSON.stringify(Object.fromEntries(fields)) : undefined;
  if (body) headers.set("content-type", "application/json");
  const query = body || fields.length === 0 ? "" : `?${new URLSearchParams(fields)}`;
  const response = await fetch(`.${path}${query}`, { method, headers, body, signal }).catch(() => {
    throw new Refusal({
      code: "io",
      message: "The server does not answer.",
      help: "Check your connection, and try again.",
    });
  });
  if (response.ok) return response;
  if (response.status === 401) news.dispatchEvent(new Event("unauthorized"));
  const reply = await response.json().catch(() => ({}));
  throw new Refusal(reply.error ?? { code: "io", message: `The server answered ${response.status}.` });
}

/**
 * @template T
 * @param {string} route A method and a path.
 * @param {object} [request] What is unset or empty is left out.
 * @param {AbortSignal} [signal]
 * @returns {Promise<T>}
 */
export const call = async (route, request, signal) => (await send(route, request, signal)).json();

/** @type {Promise<Vocabulary> | undefined} */
let words;

export function vocabulary() {
  words ??= /** @type {Promise<Vocabulary>} */ (call("GET /v1/vocabulary")).catch((error) => {
    words = undefined;
    throw error;
  });
  return words;
}

export function forgetVocabulary() {
  words = undefined;
}

/**
 * Turns the event stream into `change` events, at most one a second. EventSource cannot send a token.
 * @param {AbortSignal} signal
 */
export async function follow(signal) {
  const pause = () => new Promise((resolve) => setTimeout(resolve, 1000));
  for (let isFirst = true; !signal.aborted; isFirst = false) {
    try {
      const stream = (await send("GET /v1/events", {}, signal)).body?.pipeThrough(new TextDecoderStream()).getReader();
      for (
        let text = isFirst ? "" : "data:";
        text !== undefined;
        text = /** @type {string} */ ((await stream?.read())?.value)
      ) {
        if (!text.includes("data:")) continue;
        if (!text.includes('"topic":"booking"') || text.includes('"topic":"nodes"')) forgetVocabulary();
        news.dispatchEvent(new Event("change"));
        await pause();
      }
    } catch {
      // The page's own requests say what is wrong. This only tries again.
    }
    await pause();
  }
}
