//! Workbooks. The three files hold the same sheets: GPU nodes under a title and merged cells, CPU nodes, and people. The
//! .xlsx file also has a hidden sheet.

use std::io::{Cursor, Write};

use zip::write::SimpleFileOptions;

use crate::fixture::*;

const BOOKS: [&str; 3] = ["lab.xlsx", "lab.xls", "lab.ods"];

fn book(name: &str) -> Vec<u8> {
    std::fs::read(repository().join("tests/inventories/workbooks").join(name)).unwrap()
}

fn import(site: &Site, name: &str, bytes: &[u8]) -> Outcome {
    site.write(name, bytes);
    site.run(&["import", "csv", name])
}

fn zipped(name: &str, text: &str) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file(name, SimpleFileOptions::default().compression_level(Some(1))).unwrap();
    archive.write_all(text.as_bytes()).unwrap();
    archive.finish().unwrap().into_inner()
}

#[test]
fn every_sheet_of_machines_is_read_with_its_merged_cells() {
    for name in BOOKS {
        let site = Site::new();
        let outcome = import(&site, name, &book(name));
        assert_eq!(outcome.status, 0, "{}", outcome.err);
        let broker = site.open();
        assert_eq!(
            rows(&broker, "SELECT ?n ?c { ?n gm:totalCPUs ?c }"),
            ["c1 16", "c2 16", "g1 64", "g2 32"],
            "{name}"
        );
        assert_eq!(exact(&broker, "2 gpu: A100, memory >= 256GiB"), ["g1", "g2"], "{name}");
        assert_eq!(broker.status().unwrap().totals.gpus, 6, "{name}");
    }
}

#[test]
fn sheets_that_are_not_read_are_named() {
    let said = import(&Site::new(), "lab.xlsx", &book("lab.xlsx")).err;
    assert!(said.contains("lab.xlsx[People]") && said.contains("lab.xlsx[Old, which is hidden]"), "{said}");
}

#[test]
fn a_workbook_that_was_cut_short_is_refused() {
    let site = Site::new();
    for name in BOOKS {
        let bytes = book(name);
        for length in [100, bytes.len() / 3, bytes.len() * 2 / 3, bytes.len() - 10] {
            let outcome = import(&site, name, &bytes[..length]);
            assert!(
                outcome.status == 2 && outcome.err.contains("not a whole workbook"),
                "{name} {length}: {}",
                outcome.err
            );
        }
    }
}

#[test]
fn a_workbook_that_unpacks_to_too_much_is_refused() {
    let outcome = import(&Site::new(), "big.xlsx", &zipped("xl/sharedStrings.xml", &" ".repeat(129 << 20)));
    assert!(outcome.err.contains("a workbook holds at most"), "{}", outcome.err);
}

#[test]
fn a_cell_that_is_repeated_without_bound_is_refused() {
    let content = "<t:table xmlns:t='urn:oasis:names:tc:opendocument:xmlns:table:1.0'>\
        <t:table-row t:number-rows-repeated='90000'><t:table-cell t:number-columns-repeated='1000'>x</t:table-cell>\
        </t:table-row></t:table>";
    let outcome = import(&Site::new(), "big.ods", &zipped("content.xml", content));
    assert!(outcome.err.contains("a workbook holds at most"), "{}", outcome.err);
}
