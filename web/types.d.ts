// The parts of the server's replies that the console reads. /openapi.json has them whole.

type Child = Node | string | number | false | null | undefined | Child[];
type Props = Record<string, string | number | boolean | undefined | ((event: never) => unknown)>;

/** A page fills `main`. It is given the query of its URL, and a signal for when it is left. */
type Page = (query: URLSearchParams, left: AbortSignal, me: Identity) => Child;

interface Identity {
  name: string;
  role: "user" | "provider" | "admin";
  token: Token | null;
}
interface Token {
  id: string;
  name: string;
  role: string;
  kind: string;
  label: string | null;
  expires: string | null;
  revoked: string | null;
  token?: string;
}
interface NoticeChoices {
  email: string | null;
  mail: string[];
  chat: string[];
  has_mail_server: boolean;
  has_webhook: boolean;
}
interface Failure {
  code: string;
  message: string;
  location?: { file: string; line: number; column: number; length: number; text: string };
  notes?: string[];
  help?: string;
  help_is_command?: boolean;
  alternatives?: Alternative[];
}
interface Alternative {
  label: string;
  set: Record<string, unknown>;
}
/** Changes a request as an alternative says. */
type Apply = (set: Record<string, unknown>) => void;

interface Sending {
  route: string;
  request?: object;
}
/** What a change would lead to, and how it is made. One with no route cannot be confirmed yet. */
interface Plan extends Partial<Sending> {
  shows: Child;
  verb?: string;
  isDestructive?: boolean;
  /** The credits that it would cost. A refund is negative. */
  charge?: number;
}

interface Verdict {
  clause: string;
  degree: string;
  remark?: string;
  reason?: string;
  evidence?: { depth: number; fact: string; sources: string[]; rule: string | null }[];
}
interface Match {
  name: string;
  site: string | null;
  iri: string;
  degree: string;
  clauses: Verdict[];
  broker?: string;
  summary: Summary;
}
interface Summary {
  cpus: number | null;
  memory: number | null;
  state: string | null;
  parts: Record<string, string>;
}
interface Hardware {
  models: { name: string; clause: string; cards: number; most_on_node: number }[];
  card_memory: number[];
  cpus: number[];
  memory: number[];
  sites: string[];
}
interface Matches {
  goal: string;
  subject: string;
  known: number;
  counts: Record<string, number>;
  matches: Match[];
  warnings: Failure[];
  diagnosis?: Diagnosis;
}
interface Diagnosis {
  impossible: string | null;
  clauses: { clause: string; matches: number }[];
  conflict: string[];
  suggestions: { change: string; goal: string; matches: number }[];
  spread?: { goal: string; total: string };
}

interface Period {
  start: string;
  end: string;
}
interface Allocation extends Period {
  node: string;
  site: string | null;
  broker?: string;
  cpus: number;
  memory: number;
  gpus: string[];
  models: string[];
  devices: number;
  exclusive: boolean;
  step: string | null;
}
interface Offer extends Period {
  id: string;
  cost: number;
  gives_up: string[];
  refusal: string | null;
  warnings?: string[];
  allocations: Allocation[];
}
interface PeerOutcome {
  broker: string;
  status: string;
}
type BookingRequest = Record<string, unknown>;
interface SeriesDate extends Period {
  id: string;
  state: string;
}
interface BookingEvent {
  at: string;
  booking: string;
  change: string;
  by: string | null;
  note: string | null;
}
interface Displaced {
  id: string;
  owner: string;
  change: string;
  refund: number;
  next_start: string | null;
  jobs: string[];
}
interface Booking extends Period {
  id: string;
  state: string;
  goal: string;
  owner: string;
  cost: number;
  problem: string | null;
  enforced: boolean;
  refusal: string | null;
  submit?: string[];
  jobs?: string[];
  note?: string;
  waiting?: boolean;
  shared?: boolean;
  open: boolean;
  project: string | null;
  guest?: string;
  access?: string[];
  warnings?: string[];
  run: string | null;
  dry_run?: boolean;
  dates?: SeriesDate[];
  displaced?: Displaced[];
  confirmation?: string;
  expires: string | null;
  claim_by: string | null;
  allocations: Allocation[];
  history: BookingEvent[];
}
interface Preview {
  booking: Booking;
  charge: number;
  is_estimate: boolean;
  account: string;
  balance: number;
  affected: { id: string; owner: string; change: string }[];
}
interface PartyAllowance {
  project: string | null;
  account: string;
  balance: number;
  ahead: number | null;
  limits: { limit: string; most: number; held: number }[];
}
interface Allowances {
  parties: PartyAllowance[];
  prepaid: boolean;
  claim_within: number | null;
  idle_limit: number | null;
  longest: number | null;
  notice: number;
  late_refund: number;
}
interface Account {
  name: string;
  balance: number;
  postings: { at: string; amount: number; booking: string | null; by: string }[];
}
interface NodeEnvironment {
  host: string;
  broker?: string;
  variables: Record<string, string>;
  unset: string[];
  path?: string[];
  launcher: string[];
}
interface Environment {
  nodes: NodeEnvironment[];
  warnings: string[];
}

interface TimelineSlot extends Period {
  kind: string;
  label: string;
  exclusive: boolean;
  cpus: number;
  gpus: string[];
  booking?: string | null;
  note?: string | null;
  problem?: string | null;
  used?: number | null;
  /** What a click does, for a slot that the console has added. */
  act?: () => unknown;
}
interface TimelineCard {
  name: string;
  model: string | null;
  memory: number | null;
  clause: string;
  state: string;
  reason: string | null;
  in_use: boolean | null;
  used_by: string[];
}
interface TimelineNode {
  name: string;
  site: string | null;
  state: string;
  reason: string | null;
  cpus: number | null;
  memory: number | null;
  cards: TimelineCard[];
  cleanup: number;
  card_count: number;
  slots: TimelineSlot[];
}
interface Timeline extends Period {
  now: string;
  known: number;
  total: number;
  nodes: TimelineNode[];
  next: number | null;
}

interface CardStatus {
  name: string;
  model: string | null;
  state: string;
  reason: string | null;
  utilization: number | null;
  used_memory: number | null;
  processes: { login?: string | null }[];
}
interface NodeStatus {
  name: string;
  site: string | null;
  state: string;
  reason: string | null;
  summary: Summary;
  age: number | null;
  values: Record<string, number | undefined>;
  unbooked_gpus: number | null;
  gpus: CardStatus[];
  disagreements: string[];
  faults: string[];
}
interface NodeFact {
  part: string | null;
  property: string;
  value: string;
  sources: string[];
  overridden: boolean;
}

interface Entry {
  name: string;
  iri: string;
  about: string | null;
}
interface ClassEntry extends Entry {
  label: string | null;
  comment: string | null;
  parents: string[];
  inferred_parents?: string[];
  equivalents?: string[];
  definition?: string;
  unsatisfiable?: boolean;
  members: number;
}
interface Vocabulary {
  classes: ClassEntry[];
  properties: (Entry & { part: boolean; ranges: string[] })[];
}
interface Source {
  name: string;
  kind: string;
  origin: string | null;
  version: string | null;
  owner: string | null;
  triples: number;
  rules: number;
}
interface SourceChange extends Source {
  earlier_version: string | null;
  added: number;
  removed: number;
  nodes_added: string[];
  nodes_changed: { node: string }[];
  nodes_removed: string[];
}
interface MembershipChange {
  class: string;
  gains: number;
  loses: number;
  gained: string[];
  lost: string[];
}
interface Consequences {
  classes: MembershipChange[];
  rules_added: string[];
  rules_changed: string[];
  rules_removed: string[];
  bookings: { id: string; owner: string; cause: string; moves_to: string | null }[];
}
interface InventoryReading {
  columns: { heading: string; meaning: string }[];
  models: { part: string; written: string; classes: string[]; count: number }[];
  nodes: [string, Summary][];
}
interface Loaded {
  sources: SourceChange[];
  nodes: number;
  gpus: number;
  activities: number;
  warnings: Failure[];
  consequences?: Consequences;
  reading?: InventoryReading;
  verdict?: { passed: boolean };
}

interface Argument {
  class: string;
  from?: { step: number | null; position: number };
}
interface Workflow {
  steps: {
    name: string;
    layer: number;
    choices: string[];
    command?: string | null;
    inputs: Argument[];
    outputs: Argument[];
  }[];
  layers: number;
  inputs: Argument[];
  outputs: Argument[];
  unused: string[];
  warnings?: string[];
  reliability: number | null;
  duration: number | null;
}
interface Workflows {
  left_out: { reason: string; count: number; examples: string[] }[];
  note?: string;
  warnings: Failure[];
  workflows: Workflow[];
  complete: boolean;
  suggested: boolean;
  reason?: string;
  missing: { class: string; needed_by: string }[];
}

interface QueryReply {
  media_type: string;
  body: string;
  prefixes: Record<string, string>;
  warnings: Failure[];
}

interface RunStep {
  name: string;
  state: string;
  booking: string | null;
  attempts: { nodes: string[]; began: string | null; ended: string | null; failure: string | null }[];
}
interface Run {
  id: string;
  state: string;
  reason: string | null;
  owner: string;
  submitted: string;
  ended: string | null;
  steps: RunStep[];
  outputs: { class: string; path: string }[];
  warnings?: string[];
}
interface Log {
  step: string;
  attempt: number;
  path: string;
  text: string | null;
}
interface Deployment {
  activity: string;
  node: string;
  state: string;
  version: string | null;
  expires: string | null;
  failure: string | null;
}

interface Person {
  name: string;
  role: string | null;
  state: string;
  email: string | null;
  subject: string | null;
  signed_in: string | null;
}
interface Invitation {
  name: string;
  role: string;
  email: string | null;
  is_mailed: boolean;
  code: string | null;
}
interface Maintenance extends Period {
  name: string;
  goal: string | null;
  nodes: number;
}
interface Peer {
  name: string;
  url: string | null;
  confidence: number;
  view: string | null;
  summary: { load: number; census: { all: { nodes: number } } } | null;
  balance?: number | null;
  strays?: string[];
  error?: Failure | null;
}
interface UsageRow {
  name: string;
  bookings: number;
  no_shows: number;
  cpu_hours: number;
  gpu_hours: number;
  measured_gpu_hours: number;
  used_gpu_hours: number | null;
  credits: number;
}
