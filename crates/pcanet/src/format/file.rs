//! Saving, loading and validating a whole model.

use std::collections::HashSet;
use std::io::{Read, Write};
use std::path::Path;

use pcanet_classify::{Rows, Wpca};

use super::arrays::*;
use super::container::{Container, MAGIC};
use super::schema::Header;
use super::{v1, v2};
use crate::calibration::{NoveltyScore, SKETCH_LEN};
use crate::error::{Error, FormatError, OutputError};
use crate::files::{FileLock, Visibility, write_with_visibility};
use crate::head::{Predictor, Projection};
use crate::samples::{IMAGE_STATISTIC_COUNT, SampleMetadata};
use crate::size_limit::check_model_size;
use crate::{Diagnostic, Model, Task};

const LATEST_VERSION: u32 = 2;

impl Model {
    /// Writes the model file atomically. A new file that holds training data is readable by its owner only.
    ///
    /// Fails if the file holds a model with enrolled samples that this one lacks.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let lock = FileLock::acquire(path.as_ref())?;
        if lock.is_some() {
            check_enrolment_preserved(path.as_ref(), |fingerprint| {
                self.fingerprints.binary_search(fingerprint).is_ok()
            })?;
        }
        self.write_file(path.as_ref())
    }

    /// Fails now if a model fitted on `samples` could not be saved to `path`, because it would discard an enrolment.
    pub fn check_replaceable(path: &Path, samples: &[SampleMetadata]) -> Result<(), Error> {
        let fingerprints: HashSet<u64> = samples.iter().map(|sample| sample.fingerprint).collect();
        check_enrolment_preserved(path, |fingerprint| fingerprints.contains(fingerprint))
    }

    /// Loads a model file, modifies the model and saves it, while other updates and saves of that file wait.
    pub fn update_file<T, E: From<Error>>(path: &Path, modify: impl FnOnce(&mut Self) -> Result<T, E>) -> Result<T, E> {
        let _lock = FileLock::acquire(path)?;
        let mut model = Self::load(path)?;
        let result = modify(&mut model)?;
        model.write_file(path)?;
        Ok(result)
    }

    fn write_file(&self, path: &Path) -> Result<(), Error> {
        let visibility = if self.task == Task::FeatureExtraction { Visibility::Default } else { Visibility::Private };
        write_with_visibility(path, visibility, |file| self.write_to(file).map_err(|error| error.with_path(path)))
    }

    /// Whether `path` is a regular file that starts like a model file.
    pub fn is_model_file(path: &Path) -> bool {
        let mut start = [0; MAGIC.len()];
        path.is_file()
            && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && start == *MAGIC
    }

    /// Reads and validates a model file of this or any earlier release.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let read_model = || {
            let (mut file, mut bytes) = (std::fs::File::open(path.as_ref())?, Vec::new());
            // The magic number is checked first, because a file of another format may be very large.
            (&file).take(MAGIC.len() as u64).read_to_end(&mut bytes)?;
            if bytes == MAGIC {
                check_model_size(file.metadata()?.len())?;
                file.read_to_end(&mut bytes)?;
            }
            Self::from_bytes(&bytes)
        };
        read_model().map_err(|error| error.with_path(path.as_ref()))
    }

    /// Writes the bytes of the model file.
    pub fn write_to(&self, writer: &mut dyn Write) -> Result<(), Error> {
        if self.get_recipe().branches.iter().any(|branch| branch.custom_pooler.is_some()) {
            return Err(FormatError::CustomPooler.into());
        }
        let header = Header {
            recipe: self.get_recipe().clone(),
            task: self.task,
            wpca_sample_count: self.head.projection.wpca.as_ref().map(Wpca::sample_count),
            kernel_scale: if let Predictor::Kernel(kernel) = &self.head.predictor {
                Some(kernel.get_parts().1)
            } else {
                None
            },
            novelty: self.novelty.as_ref().map(|novelty| (novelty.score, novelty.threshold)),
            image_novelty_threshold: self.image_novelty.as_ref().map(|novelty| novelty.threshold),
            value_range: self.extractor.value_range,
            class_sizes: self.class_sizes.clone(),
            target_range: self.target_range,
            calibration: self.calibration.clone(),
        };
        let mut file = Container::default();
        file.version = LATEST_VERSION;
        v2::put_header(&mut file, &header)?;
        file.put_texts("classes", self.classes.clone());
        file.put_texts("notes", self.diagnostics.iter().map(Diagnostic::to_string).collect());
        file.put_integers("fingerprints", bytemuck::cast_slice(&self.fingerprints));
        file.put_integers("fingerprints.enrolled", bytemuck::cast_slice(&self.enrolled_fingerprints));
        file.put_integers("signatures", bytemuck::cast_slice(&self.signatures));
        self.gallery.iter().for_each(|gallery| put_gallery(&mut file, gallery));
        put_extractor(&mut file, &self.extractor);
        put_head(&mut file, &self.head);
        self.novelty.iter().for_each(|novelty| put_novelty(&mut file, "novelty", novelty));
        self.image_novelty.iter().for_each(|novelty| put_novelty(&mut file, "image-novelty", novelty));
        file.write_to(writer)
    }

    /// Validates and decodes the bytes of a model file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        Self::from_container(Container::from_bytes(bytes, LATEST_VERSION)?).map_err(|error| match error {
            Error::Format(_) | Error::Recipe(crate::RecipeError::UnknownSource { .. }) => error,
            other => Error::from_damage(other),
        })
    }

    fn from_container(mut file: Container<'_>) -> Result<Self, Error> {
        let header = if file.version == 1 { v1::take_header(&mut file)? } else { v2::take_header(&mut file)? };
        let extractor = take_extractor(&mut file, &header)?;
        let head = take_head(&mut file, &header, extractor.width())?;
        let mut model = Self {
            task: header.task,
            classes: file.take_texts("classes")?,
            class_sizes: header.class_sizes,
            target_range: header.target_range,
            novelty: header
                .novelty
                .map(|(score, threshold)| take_novelty(&mut file, "novelty", score, threshold))
                .transpose()?,
            image_novelty: header
                .image_novelty_threshold
                .map(|threshold| take_novelty(&mut file, "image-novelty", NoveltyScore::NearestReference, threshold))
                .transpose()?,
            gallery: take_gallery(&mut file, &head)?,
            calibration: header.calibration,
            fingerprints: take_records(&mut file, "fingerprints")?,
            enrolled_fingerprints: take_records(&mut file, "fingerprints.enrolled")?,
            signatures: take_records(&mut file, "signatures")?,
            diagnostics: file.take_texts("notes")?.into_iter().map(|message| Diagnostic::Saved { message }).collect(),
            head,
            extractor,
        };
        if let (1, Predictor::Nearest(nearest)) = (file.version, &model.head.predictor)
            && v1::has_enrolment(
                &model.classes,
                nearest.get_labels().len(),
                model.novelty.as_ref().map(|n| n.basis.row_count()),
            )
        {
            model.enrolled_fingerprints = model.fingerprints.clone();
        }
        file.check_empty()?;
        let is_consistent = model.has_consistent_shapes() && model.has_valid_calibration();
        if is_consistent { Ok(model) } else { Err(Error::from_damage("its arrays and settings are inconsistent")) }
    }

    fn has_consistent_shapes(&self) -> bool {
        let (Projection { scaler, wpca, whitening }, feature_count) = (&self.head.projection, self.extractor.width());
        let projected_count = wpca.as_ref().map_or(feature_count, Wpca::component_count);
        let shape = match &self.head.predictor {
            Predictor::None => [0, projected_count],
            Predictor::Nearest(nearest) => [nearest.class_count(), nearest.get_gallery().feature_count()],
            Predictor::Linear(linear) => [linear.get_weights().row_count(), linear.get_weights().column_count()],
            Predictor::Kernel(kernel) => [kernel.get_parts().3.get_weights().row_count(), kernel.get_parts().0.len()],
        };
        let (output_count, class_count) = match self.task {
            Task::Classification => (self.classes.len().max(1), self.classes.len().max(1)),
            Task::Regression => (1, 0),
            Task::FeatureExtraction => (0, 0),
        };
        let layout = self.extractor.get_layout();
        shape == [output_count, projected_count]
            && self.classes.len() == class_count
            && scaler.as_ref().is_none_or(|scaler| scaler.get_mean().len() == feature_count)
            && wpca.as_ref().is_none_or(|wpca| wpca.get_mean().len() == feature_count && wpca.component_count() > 0)
            && whitening.as_ref().is_none_or(|whitening| whitening.get_directions().column_count() == projected_count)
            && self.novelty.as_ref().is_none_or(|novelty| {
                [novelty.scaler.get_mean().len(), novelty.basis.column_count()]
                    == [novelty.score.get_descriptor_len(layout), novelty.score.get_basis_width(layout)]
            })
            && self.image_novelty.as_ref().is_none_or(|novelty| {
                [novelty.scaler.get_mean().len(), novelty.basis.column_count()] == [IMAGE_STATISTIC_COUNT; 2]
            })
            && self.gallery.as_ref().is_none_or(|gallery| {
                [gallery.sketches.get_gallery().feature_count(), gallery.duplicate_groups.len()]
                    == [feature_count.min(SKETCH_LEN), gallery.sketches.get_labels().len()]
            })
            && (self.class_sizes.is_empty()
                || (self.class_sizes.len() == class_count && !self.class_sizes.contains(&0)))
            && self.fingerprints.is_sorted()
    }

    fn has_valid_calibration(&self) -> bool {
        let calibration = &self.calibration;
        let pairs = [calibration.sketch_pair_threshold, calibration.projected_pair_threshold];
        let scalars = [
            calibration.inverse_temperature,
            Some(calibration.prior_correction),
            calibration.interval_half_width,
            calibration.rejection_threshold,
            calibration.recall_threshold.map(|recall| recall.min_margin),
        ];
        scalars.into_iter().flatten().chain(pairs.into_iter().flatten().map(|pair| pair.threshold)).all(f32::is_finite)
            && calibration.inverse_temperature.is_none_or(|factor| factor > 0.0)
            && (0.0..1.0).contains(&calibration.uniform_weight)
            && calibration.recall_threshold.is_none_or(|recall| recall.positive_class < 2 && self.classes.len() == 2)
            && self.target_range.is_none_or(|range| range.min <= range.max)
    }
}

/// A model that cannot be loaded, such as one from a later release, may hold enrolled samples too. A damaged one has
/// lost them already.
fn check_enrolment_preserved(path: &Path, is_preserved: impl Fn(&u64) -> bool) -> Result<(), Error> {
    let error = match Model::is_model_file(path).then(|| Model::load(path)) {
        Some(Ok(existing)) if !existing.enrolled_fingerprints.iter().all(is_preserved) => {
            OutputError::DiscardsEnrolment
        }
        Some(Err(Error::File { error, .. })) if !matches!(*error, Error::Format(FormatError::Damaged { .. })) => {
            OutputError::UnloadableModel
        }
        _ => return Ok(()),
    };
    Err(Error::from(error).with_path(path))
}
