//! Reads a cell that describes GPUs in words, such as `2 x A100 + 1 x T4`.

use std::sync::LazyLock;

use regex::Regex;

/// Patterns for a count with a model, in the order in which they are tried.
static COUNTED: LazyLock<[Regex; 6]> = LazyLock::new(|| {
    let patterns = [
        // Slurm's form, `gpu:a100:4` or `gpu:4`.
        r"^(?:gpu:)?(?:(?<model>[^:\s]+):)?(?<count>\d{1,3})(?:\(S:.*\))?$",
        r"^\(?(?<count>\d{1,3})\s*[x×*]\)?\s*(?<model>.*)$",
        r"^\((?<count>\d{1,2})\)\s*(?<model>.+)$",
        r"^(?<count>\d{1,2})\s+(?<model>.+)$",
        r"^(?<model>.*\S)(?:\s+\(?[x×*]|\s*\(?[×*]|\(x)\s*(?<count>\d{1,3})\)?(?<rest>\s+\(.*\))?$",
        r"^(?<model>.*\S)\s*\((?<count>\d{1,2})\s*[x×]?\)$",
    ];
    patterns.map(pattern)
});
/// Matches a count that is joined to a model which ends in a digit, as in `A100x4`.
static JOINED: LazyLock<Regex> = LazyLock::new(|| pattern(r"(\d|gb)x(\d{1,2})$"));
/// Matches a text in brackets, which is skipped whole, or else what separates two kinds. The `+` of a MIG profile such
/// as `1g.10gb+me` separates nothing, and nor does that of a target such as `gfx90a:xnack+`.
static SEPARATOR: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\([^()]*\)|\[[^\[\]]*\]|gb\+(?:me|gfx)\b|:(?:sramecc|xnack)\+|\bai max\+|devices, inc|(?<separator>[+,;&\n]|\s/\s|\sand\s)",
    )
});
/// Matches a piece that only adds to the kind before it: a size, or a remark in brackets.
static ADDITION: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:\d+ ?gi?b?(?: hbm\w*)?$|\([^()]*\)$)"));
/// Matches words that are no part of a model's name, and a remark on the memory of all cards together.
static FILLER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"\([^()]*\btotal\b[^()]*\)|\s*\b(?:each|vram|per (?:gpu|card|node)|gpus|cards?|with|w/)(?:\b|\s)")
});
/// Matches what leaves the number or the kind of the cards open, or names a device that is not a GPU.
static VAGUE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b(?:or|up to|varies|various|mixed|several|multiple|optional|planned|shared|broken|faulty|failed|dead|missing|offline|fpgas?|[int]pus?|phi)\b|\?|^[~<>≤≥#=-]|^\d+\s*(?:[-–/.]|to)\s*\d",
    )
});
static PROFILE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\dg[._ -]?\d+gb"));
static MIG: LazyLock<Regex> = LazyLock::new(|| pattern(r"\bmig\b"));

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?i){source}")).expect("a valid pattern")
}

/// The cards of one model.
#[derive(Clone, Default)]
pub struct Kind {
    pub count: Option<f64>,
    pub model: Option<String>,
}

/// Lists the kinds of card that `cell` names. Returns `None` if it is not understood.
pub fn parse(cell: &str) -> Option<Vec<Kind>> {
    // Cards in MIG mode cannot be booked whole, and without a profile their slices are not known.
    if VAGUE.is_match(cell) || (MIG.is_match(cell) && !PROFILE.is_match(cell)) {
        return None;
    }
    let kinds: Vec<_> = pieces(&FILLER.replace_all(cell, " ")).iter().map(|piece| kind(piece)).collect();
    // Beside counted cards, a word with no count and no digit is more likely a remark, such as `NVLink`, than a card.
    let is_remark = |kind: &Kind| kind.count.is_none() && !kind.model.as_deref().is_some_and(has_digit);
    let has_remark = kinds.iter().any(is_remark) && kinds.iter().any(|kind| kind.count.is_some());
    (!has_remark).then_some(kinds)
}

fn has_digit(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit())
}

/// Splits a cell into one piece for each kind of card.
fn pieces(cell: &str) -> Vec<String> {
    let separators = SEPARATOR.captures_iter(cell).filter_map(|found| found.name("separator"));
    let mut pieces = Vec::<String>::new();
    let mut start = 0;
    for (end, next) in separators.map(|it| (it.start(), it.end())).chain([(cell.len(), cell.len())]) {
        let piece = cell[start..end].split_whitespace().collect::<Vec<_>>().join(" ").replace(" )", ")");
        // A line break before the model's number, as in `4x NVIDIA` above `A100`, only wraps the text.
        let is_wrapped = |last: &str| {
            cell[..start].ends_with('\n')
                && !kind(last).model.as_deref().is_some_and(has_digit)
                && kind(&piece).count.is_none()
        };
        match pieces.last_mut() {
            _ if piece.is_empty() => {}
            Some(last) if ADDITION.is_match(&piece) || is_wrapped(last) => *last = format!("{last} {piece}"),
            _ => pieces.push(piece),
        }
        start = next;
    }
    pieces
}

fn kind(piece: &str) -> Kind {
    let piece = JOINED.replace(piece, "$1 x$2");
    // In `80 GB A100`, the number is a size.
    let is_size = |model: &str| ["gb", "gib"].iter().any(|unit| model.to_lowercase().starts_with(&format!("{unit} ")));
    let found = COUNTED.iter().find_map(|pattern| pattern.captures(&piece));
    let Some(found) = found.filter(|found| !found.name("model").is_some_and(|model| is_size(model.as_str()))) else {
        return Kind { count: None, model: Some(piece.to_string()) };
    };
    let model: String = ["model", "rest"].iter().filter_map(|name| found.name(name)).map(|it| it.as_str()).collect();
    let bare = model.strip_prefix('(').and_then(|it| it.strip_suffix(')')).filter(|it| !it.contains(')'));
    let model = bare.unwrap_or(&model).trim();
    Kind { count: found["count"].parse().ok(), model: (!model.is_empty()).then(|| model.to_owned()) }
}
