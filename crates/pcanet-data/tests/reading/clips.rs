use std::fs::{self, File};
use std::process::Command;

use pcanet_data::{Item, Options, read_image};
use tiff::encoder::{TiffEncoder, colortype::Gray8};

use crate::support::{
    TestDirectory, assert_error_contains, collect_labels, decode_frames, encode_pixel, read_first_levels, read_items,
};

fn write_numbered_frames(clip: &str) -> TestDirectory {
    let directory = TestDirectory::new();
    for level in [10, 2, 1] {
        directory.write_file(&format!("{clip}/{level}.png"), encode_pixel(level));
    }
    directory
}

#[test]
fn frames_are_sorted_in_natural_order() {
    let directory = write_numbered_frames("clip");
    directory.write_file("clip/._1.png", "not an image");
    let clip = Item::from_path(&directory.get_path().join("clip")).unwrap();
    assert_eq!((clip.frame_count().unwrap(), read_first_levels(&clip)), (3, vec![1, 2, 10]));
    directory.write_file("clip/11.png", "P2 2 1 255 0 0\n");
    assert_error_contains(decode_frames(&clip), &["11.png", "resize them"]);
}

#[test]
fn innermost_directories_are_clips_on_request() {
    let directory = write_numbered_frames("walk/anna");
    directory.write_file("run/ben/1.png", encode_pixel(7));
    let options = Options { clips: true, exclude: vec!["2.png".into()], ..Options::default() };
    let items = read_items(directory.get_path(), &options).unwrap();
    assert_eq!((collect_labels(&items), read_first_levels(&items[1])), (vec!["run", "walk"], vec![1, 10]));
    assert_eq!(collect_labels(&read_items(&directory.get_path().join("walk"), &options).unwrap()), ["-"]);
    directory.write_file("walk/cover.png", encode_pixel(0));
    assert_error_contains(read_items(directory.get_path(), &options), &["cover.png", "innermost"]);
}

#[test]
fn tiff_pages_are_frames_and_previews_are_not() {
    let directory = TestDirectory::new();
    let path = directory.get_path().join("stack.tif");
    let mut encoder = TiffEncoder::new(File::create(&path).unwrap()).unwrap();
    for (side, level) in [(4, 10), (2, 99), (4, 20)] {
        encoder.write_image::<Gray8>(side, side, &vec![level; (side * side) as usize]).unwrap();
    }
    let clip = Item::from_path(&path).unwrap();
    assert_eq!((clip.frame_count().unwrap(), read_first_levels(&clip)), (2, vec![10, 20]));
    assert_error_contains(read_image(&path), &["several frames"]);
}

#[test]
fn gif_frames_are_composited() {
    let directory = TestDirectory::new();
    let path = directory.get_path().join("a.gif");
    let mut encoder = gif::Encoder::new(File::create(&path).unwrap(), 2, 1, &[0, 0, 0, 51, 51, 51]).unwrap();
    encoder.write_frame(&gif::Frame::from_indexed_pixels(2, 1, [1, 1], None)).unwrap();
    encoder.write_frame(&gif::Frame { left: 1, ..gif::Frame::from_indexed_pixels(1, 1, [0], None) }).unwrap();
    drop(encoder);
    let frames = decode_frames(&Item::from_path(&path).unwrap()).unwrap();
    assert_eq!(frames.iter().map(|frame| frame.view().get_plane(0)).collect::<Vec<_>>(), [[0.2, 0.2], [0.2, 0.0]]);
}

#[test]
fn video_is_read_through_ffmpeg_where_it_is_installed() {
    let directory = TestDirectory::new();
    for frame in 0..20 {
        directory.write_file(&format!("{frame}.pgm"), [b"P5 32 16 255\n".to_vec(), vec![10 * frame; 512]].concat());
    }
    let path = directory.write_file("-a clip.mkv", "");
    let clip = Item::from_path(&path).unwrap();
    let arguments = ["-y", "-v", "error", "-i", "%d.pgm", "-c:v", "ffv1"];
    if Command::new("ffmpeg").current_dir(directory.get_path()).args(arguments).arg(&path).status().is_err() {
        return assert_error_contains(decode_frames(&clip), &["ffmpeg was not found"]);
    }
    assert_eq!((clip.frame_count().unwrap(), clip.read_size().unwrap()), (20, [16, 32]));
    assert_eq!(read_first_levels(&clip), (0..20).map(|frame| 10 * frame).collect::<Vec<u8>>());
    assert_eq!(decode_frames(&clip).unwrap()[0].channels(), 1);
    let bytes = fs::read(&path).unwrap();
    fs::write(&path, &bytes[..bytes.len() * 3 / 4]).unwrap();
    assert_error_contains(decode_frames(&clip), &["clip.mkv", "truncated"]);
}
