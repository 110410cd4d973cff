//! Video, HEIC and AVIF. These tests are skipped where ffmpeg is not installed.

use std::fs;
use std::process::{Command, Stdio};

use pcanet_data::Item;

use crate::decoder_faults::decode_bytes;
use crate::support::{TestDirectory, assert_error_contains, decode_frames};

/// Encodes the lavfi `source` into the container that `name` implies.
fn encode_video(source: &str, options: &str, name: &str) -> Option<Vec<u8>> {
    let directory = TestDirectory::new();
    let path = directory.get_path().join(name);
    let mut command = Command::new("ffmpeg");
    command.args(["-nostdin", "-f", "lavfi", "-i", source]).args(options.split(' ')).arg(&path).stderr(Stdio::null());
    assert!(command.status().ok()?.success(), "{command:?}");
    fs::read(path).ok()
}

/// The frame count and the size.
fn read_shape(name: &str, bytes: &[u8]) -> (usize, [usize; 2]) {
    let directory = TestDirectory::new();
    let frames = decode_frames(&Item::from_file(directory.write_file(name, bytes))).unwrap();
    (frames.len(), frames[0].size())
}

#[test]
fn variable_frame_rate_adds_no_frames_and_pixels_become_square() {
    let source = "testsrc=64x48:d=1,setpts=N*N,setsar=3/2";
    let Some(video) = encode_video(source, "-fps_mode passthrough -c:v mpeg4", "a.mp4") else { return };
    assert_eq!(read_shape("a.mp4", &video), (25, [48, 96]));
}

#[test]
fn a_cut_transport_stream_starts_at_the_next_keyframe() {
    let Some(video) = encode_video("testsrc=64x48:d=2", "-c:v mpeg2video -g 25 -f mpegts", "a.mts") else { return };
    assert_eq!(read_shape("a.mts", &video[video.len() / 4 / 188 * 188..]), (25, [48, 64]));
}

fn build_box(name: &[u8; 4], parts: &[&[u8]]) -> Vec<u8> {
    let payload = parts.concat();
    [&(payload.len() as u32 + 8).to_be_bytes(), name, &payload[..]].concat()
}

fn find_box_payload<'a>(file: &'a [u8], name: &[u8; 4]) -> &'a [u8] {
    let start = file.array_windows().position(|window| window == name).unwrap() - 4;
    &file[start + 8..start + u32::from_be_bytes(*file[start..].first_chunk().unwrap()) as usize]
}

/// Item 1 is a 100 x 60 grid of items 2 and 3, which both hold the 64 x 64 frame of `mp4`.
fn build_heif(mp4: &[u8], [brand, codec, configuration]: [&[u8; 4]; 3], transform: &[u8]) -> Vec<u8> {
    let (grid, tile) = ([0, 0, 0, 1, 0, 100, 0, 60], find_box_payload(mp4, b"mdat"));
    let build_entry = |id, kind: &[u8; 4]| build_box(b"infe", &[&[2, 0, 0, 0, 0, id, 0, 0], kind, &[0]]);
    let build_location = |id, offset: u32, length: usize| {
        [&[0, id, 0, 1, 0, 0, 0, 1][..], &offset.to_be_bytes(), &(length as u32).to_be_bytes()].concat()
    };
    let locations = [build_location(1, 0, 8), build_location(2, 8, tile.len()), build_location(3, 8, tile.len())];
    let properties =
        build_box(b"ipco", &[&build_box(configuration, &[find_box_payload(mp4, configuration)]), transform]);
    let associations = build_box(b"ipma", &[&[0, 0, 0, 0, 0, 0, 0, 3, 0, 1, 1, 2, 0, 2, 1, 1, 0, 3, 1, 1]]);
    let children = [
        build_box(b"hdlr", &[&[0; 8], b"pict", &[0; 13]]),
        build_box(b"pitm", &[&[0, 0, 0, 0, 0, 1]]),
        build_box(
            b"iinf",
            &[&[0, 0, 0, 0, 0, 3], &build_entry(1, b"grid"), &build_entry(2, codec), &build_entry(3, codec)],
        ),
        build_box(b"iref", &[&[0; 4], &build_box(b"dimg", &[&[0, 1, 0, 2, 0, 2, 0, 3]])]),
        build_box(b"iloc", &[&[1, 0, 0, 0, 0x44, 0, 0, 3], &locations.concat()]),
        build_box(b"iprp", &[&properties, &associations]),
        build_box(b"idat", &[&grid, tile]),
    ];
    [build_box(b"ftyp", &[brand, &[0; 4]]), build_box(b"meta", &[&[0; 4], &children.concat()])].concat()
}

#[test]
fn heic_and_avif_grids_are_assembled_and_transformed() {
    // Full range, stated only in the bitstream: level 51, with level 204 in the top left quarter.
    let source = "nullsrc=64x64,format=yuv420p,geq='51+153*lt(X,32)*lt(Y,32)':128:128,setrange=full";
    for (encoder, names) in [("libx265", [b"heic", b"hvc1", b"hvcC"]), ("libaom-av1", [b"avif", b"av01", b"av1C"])] {
        let options = format!("-frames:v 1 -color_range pc -crf 4 -c:v {encoder}");
        let Some(mp4) = encode_video(source, &options, "a.mp4") else { return };
        for (transform, size, bright, dark) in [
            (build_box(b"irot", &[&[0]]), [60, 100], [10, 70], [10, 50]),
            (build_box(b"irot", &[&[1]]), [100, 60], [90, 10], [90, 50]),
            (build_box(b"imir", &[&[0]]), [60, 100], [50, 10], [10, 10]),
        ] {
            let file = build_heif(&mp4, names, &transform);
            let image = decode_bytes("photo", &file).unwrap();
            assert_eq!(image.size(), size);
            for ([y, x], expected) in [(bright, 0.8), (dark, 0.2)] {
                let value = image.data()[y * size[1] + x];
                assert!((value - expected).abs() < 0.015, "{encoder}: {value} at ({x}, {y})");
            }
            assert_error_contains(decode_bytes("a.heic", &file[..file.len() - 9]), &["a.heic", "truncated"]);
        }
    }
}
