use std::path::Path;

use rust_xlsxwriter::{Workbook, XlsxError};

use super::writer::{Face, write_file, write_image};
use pcanet_data::{AtPath, Error};

/// Frame `f` of a person's clip `c` is variant `c * VARIANTS_PER_CLIP + f`.
pub const VARIANTS_PER_CLIP: usize = 1000;

/// The first frame number. Without zero padding, lexicographic order then differs from numeric order.
const FIRST_FRAME: usize = 98;

/// The size of a synthetic version of SMIC or CASME II.
#[derive(Debug, Clone, Copy)]
pub struct ClipsSize {
    /// The number of subjects.
    pub subject_count: usize,
    /// The number of clips per subject that the standard task includes.
    pub clip_count: usize,
    /// The number of frames per clip, at most [`VARIANTS_PER_CLIP`].
    pub frame_count: usize,
}

/// The class of the SMIC clip that a variant is in. Clips cycle through the three classes.
pub fn get_smic_class(variant: usize) -> &'static str {
    ["negative", "positive", "surprise"][variant / VARIANTS_PER_CLIP % 3]
}

/// The class of the CASME II clip that a variant is in. Clips cycle through the five classes.
pub fn get_casme2_class(variant: usize) -> &'static str {
    ["disgust", "happiness", "others", "repression", "surprise"][variant / VARIANTS_PER_CLIP % 5]
}

/// `frame_name` has `#` in place of the number.
fn write_clip(
    directory: &Path,
    frame_name: &str,
    frame_count: usize,
    face: Face,
    person: usize,
    clip: usize,
) -> Result<(), Error> {
    for frame in 0..frame_count {
        let name = frame_name.replace('#', &(FIRST_FRAME + frame).to_string());
        write_image(&directory.join(name), &face(person, clip * VARIANTS_PER_CLIP + frame))?;
    }
    write_file(&directory.join("Thumbs.db"), "not an image")
}

/// Writes SMIC, with gaps in the subject numbers, `non_micro` clips, a second camera and unrelated files.
pub fn write_smic(directory: &Path, size: ClipsSize, face: Face) -> Result<(), Error> {
    let root = directory.join("SMIC_all_cropped");
    let write_relative_clip = |directory: String, person, clip| {
        write_clip(&root.join(directory), "reg_image#.bmp", size.frame_count, face, person, clip)
    };
    for person in 0..size.subject_count {
        let subject = format!("s{}", 2 * person + 1);
        for clip in 0..size.clip_count {
            let class = get_smic_class(clip * VARIANTS_PER_CLIP);
            write_relative_clip(
                format!("HS/{subject}/micro/{class}/{subject}_{}_{:02}", &class[..2], clip + 1),
                person,
                clip,
            )?;
        }
        write_relative_clip(format!("HS/{subject}/non_micro/{subject}_n1"), person, 0)?;
    }
    write_relative_clip("VIS/s1/micro/negative/s1_ne_01".into(), 0, 0)
}

/// Writes CASME II, with blank columns, subjects as text and as numbers, unusable apex cells, unrelated files, and for
/// each person one more clip, of fear, which the five-class task excludes.
pub fn write_casme2(directory: &Path, size: ClipsSize, face: Face) -> Result<(), Error> {
    let mut rows = Vec::new();
    for person in 0..size.subject_count {
        for clip in 0..=size.clip_count {
            let name = format!("EP{:02}_01f", clip + 1);
            let directory = directory.join(format!("Cropped/sub{:02}/{name}", person + 1));
            write_clip(&directory, "reg_img#.jpg", size.frame_count, face, person, clip)?;
            rows.push((
                person + 1,
                name,
                if clip < size.clip_count { get_casme2_class(clip * VARIANTS_PER_CLIP) } else { "fear" },
            ));
        }
    }
    let path = directory.join("CASME2-coding-20140508.xlsx");
    write_file(&path, encode_coding_sheet(&rows, size.frame_count).map_err(std::io::Error::other).with_path(&path)?)
}

fn encode_coding_sheet(rows: &[(usize, String, &str)], frame_count: usize) -> Result<Vec<u8>, XlsxError> {
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet();
    let header = "Subject,Filename,,OnsetFrame,ApexFrame,OffsetFrame,,Action Units,Estimated Emotion";
    sheet.write_row(0, 0, header.split(','))?;
    for (row, (subject, clip, emotion)) in (1..).zip(rows) {
        let (subject_text, onset, offset) =
            (format!("{subject:02}"), FIRST_FRAME.to_string(), (FIRST_FRAME + frame_count - 1).to_string());
        sheet.write_row(row, 0, [&subject_text, clip, "", &onset, "/", &offset, "", "4+L10", emotion])?;
        if subject % 2 == 0 {
            sheet.write(row, 0, *subject as u32)?;
        }
    }
    workbook.save_to_buffer()
}
