//! Reads the nodes of a slurm.conf. Its keys ignore case. A line such as `NodeName=DEFAULT` sets default values for the
//! later lines of its kind.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::{Node, list, present};
use crate::base::diagnostic::{Code, Error, Result};
use crate::knowledge::import::{File, hostlist};

/// Matches a key and its value, which may be in quotes.
static PAIR: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(\w+)\s*=\s*(?:"([^"]*)"|([^\s\\]*))"#).expect("a valid pattern"));

/// The values of one line and its continuation lines, by key in lower case.
type Fields<'a> = HashMap<String, &'a str>;

pub fn read(file: File<'_>, warnings: &mut Vec<Error>) -> Result<Vec<Node>> {
    let lines = logical_lines(file, warnings);
    let cluster = lines.iter().find_map(|fields| fields.get("clustername")).map(|name| (*name).to_owned());
    let hosts = |list: &str| hostlist::expand(list).map_err(|error| file.locate(error, list));
    let mut nodes = Vec::new();
    for (names, fields) in with_defaults(&lines, "nodename") {
        let template = Node { cluster: cluster.clone(), ..node(file, &fields)? };
        nodes.extend(hosts(names)?.into_iter().map(|name| Node { name, ..template.clone() }));
    }
    let places: HashMap<_, _> = nodes.iter().enumerate().map(|(at, node)| (node.name.clone(), at)).collect();
    // The members of each node set, as indexes into `nodes`.
    let mut sets = HashMap::from([("ALL".to_owned(), (0..nodes.len()).collect::<Vec<_>>())]);
    let members = |list: Option<&&str>, sets: &HashMap<String, Vec<usize>>| -> Result<Vec<usize>> {
        let names = hosts(list.copied().unwrap_or(&file.text[..0]))?;
        Ok(names
            .iter()
            .flat_map(|name| sets.get(name).cloned().unwrap_or_default().into_iter().chain(places.get(name).copied()))
            .collect())
    };
    for (name, fields) in with_defaults(&lines, "nodeset") {
        let featured = (0..nodes.len())
            .filter(|at| nodes[*at].features.iter().any(|it| Some(&it.as_str()) == fields.get("feature")));
        sets.insert(name.to_owned(), featured.chain(members(fields.get("nodes"), &sets)?).collect());
    }
    for (name, fields) in with_defaults(&lines, "partitionname") {
        for at in members(fields.get("nodes"), &sets)? {
            nodes[at].partitions.push(name.to_owned());
        }
    }
    for (names, fields) in with_defaults(&lines, "downnodes") {
        for at in members(Some(&names), &sets)? {
            nodes[at].states = list(fields.get("state").copied().or(Some("DOWN")));
        }
    }
    Ok(nodes)
}

/// Parses each line into its fields. Comments are dropped, and a line that ends in a backslash is joined to the next.
fn logical_lines<'a>(file: File<'a>, warnings: &mut Vec<Error>) -> Vec<Fields<'a>> {
    let mut lines = Vec::<Fields<'a>>::new();
    let mut is_continued = false;
    for line in file.text.lines().map(|line| line.split('#').next().unwrap_or_default().trim()) {
        if line.to_lowercase().starts_with("include ") {
            let warning = file.error(Code::Unsupported, "the included file is not read", line);
            warnings.push(warning.with_help("if it describes nodes, import it too, or import `scontrol show nodes`"));
        }
        if !is_continued {
            lines.push(Fields::new());
        }
        is_continued = line.ends_with('\\');
        let pairs = PAIR
            .captures_iter(line)
            .filter_map(|found| Some((found[1].to_lowercase(), found.get(2).or(found.get(3))?.as_str())));
        // Keys with two spellings are stored under one, so that a value in either spelling replaces a default in the
        // other.
        let canonical = |key: String| match key.as_str() {
            "features" => "feature".to_owned(),
            "procs" => "cpus".to_owned(),
            _ => key,
        };
        if let Some(fields) = lines.last_mut() {
            fields.extend(pairs.map(|(key, value)| (canonical(key), value)));
        }
    }
    lines
}

/// Finds the lines that have `key`. Returns, for each, the value of `key` and the line's fields, merged with the
/// defaults that are in force there.
fn with_defaults<'a>(lines: &[Fields<'a>], key: &str) -> Vec<(&'a str, Fields<'a>)> {
    let mut defaults = Fields::new();
    let mut found = Vec::new();
    for (name, fields) in lines.iter().filter_map(|fields| Some((*fields.get(key)?, fields))) {
        if name.eq_ignore_ascii_case("DEFAULT") {
            defaults.extend(fields.clone());
        } else {
            found.push((name, defaults.clone().into_iter().chain(fields.clone()).collect()));
        }
    }
    found
}

fn node(file: File<'_>, fields: &Fields<'_>) -> Result<Node> {
    let value = |key: &str| fields.get(key).and_then(|value| present(value));
    let number = |key: &str| {
        value(key)
            .map(|it| it.parse::<f64>().map_err(|_| file.error(Code::BadValue, format!("`{it}` is not a number"), it)))
            .transpose()
    };
    let cpus = number("cpus")?;
    let cores = number("corespersocket")?;
    let threads = number("threadspercore")?;
    let on_boards = number("socketsperboard")?.zip(number("boards")?.or(Some(1.0))).map(|(each, boards)| each * boards);
    let implied = cpus.zip(cores).map(|(cpus, cores)| (cpus / cores / threads.unwrap_or(1.0)).ceil());
    let sockets = number("sockets")?.or(on_boards).or(implied);
    // If the line has no count of CPUs, a missing count of sockets or cores is 1.
    let or_one = |count: Option<f64>| count.or(cpus.is_none().then_some(1.0));
    Ok(Node {
        cpus,
        sockets: or_one(sockets),
        cores_per_socket: or_one(cores),
        threads_per_core: threads,
        memory: number("realmemory")?,
        disk: number("tmpdisk")?,
        gres: value("gres").map(str::to_owned),
        features: list(value("feature")),
        states: list(value("state")),
        ..Node::default()
    })
}
