// An OpenID provider on loopback. The arguments are a folder and the clients' redirect URI. It prints its issuer.
//
// It reads these files from the folder at each request: `accounts.json` has each account's claims by its `sub`, and
// `swap` has an ID token to give out in place of the right one. While `slow` exists, ID tokens expire on the way.

import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import Provider from "oidc-provider";

const [folder, redirect] = process.argv.slice(2);
const has = (name) => existsSync(join(folder, name));
const read = (name) => readFileSync(join(folder, name), "utf8");

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;

const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });
const provider = new Provider(issuer, {
  clients: ["gridmatch", "other"].map((id) => ({ client_id: id, client_secret: "s3cret", redirect_uris: [redirect] })),
  jwks: { keys: [key] },
  cookies: { keys: ["only for tests"] },
  pkce: { required: () => true },
  features: { devInteractions: { enabled: false } },
  claims: { profile: ["preferred_username", "groups"], email: ["email", "email_verified"] },
  ttl: { IdToken: () => (has("slow") ? 1 : 600), AccessToken: 600, Grant: 600, Interaction: 600, Session: 600 },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...JSON.parse(read("accounts.json"))[sub] }) }),
});

provider.use(async (context, next) => {
  await next();
  if (!context.body?.id_token) return;
  if (has("swap")) context.body.id_token = read("swap");
  if (has("slow")) await setTimeout(2500);
});

/** The sign-in page. It takes any account's `sub`, and anything else as a refusal. */
async function interact(request, response) {
  const sub = new URL(request.url, issuer).searchParams.get("sub");
  if (sub === null) {
    response.setHeader("content-type", "text/html");
    return response.end("<form><label>Account <input name=sub></label></form>");
  }
  if (!(sub in JSON.parse(read("accounts.json")))) {
    return provider.interactionFinished(request, response, { error: "access_denied", error_description: "<b>No</b>" });
  }
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId: sub, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  const result = { login: { accountId: sub }, consent: { grantId: await grant.save() } };
  return provider.interactionFinished(request, response, result);
}

const serve = provider.callback();
server.on("request", (request, response) =>
  (request.url.startsWith("/interaction/") ? interact : serve)(request, response),
);
console.log(issuer);
