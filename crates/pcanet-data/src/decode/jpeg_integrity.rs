//! Detects JPEG corruption that decodes without an error even in strict mode.

use std::iter::from_fn;

const BASELINE_FRAME: u8 = 0xC0;
const HUFFMAN_TABLES: u8 = 0xC4;
const END_OF_IMAGE: u8 = 0xD9;
const START_OF_SCAN: u8 = 0xDA;

/// Returns a description of the corruption, if there is any.
pub(super) fn find_corruption(bytes: &[u8]) -> Option<&'static str> {
    // Cameras append data after the end marker, and an embedded thumbnail has an end marker of its own.
    if !bytes.ends_with(&[0xFF, END_OF_IMAGE]) && !iterate_segments(bytes).any(|(marker, ..)| marker == END_OF_IMAGE) {
        return Some("the JPEG end-of-image marker is missing");
    }
    has_zeroed_scan(bytes).then_some("part of the JPEG scan is zeros")
}

/// Yields each segment's marker and payload, and the bytes that follow it.
fn iterate_segments(bytes: &[u8]) -> impl Iterator<Item = (u8, &[u8], &[u8])> {
    let mut rest = bytes;
    from_fn(move || {
        loop {
            let (marker, start, end) = match *rest {
                [0xFF, END_OF_IMAGE, ..] => (END_OF_IMAGE, 2, 2),
                [0xFF, marker @ (0xC0..=0xCF | 0xDA..=0xFE), high, low, ..] => {
                    (marker, 4, 2 + usize::from(u16::from_be_bytes([high, low])).max(2))
                }
                _ => {
                    rest = rest.get(1..)?;
                    continue;
                }
            };
            let payload = rest.get(start..end)?;
            rest = &rest[end..];
            return Some((marker, payload, rest));
        }
    })
}

/// A lost disk sector reads as zeros, which are valid Huffman codes. They are legitimate only where they encode flat
/// blocks, which requires the all-zero luma AC code to mean end-of-block.
fn has_zeroed_scan(bytes: &[u8]) -> bool {
    let (mut is_baseline, mut first_symbol) = (false, None);
    for (marker, payload, rest) in iterate_segments(bytes) {
        match marker {
            BASELINE_FRAME => is_baseline = true,
            HUFFMAN_TABLES => first_symbol = find_first_ac_symbol(payload).or(first_symbol),
            START_OF_SCAN => return is_baseline && matches!(first_symbol, Some(1..)) && has_inner_zero_run(rest),
            _ => {}
        }
    }
    false
}

/// The symbol of the all-zero code in AC table 0.
fn find_first_ac_symbol(mut tables: &[u8]) -> Option<u8> {
    loop {
        let ([identifier, code_counts @ ..], symbols) = tables.split_first_chunk::<17>()?;
        if *identifier == 0x10 {
            return symbols.first().copied();
        }
        tables = symbols.get(code_counts.iter().copied().map(usize::from).sum()..)?;
    }
}

/// Zeros just before a marker, or after the scan, are padding.
fn has_inner_zero_run(scan: &[u8]) -> bool {
    const RUN_BYTES: usize = 128;
    let Some(index) = scan.as_chunks().0.iter().position(|chunk| *chunk == [0; RUN_BYTES]) else { return false };
    let (before, run) = scan.split_at(index * RUN_BYTES);
    let is_inside_scan = !before.array_windows().any(|pair| matches!(pair, [0xFF, 0xC0..=0xCF | 0xD8..=0xFE]));
    let after = &run[run.iter().take_while(|&&byte| byte == 0).count()..];
    is_inside_scan && !matches!(after, [0xFF, 1..=0xFF, ..])
}
