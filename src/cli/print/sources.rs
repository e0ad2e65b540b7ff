//! Formats changes to sources, and the broker's status, for the terminal.

use super::table::{cell, table};
use crate::api::{AffectedBooking, Consequences, Loaded, SourceChange, Status, Totals};
use crate::base::diagnostic::counted;

pub fn loaded(reply: &Loaded, is_dry_run: bool) -> String {
    let mut lines: Vec<_> =
        reply.sources.iter().flat_map(|it| [change(it)].into_iter().chain(node_changes(it))).collect();
    if !reply.joined.is_empty() {
        let nodes = counted(reply.joined.len(), "node");
        lines.push(format!("  joined {nodes} with no site to the same name at a site: {}", first_of(&reply.joined)));
    }
    if !reply.renamed.is_empty() {
        let renames: Vec<_> = reply.renamed.iter().map(|(old, new)| format!("{old} is now {new}")).collect();
        lines.push(format!("  renamed {}: {}", counted(renames.len(), "node"), first_of(&renames)));
    }
    lines.extend(totals(reply.totals));
    lines.extend(reply.consequences.iter().flat_map(consequences));
    if is_dry_run {
        lines.push("This was a dry run: nothing was changed.".to_owned());
    }
    lines.join("\n")
}

fn consequences(all: &Consequences) -> Vec<String> {
    const MAX_CLASSES: usize = 20;
    let mut lines = Vec::new();
    for change in all.classes.iter().take(MAX_CLASSES) {
        for (verb, count, names) in [("gain", change.gains, &change.gained), ("lose", change.loses, &change.lost)] {
            let more = if count > names.len() { ", …" } else { "" };
            if count > 0 {
                lines.push(format!(
                    "{} would {verb} {}: {}{more}",
                    change.class,
                    counted(count, "member"),
                    names.join(", ")
                ));
            }
        }
    }
    if all.classes.len() > MAX_CLASSES {
        lines.push(format!(
            "The members of {} more would change; `--json` lists them",
            counted(all.classes.len() - MAX_CLASSES, "class")
        ));
    }
    for (verb, rules) in [("come", &all.rules_added), ("change", &all.rules_changed), ("go", &all.rules_removed)] {
        if !rules.is_empty() {
            lines.push(format!("{} would {verb}: {}", counted(rules.len(), "rule"), first_of(rules)));
        }
    }
    for AffectedBooking { id, owner, cause, moves_to } in &all.bookings {
        let outcome =
            moves_to.as_ref().map_or("be flagged, with nowhere to go".to_owned(), |place| format!("move to {place}"));
        lines.push(format!("The booking `{id}` of {owner} would {outcome}: {cause}"));
    }
    lines
}

fn change(change: &SourceChange) -> String {
    let SourceChange { source, changed, added, removed, .. } = change;
    let size = if source.kind == "rules" { counted(source.rules, "rule") } else { counted(source.triples, "triple") };
    if source.kind == "removed" {
        format!("{}: removed", source.name)
    } else if !changed {
        format!("{}: unchanged, {size}", source.name)
    } else if *added == source.triples && *removed == 0 {
        format!("{}: {size}", source.name)
    } else {
        format!("{}: {size}, {added} added and {removed} removed", source.name)
    }
}

/// Lines that list the nodes added, changed and removed. There are none for a source that is wholly new or removed.
fn node_changes(change: &SourceChange) -> Vec<String> {
    let is_whole = change.source.kind == "removed" || (change.added == change.source.triples && change.removed == 0);
    let changed: Vec<_> =
        change.nodes_changed.iter().map(|it| format!("{} ({})", it.node, it.properties.join(", "))).collect();
    let lists = [("added", &change.nodes_added), ("changed", &changed), ("removed", &change.nodes_removed)];
    let lines = lists
        .into_iter()
        .filter(|(_, nodes)| !is_whole && !nodes.is_empty())
        .map(|(verb, nodes)| format!("  {verb} {}: {}", counted(nodes.len(), "node"), first_of(nodes)));
    lines.collect()
}

/// Lists the first few nodes, and counts the rest.
fn first_of(nodes: &[String]) -> String {
    const SHOWN: usize = 20;
    let more = cell((nodes.len() > SHOWN).then(|| format!(", and {} more", nodes.len() - SHOWN)));
    nodes[..nodes.len().min(SHOWN)].join(", ") + &more
}

fn totals(totals: Totals) -> Option<String> {
    let counts =
        [(totals.nodes, "node"), (totals.cpus as usize, "CPU"), (totals.gpus, "GPU"), (totals.activities, "activity")];
    let words: Vec<_> =
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, noun)| counted(*count, noun)).collect();
    (!words.is_empty()).then(|| words.join(", "))
}

pub fn status(status: &Status) -> String {
    let mut lines = vec![format!("Database   {}", status.database.as_deref().unwrap_or("in memory"))];
    lines.push(format!("Describes  {}", totals(status.totals).unwrap_or_else(|| "nothing yet".to_owned())));
    lines.push(format!("Triples    {} asserted, {} derived", status.asserted, status.derived));
    if status.compounds > 0 {
        lines.push(format!("Compounds  {}", status.compounds));
    }
    lines.extend(status.cuts.iter().take(5).map(|cut| format!("Cut short  {cut}")));
    lines.push(format!("Bookings   {}", status.bookings));
    if status.contradictions > 0 {
        lines.push(format!(
            "Warning    {}: see `gridmatch query contradictions`",
            counted(status.contradictions, "contradiction")
        ));
    }
    lines.extend(status.warnings.iter().map(|warning| format!("Warning    {}", warning.message())));
    const SHOWN: usize = 10;
    lines.extend(status.disagreements.iter().take(SHOWN).map(|it| format!("Warning    {}: {}", it.node, it.message)));
    if status.disagreements.len() > SHOWN {
        lines.push("Warning    sources disagree about more nodes: see `gridmatch nodes`".to_owned());
    }
    let loaded = status.sources.iter().filter(|source| source.kind != "built-in");
    let row = |it: &crate::api::Source| {
        vec![
            it.name.clone(),
            it.kind.clone(),
            it.triples.to_string(),
            cell((it.rules > 0).then_some(it.rules)),
            cell(it.version.as_ref()),
            cell(it.owner.as_ref()),
            cell(it.origin.as_ref()),
        ]
    };
    let rows: Vec<_> = loaded.map(row).collect();
    if !rows.is_empty() {
        lines.push(format!("\n{}", table(&["SOURCE", "KIND", "TRIPLES", "RULES", "VERSION", "OWNER", "FROM"], &rows)));
    }
    lines.join("\n")
}
