//! Formats query results, updates and proofs for the terminal.

use oxigraph::model::TermRef;
use oxigraph::sparql::results::{QueryResultsFormat, QueryResultsParser, SliceQueryResultsParserOutput as Parsed};

use super::table::{cell, table};
use crate::api::{ProofLine, QueryReply, SavedQuery, UpdateReply};
use crate::base::diagnostic::counted;
use crate::knowledge::store::Prefixes;

/// The deepest level of a proof that is indented. Deeper lines show their depth as a number instead.
const MAX_INDENT: usize = 40;

/// Formats a query's rows as a table. A graph is returned as it is, since it is already readable.
pub fn results(reply: &QueryReply) -> String {
    let parser = QueryResultsFormat::from_media_type(&reply.media_type).map(QueryResultsParser::from_format);
    let solutions = match parser.map(|parser| parser.for_slice(&reply.body)) {
        Some(Ok(Parsed::Solutions(solutions))) => solutions,
        Some(Ok(Parsed::Boolean(truth))) => return truth.to_string(),
        _ => return reply.body.clone(),
    };
    let mut prefixes = Prefixes::default();
    reply.prefixes.iter().for_each(|(prefix, namespace)| prefixes.declare(prefix, namespace));
    let show = |term: TermRef<'_>| {
        if let TermRef::Literal(literal) = term { literal.value().to_owned() } else { prefixes.show(term) }
    };
    let header: Vec<_> = solutions.variables().iter().map(|variable| variable.as_str().to_owned()).collect();
    let rows = solutions
        .flatten()
        .map(|row| row.values().iter().map(|term| cell(term.as_ref().map(|term| show(term.as_ref())))).collect());
    let rows: Vec<_> = rows.collect();
    format!("{}\n\n{}", table(&header, &rows), counted(rows.len(), "row"))
}

pub fn saved_queries(queries: &[SavedQuery]) -> String {
    table(
        &["NAME", "FINDS"],
        &queries.iter().map(|query| vec![query.name.clone(), query.description.clone()]).collect::<Vec<_>>(),
    )
}

pub fn updated(reply: &UpdateReply) -> String {
    format!("{} added, {} removed", counted(reply.added, "triple"), reply.removed)
}

/// Draws a proof as a tree, with the rule or the sources of each fact.
pub fn proof(lines: &[ProofLine]) -> String {
    // The lines are drawn from last to first, so that `is_open` can say for each depth whether a sibling follows below.
    let mut is_open = Vec::new();
    let drawn = lines.iter().rev().map(|line| {
        is_open.resize(line.depth + 1, false);
        let rails =
            is_open[..line.depth].iter().skip(1).take(MAX_INDENT).map(|is_open| if *is_open { "│  " } else { "   " });
        let mut text: String = rails.collect();
        if line.depth > 0 {
            text.push_str(if is_open[line.depth] { "├─ " } else { "└─ " });
        }
        if line.depth > MAX_INDENT + 1 {
            text += &format!("({}) ", line.depth);
        }
        is_open[line.depth] = true;
        let absent: String = line.absent.iter().map(|pattern| format!(", with no ({pattern})")).collect();
        let reason = match &line.rule {
            Some(_) if line.repeated => "shown above".to_owned(),
            Some(rule) => format!("rule {rule}{absent}"),
            None => format!("asserted in {}", line.sources.join(", ")),
        };
        format!("{text}{}  [{reason}]", line.fact)
    });
    let mut drawn: Vec<_> = drawn.collect();
    drawn.reverse();
    drawn.join("\n")
}
