//! Workbooks, written here part by part as a spreadsheet or a library would.

use std::io::{Cursor, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::*;

const RELATIONSHIPS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
/// After the default come a percentage, a date, a time and a postal code.
const STYLES: &str = r#"<styleSheet><numFmts><numFmt numFmtId="164" formatCode="00000"/></numFmts>
    <cellXfs><xf numFmtId="0"/><xf numFmtId="9"/><xf numFmtId="14"/><xf numFmtId="20"/>
    <xf numFmtId="164"/></cellXfs></styleSheet>"#;

fn text(text: &str) -> String {
    format!(r#"<c t="inlineStr"><is><t>{text}</t></is></c>"#)
}

fn number(style: u8, value: &str) -> String {
    format!(r#"<c s="{style}"><v>{value}</v></c>"#)
}

/// A title, a blank row and a header, then one question for each gold cell.
fn sheet(golds: &[String]) -> String {
    let mut rows = format!("<row>{}</row><row></row>", text("My quiz"));
    rows += &format!("<row>{}{}</row>", text("Question"), text("Answer"));
    for gold in golds {
        rows += &format!("<row>{}{gold}</row>", text("q"));
    }
    format!("<sheetData>{rows}</sheetData>")
}

/// `settings` goes into the workbook's own part. The sheets are named `S0`, `S1` and so on.
fn workbook(sheets: &[String], settings: &str) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    let mut add = |path: &str, xml: &str| {
        zip.start_file(path, stored).unwrap();
        zip.write_all(xml.as_bytes()).unwrap();
    };
    let link = |id: &str, kind: &str, target: &str| {
        format!(r#"<Relationship Id="{id}" Type="{RELATIONSHIPS}/{kind}" Target="{target}"/>"#)
    };
    let (mut listed, mut links) = (String::new(), String::new());
    for (index, sheet) in sheets.iter().enumerate() {
        let path = format!("worksheets/sheet{index}.xml");
        add(
            &format!("xl/{path}"),
            &format!("<worksheet>{sheet}</worksheet>"),
        );
        listed += &format!(r#"<sheet name="S{index}" r:id="s{index}"/>"#);
        links += &link(&format!("s{index}"), "worksheet", &path);
    }
    let root = link("w", "officeDocument", "xl/workbook.xml");
    add(
        "_rels/.rels",
        &format!("<Relationships>{root}</Relationships>"),
    );
    add(
        "xl/_rels/workbook.xml.rels",
        &format!("<Relationships>{links}</Relationships>"),
    );
    let book = format!(
        r#"<workbook xmlns:r="{RELATIONSHIPS}"><sheets>{listed}</sheets>{settings}</workbook>"#
    );
    add("xl/workbook.xml", &book);
    add("xl/styles.xml", STYLES);
    zip.finish().unwrap().into_inner()
}

#[test]
fn a_cell_reads_as_it_is_shown() {
    let (cells, shown): (Vec<String>, Vec<&str>) = [
        (number(0, "18"), "18"),
        (number(0, "0.30000000000000004"), "0.3"),
        (number(1, "0.07"), "7%"),
        (number(2, "45366"), "2024-03-15"),
        (number(3, "0.604166666666667"), "14:30"),
        (number(4, "1200"), "01200"),
        ("<c><f>2-2</f><v>0</v></c>".into(), "0"),
        (r#"<c t="b"><v>1</v></c>"#.into(), "true or yes"),
    ]
    .into_iter()
    .unzip();
    assert_eq!(golds(workbook(&[sheet(&cells)], "")), shown);
}

#[test]
fn a_formula_without_a_result_is_no_answer() {
    let on_load = r#"<calcPr fullCalcOnLoad="1"/>"#;
    for (cell, message) in [
        (
            "<c><f>2+2</f><v></v></c>",
            "line 4: `Answer` is a formula with no saved result",
        ),
        ("<c><f>2+2</f><v>0</v></c>", "no saved result"),
        (
            r#"<c t="e"><f>1/0</f><v>#DIV/0!</v></c>"#,
            "`Answer` is #DIV/0!",
        ),
    ] {
        let file = workbook(&[sheet(&[cell.into()])], on_load);
        assert_refused(file, ColumnOptions::default(), message);
    }
}

#[test]
fn the_sheet_of_questions_is_found_and_two_need_a_flag() {
    let cover = format!("<sheetData><row>{}</row></sheetData>", text("Read me"));
    let [first, second] = ["1", "2"].map(|gold| sheet(&[number(0, gold)]));
    assert_eq!(golds(workbook(&[cover, first.clone()], "")), ["1"]);

    let both = workbook(&[first, second], "");
    let choose = |name: &str| ColumnOptions {
        sheet: Some(name.into()),
        ..ColumnOptions::default()
    };
    assert_refused(&both, ColumnOptions::default(), "--sheet NAME");
    assert_refused(&both, choose("S7"), "one of `S0`, `S1`");
    assert_eq!(read_with(&both, choose("s1")), [["q", "2"]]);
}

#[test]
fn a_cell_merged_down_belongs_to_each_of_its_rows() {
    let rows = sheet(&[number(0, "5"), String::new()]);
    let merged = format!(r#"{rows}<mergeCells><mergeCell ref="B4:B5"/></mergeCells>"#);
    assert_eq!(golds(workbook(&[merged], "")), ["5", "5"]);
}
