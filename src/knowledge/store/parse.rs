//! Parses any RDF syntax into a [`Document`].

use std::io::Read;

pub use oxigraph::io::RdfFormat;
use oxigraph::io::{RdfParseError, RdfParser};

use super::{Document, DocumentBuilder};
use crate::base::bounds::{check_entities, check_nesting};
use crate::base::diagnostic::{Code, Error, Location, Result};
use crate::base::{parallel, xml};

/// The most statements that one source may hold. Together with [`MAX_TERM_BYTES`], this makes sure that a source fits
/// in one value of the database.
const MAX_STATEMENTS: usize = 30_000_000;
/// The most bytes that the distinct terms of one source may take.
const MAX_TERM_BYTES: usize = 500 << 20;
/// The fewest bytes of text that are worth parsing on a thread of their own.
const MIN_PART: usize = 1 << 18;

/// The syntax that a file extension, a format's name or a media type stands for.
pub fn rdf_format(name: &str) -> Option<RdfFormat> {
    let name = name.to_lowercase();
    let extension = match name.replace(['-', '/', '_'], "").as_str() {
        "turtle" => "ttl",
        "ntriples" => "nt",
        "nquads" => "nq",
        "rdfxml" | "owl" | "rdfs" => "rdf",
        "jsonld" => "jsonld",
        _ => &name,
    };
    RdfFormat::from_extension(extension).or_else(|| RdfFormat::from_media_type(&name))
}

/// The IRI of the file at an absolute path.
pub fn file_iri(path: &str) -> String {
    let segments: Vec<_> = path.trim_start_matches('/').split(['/', '\\']).map(crate::base::vocab::segment).collect();
    format!("file:///{}", segments.join("/"))
}

/// A source's statements, and the prefixes that it declares with their namespaces, sorted by prefix.
pub type Parsed = (Document, Vec<(String, String)>);

/// A callback that is told how many more bytes have been read. It may be called from any thread.
pub type Progress<'a> = &'a (dyn Fn(usize) + Sync);

/// The settings for parsing one file. When the file is cut into parts that are parsed in parallel, all parts share
/// them.
struct FileParser<'a> {
    file: &'a str,
    format: RdfFormat,
    parser: RdfParser,
    progress: Progress<'a>,
}

/// The base IRI and the prefixes that are in force at the end of a part of the text.
#[derive(PartialEq)]
struct Context {
    base: Option<String>,
    prefixes: Vec<(String, String)>,
}

/// Parses `text` as RDF. Blank nodes are relabelled so that they belong to `source` alone, and errors call the text
/// `file`.
pub fn parse_rdf(
    source: &str,
    file: &str,
    format: RdfFormat,
    base: &str,
    text: &str,
    progress: Progress<'_>,
) -> Result<Parsed> {
    let parser = RdfParser::from_format(format).with_base_iri(base);
    let parser =
        parser.map_err(|cause| Error::new(Code::BadValue, format!("the base IRI <{base}> is not valid: {cause}")))?;
    match format {
        RdfFormat::RdfXml => {
            check_entities(file, text)?;
            xml::check_whole(file, text, usize::MAX)?;
        }
        RdfFormat::JsonLd { .. } | RdfFormat::N3 => check_nesting(file, text)?,
        _ => {}
    }
    let file_parser = FileParser { file, format, parser, progress };
    let whole = || file_parser.parse_part("", text, DocumentBuilder::scoped_to(source), usize::MAX);
    let (document, context) = file_parser.parse_in_parallel(source, text).map_or_else(whole, Ok)?;
    Ok((document.finish(), context.prefixes))
}

impl FileParser<'_> {
    /// Parses a large text in one part for each core. Returns `None` if the caller must parse it whole instead.
    ///
    /// This guesses that a line that ends in a full stop ends a statement, and that all declarations come before the
    /// first statement. A wrong guess is detected: a cut inside a statement or a string makes its part fail to parse,
    /// and a later declaration changes the [`Context`] that its part ends with.
    fn parse_in_parallel(&self, source: &str, text: &str) -> Option<(DocumentBuilder, Context)> {
        let count = (text.len() / MIN_PART).min(*parallel::CORES);
        if count < 2 || ![RdfFormat::Turtle, RdfFormat::NTriples, RdfFormat::NQuads].contains(&self.format) {
            return None;
        }
        let is_end = |at: &usize| text[..*at].trim_end_matches([' ', '\r']).ends_with('.');
        let cut = |near: usize| (near..text.len()).filter(|at| text.as_bytes()[*at] == b'\n').find(is_end);
        let cuts: Vec<_> = (1..count).filter_map(|at| cut(at * text.len() / count)).collect();
        let (_, context) = self.parse_part("", text, DocumentBuilder::default(), 1).ok()?;
        let declarations = context.prefixes.iter().map(|(prefix, iri)| format!("@prefix {prefix}: <{iri}> ."));
        let head: String = declarations.chain(context.base.iter().map(|iri| format!("@base <{iri}> ."))).collect();
        let spans = [0].iter().chain(&cuts).zip(cuts.iter().chain([&text.len()]).copied().collect::<Vec<_>>());
        let mut parts = parallel::map(spans.collect(), |(&start, end)| match start {
            0 => self.parse_part("", &text[..end], DocumentBuilder::scoped_to(source), usize::MAX),
            _ => self.parse_part(&head, &text[start..end], DocumentBuilder::default(), usize::MAX),
        })
        .into_iter();
        let first = parts.next()?.ok()?;
        parts.try_fold(first, |(mut all, before), part| {
            let (document, after) = part.ok().filter(|_| before == context)?;
            all.append(&document.finish());
            self.check_size(&all).ok().map(|()| (all, after))
        })
    }

    /// Parses the declarations in `head` and then `text`, and adds at most `max_statements` statements to `document`.
    fn parse_part(
        &self,
        head: &str,
        text: &str,
        mut document: DocumentBuilder,
        max_statements: usize,
    ) -> Result<(DocumentBuilder, Context)> {
        let mut quads =
            self.parser.clone().for_reader(head.as_bytes().chain(ProgressReader(text.as_bytes(), self.progress)));
        for quad in quads.by_ref().take(max_statements) {
            document.add_quad(quad.map_err(|cause| self.error(cause, text))?.as_ref());
            self.check_size(&document)?;
        }
        let mut prefixes: Vec<_> = quads.prefixes().map(|(prefix, iri)| (prefix.to_owned(), iri.to_owned())).collect();
        prefixes.sort();
        Ok((document, Context { base: quads.base_iri().map(str::to_owned), prefixes }))
    }

    /// Words the parser's error. The RDF/XML parser gives no place, so the text is given to it again a line at a time,
    /// to see where it stops.
    fn error(&self, cause: RdfParseError, text: &str) -> Error {
        if self.format != RdfFormat::RdfXml {
            return syntax_error(self.file, self.format, cause, text);
        }
        let mut lines = LineReader(text.as_bytes());
        _ = self.parser.clone().for_reader(&mut lines).find(Result::is_err);
        let read = &text.as_bytes()[..text.len() - lines.0.len()];
        let line = read.split_inclusive(|byte| *byte == b'\n').count().max(1);
        let error = Error::new(Code::Syntax, format!("not valid RDF/XML: {cause}"));
        error.located(Location::of_position(self.file, text, line, 1))
    }

    fn check_size(&self, document: &DocumentBuilder) -> Result<()> {
        if document.statements() > MAX_STATEMENTS || document.term_bytes() > MAX_TERM_BYTES {
            let limits = format!("{MAX_STATEMENTS} statements and {} MiB of distinct terms", MAX_TERM_BYTES >> 20);
            return Err(Error::new(Code::TooLarge, format!("{}: a source holds at most {limits}", self.file)));
        }
        Ok(())
    }
}

/// A reader over bytes that reports each read to a [`Progress`] callback.
struct ProgressReader<'a>(&'a [u8], Progress<'a>);

impl Read for ProgressReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0.read(buffer).inspect(|bytes| self.1(*bytes))
    }
}

/// A reader over bytes that gives at most one line to each read.
struct LineReader<'a>(&'a [u8]);

impl Read for LineReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let line_end = self.0.iter().take(buffer.len()).position(|byte| *byte == b'\n');
        let length = line_end.map_or(buffer.len(), |at| at + 1);
        self.0.read(&mut buffer[..length])
    }
}

fn syntax_error(file: &str, format: RdfFormat, cause: RdfParseError, text: &str) -> Error {
    let cause = match cause {
        RdfParseError::Io(cause) => return Error::io(file, &cause),
        RdfParseError::Syntax(cause) => cause,
    };
    let message = cause.to_string();
    let Some(range) = cause.location() else {
        return Error::new(Code::Syntax, format!("{file} is not valid {}: {message}", format.name()));
    };
    // The parser's message starts with the position. That is cut off, because the error's location shows it.
    let message = message.split_once(": ").map_or(&*message, |(_, message)| message);
    let line = range.start.line as usize;
    let column = range.start.column as usize;
    let length =
        if range.end.line == range.start.line { (range.end.column as usize).saturating_sub(column) } else { 1 };
    let place =
        Location::new(file, line + 1, column + 1, length.max(1), text.split('\n').nth(line).unwrap_or_default());
    Error::new(Code::Syntax, format!("not valid {}: {message}", format.name())).located(place)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_that_is_read_in_parts_gives_what_it_does_whole() {
        let lines: String = (0..12_000).map(|at| format!("p:s{at} <v> _:b{}, [ p:w 'é.' ] .\n", at % 7)).collect();
        let traps = ["", "@prefix p: <urn:other:> .\n", "@base <http://other/> .\n", "p:a p:b .\n"]
            .map(|it| format!("{lines}{it}{lines}{lines}"));
        let quoted = format!("p:a p:b \"\"\"\n{lines}{lines}\"\"\" . # .\n{lines}");
        for text in traps.iter().chain([&quoted]).map(|text| format!("@prefix p: <urn:p:> .\n{text}")) {
            let read =
                |format| parse_rdf("s", "f", format, "http://x/", &text, &|_| {}).map_err(|it| it.location().cloned());
            assert!(read(RdfFormat::Turtle) == read(RdfFormat::TriG));
        }
    }
}
