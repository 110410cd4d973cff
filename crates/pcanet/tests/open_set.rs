//! The stated error rates of `is_unknown` and `verify`, over many small galleries.

mod common;

use common::*;
use pcanet::{Maps, Model, Progress};

const PERSON_COUNT: usize = 13;

/// The accepted and the total count, summed over galleries.
#[derive(Default, Debug)]
struct Rate(usize, usize);

impl Rate {
    fn add_outcomes(&mut self, outcomes: impl IntoIterator<Item = bool>) {
        outcomes.into_iter().for_each(|outcome| *self = Self(self.0 + usize::from(outcome), self.1 + 1));
    }

    fn to_percent(&self) -> f64 {
        100.0 * self.0 as f64 / self.1 as f64
    }
}

fn list_identified_probes(model: &Model, (images, labels): &(Vec<Maps>, Vec<String>)) -> Vec<Option<bool>> {
    let predictions = model.predict(images, Progress::default()).unwrap().into_iter().zip(labels);
    predictions.map(|(p, label)| (!p.is_unknown.unwrap()).then(|| model.classes()[p.class] == *label)).collect()
}

#[test]
fn rates_hold_for_small_and_enrolled_galleries() {
    for (text, fitted_count, enrolled_count) in
        [("auto", 3, 0), ("auto", 5, 0), ("auto", 3, 5), ("lbp grid=4 wpca=100", 4, 0)]
    {
        let (mut non_members, mut members, mut impostors) = (Rate::default(), Rate::default(), Rate::default());
        for trial_index in 0..PERSON_COUNT {
            let (get_rank, member_count) =
                (|person: usize| (5 * person + trial_index) % PERSON_COUNT, fitted_count + enrolled_count);
            let mut model = fit_classifier(
                text,
                &load_faces(|person, image_index| get_rank(person) < fitted_count && image_index < 5),
            );
            let enrolled = load_faces(|person, image_index| {
                (fitted_count..member_count).contains(&get_rank(person)) && image_index < 5
            });
            if enrolled_count > 0 {
                model.enroll(&enrolled.0, &enrolled.1, Progress::default()).unwrap();
            }
            let probes = load_faces(|person, image_index| get_rank(person) < member_count && image_index >= 5);
            members
                .add_outcomes(list_identified_probes(&model, &probes).into_iter().map(|outcome| outcome == Some(true)));
            let non_member_probes = load_faces(|person, image_index| {
                get_rank(person) >= member_count && (image_index + trial_index) % 3 == 0
            });
            non_members.add_outcomes(list_identified_probes(&model, &non_member_probes).iter().map(Option::is_some));
            let pairs = (0..non_member_probes.0.len()).map(|i| [i, (i + 4 + trial_index) % non_member_probes.0.len()]);
            let pairs = pairs.filter(|&[i, j]| non_member_probes.1[i] != non_member_probes.1[j]);
            impostors.add_outcomes(
                pairs.map(|pair| model.verify(&pair.map(|i| non_member_probes.0[i].clone()).to_vec()).unwrap().is_same),
            );
        }
        assert!(
            non_members.to_percent() <= 5.0 && members.to_percent() >= 70.0 && impostors.to_percent() <= 1.5,
            "{text}, {fitted_count} + {enrolled_count}: {non_members:?}, {members:?}, {impostors:?}"
        );
    }
}

#[test]
fn two_classes_support_no_threshold() {
    let data = load_faces(|person, _| person < 2);
    let model = fit_classifier("auto", &data);
    assert!(model.check_open_set().unwrap_err().to_string().contains("at least 3 classes"));
    assert!(model.verify(&data.0[..2].to_vec()).is_err());
}

#[test]
fn duplicates_in_the_gallery_do_not_raise_the_threshold() {
    let (gallery, probes) = (
        load_faces(|person, image_index| person < 4 && image_index < 5),
        load_faces(|person, image_index| person < 4 && image_index >= 5),
    );
    let mut model = fit_classifier("auto", &gallery);
    let expected = list_identified_probes(&model, &probes);
    model.enroll(&gallery.0, &gallery.1, Progress::default()).unwrap();
    assert!(expected.contains(&Some(true)) && list_identified_probes(&model, &probes) == expected);
}
