use std::io::{Cursor, Write};
use std::path::Path;

use pcanet_data::{Dataset, Options, Split};

use crate::support::{
    TestDirectory, assert_error_contains, collect_labels, decode_frames, read_first_levels, read_items,
};

fn encode_npy(dtype: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': ({shape}), }}\n");
    [b"\x93NUMPY\x01\0", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

fn encode_two_images() -> Vec<u8> {
    encode_npy("|u1", "2, 1, 5", &[1, 1, 1, 1, 1, 2, 2, 2, 2, 2])
}

#[test]
fn axis_order_is_inferred_from_the_shape() {
    let (directory, values) = (TestDirectory::new(), (0..60).collect::<Vec<u8>>());
    for (shape, count, frame_count, channels, size, second_value) in [
        ("6, 10", 1, 1, 1, [6, 10], 1.0),
        ("6L, 10L", 1, 1, 1, [6, 10], 1.0),
        ("4, 5, 3", 1, 1, 3, [4, 5], 3.0),
        ("2, 5, 6", 2, 1, 1, [5, 6], 1.0),
        ("2, 2, 5, 3", 2, 1, 3, [2, 5], 3.0),
        ("2, 3, 2, 5", 2, 1, 3, [2, 5], 1.0),
        ("2, 6, 1, 5", 2, 6, 1, [1, 5], 1.0),
        ("2, 2, 1, 5, 3", 2, 2, 3, [1, 5], 3.0),
    ] {
        let items =
            read_items(&directory.write_file("a.npy", encode_npy("|u1", shape, &values)), &Options::default()).unwrap();
        let frames = decode_frames(&items[0]).unwrap();
        assert_eq!(
            (items.len(), frames.len(), frames[0].channels(), frames[0].size()),
            (count, frame_count, channels, size)
        );
        assert_eq!(frames[0].data()[1], second_value / 255.0, "{shape}");
    }
}

#[test]
fn each_dtype_is_scaled_by_its_full_scale_value() {
    let directory = TestDirectory::new();
    let mid_scale_cases: [(&str, &[u8]); 2] = [("=f2", &[0, 0x38]), (">f8", &0.5f64.to_be_bytes())];
    let full_scale_cases: [(&str, &[u8]); 4] =
        [("|b1", &[1]), ("<u2", &[255, 255]), (">i2", &[127, 255]), ("<i4", &[255, 0, 0, 0])];
    for (cases, level) in [(&mid_scale_cases[..], 128), (&full_scale_cases[..], 255)] {
        for (dtype, data) in cases {
            let items =
                read_items(&directory.write_file("a.npy", encode_npy(dtype, "1, 1", data)), &Options::default())
                    .unwrap();
            assert_eq!(read_first_levels(&items[0]), [level], "{dtype}");
        }
    }
}

#[test]
fn nan_error_names_the_row() {
    let data: Vec<u8> = (0..10).flat_map(|index| if index == 7 { f32::NAN } else { 0.0 }.to_le_bytes()).collect();
    let directory = TestDirectory::new();
    let items =
        read_items(&directory.write_file("a.npy", encode_npy("<f4", "2, 1, 5", &data)), &Options::default()).unwrap();
    decode_frames(&items[0]).unwrap();
    assert_error_contains(decode_frames(&items[1]), &["a.npy[1]", "NaN"]);
}

#[test]
fn integers_and_text_are_classes_and_floats_are_targets() {
    let directory = TestDirectory::new();
    let read_with_labels = |labels| {
        let options = Options { labels: Some(directory.write_file("y.npy", labels)), ..Options::default() };
        read_items(&directory.write_file("x.npy", encode_two_images()), &options)
    };
    assert_eq!(collect_labels(&read_with_labels(encode_npy("|i1", "2, 1", &[255, 7])).unwrap()), ["-1", "7"]);
    assert_eq!(
        collect_labels(&read_with_labels(encode_npy("<U2", "2,", b"0\0\0\x001\0\0\x001\0\0\0\0\0\0\0")).unwrap()),
        ["01", "1"]
    );
    assert_eq!(read_with_labels(encode_npy("<f2", "2,", &[0, 0, 0, 0x38])).unwrap()[1].target, Some(0.5));
    assert_error_contains(
        read_with_labels(encode_npy("|u1", "3,", &[0; 3])),
        &["y.npy", "x.npy", "one label for each"],
    );
}

#[test]
fn npz_keys_are_paired_and_ordered_by_split() {
    let directory = TestDirectory::new();
    for keys in
        [["x_test", "y_test", "x_train", "y_train"], ["test_images", "test_labels", "train_images", "train_labels"]]
    {
        let contents = [
            encode_two_images(),
            encode_npy("|u1", "2,", &[3, 4]),
            encode_two_images(),
            encode_npy("|u1", "2, 1", &[1, 2]),
        ];
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (key, content) in keys.into_iter().zip(contents).chain([("masks", encode_two_images())]) {
            zip.start_file(format!("{key}.npy"), zip::write::SimpleFileOptions::default()).unwrap();
            zip.write_all(&content).unwrap();
        }
        let path = directory.write_file("a.npz", zip.finish().unwrap().into_inner());
        let Dataset { items, skipped, .. } = Dataset::read(&path, &Options::default()).unwrap();
        assert_eq!((collect_labels(&items), skipped.count), (vec!["1", "2", "3", "4"], 1));
        assert_eq!((items[3].split, read_first_levels(&items[3])), (Some(Split::Test), vec![2]));
    }
}

#[test]
fn idx_labels_are_found_in_the_image_directory() {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../datasets/fashion-1k");
    let items = read_items(&directory.join("t10k-images-idx3-ubyte.gz"), &Options::default()).unwrap();
    assert_eq!((collect_labels(&items[..4]), items[999].read_size().unwrap()), (vec!["9", "2", "1", "1"], [28, 28]));
    assert_eq!(read_items(&directory, &Options::default()).unwrap()[1000].split, Some(Split::Test));
}

#[test]
fn invalid_arrays_are_rejected_before_allocation() {
    let directory = TestDirectory::new();
    for (bytes, cause) in [
        (encode_npy("|u1", "2, 1, 5", &[0; 9]), "truncated"),
        (encode_npy("<f8", "4294967296, 4294967296, 5", &[]), "truncated"),
        (encode_npy("|u1", "4294967296, 0, 5", &[]), "no pixels"),
        (encode_npy("|O", "2,", &[]), "`|O`"),
        (encode_npy("|u1", &"(".repeat(30_000), &[]), "malformed"),
        (encode_npy("|u1", "0xFFFFFFFFFF, 0xFFFFFFFFFF", &[]), "malformed"),
        (encode_npy("|u1", "2,", &[0; 2]), "reshape"),
        (b"\x93NUMPY\x02\0\xFF\xFF\xFF\xFF".into(), "malformed"),
        (b"\0\0\x08\x03\xFF\xFF\xFF\xFF\0\0\0\x1C\0\0\0\x1C".into(), "truncated"),
    ] {
        assert_error_contains(
            read_items(&directory.write_file("a.npy", bytes), &Options::default()),
            &["a.npy", cause],
        );
    }
}

#[test]
fn flattened_rows_and_fortran_order_give_the_same_images() {
    let get_level = |[n, y, x]: [usize; 3]| {
        (128.0 + 100.0 * ((x as f32 + n as f32 * 5.0) / 2.0).sin() * (y as f32 / 9.0).cos()) as u8
    };
    let c_order: Vec<u8> = (0..20 * 784).map(|i| get_level([i / 784, i / 28 % 28, i % 28])).collect();
    let to_fortran = |shape: &str, get_position: &dyn Fn(usize) -> [usize; 3]| {
        let mut bytes = encode_npy("|u1", shape, &Vec::from_iter((0..20 * 784).map(|i| get_level(get_position(i)))));
        let start = bytes.windows(5).position(|window| window == b"False").unwrap();
        bytes[start..start + 5].copy_from_slice(b"True ");
        bytes
    };
    let read_images = |bytes: Vec<u8>| {
        let items = read_items(&TestDirectory::new().write_file("a.npy", bytes), &Options::default());
        items.map(|items| Vec::from_iter(items.iter().flat_map(|item| decode_frames(item).unwrap())))
    };
    let expected = read_images(encode_npy("|u1", "20, 28, 28", &c_order)).unwrap();
    for bytes in [
        encode_npy("|u1", "20, 784", &c_order),
        to_fortran("20, 28, 28", &|i| [i % 20, i / 20 % 28, i / 560]),
        to_fortran("20, 784", &|i| [i % 20, i / 20 / 28, i / 20 % 28]),
    ] {
        assert!(read_images(bytes).unwrap() == expected);
    }
    let gradient: Vec<u8> = (0..100 * 784).map(|i| (i / 784 + i % 784 / 8) as u8).collect();
    assert_eq!(read_images(encode_npy("|u1", "100, 784", &gradient)).unwrap()[0].size(), [100, 784]);
    let noise: Vec<u8> =
        (0..100 * 784u64).map(|i| (i.pow(3).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 56) as u8).collect();
    assert_error_contains(read_images(encode_npy("|u1", "100, 784", &noise)), &["(100, 784)", "reshape"]);
}
