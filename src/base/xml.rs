//! Checks that an XML text is whole. Streaming parsers take the end of the input for the end of the document, so a file
//! that was cut short would otherwise be read as a smaller file.

use quick_xml::Reader;
use quick_xml::events::Event;

use crate::base::diagnostic::{Code, Error, Result, Span};

/// Fails unless `text` has a root element, closes each element that it opens, and nests at most `max_depth` deep.
pub fn check_whole(file: &str, text: &str, max_depth: usize) -> Result<()> {
    let fail = |code, message: String, offset: u64| {
        let start = text.floor_char_boundary(offset as usize);
        Err(Error::new(code, message).at(Span { start, end: start }).within(file, text))
    };
    let mut reader = Reader::from_str(text);
    let mut depth = 0_usize;
    let mut has_root = false;
    loop {
        match reader.read_event() {
            Ok(Event::Start(_)) if depth == max_depth => {
                let message = format!("elements nest more than {max_depth} deep");
                return fail(Code::TooLarge, message, reader.buffer_position());
            }
            Ok(Event::Start(_)) => {
                depth += 1;
                has_root = true;
            }
            Ok(Event::Empty(_)) => has_root = true,
            Ok(Event::End(_)) => depth = depth.saturating_sub(1),
            Ok(Event::Eof) if has_root && depth == 0 => return Ok(()),
            Ok(Event::Eof) => {
                let message = "the file was cut short: it ends before its root element does".to_owned();
                return fail(Code::Syntax, message, reader.buffer_position());
            }
            Ok(_) => {}
            Err(cause) => return fail(Code::Syntax, format!("not valid XML: {cause}"), reader.error_position()),
        }
    }
}
