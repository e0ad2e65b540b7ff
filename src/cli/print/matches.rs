use super::table::{cell, table};
use crate::api::{Degree, Match, Matches};
use crate::diagnostic::counted;
use crate::values::Dimension;

pub fn matches(reply: &Matches) -> String {
    let mut sections = vec![format!("Goal: {}", reply.goal)];
    if !reply.matches.is_empty() {
        sections.push(listing(reply));
    }
    sections.push(tally(reply));
    sections.join("\n\n")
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
        let rank = one.rank.iter().map(|value| value.map_or("?".to_owned(), |value| Dimension::Pure.rounded(value)));
        let remarks = one.clauses.iter().filter_map(|clause| clause.remark.clone());
        let state = one.summary.state.clone().filter(|state| !state.eq_ignore_ascii_case("up"));
        let mut row = vec![one.name.clone(), cell(one.site.as_ref()), cell(is_graded.then_some(one.degree))];
        row.extend([
            cell((one.distance > 0.0).then(|| format!("{:.3}", one.distance))),
            cell((one.preferred > 0).then_some(one.preferred)),
        ]);
        row.push(rank.collect::<Vec<_>>().join(", "));
        row.extend(facts.iter().map(|name| fact(one, name)));
        row.push(state.into_iter().chain(remarks).collect::<Vec<_>>().join("; "));
        row
    };
    let header = [&*reply.subject, "site", "degree", "distance", "preferred", "rank"]
        .into_iter()
        .chain(facts.iter().copied())
        .chain(["note"]);
    table(&header.map(str::to_uppercase).collect::<Vec<_>>(), &reply.matches.iter().map(row).collect::<Vec<_>>())
}

fn tally(reply: &Matches) -> String {
    if reply.known == 0 {
        return format!("No {} is known yet. Add some with `gridmatch import` or `gridmatch load`.", reply.subject);
    }
    let counts = &reply.counts;
    let others = [(counts.general, "general"), (counts.possible, "possible"), (counts.near, "near")];
    let mut text = format!("{} exact", counts.exact);
    text.extend(others.iter().filter(|(count, _)| *count > 0).map(|(count, degree)| format!(", {count} {degree}")));
    text += &format!(" of {}.", counted(reply.known, &reply.subject));
    if reply.matches.len() < counts.exact + counts.general + counts.possible + counts.near {
        text += " `--limit` lists more.";
    }
    text
}
