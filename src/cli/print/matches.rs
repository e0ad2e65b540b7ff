//! Formats matches, their explanations and diagnoses, and views for the terminal.

use super::table::{cell, table};
use crate::api::{Degree, Diagnosis, Ensemble, Explanation, Match, Matches, PeerStatus, View};
use crate::base::diagnostic::counted;
use crate::base::shell::quoted;
use crate::base::values::{Dimension, is_up};

pub fn matches(reply: &Matches) -> String {
    let mut sections = vec![format!("Goal: {}", reply.goal)];
    if !reply.matches.is_empty() {
        sections.push(listing(reply));
    }
    if let Some(cause) = reply.diagnosis.as_ref().and_then(|it| it.impossible.as_ref()) {
        sections.push(format!("No machine could meet this goal: {cause}."));
    } else {
        sections.push(tally(reply));
        if let Some(sets) = &reply.ensembles
            && reply.counts.exact > 0
        {
            sections.push(ensembles(sets, &reply.subject));
        }
        sections.extend(reply.diagnosis.iter().flat_map(|it| diagnosis(it, reply)));
    }
    sections.extend(super::peers::brokers(&reply.peers));
    sections.join("\n\n")
}

pub fn explanation(reply: &Explanation) -> String {
    let node = &reply.node;
    let verdict = match node.degree {
        Degree::Exact => "is an exact match".to_owned(),
        Degree::None => "does not match".to_owned(),
        degree => format!("is a {degree} match, at distance {:.3}", node.distance),
    };
    let mut sections = vec![
        format!("Goal: {}", reply.goal),
        format!("{} {verdict}{}.", node.name, cell(reply.note.as_ref().map(|it| format!(": {it}")))),
    ];
    sections.extend(node.clauses.iter().map(|clause| {
        let proofs =
            clause.evidence.chunk_by(|_, next| next.depth > 0).map(super::proof).collect::<Vec<_>>().join("\n");
        let evidence: String = proofs.lines().map(|line| format!("\n    {line}")).collect();
        let reason = cell(clause.reason.as_ref().or(clause.remark.as_ref()).map(|it| format!("\n  {it}")));
        format!("{}: {}{reason}{evidence}", clause.degree, clause.clause)
    }));
    sections.join("\n\n")
}

pub fn views(views: &[View]) -> String {
    let expiry =
        |view: &View| cell(view.expires.map(|time| format!("{time}{}", if view.expired { " (expired)" } else { "" })));
    let rows = views.iter().map(|view| {
        vec![view.name.clone(), view.goal.clone().unwrap_or("Node".into()), view.set.join("; "), expiry(view)]
    });
    if views.is_empty() {
        "No views.".to_owned()
    } else {
        table(&["VIEW", "NODES", "OVERRIDES", "EXPIRES"], &rows.collect::<Vec<_>>())
    }
}

fn ensembles(sets: &[Ensemble], subject: &str) -> String {
    let line = |set: &Ensemble| {
        let budget = if set.fewest { "" } else { " (a smaller set may exist: the search reached its budget)" };
        format!(
            "{}{}{}{budget}",
            counted(set.nodes.len(), subject),
            if set.summary.is_empty() { "" } else { ": " },
            set.summary
        )
    };
    let Some((best, others)) = sets.split_first() else {
        return "Too few of them make up the set that was asked for.".to_owned();
    };
    others.iter().fold(format!("Listed are {}", line(best)), |text, set| format!("{text}\nOr else    {}", line(set)))
}

fn diagnosis(diagnosis: &Diagnosis, Matches { subject, peers, .. }: &Matches) -> Vec<String> {
    let command =
        |goal: &str| format!("gridmatch match {}{}", quoted(goal), if peers.is_empty() { "" } else { " --federated" });
    let rows: Vec<_> = diagnosis.clauses.iter().map(|it| vec![it.matches.to_string(), it.clause.clone()]).collect();
    let together = if diagnosis.conflict.len() > 1 { " together" } else { "" };
    let mut sections = Vec::new();
    if rows.len() > 1 {
        sections.push(table(&["MET BY", "CLAUSE"], &rows));
        sections.push(format!("No {subject} meets `{}`{together}.", diagnosis.conflict.join("` and `")));
    }
    let suggestions = diagnosis.suggestions.iter().map(|it| {
        format!("\n  {}: {}  ({})\n    {}", it.change, counted(it.matches, subject), it.nearest, command(&it.goal))
    });
    if !diagnosis.suggestions.is_empty() {
        sections.push(format!("The smallest changes that would work:{}", suggestions.collect::<String>()));
    }
    sections.extend(diagnosis.spread.iter().map(|it| {
        format!("Several nodes have that many between them:\n    {} --total '{}'", command(&it.goal), it.total)
    }));
    sections
}

fn listing(reply: &Matches) -> String {
    let is_graded = reply.matches.iter().any(|it| it.degree != Degree::Exact);
    let selected: Vec<_> = reply.matches.iter().take(1).flat_map(|first| first.summary.selected.keys()).collect();
    let facts = ["cpus", "memory", "cpu", "gpu", "os", "input", "output"]
        .into_iter()
        .filter(|name| !selected.iter().any(|it| it == name));
    let facts: Vec<_> = selected.iter().map(|name| name.as_str()).chain(facts).collect();
    let fact = |one: &Match, name: &str| match (one.summary.selected.get(name), name) {
        (Some(value), _) => value.clone(),
        (None, "cpus") => cell(one.summary.cpus),
        (None, "memory") => cell(one.summary.memory.map(|bytes| Dimension::Size.rounded(bytes))),
        (None, _) => cell(one.summary.parts.get(name)),
    };
    let row = |one: &Match| {
        let remarks = one.clauses.iter().filter_map(|clause| clause.remark.clone());
        let state = one.summary.state.clone().filter(|state| !is_up(state));
        let mut row = vec![
            one.name.clone(),
            cell(one.site.as_ref()),
            cell(one.broker.as_ref()),
            cell(is_graded.then_some(one.degree)),
        ];
        row.extend([
            cell((one.distance > 0.0).then(|| format!("{:.3}", one.distance))),
            cell((one.preferred > 0).then_some(one.preferred)),
        ]);
        row.push(one.summary.rank.join(", "));
        row.extend(facts.iter().map(|name| fact(one, name)));
        row.push(state.into_iter().chain(remarks).collect::<Vec<_>>().join("; "));
        row
    };
    let header = [&*reply.subject, "site", "broker", "degree", "distance", "preferred", "rank"]
        .into_iter()
        .chain(facts.iter().copied())
        .chain(["note"]);
    table(&header.map(str::to_uppercase).collect::<Vec<_>>(), &reply.matches.iter().map(row).collect::<Vec<_>>())
}

/// The line that counts the matches of each degree.
fn tally(reply: &Matches) -> String {
    let silent: Vec<_> =
        reply.peers.iter().filter(|it| it.status == PeerStatus::Silent).map(|it| &*it.broker).collect();
    if reply.counts.exact == 0 && !silent.is_empty() {
        return format!("{} did not answer, and the other brokers have no exact match.", silent.join(" and "));
    }
    if reply.known == 0 {
        return format!("No {} is known yet. Add some with `gridmatch import` or `gridmatch load`.", reply.subject);
    }
    let counts = &reply.counts;
    let others = [(counts.general, "general"), (counts.possible, "possible"), (counts.near, "near")];
    let mut text = format!("{} exact", counts.exact);
    text.extend(others.iter().filter(|(count, _)| *count > 0).map(|(count, degree)| format!(", {count} {degree}")));
    text += &format!(" of {}.", counted(reply.known, &reply.subject));
    if reply.ensembles.is_none() && reply.matches.len() < counts.exact + counts.general + counts.possible + counts.near
    {
        text += " `--limit` lists more.";
    }
    text
}
