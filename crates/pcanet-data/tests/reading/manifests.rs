use pcanet_data::{Error, Item, Options, Split, open};
use rust_xlsxwriter::Workbook;

use crate::support::{
    TestDirectory, assert_error_contains, collect_labels, decode_frames, encode_pixel, read_first_levels, read_items,
};

fn parse_manifest_with(text: impl AsRef<[u8]>, options: &Options) -> Result<Vec<Item>, Error> {
    read_items(&TestDirectory::new().write_file("list.csv", text), options)
}

fn parse_manifest(text: impl AsRef<[u8]>) -> Result<Vec<Item>, Error> {
    parse_manifest_with(text, &Options::default())
}

#[test]
fn csv_dialects_parse_identically() {
    let reference = "path,label,target,split\nin/a.png,café x,1.5,train\nin/b.png,01,1234.25,test\n";
    let encode_utf16 =
        |text: &str| format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let texts = [
        reference.into(),
        format!("\u{FEFF}{reference}"),
        reference.replace('\n', "\r\n").replace('/', "\\"),
        reference.replace('\n', "\r"),
        reference.trim_end().replace(',', " | "),
        reference.replace(',', ", ").replace("01", "\"01\""),
        reference.replace("é x", "e\u{301}\u{A0}x"),
        reference.replace("1234.25", "\"1,234.25\""),
        reference.replace("path,label", "File Name,LABEL").replace("train", "Training"),
        format!("sep=;\n{}", reference.replace(',', ";").replace("1.5", "1,5").replace("1234.25", "1.234,25")),
        format!("Image\nParts, week 3\n\n{}", reference.replace('\n', ",\n,,,\n\n")),
        reference.replace("in/b", "path,label,target,split\nin/b"),
    ];
    let directory = TestDirectory::with_images(&["in/a.png"]);
    directory.write_file("in/b.png", encode_pixel(9));
    for bytes in texts.map(String::into_bytes).into_iter().chain([encode_utf16(&reference.replace(',', "\t"))]) {
        let items = read_items(&directory.write_file("list.csv", &bytes), &Options::default()).unwrap();
        assert_eq!(collect_labels(&items), ["café x", "01"], "{}", String::from_utf8_lossy(&bytes));
        assert_eq!([items[0].target, items[1].target], [Some(1.5), Some(1234.25)]);
        assert_eq!((items[0].split, read_first_levels(&items[1])), (Some(Split::Train), vec![9]));
    }
}

#[test]
fn special_labels_remain_distinct_strings() {
    let names = ["01", "1", "NA", "=SUM(A1)", "<b>"];
    let rows = names.map(|name| format!("a.png,{name}\n")).concat();
    assert_eq!(collect_labels(&parse_manifest(format!("path,label\n{rows}")).unwrap()), names);
}

#[test]
fn ambiguous_numbers_require_a_known_decimal_separator() {
    let parse_first_target = |text: &str| parse_manifest(text).unwrap()[0].target.unwrap();
    assert_eq!(parse_first_target("path,target\na.png,1.234"), 1.234);
    assert_eq!(parse_first_target("path;target\na.png;1,234"), 1.234);
    assert_eq!(parse_first_target("path\ttarget\na.png\t1,234\nb.png\t0,5"), 1.234);
    assert_eq!(parse_first_target("path;target\na.png;1.234\nb.png;0.5"), 1.234);
    for text in ["path;target\na.png;1.234", "path\ttarget\na.png\t1,234", "path;target\na.png;1,234\nb.png;0.5"] {
        assert_error_contains(parse_manifest(text), &["line 2", "may be 1.234 or 1234"]);
    }
}

#[test]
fn errors_name_the_line_and_cause() {
    let cases: [(&[u8], &[&str]); 14] = [
        (b"path,label\na.png,x\npath,label,group\nb.png,y,g\n", &["line 3", "more cells"]),
        (b"path,label\r\n\r\na.png,x\r\nb.png,\r\n", &["list.csv, line 4, column `label`", "no value"]),
        (b"path,target,note\na.png,1,\"two\nlines\"\nb.png,NaN,", &["line 4", "`NaN`"]),
        (b"path,target\na.png,1,5\n", &["line 2", "more cells"]),
        (b"path,target\na.png,1\nTotal,1\n", &["line 3", "Total"]),
        (b"path,note\na.png,\"open\nb.png,x\n", &["line 2", "never closed"]),
        (b"path,label\na.png,caf\xE9\n", &["line 2", "UTF-8"]),
        (b"path,split\na.png,holdout\n", &["line 2", "`holdout`"]),
        (b"photo,kind\na.png,x\n", &["`photo`, `kind`", "--path-column"]),
        (b"path,label,Label\na.png,x,y\n", &["line 1", "--label-column"]),
        (b"path,left_eye_x\na.png,1\n", &["eye columns"]),
        (b"path,left_x,left_y,right_x,right_y\na.png,1,2,,4\n", &["line 2", "`right_x`"]),
        (b"path,label\n", &["no images"]),
        (b"", &["empty"]),
    ];
    for (text, substrings) in cases {
        assert_error_contains(parse_manifest(text), substrings);
    }
}

#[test]
fn ignore_annotations_continues_after_an_invalid_row() {
    let directory = TestDirectory::new();
    let path = directory.write_file("list.csv", "path,label,target,split\n,x,1,train\nabsent.png,,?,later\n");
    let mut items = open(&path, &Options { ignore_annotations: true, ..Options::default() }).unwrap();
    assert_eq!(items.sample_count(), Some(2));
    assert_error_contains(items.next().unwrap(), &["line 2", "`path`"]);
    assert_error_contains(decode_frames(&items.next().unwrap().unwrap()), &["absent.png"]);
}

#[test]
fn options_override_column_names_and_image_directory() {
    let images = TestDirectory::with_images(&["a.png"]);
    let options = Options {
        path_column: Some("photo".into()),
        target_column: Some("label".into()),
        group_column: Some("patient id".into()),
        eye_columns: Some(["a", "b", "c", "d"].map(String::from)),
        image_directory: Some(images.get_path().into()),
        exclude: vec!["old".into()],
        ..Options::default()
    };
    let items =
        parse_manifest_with("Photo,label,Patient_ID,a,b,c,d\na.png,3,p,9,8,1,2\nold\\b.png,,,,,,\n", &options).unwrap();
    let [item] = &items[..] else { panic!("{items:?}") };
    assert_eq!((&*item.name, &item.label, item.target, item.group.as_deref()), ("a.png", &None, Some(3.0), Some("p")));
    assert_eq!((item.eyes, read_first_levels(item)), (Some([[1.0, 2.0], [9.0, 8.0]]), vec![0]));
    assert_error_contains(parse_manifest_with("photo,age\na.png,3\n", &options), &["--target-column", "`age`"]);
}

#[test]
fn workbook_sheet_is_detected_or_must_be_specified() {
    let directory = TestDirectory::new();
    let mut workbook = Workbook::new();
    workbook.add_worksheet().set_name("Notes").unwrap().write(1_000_000, 16_000, "far away").unwrap();
    for name in ["Week 1", "Week 2"] {
        let sheet = workbook.add_worksheet().set_name(name).unwrap();
        sheet.write(0, 0, "Title").unwrap().write_row(2, 1, ["Path", "Label", "Target"]).unwrap();
        sheet.write_row(3, 1, ["a.png", "01", "2,5"]).unwrap().write(5, 1, "b.png").unwrap();
        sheet.write_row(5, 2, [1.0, 0.25]).unwrap();
        workbook.save(directory.get_path().join(format!("{name}.xlsx"))).unwrap();
    }
    let read_sheet = |file: &str, sheet: Option<&str>| {
        read_items(&directory.get_path().join(file), &Options { sheet: sheet.map(String::from), ..Options::default() })
    };
    for items in [read_sheet("Week 1.xlsx", None).unwrap(), read_sheet("Week 2.xlsx", Some("week 2")).unwrap()] {
        assert_eq!(
            (collect_labels(&items), items[0].target, items[1].target),
            (vec!["01", "1"], Some(2.5), Some(0.25))
        );
    }
    assert_error_contains(read_sheet("Week 2.xlsx", None), &["`Week 1`, `Week 2`", "--sheet"]);
    assert_error_contains(read_sheet("Week 2.xlsx", Some("Week 3")), &["no sheet", "`Notes`"]);
}
