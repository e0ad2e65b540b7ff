//! Any RDF syntax to a document.

use std::io::{BufRead, BufReader, Read};

pub use oxigraph::io::RdfFormat;
use oxigraph::io::{RdfParseError, RdfParser};

use super::{Document, DocumentBuilder};
use crate::diagnostic::{Code, Error, Location, Result};

/// The most that one source may hold. With these it fits in one value of the database.
const MAX_STATEMENTS: usize = 30_000_000;
const MAX_TERM_BYTES: usize = 500 << 20;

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
    let segments: Vec<_> = path.trim_start_matches('/').split(['/', '\\']).map(crate::vocab::segment).collect();
    format!("file:///{}", segments.join("/"))
}

/// Reads a source's statements and its prefixes. `open` is called again to quote a faulty line.
pub fn parse_rdf<R: Read>(
    source: &str,
    file: &str,
    format: RdfFormat,
    base: &str,
    open: impl Fn() -> Result<R>,
) -> Result<(Document, Vec<(String, String)>)> {
    let parser = RdfParser::from_format(format).with_base_iri(base);
    let parser =
        parser.map_err(|cause| Error::new(Code::BadValue, format!("the base IRI <{base}> is not valid: {cause}")))?;
    let mut quads = parser.for_reader(open()?);
    let mut document = DocumentBuilder::scoped_to(source);
    for (count, quad) in quads.by_ref().enumerate() {
        let quad = quad.map_err(|cause| syntax_error(file, format, cause, &open))?;
        if count >= MAX_STATEMENTS || document.term_bytes() > MAX_TERM_BYTES {
            let limits = format!("{MAX_STATEMENTS} statements and {} MiB of distinct terms", MAX_TERM_BYTES >> 20);
            return Err(Error::new(Code::TooLarge, format!("{file}: a source holds at most {limits}")));
        }
        document.add_quad(quad.as_ref());
    }
    let mut prefixes: Vec<_> = quads.prefixes().map(|(prefix, iri)| (prefix.to_owned(), iri.to_owned())).collect();
    prefixes.sort();
    Ok((document.finish(), prefixes))
}

fn syntax_error<R: Read>(file: &str, format: RdfFormat, cause: RdfParseError, open: impl Fn() -> Result<R>) -> Error {
    let cause = match cause {
        RdfParseError::Io(cause) => return Error::io(file, &cause),
        RdfParseError::Syntax(cause) => cause,
    };
    let message = cause.to_string();
    let Some(range) = cause.location() else {
        return Error::new(Code::Syntax, format!("{file} is not valid {}: {message}", format.name()));
    };
    // The parser starts its message with the position, which the location shows better.
    let message = message.split_once(": ").map_or(&*message, |(_, message)| message);
    let (line, column) = (range.start.line as usize, range.start.column as usize);
    let text = open().ok().and_then(|reader| BufReader::new(reader).split(b'\n').nth(line)?.ok()).unwrap_or_default();
    let length =
        if range.end.line == range.start.line { (range.end.column as usize).saturating_sub(column) } else { 1 };
    let place = Location::new(file, line + 1, column + 1, length.max(1), &String::from_utf8_lossy(&text));
    Error::new(Code::Syntax, format!("not valid {}: {message}", format.name())).located(place)
}
