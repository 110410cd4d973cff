//! Replays the commands that earlier releases ran on their own model files.

use std::path::Path;
use std::process::Command;

/// Covers the rounding of the printed numbers, and the difference between instruction sets.
const TOLERANCE: f64 = 5e-4;

fn is_same_output(actual: &str, expected: &str) -> bool {
    let [actual, expected] = [actual, expected].map(|line| line.split([',', ' ']).collect::<Vec<_>>());
    // A later release may append text to a line.
    actual.len() >= expected.len()
        && actual.iter().zip(expected).all(|(&a, b)| match (a.parse::<f64>(), b.parse::<f64>()) {
            (Ok(a), Ok(b)) => (a - b).abs() <= TOLERANCE * b.abs().max(1.0),
            _ => a == b,
        })
}

#[test]
fn format_1_models_give_their_saved_outputs() {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/format-1");
    let paths = directory.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let transcripts: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|extension| extension == "txt")).collect();
    assert_eq!(transcripts.len(), 14);
    for path in transcripts {
        for entry in std::fs::read_to_string(path).unwrap().split("$ ").skip(1) {
            let (arguments, expected) = entry.split_once('\n').unwrap();
            let output = Command::new(env!("CARGO_BIN_EXE_pcanet"))
                .current_dir(&directory)
                .args(arguments.split(' '))
                .output()
                .unwrap();
            let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
            assert!(output.status.success(), "{arguments}: {stderr}");
            if arguments.starts_with("evaluate") {
                assert!(stderr.contains(expected.trim()), "{arguments}: {stderr}");
                continue;
            }
            assert_eq!(stdout.lines().count(), expected.lines().count(), "{arguments}");
            for (actual, expected) in stdout.lines().zip(expected.lines()) {
                assert!(is_same_output(actual, expected), "{arguments}:\n{actual}\n{expected}");
            }
        }
    }
}
