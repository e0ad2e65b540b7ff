// Signing in: with a token, with an invitation, or through the site's OpenID provider.

import { call, Refusal, setToken } from "./api.js";
import { button, field, form } from "./controls.js";
import { faint, fill, h, heading, row } from "./dom.js";
import { failure } from "./messages.js";

/** The key under which a tab keeps the sign-in that it has begun, while it is away at the provider. */
const BEGUN = "gridmatch-sign-in";
const INVITATION_PREFIX = "gmi_";

/** @param {string} message */
const refused = (message) => new Refusal({ code: "unauthorized", message });

async function goToProvider() {
  /** @type {{ url: string, state: string, verifier: string }} */
  const { url, state, verifier } = await call("POST /auth/start");
  sessionStorage.setItem(BEGUN, JSON.stringify({ state, verifier, page: location.hash }));
  location.assign(url);
}

/** If the provider has just sent the browser back, exchanges its code for a token. Throws if that is refused. */
export async function finishSignIn() {
  const answer = new URLSearchParams(location.search);
  if (!answer.has("state")) return;
  /** @type {{ state: string, verifier: string, page: string } | null} */
  const begun = JSON.parse(sessionStorage.getItem(BEGUN) ?? "null");
  sessionStorage.removeItem(BEGUN);
  history.replaceState(null, "", location.pathname + (begun?.page ?? ""));
  if (!begun || begun.state !== answer.get("state")) throw refused("This sign-in was not begun in this tab.");
  if (answer.has("error"))
    throw refused(`The provider says: ${answer.get("error_description") ?? answer.get("error")}`);
  /** @type {Token} */
  const session = await call("POST /auth/finish", { code: answer.get("code"), verifier: begun.verifier });
  setToken(session.token ?? null);
}

/** @param {string} secret A token, or an invitation's code. */
async function useSecret(secret) {
  if (!secret.startsWith(INVITATION_PREFIX)) return setToken(secret);
  /** @type {Token} */
  const issued = await call("POST /auth/invitation", { code: secret });
  setToken(issued.token ?? null);
}

/**
 * Forgets the token. A session's is revoked too, because it was made for this browser alone.
 * @param {Identity} me
 */
export async function signOut(me) {
  if (me.token?.kind === "session") await call(`DELETE /v1/tokens/${me.token.id}`);
  setToken(null);
}

/**
 * @param {unknown} problem Why the last try failed, if there was one.
 * @param {() => unknown} onSignedIn
 */
export async function signInPage(problem, onSignedIn) {
  /** @type {{ provider: boolean }} */
  const { provider } = await call("GET /auth/methods");
  const input = h("input", { type: "password", required: true, autofocus: !provider, autocomplete: "off" });
  const problems = h("div", { class: "stack" }, problem ? failure(problem) : null);
  const submit = () => useSecret(input.value.trim()).then(onSignedIn, (error) => fill(problems, failure(error)));
  const content = [
    heading("Sign in", provider ? "Use your organisation’s account, or a token." : "This site asks for a token."),
    provider && row(button("Sign in with your organisation", "primary", goToProvider)),
    field("Token or invitation", input),
    problems,
    row(h("button", { class: provider ? "" : "primary" }, "Sign in")),
    faint("An admin can give you one. It is kept in this browser until you sign out."),
  ];
  return form("card narrow", submit, content);
}
