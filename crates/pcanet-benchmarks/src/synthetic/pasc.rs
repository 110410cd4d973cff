use std::path::Path;

use super::writer::{Face, write_face, write_file};
use pcanet_data::Error;

/// The size of a synthetic version of PaSC's stills.
#[derive(Debug, Clone, Copy)]
pub struct PascSize {
    /// The number of subjects in the evaluation.
    pub subject_count: usize,
    /// The query images of each person, and also their target images. The first half of each are frontal.
    pub image_count: usize,
    /// The total training image count, eight for each additional subject; with 0 there is no training set.
    pub training_count: usize,
    /// The number of leading subjects whose last query image has no eye coordinates.
    pub undetected_count: usize,
    /// Whether to write masks. They ignore the pair of each person's first query and first target.
    pub official_masks: bool,
}

impl PascSize {
    /// The real size: 4688 x 4688 comparisons.
    pub const FULL: Self =
        Self { subject_count: 293, image_count: 16, training_count: 2872, undetected_count: 20, official_masks: true };
}

/// A person and a variant.
type ImageId = (usize, usize);

/// Writes PaSC: the images, and the protocol package with namespaced XML, CRLF, empty eyes and a video signature set.
///
/// A person's query `i` is variant `2 i` and target `i` is variant `2 i + 1`. Training images are variants 0 to 7 of
/// the subjects from `size.subject_count` on.
pub fn write_pasc(directory: &Path, size: PascSize, face: Face) -> Result<(), Error> {
    let metadata = directory.join("PaSC_20130611/PaSC/metadata");
    let list_images = |image_count: usize, parity: usize| -> Vec<ImageId> {
        (0..size.subject_count)
            .flat_map(|person| (0..image_count).map(move |image| (person, 2 * image + parity)))
            .collect()
    };
    let training: Vec<ImageId> =
        (0..size.training_count).map(|image| (size.subject_count + image / 8, image % 8)).collect();

    let mut eyes = String::from("image,left_x,left_y,right_x,right_y\r\n");
    for image_id @ (person, variant) in
        [list_images(size.image_count, 0), list_images(size.image_count, 1), training.clone()].concat()
    {
        let [x1, y1, x2, y2] =
            write_face(&directory.join("stills").join(format_file_name(image_id)), face, person, variant)?;
        let is_undetected =
            person < size.undetected_count.min(size.subject_count) && variant + 2 == 2 * size.image_count;
        let cells = if is_undetected { ",,,".into() } else { format!("{x1},{y1},{x2},{y2}") };
        eyes += &format!("{},{cells}\r\n", format_file_name(image_id));
    }
    write_file(&metadata.join("pasc_still_pittpatt_eye_coor.csv"), eyes)?;

    for (scenario, image_count) in
        [("pasc_still", size.image_count), ("pasc_still_frontal", size.image_count.div_ceil(2))]
    {
        let (queries, targets) = (list_images(image_count, 0), list_images(image_count, 1));
        write_file(&metadata.join(format!("sigsets/{scenario}_query.xml")), format_sigset(&queries))?;
        write_file(&metadata.join(format!("sigsets/{scenario}_target.xml")), format_sigset(&targets))?;
        if size.official_masks {
            write_file(
                &metadata.join(format!("masks/{scenario}_mask.mtx")),
                encode_mask(scenario, &queries, &targets),
            )?;
        }
    }
    if !training.is_empty() {
        write_file(&metadata.join("sigsets/nd1Fall2010PaSCamerasStillTrainingSet.xml"), format_sigset(&training))?;
    }
    write_file(&metadata.join("sigsets/pasc_video_control.xml"), format_sigset(&[(0, 0)]).replace(".jpg", ".mp4"))
}

fn format_file_name((person, variant): ImageId) -> String {
    format!("{:05}d{variant}.jpg", 7001 + person)
}

fn format_sigset(image_ids: &[ImageId]) -> String {
    let format_signature = |&image_id: &ImageId| {
        let (subject, file) = (7001 + image_id.0, format_file_name(image_id));
        format!(
            "  <biometric-signature name=\"nd1S{subject:05}\">\r\n    \
             <presentation name=\"nd1R{subject}{}\" modality=\"face\" file-name=\"data/{file}\"/>\r\n  \
             </biometric-signature>\r\n",
            image_id.1
        )
    };
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\r\n\
         <biometric-signature-set xmlns=\"http://www.bee-biometrics.org/schemas/sigset/0.1\">\r\n\
         {}</biometric-signature-set>\r\n",
        image_ids.iter().map(format_signature).collect::<String>()
    )
}

fn encode_mask(scenario: &str, queries: &[ImageId], targets: &[ImageId]) -> Vec<u8> {
    let header = format!("M2\n{scenario}_target.xml\n{scenario}_query.xml\nMB {} {} ", queries.len(), targets.len());
    let mut bytes = [header.as_bytes(), &0x1234_5678_u32.to_le_bytes(), b"\n"].concat();
    for query in queries {
        bytes.extend(targets.iter().map(|target| match (query.0 == target.0, query.1, target.1) {
            (true, 0, 1) => 0x00,
            (true, ..) => 0xFF,
            (false, ..) => 0x7F,
        }));
    }
    bytes
}
