// For an admin: who may use the site, their credits, and all tokens.

import { allOf, call } from "../api.js";
import { change, confirmed } from "../change.js";
import { button, check, checkbox, field, fields, lastingDialog, live } from "../controls.js";
import { badge, card, code, facts, faint, h, heading, row, section, table } from "../dom.js";
import { counted, credits, moment } from "../format.js";
import { toast, warning } from "../messages.js";
import { lockOutWarning, tokenCard } from "../tokens.js";

/** @param {Identity} me */
function invite(me) {
  const list = h("textarea", { rows: 6, spellcheck: "false", placeholder: "login, mail, role" });
  const again = checkbox();
  /** @param {Invitation} it */
  const cells = (it) => [
    it.name,
    it.role,
    it.is_mailed ? `Mailed to ${it.email}` : "Not mailed",
    it.code && code(it.code),
  ];
  const tableOf = (/** @type {Invitation[]} */ all) => table(["Name", "Role", "Mail", "Code"], all.map(cells));
  /** @type {(signal: AbortSignal) => Promise<Plan>} */
  async function plan(signal) {
    if (!list.value.trim()) return { shows: "Paste a table with a column of logins, of mail addresses, or of both." };
    const request = { file: { path: "the list", text: list.value }, again: again.checked };
    /** @type {{ invitations: Invitation[], warnings: Failure[] }} */
    const { invitations, warnings } = await call("POST /v1/invitations", { ...request, dry_run: true }, signal);
    if (invitations.length === 0) return { shows: [warnings.map(warning), "Nobody is left to invite."] };
    const verb = `Invite ${counted(invitations.length, "person", "people")}`;
    return {
      shows: [lockOutWarning(me), warnings.map(warning), tableOf(invitations)],
      verb,
      route: "POST /v1/invitations",
      request,
    };
  }
  const done = (/** @type {{ invitations: Invitation[] }} */ { invitations }) =>
    lastingDialog("Invitations", [
      h("p", {}, "The codes are shown only now. Each is entered once, on the sign-in page."),
      tableOf(invitations),
    ]);
  const controls = [field("People", list), check("Also those who have a token or an invitation", again)];
  change({ title: "Invite people", controls, plan, isTimeless: true, done });
}

/**
 * A warning about an account that has had no credits, unless it is that of a known person.
 * @type {(account: string, signal: AbortSignal) => Promise<Child>}
 */
async function doubtAbout(account, signal) {
  /** @type {[Person[], Account[]]} */
  const [people, accounts] = await Promise.all([
    allOf("GET /v1/people", "people", {}, signal),
    allOf("GET /v1/accounts", "accounts", {}, signal),
  ]);
  if (people.some(({ name }) => name === account)) return null;
  if (accounts.some(({ name }) => name === `project/${account}`))
    return warning(`Did you mean \`project/${account}\`?`);
  const cause = account.startsWith("project/") ? "has had no credits before" : "is nobody who has a token";
  return warning(`\`${account}\` ${cause}. Check its spelling.`);
}

/** @param {string} [name] */
function grant(name) {
  const account = h("input", { value: name, placeholder: "a user, or project/NAME" });
  const amount = h("input", { type: "number", step: 1 });
  /** @type {(signal: AbortSignal) => Promise<Plan>} */
  async function plan(signal) {
    const request = { account: account.value.trim(), add: amount.valueAsNumber };
    if (!request.account || !request.add)
      return { shows: "Name an account, and the credits to add. A negative number takes some away." };
    /** @type {{ accounts: Account[] }} */
    const { accounts } = await call("GET /v1/accounts", { account: request.account }, signal);
    const [{ balance, postings }] = accounts;
    const shows = [
      facts([
        ["Balance now", credits(balance)],
        ["Balance after", h("strong", {}, credits(balance + request.add))],
      ]),
      postings.length === 0 && (await doubtAbout(request.account, signal)),
    ];
    return {
      shows,
      verb: request.add > 0 ? "Add credits" : "Take credits",
      isDestructive: request.add < 0,
      route: "POST /v1/grants",
      request,
    };
  }
  const controls = fields(field("Account", account, "grow"), field("Credits", amount));
  change({ title: "Grant credits", controls, plan, done: () => toast(`Changed the balance of ${account.value}.`) });
}

/** @param {Person} person */
function linkAccount({ name, subject, email }) {
  const own = h("input", { value: name });
  /** @returns {Plan} */
  const plan = () => ({
    shows: `The account ${email ?? subject} at the provider will sign in as ${own.value}, and has that name’s bookings and credits.`,
    verb: "Link",
    route: own.value.trim() && `POST /v1/people/${encodeURIComponent(own.value.trim())}/link`,
    request: { subject },
  });
  change({
    title: "Link this account?",
    controls: field("Name here", own),
    plan,
    isTimeless: true,
    done: () => toast("Linked."),
  });
}

/** @type {(person: Person, me: Identity) => Child} */
function actionFor(person, me) {
  const { name, state } = person;
  if (state === "waits for a link") return button("Link", "small", () => linkAccount(person), `Link ${person.subject}`);
  const verb = state === "blocked" ? "Unblock" : "Block";
  const shows =
    state === "blocked"
      ? `${name} can sign in again. Their old tokens stay revoked.`
      : `${name} cannot sign in, and all their tokens are revoked. Their bookings stay.`;
  const plan = {
    shows,
    verb,
    isDestructive: verb === "Block",
    route: `POST /v1/people/${encodeURIComponent(name)}/${verb.toLowerCase()}`,
  };
  return (
    name !== me.name &&
    button(
      verb,
      "small",
      () => confirmed(`${verb} ${name}?`, plan, () => toast(`${verb}ed ${name}.`)),
      `${verb} ${name}`,
    )
  );
}

/** @type {Page} */
export function people(_query, left, me) {
  const list = live(left, async (signal) => {
    /** @type {Person[]} */
    const all = await allOf("GET /v1/people", "people", {}, signal);
    /** @param {Person} it */
    const cells = (it) => [
      it.name,
      badge({ active: "up", blocked: "none" }[it.state] ?? "warning", it.state),
      it.role,
      it.email,
      it.signed_in && moment(it.signed_in),
      actionFor(it, me),
    ];
    return all.length > 0
      ? table(["Name", "State", "Role", "Mail", "Signed in", "Actions"], all.map(cells))
      : faint("Nobody has a token, so the site asks for none.");
  });
  const accounts = live(left, async (signal) => {
    /** @type {Account[]} */
    const all = await allOf("GET /v1/accounts", "accounts", {}, signal);
    const cells = (/** @type {Account} */ { name, balance }) => [
      name,
      credits(balance),
      button("Grant", "small", () => grant(name), `Grant credits to ${name}`),
    ];
    return all.length > 0 && table(["Account", "Balance", "Actions"], all.map(cells));
  });
  return [
    heading(
      "People",
      "Who may use the site.",
      button("Invite people", "primary", () => invite(me)),
    ),
    card(list.element),
    section("Credits", accounts.element, row(button("Grant credits", "", () => grant()))),
    tokenCard(left, me, true),
  ];
}
