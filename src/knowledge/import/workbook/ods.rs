//! Finds the merged cells of an OpenDocument spreadsheet, which calamine does not report.

use std::collections::HashMap;

use calamine::Dimensions;
use roxmltree::{Document, Node};

use super::{Failure, MAX_BYTES, MAX_CELLS, too_large};
use crate::knowledge::import::xml;

const TABLE: &str = "urn:oasis:names:tc:opendocument:xmlns:table:1.0";

/// Lists the cells that span several rows, by the name of their sheet. `content` is the workbook's content.xml.
///
/// A few bytes of this format can repeat a cell a billion times, so a workbook that would be too large is refused here,
/// before calamine expands it.
pub fn merged_cells(content: &str) -> Result<HashMap<String, Vec<Dimensions>>, Failure> {
    let document = Document::parse(content)?;
    let mut merges = HashMap::<_, Vec<_>>::new();
    let mut total_cells = 0_usize;
    let mut total_bytes = 0_usize;
    for table in document.descendants().filter(|it| it.has_tag_name((TABLE, "table"))) {
        let of_table = merges.entry(table.attribute((TABLE, "name")).unwrap_or_default().to_owned()).or_default();
        let mut top = 0_u32;
        let mut height = 0;
        let mut width = 0;
        for row in table.descendants().filter(|it| it.has_tag_name((TABLE, "table-row"))) {
            let rows = count(row, "number-rows-repeated");
            let mut left = 0_u32;
            for cell in xml::elements(row) {
                let columns = count(cell, "number-columns-repeated");
                let spanned = count(cell, "number-rows-spanned");
                if spanned > 1 {
                    of_table.push(Dimensions::new((top, left), (top.saturating_add(spanned - 1), left)));
                }
                left = left.saturating_add(columns);
                if cell.has_children()
                    || cell.attributes().any(|it| it.name().contains("value") || it.name() == "formula")
                {
                    height = top.saturating_add(rows);
                    width = width.max(left);
                    let copies = (rows as usize).saturating_mul(columns as usize);
                    total_bytes = total_bytes.saturating_add(copies.saturating_mul(text_size(cell)));
                }
            }
            top = top.saturating_add(rows);
        }
        total_cells = total_cells.saturating_add((height as usize).saturating_mul(width as usize));
    }
    if total_cells > MAX_CELLS || total_bytes > MAX_BYTES { Err(too_large()) } else { Ok(merges) }
}

fn count(element: Node<'_, '_>, attribute: &str) -> u32 {
    element.attribute((TABLE, attribute)).and_then(|count| count.parse().ok()).unwrap_or(1)
}

/// An upper bound on the bytes of a cell's text. The attribute `c` counts the spaces that an element stands for.
fn text_size(cell: Node<'_, '_>) -> usize {
    let size = |attribute: roxmltree::Attribute<'_, '_>| match attribute.name() {
        "c" => attribute.value().parse().unwrap_or(1),
        _ => attribute.value().len(),
    };
    let attributes = cell.descendants().flat_map(|it| it.attributes()).map(size);
    let texts = cell.descendants().filter(Node::is_text).filter_map(|it| it.text()).map(str::len);
    attributes.chain(texts).fold(0, usize::saturating_add)
}
