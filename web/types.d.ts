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
  summary: { cpus: number | null; memory: number | null; state: string | null; parts: Record<string, string> };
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
}

interface Period {
  start: string;
  end: string;
}
interface Allocation extends Period {
  node: string;
  site: string | null;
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
interface Offers {
  start: string;
  offers: Offer[];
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
  dates?: (Period & { id: string; state: string })[];
  claim_by: string | null;
  allocations: Allocation[];
  history: { at: string; change: string; by: string | null; note: string | null }[];
}
interface Slot extends Period {
  kind: string;
  label: string;
  holds: string;
}
interface Schedule extends Period {
  nodes: { node: string; site: string | null; slots: Slot[] }[];
}

interface Entry {
  name: string;
  iri: string;
  about: string | null;
}
interface ClassEntry extends Entry {
  parents: string[];
  members: number;
}
interface Vocabulary {
  classes: ClassEntry[];
  properties: (Entry & { part: boolean; ranges: string[] })[];
}
interface Loaded {
  sources: { name: string; added: number; removed: number; rules: number }[];
  warnings: Failure[];
  verdict?: { passed: boolean; mistakes: number };
}

interface Argument {
  class: string;
  from?: { step: number | null; position: number };
}
interface Workflow {
  steps: { name: string; layer: number; choices: string[]; inputs: Argument[]; outputs: Argument[] }[];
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
}
