//! Reads the nodes of a slurm.conf. Its keys ignore case. A line such as `NodeName=DEFAULT` sets default values for the
//! later lines of its kind.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::{Node, list, present, truncation};
use crate::base::diagnostic::{Code, Error, Result};
use crate::knowledge::import::{File, hostlist};

/// Matches a key and its value, which may be in quotes, or else a word that belongs to no key.
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(\w+)\s*=\s*(?:"([^"]*)"|(\S*))|\S+"#).expect("a valid pattern"));
/// Matches a line up to its comment. A `#` in quotes, or after a backslash, starts none.
static CONTENT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r##"^(?:"[^"]*"|\\#|[^#])*"##).expect("a valid pattern"));

/// The keys that Slurm defines for a node, in lower case.
const NODE_KEYS: &str = "nodename nodehostname nodeaddr bcastaddr boards corespeccount corespersocket cpubind cpus \
    cpuspeclist feature gres memspeclimit parameters port realmemory reason restrictedcorespergpu sockets \
    socketsperboard state suspendtime threadspercore tmpdisk topology tresweights weight";

#[derive(Clone)]
struct Value<'a> {
    text: String,
    /// Where the value starts in the file. It may go on in a continuation line.
    place: &'a str,
}

/// The values of one line and its continuation lines, by key in lower case. A word that belongs to no key is a key with
/// an empty value.
type Fields<'a> = HashMap<String, Value<'a>>;

pub fn read(file: File<'_>, warnings: &mut Vec<Error>) -> Result<Vec<Node>> {
    truncation::check_conf(file, file.text.lines().map(content))?;
    let lines = logical_lines(file, warnings);
    let cluster = lines.iter().find_map(|fields| text(fields, "clustername")).map(str::to_owned);
    let hosts = |list: &Value<'_>| hostlist::expand(&list.text).map_err(|error| file.locate(error, list.place));
    let mut nodes = Vec::new();
    for (names, fields) in with_defaults(&lines, "nodename") {
        let template = Node { cluster: cluster.clone(), ..node(file, &fields)? };
        nodes.extend(hosts(names)?.into_iter().map(|name| Node { name, ..template.clone() }));
    }
    let places: HashMap<_, _> = nodes.iter().enumerate().map(|(at, node)| (node.name.clone(), at)).collect();
    // The members of each node set, as indexes into `nodes`.
    let mut sets = HashMap::from([("ALL".to_owned(), (0..nodes.len()).collect::<Vec<_>>())]);
    for (at, node) in nodes.iter().enumerate() {
        for feature in &node.features {
            sets.entry(format!("feature{{{feature}}}")).or_default().push(at);
        }
    }
    let members = |list: Option<&Value<'_>>, sets: &HashMap<String, Vec<usize>>| -> Result<Vec<usize>> {
        let names = list.map(hosts).transpose()?.unwrap_or_default();
        Ok(names
            .iter()
            .flat_map(|name| sets.get(name).cloned().unwrap_or_default().into_iter().chain(places.get(name).copied()))
            .collect())
    };
    for (name, fields) in with_defaults(&lines, "nodeset") {
        let featured = (0..nodes.len())
            .filter(|at| nodes[*at].features.iter().any(|it| Some(it.as_str()) == text(&fields, "feature")));
        sets.insert(name.text.clone(), featured.chain(members(fields.get("nodes"), &sets)?).collect());
    }
    for (name, fields) in with_defaults(&lines, "partitionname") {
        for at in members(fields.get("nodes"), &sets)? {
            nodes[at].partitions.push(name.text.clone());
        }
    }
    for (names, fields) in with_defaults(&lines, "downnodes") {
        for at in members(Some(names), &sets)? {
            nodes[at].states = list(text(&fields, "state").or(Some("DOWN")));
            nodes[at].reason = text(&fields, "reason").map(str::to_owned);
        }
    }
    Ok(nodes)
}

/// A line without its comment and the space around it.
fn content(line: &str) -> &str {
    CONTENT.find(line).map_or(line, |found| found.as_str()).trim()
}

fn text<'a>(fields: &'a Fields<'_>, key: &str) -> Option<&'a str> {
    present(&fields.get(key)?.text)
}

/// Parses each line into its fields. Comments are dropped, and a line that ends in a backslash is joined to the next.
fn logical_lines<'a>(file: File<'a>, warnings: &mut Vec<Error>) -> Vec<Fields<'a>> {
    let mut lines = Vec::<Fields<'a>>::new();
    let mut is_continued = false;
    let mut last_key = String::new();
    for line in file.text.lines().map(content) {
        if line.to_lowercase().starts_with("include ") {
            let warning = file.error(Code::Unsupported, "the included file is not read", line);
            warnings.push(warning.with_help("if it describes nodes, import it too, or import `scontrol show nodes`"));
        }
        if !is_continued {
            lines.push(Fields::new());
        }
        let Some(fields) = lines.last_mut() else { continue };
        for (at, token) in TOKEN.captures_iter(line.trim_end_matches('\\')).enumerate() {
            if let Some(value) = token.get(2).or(token.get(3)) {
                last_key = canonical(&token[1]);
                fields.insert(last_key.clone(), Value { text: value.as_str().to_owned(), place: value.as_str() });
            } else if let Some(value) = fields.get_mut(&last_key).filter(|_| is_continued && at == 0) {
                value.text.push_str(&token[0]);
            } else {
                fields.insert(token[0].to_owned(), Value { text: String::new(), place: line });
            }
        }
        is_continued = line.ends_with('\\');
    }
    lines
}

/// Writes a key in lower case. Keys with two spellings get one, so that a value in either spelling replaces a default in
/// the other.
fn canonical(key: &str) -> String {
    match key.to_lowercase().as_str() {
        "features" => "feature".to_owned(),
        "procs" => "cpus".to_owned(),
        other => other.to_owned(),
    }
}

/// Finds the lines that have `key`. Returns, for each, the value of `key` and the line's fields, merged with the
/// defaults that are in force there.
fn with_defaults<'a>(lines: &'a [Fields<'a>], key: &str) -> Vec<(&'a Value<'a>, Fields<'a>)> {
    let mut defaults = Fields::new();
    let mut found = Vec::new();
    for (name, fields) in lines.iter().filter_map(|fields| Some((fields.get(key)?, fields))) {
        if name.text.eq_ignore_ascii_case("DEFAULT") {
            defaults.extend(fields.clone());
        } else {
            found.push((name, defaults.clone().into_iter().chain(fields.clone()).collect()));
        }
    }
    found
}

fn node(file: File<'_>, fields: &Fields<'_>) -> Result<Node> {
    let value = |key: &str| text(fields, key);
    let number = |key: &str| {
        let Some(written) = value(key) else { return Ok(None) };
        let wrong = || file.error(Code::BadValue, format!("`{written}` is not a number"), fields[key].place);
        // Slurm lets these numbers end in K, for 1024, and in no other suffix.
        let (digits, factor) = written.strip_suffix(['k', 'K']).map_or((written, 1.0), |digits| (digits, 1024.0));
        let number = digits.parse::<f64>().ok().filter(|number| number.is_finite() && *number >= 0.0);
        number.map(|number| Some(number * factor)).ok_or_else(wrong)
    };
    let is_defined = |key: &str| NODE_KEYS.split_whitespace().any(|defined| defined == key);
    let cpus = number("cpus")?;
    let cores = number("corespersocket")?;
    let threads = number("threadspercore")?;
    let boards = number("boards")?.unwrap_or(1.0);
    let on_boards = number("sockets")?.or(number("socketsperboard")?).map(|each| each * boards);
    let implied = cpus.zip(cores).map(|(cpus, cores)| (cpus / cores / threads.unwrap_or(1.0)).ceil());
    let sockets = on_boards.or(implied);
    // If the line has no count of CPUs, a missing count of sockets or cores is 1.
    let or_one = |count: Option<f64>| count.or(cpus.is_none().then_some(1.0));
    Ok(Node {
        cpus,
        sockets: or_one(sockets),
        cores_per_socket: or_one(cores),
        threads_per_core: threads,
        reserved_cores: number("corespeccount")?,
        reserved_cpus: value("cpuspeclist").map(str::to_owned),
        cores_kept_per_gpu: number("restrictedcorespergpu")?,
        reserved_memory: number("memspeclimit")?,
        memory: number("realmemory")?,
        disk: number("tmpdisk")?,
        gres: value("gres").map(str::to_owned),
        features: list(value("feature")),
        states: list(value("state")),
        reason: value("reason").map(str::to_owned),
        unread: fields.keys().filter(|key| !is_defined(key)).cloned().collect(),
        ..Node::default()
    })
}
