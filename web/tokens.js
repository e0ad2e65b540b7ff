// Lists, makes and revokes tokens.

import { allOf } from "./api.js";
import { change, confirmed } from "./change.js";
import { button, field, fields, live, select, showSecret } from "./controls.js";
import { badge, code, facts, faint, h, row, section, table } from "./dom.js";
import { moment } from "./format.js";
import { toast, warning } from "./messages.js";

const ROLES = ["user", "provider", "admin", "agent", "peer"];

/** @param {Token} token */
const works = ({ revoked, expires }) => !revoked && (!expires || Date.parse(expires) > Date.now());

/** @param {Identity} me */
export const lockOutWarning = (me) =>
  !me.token && warning("From then on this site asks everyone for a token, you too. Make one for an admin first.");

/** @param {Token} token */
function revoke({ id, name, kind }) {
  const others = kind === "issued" || kind === "personal" ? ", and so do the tokens that were made with it" : "";
  const shows = `This token of ${name} stops working at once${others}.`;
  confirmed(`Revoke ${id}?`, { shows, verb: "Revoke", isDestructive: true, route: `DELETE /v1/tokens/${id}` }, () =>
    toast(`Revoked ${id}.`),
  );
}

/** @type {(me: Identity, isForAnyone: boolean) => void} */
function create(me, isForAnyone) {
  const name = h("input", { value: isForAnyone ? "" : me.name, required: true });
  const role = select(
    ROLES.map((it) => [it]),
    isForAnyone ? "user" : me.role,
  );
  const label = h("input", { placeholder: "laptop", maxlength: 100 });
  const duration = h("input", { placeholder: "as long as allowed" });
  /** @returns {Plan} */
  function plan() {
    if (!name.value.trim()) return { shows: "Name the user, the agent’s node or the peer." };
    const request = { name: name.value.trim(), role: role.value, label: label.value, duration: duration.value };
    const shows = [
      facts([
        ["Holder", request.name],
        ["Role", request.role],
      ]),
      lockOutWarning(me),
    ];
    return { shows, verb: "Make it", route: "POST /v1/tokens", request };
  }
  const command = code(`gridmatch login ${location.origin}${location.pathname.replace(/\/$/, "")}`);
  const done = (/** @type {Token} */ made) =>
    showSecret("The new token", ["Paste it on the sign-in page, or when ", command, " asks."], made.token ?? "");
  const controls = fields(
    isForAnyone && [field("Holder", name), field("Role", role)],
    field("What it is for", label),
    field("Lasts for", duration),
  );
  change({ title: "Make a token", controls, plan, isTimeless: true, done });
}

/** @type {(left: AbortSignal, me: Identity, isForAnyone: boolean) => HTMLElement} */
export function tokenCard(left, me, isForAnyone) {
  /** @param {Token} it */
  const cells = (it) => [
    code(it.id),
    isForAnyone && it.name,
    badge("plain", it.kind),
    it.id === me.token?.id ? "this browser" : it.label,
    it.role,
    it.expires ? moment(it.expires) : "never",
    it.id !== me.token?.id && button("Revoke", "small", () => revoke(it), `Revoke ${it.id}`),
  ];
  const list = live(left, async (signal) => {
    /** @type {Token[]} */
    const tokens = await allOf("GET /v1/tokens", "tokens", {}, signal);
    const rows = tokens.filter((it) => works(it) && (isForAnyone || it.name === me.name)).map(cells);
    return rows.length > 0
      ? table(["Token", "Holder", "Kind", "For", "Role", "Expires", "Actions"], rows)
      : faint("None.");
  });
  return section("Tokens", list.element, row(button("Make a token", "", () => create(me, isForAnyone))));
}
