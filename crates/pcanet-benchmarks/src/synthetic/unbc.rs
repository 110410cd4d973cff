use std::path::Path;

use super::writer::{Face, compute_partition_size, write_face, write_file};
use pcanet_data::{Error, Maps};

/// The size of a synthetic version of UNBC-McMaster. Sequences and frames are divided evenly among the subjects.
#[derive(Debug, Clone, Copy)]
pub struct UnbcSize {
    /// The number of subjects.
    pub subject_count: usize,
    /// The total sequence count over all subjects.
    pub sequence_count: usize,
    /// The total frame count over all subjects.
    pub frame_count: usize,
    /// The number of leading frames of the first subject that are black, with landmarks of zero.
    pub black_frame_count: usize,
}

impl UnbcSize {
    /// The real size.
    pub const FULL: Self = Self { subject_count: 25, sequence_count: 200, frame_count: 48_398, black_frame_count: 7 };
}

/// The PSPI score of a variant: 1, 2 and 4 for those that end in 3, 6 and 9, and otherwise 0.
pub fn get_unbc_pspi(variant: usize) -> f64 {
    match variant % 10 {
        3 => 1.0,
        6 => 2.0,
        9 => 4.0,
        _ => 0.0,
    }
}

/// Writes UNBC-McMaster, with nested top-level directories, exponent notation, CRLF, black frames and unrelated files.
///
/// A person's frames are variants 0, 1, 2 and so on, through all their sequences; [`get_unbc_pspi`] gives the scores.
pub fn write_unbc(directory: &Path, size: UnbcSize, face: Face) -> Result<(), Error> {
    let render_frame = |person, variant| {
        let mut image: Maps = face(person, variant);
        if is_black(size, person, variant) {
            image.data_mut().fill(0.0);
        }
        image
    };
    for person in 0..size.subject_count {
        let (frame_count, sequence_count) = (
            compute_partition_size(size.frame_count, size.subject_count, person),
            compute_partition_size(size.sequence_count, size.subject_count, person).max(1),
        );
        let positions = (0..sequence_count).flat_map(|sequence| {
            (1..=compute_partition_size(frame_count, sequence_count, sequence)).map(move |n| (sequence, n))
        });
        for (variant, (sequence, frame_number)) in positions.enumerate() {
            let subject = format!("{:03}", 42 + person);
            let sequence = format!("zz{subject}t1s{sequence}aff");
            let frame = format!("{subject}-zz{subject}/{sequence}/{sequence}{frame_number:03}");
            let eyes =
                write_face(&directory.join(format!("Images/Images/{frame}.png")), &render_frame, person, variant)?;
            let points = if is_black(size, person, variant) { "0 0\r\n".repeat(66) } else { format_landmarks(eyes) };
            write_file(&directory.join(format!("AAM_landmarks/AAM_landmarks/{frame}_aam.txt")), points)?;
            let score = format!("   {:.7}e+00\r\n", get_unbc_pspi(variant));
            write_file(&directory.join(format!("Frame_Labels/Frame_Labels/PSPI/{frame}_facs.txt")), score)?;
        }
    }
    write_file(&directory.join("Frame_Labels/Frame_Labels/FACS/042-zz042/zz042t1s0aff/zz042t1s0aff001_facs.txt"), "")?;
    write_file(&directory.join("Images/Images/042-zz042/.DS_Store"), "not an image")
}

fn is_black(size: UnbcSize, person: usize, variant: usize) -> bool {
    person == 0 && variant < size.black_frame_count
}

/// A hexagon around each eye, and the other points on the nose.
fn format_landmarks([x1, y1, x2, y2]: [f32; 4]) -> String {
    const OUTLINE: [[f32; 2]; 6] = [[-6.0, 0.0], [-2.0, -2.0], [2.0, -2.0], [6.0, 0.0], [2.0, 2.0], [-2.0, 2.0]];
    let format_point = |x: f32, y: f32| format!("   {x:.3e}   {y:.3e}\r\n");
    let format_eye = |x: f32, y: f32| OUTLINE.map(|[right, down]| format_point(x + right, y + down)).concat();
    let nose = format_point(f32::midpoint(x1, x2), y1 + 18.0);
    [nose.repeat(36), format_eye(x1, y1), format_eye(x2, y2), nose.repeat(18)].concat()
}
