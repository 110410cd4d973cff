//! Feature vectors against the definitions written out in f64, and on edge cases.

mod common;

use common::*;
use pcanet::samples::{Image, Sample};
use pcanet::{Error, Extractor, Maps, MapsRef, Pooler, Progress, Samples};

type Plane = Vec<f64>;

fn correlate_plane(plane: &Plane, [height, width]: [usize; 2], weights: &[f32], reflect: bool) -> Vec<Plane> {
    let resolve_index = |index: isize, len: usize| {
        let last = len as isize - 1;
        ((0..=last).contains(&index) || reflect).then_some((last - (last - index.abs()).abs()) as usize)
    };
    let read_tap = |pixel: usize, tap: usize| {
        let (y, x) = ((pixel / width + tap / 5) as isize - 2, (pixel % width + tap % 5) as isize - 2);
        resolve_index(y, height).zip(resolve_index(x, width)).map_or(0.0, |(y, x)| plane[y * width + x])
    };
    weights
        .chunks(25)
        .map(|filter| {
            (0..height * width).map(|pixel| (0..25).map(|i| f64::from(filter[i]) * read_tap(pixel, i)).sum()).collect()
        })
        .collect()
}

/// Both papers' vectors for 5 x 5 filters and a grid of 3 x 3.
fn compute_reference_features(name: &str, image: &Maps, extractor: &Extractor) -> Vec<f32> {
    let (banks, size @ [height, width]): (Vec<_>, _) = (extractor.list_banks().collect(), image.size());
    let flat_threshold = f64::from(image.data().iter().copied().fold(0.0, f32::max)) / f64::from(1 << 20);
    let first_stage_maps = correlate_plane(
        &image.data().iter().map(|&value| value.into()).collect(),
        size,
        banks[0].get_weights(),
        name != "pcanet",
    );
    let second_stage_maps =
        first_stage_maps.iter().map(|plane| correlate_plane(plane, size, banks[1].get_weights(), name != "pcanet"));
    let list_cell_pixels = |c: usize| {
        (c / 3 * height / 3..(c / 3 + 1) * height / 3)
            .flat_map(move |y| (c % 3 * width / 3..(c % 3 + 1) * width / 3).map(move |x| y * width + x))
    };
    let mut vector = Vec::new();
    for mut group in [first_stage_maps.clone()].into_iter().chain(second_stage_maps).skip(usize::from(name == "pcanet"))
    {
        let bits: Vec<Plane> =
            group.iter().map(|plane| plane.iter().map(|&value| f64::from(value > flat_threshold)).collect()).collect();
        if name == "pcanet" {
            for pixels in (0..9).map(list_cell_pixels) {
                let (mut counts, total) = ([0.0f64; 256], pixels.clone().count() as f64);
                pixels.for_each(|pixel| {
                    counts[bits.iter().fold(0, |code, plane| 2 * code + plane[pixel] as usize)] += 256.0 / total
                });
                vector.extend(counts.map(f64::sqrt));
            }
            continue;
        }
        let mean = bits.iter().map(|plane| plane.iter().sum::<f64>() / plane.len() as f64);
        let mean: Plane = mean.map(|mean| if name == "pcanet2-i" { mean.round() } else { mean }).collect();
        let compute_norm =
            |get_entry: &dyn Fn(usize) -> f64| (0..bits.len()).map(|l| get_entry(l).powi(2)).sum::<f64>().sqrt();
        group.push(
            (0..height * width)
                .map(|p| {
                    f64::from(compute_norm(&|l| bits[l][p]) >= compute_norm(&|l| mean[l]))
                        * compute_norm(&|l| bits[l][p] - mean[l])
                })
                .collect(),
        );
        for pixels in (0..9).map(list_cell_pixels) {
            let compute_average = |get_value: &dyn Fn(usize) -> f64| {
                pixels.clone().map(get_value).sum::<f64>() / pixels.clone().count() as f64
            };
            let means: Plane = group.iter().map(|plane| compute_average(&|p| plane[p])).collect();
            let compute_covariance =
                |i: usize, j: usize| compute_average(&|p| (group[i][p] - means[i]) * (group[j][p] - means[j]));
            let compute_scale = |i| {
                if name == "pcanet2-covm" {
                    1.0
                } else {
                    Some(compute_covariance(i, i).sqrt()).filter(|&s| s > flat_threshold).map_or(0.0, f64::recip)
                }
            };
            let entries = (0..11).flat_map(|i| (i + usize::from(name != "pcanet2-covm")..11).map(move |j| (i, j)));
            vector.extend(entries.map(|(i, j)| {
                compute_covariance(i, j) * compute_scale(i) * compute_scale(j) * if i == j { 1.0 } else { 2f64.sqrt() }
            }));
        }
    }
    vector.into_iter().map(|value| value as f32).collect()
}

#[test]
fn published_recipes_match_the_f64_reference_at_mixed_sizes() {
    let face = &load_faces(|person, image_index| person + image_index == 0).0[0];
    let crop_face = |height, width| Maps::from_fn(1, height, width, |_, y, x| face.data()[(y + 30) * 92 + x]);
    let half_white = Maps::from_fn(1, 36, 45, |_, y, x| if x < 25 { 1.0 } else { face.data()[y * 92 + x] });
    let images = vec![crop_face(53, 71), crop_face(19, 7), half_white];
    for name in ["pcanet2", "pcanet2-i", "pcanet2-covm", "pcanet"] {
        let extractor = fit_extractor(&format!("{name} grid=3 other_sizes=native"), &images);
        for (image, row) in
            images.iter().zip(extractor.extract_features(&images, Progress::default()).unwrap().iter_rows())
        {
            let error = compute_relative_error(row, &compute_reference_features(name, image, &extractor));
            assert!(error < 2e-4, "{name} at {:?}: {error}", image.size());
        }
    }
}

#[test]
fn vectors_have_the_documented_lengths() {
    let get_width = |text, size| fit_extractor(text, &vec![generate_noise(0, 1, size)]).width();
    assert_eq!(
        ["pcanet2", "pcanet2-covm", "pcanet"].map(|name| get_width(name, [150, 130])),
        [73_205, 87_846, 247_808]
    );
    assert_eq!(get_width("pcanet filter_size=7 block=7 overlap=0.5", [28, 28]), 73_728);
    assert_eq!(
        get_width("pcanet2 filters=[2,3,4] filter_size=[3,5,3] grid=1 pyramid=2", [20, 20]),
        5 * (3 + 2 * 6 + 6 * 10)
    );
}

#[test]
fn black_and_flat_images_give_finite_features_and_no_noise() {
    let images = vec![generate_noise(1, 1, [40, 40]), Maps::zeros(1, 40, 40), Maps::from_fn(1, 40, 40, |_, _, _| 0.93)];
    for name in ["pcanet", "pcanet2-i", "pcanet2-covm", "2standmap", "o2p", "lbp"] {
        assert!(extract_features(name, &images).as_slice().iter().all(|value| value.is_finite()), "{name}");
    }
    let rows = extract_features("pcanet2 filter_size=9", &images);
    assert!(rows.get_row(1).iter().chain(rows.get_row(2)).all(|&value| value == 0.0));
}

#[test]
fn grey_and_colour_images_mix() {
    let images = vec![generate_noise(1, 3, [20, 20]), generate_noise(2, 1, [20, 20])];
    assert_eq!(
        fit_extractor("pcanet2 grid=2 colour=true", &images)
            .list_banks()
            .map(|bank| bank.channel_count())
            .collect::<Vec<_>>(),
        [3, 1]
    );
    assert_eq!(
        [
            extract_features("pcanet2 grid=2", &images).row_count(),
            extract_features("2standmap", &images).column_count()
        ],
        [2, 16 * 28]
    );
}

#[test]
fn probe_of_another_size_follows_other_sizes() {
    let (images, _) = load_faces(|person, image_index| person < 2 && image_index == 0);
    let upscaled_images = vec![pcanet_prepare::resize(images[0].view(), [224, 184]).unwrap()];
    let restored = vec![pcanet_prepare::resize(upscaled_images[0].view(), [112, 92]).unwrap()];
    let extract_probe_features = |text| {
        [&upscaled_images, &restored]
            .map(|probe| fit_extractor(text, &images).extract_features(probe, Progress::default()).unwrap())
    };
    let ([stretched, expected], [native, downscaled]) =
        (extract_probe_features("pcanet2 grid=1"), extract_probe_features("pcanet2 grid=1 other_sizes=native"));
    assert!(stretched == expected && native != downscaled);
}

#[test]
fn branches_sharing_a_source_equal_separate_branches() {
    let images = vec![generate_noise(3, 1, [30, 34])];
    let texts = [
        "pcanet2 grid=2 response=signed-root",
        "pcanet2 pooler=histogram grid=1",
        "lbp grid=2",
        "pcanet2 grid=3 features=[dct,lbp] pooler=2maxp",
    ];
    let concatenated = pcanet::Recipe {
        branches: texts.iter().flat_map(|text| parse_recipe(text).branches).collect(),
        ..parse_recipe("pcanet2")
    };
    let extractor = Extractor::fit(&concatenated, &images, Progress::default()).unwrap();
    assert_eq!(extractor.list_banks().count(), 2);
    assert_eq!(
        extractor.extract_features(&images, Progress::default()).unwrap().as_slice(),
        texts.map(|text| extract_features(text, &images).into_data()).concat()
    );
}

#[test]
fn orientation_averaging_is_invariant_to_rotations_and_flips() {
    let image = generate_noise(4, 1, [24, 31]);
    let oriented: Vec<Maps> =
        pcanet_prepare::Orientation::iter_first(8).map(|orientation| orientation.transform(image.view())).collect();
    let rows = extract_features("pcanet2 filters=4 grid=2 orientations=8 other_sizes=native", &oriented);
    assert!(rows.iter_rows().all(|row| compute_relative_error(row, rows.get_row(0)) < 1e-6));
}

#[test]
fn large_image_features_are_independent_of_thread_count() {
    let images = vec![generate_noise(5, 1, [1000, 1500])];
    let extract_with_threads = |thread_count| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(thread_count)
            .build()
            .unwrap()
            .install(|| extract_features("pcanet2 filters=3", &images))
    };
    assert_eq!(extract_with_threads(1), extract_with_threads(3));
}

#[test]
fn errors_name_the_invalid_image_or_setting() {
    let get_message = |text, image| {
        Extractor::fit(&parse_recipe(text), &vec![generate_noise(0, 1, [28, 28]), image], Progress::default())
            .and_then(|extractor| {
                extractor.extract_features(&vec![generate_noise(0, 1, [28, 28])], Progress::default())
            })
            .unwrap_err()
            .to_string()
    };
    let generate_valid = || generate_noise(1, 1, [28, 28]);
    for (text, image, expected) in [
        (
            "pcanet2",
            Maps::from_fn(1, 28, 28, |_, y, _| if y == 3 { f32::NAN } else { 0.0 }),
            "image 1: the input holds a NaN",
        ),
        (
            "pcanet2 other_sizes=native",
            generate_noise(1, 1, [4, 30]),
            "image 1: the 4 x 30 image is smaller than the 5 x 5 filter",
        ),
        ("pcanet2 filter_size=3", generate_valid(), "filters = 10 is not possible"),
        ("pcanet2 grid=29", generate_valid(), "grid = [29, 29] is not possible: a 28 x 28 image"),
        ("pcanet block=7 overlap=0.95", generate_valid(), "overlap = 0.95 is not possible"),
        ("pcanet filter_size=7 filters=[8,40]", generate_valid(), "needs 2^40 bins"),
        ("o2p pooler=2maxp", generate_valid(), "can be indefinite"),
    ] {
        let message = get_message(text, image);
        assert!(message.contains(expected), "{message}");
    }
}

/// Clips of any length, generated frame by frame; and a mask that keeps their left half.
struct GeneratedClip {
    frames: usize,
    has_mask: bool,
    right_half: f32,
}

impl Samples for GeneratedClip {
    fn sample_count(&self) -> usize {
        1
    }

    fn open_sample(&self, _: usize) -> Result<Sample<'_>, Error> {
        let generate_frame = |t: usize| {
            Maps::from_fn(1, 8, 24, |_, y, x| if x < 18 { ((x * y + t * t) % 7) as f32 / 7.0 } else { self.right_half })
        };
        let mask = self.has_mask.then(|| Image::Owned(Maps::from_fn(1, 8, 24, |_, _, x| f32::from(x < 12))));
        Ok(Sample {
            frame_count: self.frames,
            frames: Box::new((0..self.frames).map(move |t| Ok(Image::Owned(generate_frame(t))))),
            mask,
            eyes: None,
        })
    }
}

#[test]
fn time_cells_pool_temporal_derivatives() {
    let clip = GeneratedClip { frames: 900, has_mask: false, right_half: 0.5 };
    let frames: Vec<Maps> = clip.open_sample(0).unwrap().frames.map(|frame| frame.unwrap().into_maps()).collect();
    let rows = extract_features(
        "2standmap features=[intensity,first-derivatives] pooler=2maxp-central grid=1 time_cells=2",
        &clip,
    );
    let compute_temporal_derivative = |t: usize, pixel: usize| {
        (frames[(t + 1).min(899)].data()[pixel] - frames[t.saturating_sub(1)].data()[pixel]) / 2.0
    };
    let second_cell_maps = Maps::from_fn(2, 450, 192, |c, t, pixel| {
        if c == 0 { frames[450 + t].data()[pixel] } else { compute_temporal_derivative(450 + t, pixel) }
    });
    let pooler =
        parse_recipe("2standmap pooler=2maxp-central").branches[0].build_second_order_pooler().unwrap().unwrap();
    let expected = pcanet_pool::Pooler::pool(
        &pooler,
        second_cell_maps.view(),
        &[pcanet_pool::Region::whole(second_cell_maps.size())],
    )
    .unwrap();
    assert!(
        rows.column_count() == 20
            && [10, 13, 19]
                .iter()
                .zip(expected)
                .all(|(&index, expected)| (rows.get_row(0)[index] - expected).abs() < 1e-5)
    );
}

#[test]
fn masked_pixels_are_ignored_and_a_missing_mask_is_an_error() {
    let make_clip = |has_mask, right_half| GeneratedClip { frames: 3, has_mask, right_half };
    for text in ["2standmap grid=1", "lbp grid=1", "pcanet filters=3 filter_size=3 motion=1 grid=1"] {
        let extractor = fit_extractor(text, &make_clip(true, 0.1));
        let extract_clip = |clip: GeneratedClip| extractor.extract_features(&clip, Progress::default());
        assert_eq!(extract_clip(make_clip(true, 0.1)).unwrap(), extract_clip(make_clip(true, 0.7)).unwrap());
        assert!(extract_clip(make_clip(false, 0.1)).unwrap_err().to_string().contains("it has no mask"));
    }
}

#[test]
fn custom_pooler_receives_each_block() {
    #[derive(Debug)]
    struct Area;
    impl Pooler for Area {
        fn output_len(&self, _: usize) -> usize {
            1
        }
        fn pool_block(&self, block: MapsRef<'_>, _: f32, output: &mut [f32]) -> Result<(), pcanet_pool::Error> {
            output[0] = block.data().len() as f32;
            Ok(())
        }
    }
    let (mut recipe, images) = (parse_recipe("pcanet2 filters=[2] grid=1x2"), vec![generate_noise(0, 1, [10, 11])]);
    recipe.branches[0].pool_with(Area);
    let extractor = Extractor::fit(&recipe, &images, Progress::default()).unwrap();
    assert_eq!(extractor.extract_features(&images, Progress::default()).unwrap().as_slice(), [3.0 * 50.0, 3.0 * 60.0]);
    assert!(pcanet::Model::from(extractor).write_to(&mut Vec::new()).is_err());
}

#[test]
fn thin_mask_is_preserved_by_downsampling() {
    struct Masked(Maps, Maps);
    impl Samples for Masked {
        fn sample_count(&self) -> usize {
            1
        }
        fn open_sample(&self, _: usize) -> Result<Sample<'_>, Error> {
            Ok(Sample {
                mask: Some(Image::Borrowed(self.1.view())),
                ..Sample::from_image(Image::Borrowed(self.0.view()))
            })
        }
    }
    let ramp = Maps::from_fn(1, 400, 400, |_, _, x| x as f32 / 400.0);
    let sample = Masked(ramp, Maps::from_fn(1, 400, 400, |_, _, x| f32::from(x == 300)));
    let features = extract_features("2standmap features=intensity pooler=2avep grid=1 size=80 scale=0.5", &sample);
    assert!((features.as_slice()[0].sqrt() - 0.75).abs() < 0.01, "{features:?}");
}

#[test]
fn layout_locates_the_block_that_a_pixel_changes() {
    let (text, original) = ("pcanet2 filters=[3,2] filter_size=3 bfd=none grid=2x3", generate_noise(0, 1, [40, 60]));
    let edited = Maps::from_fn(1, 40, 60, |_, y, x| original.data()[y * 60 + x] * f32::from((y, x) != (30, 10)));
    let images = vec![original, edited];
    let (extractor, rows) = (fit_extractor(text, &images), extract_features(text, &images));
    let blocks = extractor.get_layout().list_blocks().unwrap();
    assert_eq!((blocks.len(), blocks[23].columns.end, blocks[23].group.receptive_radius), (24, extractor.width(), 2));
    for block in blocks {
        let is_changed = rows.get_row(0)[block.columns.clone()] != rows.get_row(1)[block.columns];
        assert_eq!(is_changed, block.region[0].contains(&0.75) && block.region[1].contains(&(1.0 / 6.0)));
    }
}

#[test]
fn partitioned_fit_equals_the_fit_in_memory() {
    // The most frequent size is neither the first, the median of the distinct sizes, nor the largest.
    let sizes = [[30, 30], [12, 12], [20, 20], [12, 12], [25, 25], [12, 12], [12, 12]];
    let images: Vec<Maps> = (0..7).map(|i| generate_noise(i as u64, 1 + 2 * usize::from(i == 5), sizes[i])).collect();
    let recipe = parse_recipe("pcanet2 filters=3 grid=2 colour=true filter_samples=4 other_sizes=resize");
    let for_each_batch =
        &|visit: &mut pcanet::BatchVisitor<'_>| images.chunks(3).try_for_each(|batch| visit(&batch.to_vec()));
    let batches = pcanet::SampleBatches { for_each_batch, progress: Progress::default() };
    let partitioned = pcanet::Model::fit_partitions(&recipe, &batches).unwrap();
    let in_memory = pcanet::Model::fit(&recipe, &pcanet::Training::new(&images, pcanet::Answers::None)).unwrap();
    assert_eq!((in_memory.get_recipe().prepare.size, partitioned.training_sample_count()), (Some([12, 12]), 7));
    assert_eq!(partitioned.get_recipe(), in_memory.get_recipe());
    for (actual, expected) in partitioned.extractor().list_banks().zip(in_memory.extractor().list_banks()) {
        assert!(compute_relative_error(actual.get_weights(), expected.get_weights()) < 1e-6);
    }
}
