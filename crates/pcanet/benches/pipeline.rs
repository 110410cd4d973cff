//! Learning and extraction on one thread, for tracking regressions.

use criterion::{Criterion, criterion_group, criterion_main};
use pcanet::{Extractor, Maps, Progress, Recipe};

fn benchmark_pipeline(criterion: &mut Criterion) {
    let (thread_pool, mut rng) =
        (rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap(), fastrand::Rng::with_seed(0));
    for [height, width] in [[28, 28], [150, 130]] {
        let images: Vec<Maps> = (0..8).map(|_| Maps::from_fn(1, height, width, |_, _, _| rng.f32())).collect();
        let fit_extractor = |name| {
            thread_pool.install(|| Extractor::fit(&Recipe::named(name).unwrap(), &images, Progress::default()).unwrap())
        };
        criterion.bench_function(&format!("learn/8 of {height}x{width}"), |bencher| {
            bencher.iter(|| fit_extractor("pcanet2"))
        });
        for name in ["pcanet2", "pcanet", "o2p", "lbp"] {
            let extractor = fit_extractor(name);
            let extract_features =
                || thread_pool.install(|| extractor.extract_features(&images, Progress::default()).unwrap());
            criterion
                .bench_function(&format!("{name}/8 of {height}x{width}"), |bencher| bencher.iter(extract_features));
        }
    }
}

criterion_group!(benches, benchmark_pipeline);
criterion_main!(benches);
