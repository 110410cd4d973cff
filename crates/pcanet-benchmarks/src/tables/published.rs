//! The results published by Fan et al. 2018. They are quoted, not measured.

const TABLE_1: &str = "\
| quoted | Expression | Accessory | Lighting | Expression, WPCA | Accessory, WPCA | Lighting, WPCA |
| --- | --- | --- | --- | --- | --- | --- |
| DFD | 98.3 | 93.7 | 59.0 | 99.0 | 96.9 | 63.9 |
| E-LBP | 98.3 | 92.0 | 68.7 | 98.7 | 94.4 | 72.9 |
| PCANet | 99.2 | 95.2 | 64.2 | 99.4 | 96.2 | 69.0 |
| PCANet-II, BFD-F | 99.4 | 95.5 | 83.5 | 99.6 | 96.5 | 84.9 |
| PCANet-II, BFD-I | 99.4 | 95.2 | 83.4 | 99.6 | 96.2 | 84.3 |
";

const TABLE_2: &str = "\
| quoted | all | frontal |
| --- | --- | --- |
| LBP | 17.6 | 29.6 |
| LRPCA | 10.0 | 19.0 |
| CohortLDA | 8.0 | 22.0 |
| DFD | 21.5 | 36.1 |
| IQBC | 21.2 | 38.8 |
| PCANet | 28.6 | 53.0 |
| PCANet-II, BFD-F | 30.4 | 54.0 |
| PCANet-II, BFD-I | 30.2 | 53.7 |
";

const TABLE_3: &str = "\
| quoted | MSE |
| --- | --- |
| PTS | 2.59 |
| DC | 1.71 |
| LBP | 1.81 |
| Gradient Histograms | 4.76 |
| Hess+Grad | 3.35 |
| VGGface+CNN+SVR | 1.70 |
| RCNN+Regression | 1.54 |
| PCANet-II, BFD-F | 1.47 |
| PCANet-II, BFD-I | 1.48 |
";

pub fn format_table(dataset: &str) -> String {
    let table = match dataset {
        "cas-peal-r1" => TABLE_1,
        "pasc" => TABLE_2,
        "unbc-mcmaster" => TABLE_3,
        _ => return String::new(),
    };
    format!("\nQuoted from Fan et al. 2018, not measured here:\n\n{table}")
}
