//! Makes a text ready for horned-owl, which has no limit on nesting and knows neither XML's entities nor `xml:base`.
//! Every line keeps its number.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::syntax::OwlSyntax;
use crate::base::bounds::{MAX_NESTING, check_entities};
use crate::base::diagnostic::{Code, Error, Result, Span};
use crate::base::xml::check_whole;

/// The most lists of annotations in one clause of Manchester syntax. Only a parser can tell whether they nest.
const MAX_ANNOTATION_LISTS: usize = 1_000;
/// The longest namespace that is written out in place of its prefix, in bytes. It bounds how much a text can grow.
const MAX_NAMESPACE: usize = 200;

/// Splits functional or Manchester syntax into strings, IRIs, comments, punctuation and words.
static TOKENS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r##""(?s:\\.|[^"\\])*"|<[^<>\s"]*>|#[^\r\n]*|[(){}\[\],]|(?i:annotations:)|(?:\\.|[^\s(){}\[\],"<#])+"##)
        .expect("a valid pattern")
});
/// Matches an entity's declaration, capturing its name and value, or a reference to an entity, capturing its name.
static ENTITIES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"!ENTITY\s+(\S+)\s+"([^"\n]*)"|&([^&;\s]+);"#).expect("a valid pattern"));
static XML_BASE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r##"Ontology\s[^>]*?xml:base="([^"#\s]{1,500})["#]"##).expect("a valid pattern"));

/// Refuses a text that was cut short or nests too deeply, and otherwise returns what horned-owl is to read.
pub fn prepare<'a>(file: &str, syntax: OwlSyntax, text: &'a str) -> Result<Cow<'a, str>> {
    let text = text.trim_start_matches('\u{feff}');
    match syntax {
        OwlSyntax::Xml => {
            check_entities(file, text)?;
            let expanded = with_base_applied(with_entities_expanded(text));
            check_whole(file, &expanded, MAX_NESTING)?;
            Ok(expanded)
        }
        OwlSyntax::Functional => check_depth(file, text).map(|()| text.into()),
        OwlSyntax::Manchester => {
            check_last_line(file, text)?;
            check_depth(file, text)?;
            Ok(in_plain_manchester(text).into())
        }
    }
}

/// Rewrites what Protégé accepts in Manchester syntax and horned-owl does not, or reads in another way.
fn in_plain_manchester(text: &str) -> String {
    let tokens: Vec<_> = TOKENS.find_iter(text).collect();
    let word = |at: usize| tokens.get(at).map_or("", |token| token.as_str());
    let mut namespaces = HashMap::new();
    let mut plain = String::new();
    let mut copied = 0;
    for (at, token) in tokens.iter().enumerate() {
        let replacement = match token.as_str() {
            prefix if at > 0 && word(at - 1) == "Prefix:" => {
                namespaces.insert(prefix, word(at + 1));
                continue;
            }
            // Protégé 4 writes `p some Self` for `p Self`.
            "some" if word(at + 1) == "Self" => "",
            // horned-owl takes this comment as a mark of its own, and may then skip the rest of the file.
            comment if comment.starts_with("# General axioms") => "",
            // A prefix with no name after it stands for its namespace.
            other => match namespaces.get(other).filter(|iri| iri.starts_with('<') && iri.len() <= MAX_NAMESPACE) {
                Some(iri) => iri,
                None => continue,
            },
        };
        plain.extend([&text[copied..token.start()], replacement]);
        copied = token.end();
    }
    plain + &text[copied..]
}

/// Manchester syntax has nothing that ends a file, and half a name is a name too. So the last line has to be whole.
fn check_last_line(file: &str, text: &str) -> Result<()> {
    if text.ends_with('\n') {
        return Ok(());
    }
    let error = Error::new(Code::Syntax, "the file looks cut short: its last line does not end");
    let end = Span { start: text.len(), end: text.len() };
    Err(error.at(end).within(file, text).with_help("if the file is whole, end it with a line break"))
}

/// Refuses expressions that nest too deeply. Manchester syntax also nests without brackets, as in `p some q some C`.
fn check_depth(file: &str, text: &str) -> Result<()> {
    // The depth just inside each bracket that is open.
    let mut brackets = Vec::new();
    let mut depth = 0;
    let mut annotation_lists = 0;
    for token in TOKENS.find_iter(text).map(|it| it.as_str()).filter(|it| !it.starts_with(['"', '<', '#'])) {
        match &*token.to_ascii_lowercase() {
            "(" | "{" | "[" => {
                depth += 1;
                brackets.push(depth);
            }
            ")" | "}" | "]" => depth = brackets.pop().map_or(0, |inside| inside - 1),
            "some" | "only" | "min" | "max" | "exactly" => depth += 1,
            "and" | "or" | "," => depth = brackets.last().copied().unwrap_or(0),
            "annotations:" => annotation_lists += 1,
            keyword if keyword.ends_with(':') && brackets.is_empty() => {
                depth = 0;
                annotation_lists = 0;
            }
            _ => {}
        }
        let message = if depth > MAX_NESTING {
            format!("this nests more than {MAX_NESTING} deep")
        } else if annotation_lists > MAX_ANNOTATION_LISTS {
            format!("a clause has at most {MAX_ANNOTATION_LISTS} lists of annotations")
        } else {
            continue;
        };
        return Err(Error::new(Code::TooLarge, message).at(Span::of(token, text)).within(file, text));
    }
    Ok(())
}

/// Replaces each reference to a declared entity with its value. Protégé 4 writes namespaces as entities.
fn with_entities_expanded(text: &str) -> Cow<'_, str> {
    if !text.contains("<!ENTITY") {
        return text.into();
    }
    let mut values = HashMap::new();
    ENTITIES.replace_all(text, |found: &Captures<'_>| {
        if let (Some(name), Some(value)) = (found.get(1), found.get(2)) {
            values.insert(name.as_str().to_owned(), value.as_str().to_owned());
        }
        let value = found.get(3).and_then(|name| values.get(name.as_str()));
        value.map_or(&found[0], String::as_str).to_owned()
    })
}

/// Puts the root's `xml:base` before each IRI that is only a fragment.
fn with_base_applied(text: Cow<'_, str>) -> Cow<'_, str> {
    let Some(base) = XML_BASE.captures(&text).map(|found| found[1].to_owned()) else { return text };
    let in_attributes = text.replace(" IRI=\"#", &format!(" IRI=\"{base}#"));
    in_attributes.replace("<IRI>#", &format!("<IRI>{base}#")).into()
}
